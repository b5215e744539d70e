"""The report of `monitor`, its line on a terminal while it runs, and its plot."""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hyptool.numerics.numbers import Positive, format_number
from hyptool.report.text import note, note_facts

if TYPE_CHECKING:
    from rich.console import RenderableType

    from hyptool.sequential.monitor import Monitoring
    from hyptool.sequential.ratio_rules import LikelihoodRatioRule
    from hyptool.sequential.two_arms import ArmsMonitoring

VERDICTS = {"h1": "Decided for H1", "h0": "Decided for H0", "undecided": "Undecided"}
TESTS = {"sprt": "sequential probability ratio test", "mixture": "L averaged over the prior on H1"}


class Summary(NamedTuple):
    """The outcome of any run of `monitor`, in words."""

    name: str | None
    verdict: str
    facts: list[tuple[str, str]]


def _ratio(llr: float, digits: int = 6) -> str:
    """A log this large no longer holds the digits of its exponential."""
    if 1e9 < abs(llr) < math.inf:
        return f"exp({format_number(llr, digits)})"
    return format_number(Positive.from_log(llr), digits)


def verdict(result: "Monitoring | ArmsMonitoring") -> str:
    return f"{VERDICTS[result.decision]} after {result.samples:,} observation{'s' * (result.samples != 1)}"


def _facts(result: "Monitoring") -> list[tuple[str, str]]:
    at_h0 = "never, since the spec has no beta" if result.test == "sprt" else "never, without an h1"
    if result.beta is not None:
        at_h0 = f"when L falls to beta = {format_number(result.beta, 6)}, so P_Miss <= beta"
    return [
        ("Evidence", f"likelihood ratio L = {_ratio(result.llr)}"),
        ("p-value", f"{_ratio(result.p_value.log)} (valid at any time: 1 over the largest L so far)"),
        *result.understood.items(),
        ("Test", TESTS[result.test]),
        ("Stops for H1", f"when L reaches 1/alpha = {_ratio(result.upper)}, so P_FA <= alpha"),
        ("Stops for H0", at_h0),
        *([("Missing", f"{result.missing:,} skipped")] if result.missing else []),
    ]


def summary(result: "Monitoring") -> Summary:
    return Summary(result.name, verdict(result), _facts(result))


def render(outcome: Summary) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import assumed_facts, heading

    yield heading(f"{outcome.name}: {outcome.verdict}" if outcome.name else outcome.verdict)
    yield assumed_facts(outcome.facts, but=["Evidence"])


def summarise(outcome: Summary) -> None:
    """Write the outcome on stderr, since stdout holds rows."""
    note(f"{outcome.verdict}.")
    note_facts(outcome.facts, indent=14)


def limits(rule: "LikelihoodRatioRule") -> str:
    return f"H1 at {_ratio(rule.upper, 4)}" + (f", H0 at {_ratio(rule.lower, 4)}" if rule.lower else "")


def evidence(rule: "LikelihoodRatioRule") -> str:
    ratio = _ratio(rule.latest_statistic(), 4)
    return f"n = {rule.samples:,}   L = {ratio}   p = {_ratio(rule.p_value().log, 4)}"


@contextmanager
def status(state: Callable[[], str], typed: bool) -> Iterator[Callable[[], None]]:
    """Gives a function that shows the evidence so far. Where the user types, each update has its own line."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    if typed:
        yield lambda: note(state())
        return
    console = Console(file=sys.stderr)
    with Live(Text(state()), console=console, transient=True, redirect_stdout=False) as live:
        yield lambda: live.update(Text(state()))


def plot(result: "Monitoring", path: Path) -> None:
    import numpy as np

    from hyptool.report.plots.figure import H0_COLOUR, H1_COLOUR, figure
    from hyptool.report.plots.ticks import log_axis, title_of, whole_ticks

    decades = np.clip(result.path.llr, -1e12, 1e12) / math.log(10)
    with figure(path) as canvas:
        axes = canvas.subplots()
        axes.plot(
            result.path.samples,
            decades,
            "k",
            marker="o" if result.samples <= 60 else "",
            markersize=3,
            label="L",
        )
        for limit, colour, name in ((result.upper, H1_COLOUR, "H1"), (result.lower, H0_COLOUR, "H0")):
            if limit is not None:
                label = f"decide {name} at {_ratio(limit, 4)}"
                axes.axhline(limit / math.log(10), color=colour, linestyle="--", label=label)
        # A wild observation runs off the plot, and does not flatten the limits.
        lowest = 3 * result.lower / math.log(10) if result.lower else -math.inf
        low, high = max(lowest, decades.min()), min(3 * result.upper / math.log(10), decades.max())
        low, high = min(low, lowest / 3 if result.lower else -1), max(high, result.upper / math.log(10))
        axes.set_ylim(low - (high - low) / 20, high + (high - low) / 20)
        whole_ticks(axes.xaxis)
        log_axis(axes.yaxis)
        title = title_of(result.name, verdict(result))
        axes.set(xlabel="observations", ylabel="likelihood ratio L", title=title, xlim=(0, None))
        canvas.legend(loc="outside lower center", ncols=3)
