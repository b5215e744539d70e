"""The report on rules that choose among hypotheses or actions: regions, confusion matrix and cost."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult

from hyptool.decision.choices.design import ChoiceDesign
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.decision.problem import Model
from hyptool.numerics.numbers import Probability, format_number
from hyptool.probability.region import Interval, region_text
from hyptool.report.designs.binary import accuracy_note, skipped_notes, statistic_notes
from hyptool.report.designs.boundaries import Boundaries, shortening_notes
from hyptool.report.designs.llr_meaning import render_formula
from hyptool.report.notation import figure
from hyptool.report.serial import flattened, plain
from hyptool.report.terminal import Grid, assumption, facts, heading, line

MOST_COLUMNS = 12  # of a confusion matrix that is shown whole
MOST_LISTED = 3  # choices for each hypothesis, where it is not


def render_choices(
    result: Designs[ChoiceDesign], more: Callable[[Any], Iterable[RenderableType]] = lambda design: ()
) -> Iterator[RenderableType]:
    """Yield the report, with `more` of each design after its figures."""
    model = result.problem.model
    written = [_boundaries(design, model) for design in result]
    for design, boundaries in zip(result, written, strict=True):
        yield from ("", heading(f"{design.rule}: {CRITERIA[design.rule].among_choices}"))
        yield from (_choices(design, boundaries), "", _ConfusionTable(design))
        yield from ("", facts(_overall_figures(design)))
        yield from more(design)
    if any(design.statistic == "llr" for design in result):
        yield from render_formula(model)
    yield ""
    yield from (line(note, "dim") for note in shortening_notes(written))
    yield from map(assumption, _notes(result))


def _figure(value: float | None, design: ChoiceDesign) -> str:
    """Return the figure with the digits that its error leaves, and with one more if it is simulated."""
    return figure(value, design.relative_error / 10 if design.partition.trials else design.relative_error)


def _choices(design: ChoiceDesign, boundaries: Boundaries) -> Grid:
    """Return the table of where and how often each choice is made."""
    columns = {"Action" if CRITERIA[design.rule].minimises_cost else "Choice": list(design.shares)}
    if design.regions is not None:
        columns["When"] = ["\n".join(boundaries.lines(region)) for region in design.regions.values()]
    text_columns = len(columns)
    columns["Share"] = [_figure(share, design) for share in design.shares.values()]
    if design.counts_per_unit:
        columns[f"Per {design.rate_unit}"] = [_figure(n, design) for n in design.counts_per_unit.values()]
    return Grid(list(columns), zip(*columns.values(), strict=True), text_columns)


def _boundaries(design: ChoiceDesign, model: Model) -> Boundaries:
    partition = design.partition
    pieces = (piece for region in partition.regions or () for piece in region)
    ends = {end for piece in pieces if isinstance(piece, Interval) for end in piece.ends()}
    statistic = model.sufficient_statistic if partition.statistic else None
    return Boundaries(partition.statistic or "", statistic, partition.scale, ends)


class _ConfusionTable:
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


def _overall_figures(design: ChoiceDesign) -> Iterator[tuple[str, str]]:
    if design.p_err is not None:
        yield "P_ERR", _figure(design.p_err, design)
    if design.expected_cost is not None:
        yield "Expected cost", f"{_figure(design.expected_cost, design)} for each decision"
        yield (
            "Best fixed action",
            f"{design.best_fixed_action}, at a cost of {figure(design.best_fixed_cost)}",
        )
    if design.never_chosen:
        if design.partition.trials:
            label = "Never in the simulation"
        else:
            label = "Never the cheapest" if CRITERIA[design.rule].minimises_cost else "Never chosen"
        yield label, ", ".join(design.never_chosen)


def _notes(result: Designs[ChoiceDesign]) -> Iterator[str]:
    yield from result.notes
    yield from statistic_notes(result)
    for method in dict.fromkeys(design.method for design in result):
        yield from _accuracy([design for design in result if design.method == method], len(result.designs))
    yield "A tie goes to the choice that is listed first."
    yield from skipped_notes(result)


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
    else:
        yield accuracy_note(designs, total)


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
