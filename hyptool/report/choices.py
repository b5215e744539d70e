"""The report on rules that choose among hypotheses or actions: regions, confusion matrix and cost."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

from hyptool.decision.choices.design import ChoiceDesign
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.numerics.numbers import Probability, format_number
from hyptool.probability.region import Interval, Region, region_text
from hyptool.report.design import METHODS, STATISTICS
from hyptool.report.notation import DIGITS, MOST_PIECES, figure
from hyptool.report.serial import flattened, plain
from hyptool.report.terminal import Grid, assumption, facts, heading, line

MOST_COLUMNS = 12  # of a confusion matrix that is shown whole
MOST_LISTED = 3  # choices for each hypothesis, where it is not


def render_choices(
    result: Designs[ChoiceDesign], more: Callable[[Any], Iterable[RenderableType]] = lambda design: ()
) -> Iterator[RenderableType]:
    """Yield the report, with `more` of each design after its figures."""
    for design in result:
        yield from (
            "",
            heading(f"{design.rule}: {CRITERIA[design.rule].among_choices}"),
            _choices(design),
            "",
        )
        yield _Confusion(design)
        yield from ("", facts(_worth(design)))
        yield from more(design)
    yield ""
    yield from map(assumption, _notes(result))


def _figure(value: float | None, design: ChoiceDesign) -> str:
    return figure(value, design.relative_error / 10 if design.partition.trials else design.relative_error)


def _choices(design: ChoiceDesign) -> Grid:
    """Return the table of where and how often each choice is made."""
    columns = {"Action" if CRITERIA[design.rule].minimises_cost else "Choice": list(design.shares)}
    if design.regions is not None:
        columns["When"] = [_region(region, design) for region in design.regions.values()]
    text_columns = len(columns)
    columns["Share"] = [_figure(share, design) for share in design.shares.values()]
    if design.counts_per_unit:
        columns[f"Per {design.rate_unit}"] = [_figure(n, design) for n in design.counts_per_unit.values()]
    return Grid(list(columns), zip(*columns.values(), strict=True), text_columns)


def _region(region: Region, design: ChoiceDesign) -> str:
    """Return a line for each piece. A boundary gets the digits that tell it from its neighbours."""
    partition, shown = design.partition, region[:MOST_PIECES]
    more = [f"and {len(region) - len(shown):,} more"] if len(region) > len(shown) else []
    intervals = [piece for piece in shown if isinstance(piece, Interval)]
    if not intervals:
        return "\n".join([region_text(shown, partition.statistic or ""), *more])
    pieces = [piece for each in partition.regions or () for piece in each if isinstance(piece, Interval)]
    ends = {end for piece in pieces for end in piece.ends()}

    def rounded(end: float | None) -> float | None:
        if not end or not partition.scale:
            return end
        room = min(partition.scale, *(abs(other - end) for other in ends if other != end))
        return float(f"{end:.{DIGITS + int(math.log10(min(max(abs(end) / room, 1), 1e12)))}g}")

    texts = [
        replace(piece, low=rounded(piece.low), high=rounded(piece.high)).text(partition.statistic or "", None)
        for piece in intervals
    ]
    return "\n".join(["\nor ".join(texts), *more])


class _Confusion:
    """The confusion matrix if it fits the terminal, and otherwise each hypothesis's likeliest choices."""

    def __init__(self, design: ChoiceDesign) -> None:
        self.design = design

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        design = self.design
        if len(design.shares) <= MOST_COLUMNS:
            rows = [
                [name, *(_figure(p, design) for p in row.values())] for name, row in design.confusion.items()
            ]
            matrix = Grid(["Truth", *design.shares], rows)
            if matrix.fits(options.max_width):
                yield from (line("P[choice | truth]"), matrix)
                return
        yield line("P[choice | truth], the likeliest first. JSON and CSV have the whole matrix.")
        yield facts(zip(design.confusion, map(self._likeliest, design.partition.log_confusion), strict=True))

    def _likeliest(self, logs: Any) -> str:
        design = self.design
        order = [place for place in np.argsort(-logs, kind="stable") if logs[place] > -np.inf]
        parts = [(design.table.choices[place], logs[place]) for place in order[:MOST_LISTED]]
        if rest := order[MOST_LISTED:]:
            parts.append(("the rest", np.logaddexp.reduce(logs[rest])))
        return ", ".join(f"{name} {_figure(Probability.from_log(log), design)}" for name, log in parts)


def _worth(design: ChoiceDesign) -> Iterator[tuple[str, str]]:
    if design.p_err is not None:
        yield "P_ERR", _figure(design.p_err, design)
    if design.expected_cost is not None:
        yield "Expected cost", f"{_figure(design.expected_cost, design)} for each decision"
        yield (
            "Best fixed action",
            f"{figure(design.best_fixed_cost)}, always to choose {design.best_fixed_action}",
        )
    if design.never_chosen:
        if design.partition.trials:
            label = "Never in the simulation"
        else:
            label = "Never the cheapest" if CRITERIA[design.rule].minimises_cost else "Never chosen"
        yield label, ", ".join(design.never_chosen)


def _notes(result: Designs[ChoiceDesign]) -> Iterator[str]:
    yield from result.notes
    yield from (text for name, text in STATISTICS.items() if any(each.statistic == name for each in result))
    for method in dict.fromkeys(design.method for design in result):
        yield from _accuracy([design for design in result if design.method == method], len(result.designs))
    yield "A tie goes to the choice that is listed first."
    if result.skipped:
        lacking = "; ".join(f"{rule} ({', '.join(keys)})" for rule, keys in result.skipped.items())
        yield f"Skipped for lack of keys: {lacking}."


def _accuracy(designs: Sequence[ChoiceDesign], total: int) -> Iterator[str]:
    """Yield sentences on the accuracy of some of `total` designs, which share a method."""
    method = designs[0].method
    if method == "simulated":
        for design in designs:
            overall = "P_ERR" if design.expected_cost is None else "the expected cost"
            yield (
                f"For {design.rule}, figures are simulated with a fixed seed, from "
                f"{design.partition.trials:,} trials under each hypothesis. With 99.9% confidence, {overall} "
                f"is within a relative error "
                f"of {format_number(design.relative_error)}. Rarer entries are less certain."
            )
        return
    rules = ", ".join(design.rule for design in designs)
    subject = "Figures are" if len(designs) == total else f"For {rules}, figures are"
    error = max(design.relative_error for design in designs)
    is_rough = method == "numerical" or error > 1e-9
    accuracy = f", to a relative error of {format_number(error, 1)}" if is_rough else ""
    yield f"{subject} {METHODS[method]}{accuracy}."


def choice_row(design: ChoiceDesign) -> dict[str, Any]:
    """Return the design as a row of CSV, with each region as text."""
    regions = {
        name: region_text(region, design.statistic or "") for name, region in (design.regions or {}).items()
    }
    return flattened(plain(design) | {"regions": regions, "never_chosen": ", ".join(design.never_chosen)})


def size_cells(design: ChoiceDesign) -> dict[str, str]:
    return {"Choices": f"{len(design.shares)}", "P_ERR": _figure(design.p_err, design)}


def size_row(design: ChoiceDesign) -> dict[str, Any]:
    return {key: getattr(design, key) for key in ("rule", "p_err", "method", "relative_error")}
