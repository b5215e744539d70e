"""The reports of `estimate`, and the plot of a prior and a posterior."""

import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyptool.numbers import Probability, format_number
from hyptool.report.serial import flattened

if TYPE_CHECKING:
    from rich.console import RenderableType

    from hyptool.estimation.means import MeanEstimate
    from hyptool.estimation.proportion import BetaLaw, ProportionEstimate

DIGITS = 6


def _digits_to_resolve(low: float, high: float) -> int:
    """Enough to show the width of an interval, however narrow."""
    share = (high - low) / max(abs(low), abs(high), 1e-300)
    return min(15, max(DIGITS, 3 - math.floor(math.log10(share)))) if 0 < share < 1 else DIGITS


def _interval(ends: tuple[float, float]) -> str:
    return " to ".join(format_number(end, _digits_to_resolve(*ends)) for end in ends)


def _chance(p: Probability) -> str:
    """Near certainty is not shown as certainty."""
    return f"1 - {format_number(-p.log, 3)}" if -1e-6 < p.log < 0 else format_number(p, DIGITS)


def _percent(level: float) -> str:
    return f"{format_number(100 * level, 15)}%"


def _beta(law: "BetaLaw") -> str:
    return f"beta(a={format_number(law.a, 15)}, b={format_number(law.b, 15)})"


def _source(column: str | None, missing: int) -> str:
    return (f" in column {column}" if column else "") + (f", and {missing:,} missing" if missing else "")


def csv_rows(result: "ProportionEstimate | MeanEstimate") -> list[dict[str, Any]]:
    """For CSV, whose notes go to stderr."""
    return [flattened(replace(result, notes=()))]


def render_proportion(result: "ProportionEstimate") -> Iterator["RenderableType"]:
    from hyptool.report.terminal import facts, heading, line

    level, digits = _percent(result.level), _digits_to_resolve(*result.credible)

    def number(value: float | None, otherwise: str = "") -> str:
        return otherwise if value is None else format_number(value, digits)

    trials = result.successes + result.failures
    yield heading(f"Successes: {result.successes:,} of {trials:,}{_source(result.column, result.missing)}")
    yield ""
    yield heading("Frequentist: from the data alone")
    yield facts(
        [
            ("MLE", number(result.mle, "none, without data")),
            (f"{level} confidence", f"{_interval(result.confidence)} (Clopper-Pearson)"),
        ]
    )
    yield ""
    yield heading(f"Bayesian: given the prior {_beta(result.prior)}")
    rows = [
        ("Posterior", _beta(result.posterior)),
        ("Mean", number(result.mean)),
        ("MAP", number(result.map, "not unique")),
        (f"{level} credible", f"{_interval(result.credible)} (equal tails)"),
        (
            f"{level} HDI",
            f"{_interval(result.hdi)} (highest density)" if result.hdi else "no single interval",
        ),
    ]
    if result.above is not None and result.p_above is not None:
        rows.append((f"P(theta > {format_number(result.above, 12)})", _chance(result.p_above)))
    if result.expression is not None:
        rows.append(("f(theta)", result.expression))
        rows.append(("E[f(theta)]", number(result.expect)))
        shortcut = f"{number(result.expect_at_map)} (a shortcut that ignores the uncertainty)"
        rows.append(("f(MAP)", "undefined" if result.expect_at_map is None else shortcut))
    if (arm := result.versus) and result.p_greater is not None:
        rows.append(("Other arm", f"{arm.successes:,} of {arm.successes + arm.failures:,}, same prior"))
        rows.append(("P(theta > other)", _chance(result.p_greater)))
    yield facts(rows)
    for sentence in result.notes:
        yield ""
        yield line(sentence)


def render_mean(result: "MeanEstimate") -> Iterator["RenderableType"]:
    from hyptool.report.terminal import facts, heading, line

    digits = max(9, _digits_to_resolve(*result.interval) if result.interval else 0)
    blocks = f"{result.blocks:,} random block{'s' * (result.blocks > 1)}, seed {result.seed}"
    yield heading(f"Values: {result.samples:,}{_source(result.column, result.missing)}")
    rows = [
        ("Mean", format_number(result.mean, digits)),
        ("Median of means", f"{format_number(result.median_of_means, digits)} ({blocks})"),
    ]
    if result.interval and result.sd:
        rows.append((f"{_percent(result.level)} interval", f"{_interval(result.interval)} (a bound)"))
        sd = format_number(result.sd, DIGITS)
        rows.append(("Assumes", f"independent rows with one mean, and an sd of at most {sd}"))
    else:
        rows.append(("Interval", "needs --sd, a bound on the standard deviation"))
    yield facts(rows)
    yield from map(line, result.notes)


def plot_proportion(result: "ProportionEstimate", path: Path) -> None:
    import numpy as np

    from hyptool.estimation.posterior import LogitBeta
    from hyptool.probability.families.beta import Beta
    from hyptool.report.figure import COLOURS, figure

    curves = [("prior", result.prior, "grey"), ("posterior", result.posterior, COLOURS[0])]
    if result.versus:
        curves.append(("other arm", result.versus.posterior, COLOURS[1]))
    shapes = [(Fraction(law.a), Fraction(law.b)) for _, law, _ in curves]
    bulks = [LogitBeta(*pair).equal_tailed(Fraction(9999, 10000)) for pair in shapes[1:]]
    low, high = float(np.min(bulks)), float(np.max(bulks))
    if not 1e-300 < high - low < 0.25:
        low, high = 0, 1
    spans = [(low, high), *bulks, result.credible]
    theta = np.unique([np.linspace(*span, 400)[1:-1] for span in spans])
    theta = theta[(theta > 0) & (theta < 1)]
    with figure(path) as canvas:
        axes = canvas.subplots()
        tallest = 0.0
        for (name, law, colour), pair in zip(curves, shapes, strict=True):
            density = np.exp(np.minimum(Beta(*pair).log_density(theta), 700))
            axes.plot(
                theta, density, "--" if name == "prior" else "-", color=colour, label=f"{name} {_beta(law)}"
            )
            # A density with a shape below 1 is unbounded, and would flatten the rest.
            inner = (
                density if min(pair) >= 1 else density[abs(theta - (low + high) / 2) < 0.49 * (high - low)]
            )
            tallest = max(tallest, inner.max())
            if name == "posterior":
                credible = (theta >= result.credible[0]) & (theta <= result.credible[1])
                label = f"{_percent(result.level)} credible"
                axes.fill_between(theta, density, where=credible, color=colour, alpha=0.2, label=label)
        if result.mle is not None:
            axes.axvline(result.mle, color="black", linestyle=":", label="MLE")
        axes.set(xlabel="theta", ylabel="density", xlim=(low, high), ylim=(0, 1.1 * tallest or 1))
        axes.ticklabel_format(useOffset=False)
        axes.set_title(f"Successes: {result.successes:,} of {result.successes + result.failures:,}")
        canvas.legend(loc="outside lower center", ncols=2)
