"""The part of a report that says what rules on llr mean for the data."""

from collections.abc import Iterator, Sequence

import numpy as np
from rich.console import RenderableType

from hyptool.decision.design import Design
from hyptool.decision.formula import few_outcomes
from hyptool.decision.problem import Model
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import format_number
from hyptool.report.designs.familiar import FamiliarForm, familiar_form
from hyptool.report.notation import figure
from hyptool.report.terminal import Grid, facts, heading, line

WIDEST_GRID = 80  # characters; a formula stands in for a wider one
LONGEST_NAME = 32  # a longer statistic is called T
LONGEST_LINE = 64  # a longer one gets a line for each summand


def render_meaning(model: Model, rows: Sequence[tuple[str, Design]]) -> Iterator[RenderableType]:
    """Yield a grid of cells or a familiar statistic for the named designs, if llr allows either."""
    rows = [(name, design) for name, design in rows if design.statistic == "llr"]
    if not rows:
        return
    if cells := list(_cells(model, rows)):
        yield from cells
    elif form := familiar_form(model):
        if form.has_atoms:
            yield from render_formula(model)
        else:
            yield from _thresholds(form, rows)


def render_formula(model: Model, name: str = "llr") -> Iterator[RenderableType]:
    """Yield a sample's log L, under this name, as a function of the data, if it has a short formula."""
    if form := familiar_form(model):
        yield from ("", heading(f"One sample's {name} in the terms of the data"))
        parts = form.llr_parts()
        separator = " " if len(" ".join(parts)) <= LONGEST_LINE else "\n"
        yield facts([(f"{name} =", separator.join(parts))])
        if any("[" in summand for summand in form.summands):
            yield line("A condition in [ ] is 1 where it holds, and otherwise 0.", "dim")
        if form.has_atoms:
            yield line("These numbers are rounded, which matters for data that tie with a threshold.", "dim")


def _definition(form: FamiliarForm) -> str:
    if len(form.statistic) <= LONGEST_LINE:
        return form.statistic
    of_samples = [f"the sum, over the {form.samples:,} observations, of"] if form.samples > 1 else []
    return "\n".join([*of_samples, *form.summands])


def _thresholds(form: FamiliarForm, rows: Sequence[tuple[str, Design]]) -> Iterator[RenderableType]:
    name = form.statistic if len(form.statistic) <= LONGEST_NAME else "T"
    regions = [
        (rule, "\n".join(form.region(design.reject, name, design.decider.scale or 1)))
        for rule, design in rows
    ]
    yield from ("", heading(f"The same rule{'s' if len(rows) > 1 else ''} in the terms of the data"))
    if name == "T":
        regions.append(("where T =", _definition(form)))
    yield facts(regions)


def _cells(model: Model, rows: Sequence[tuple[str, Design]]) -> Iterator[RenderableType]:
    """Yield each different rule as a grid, if one observation of two features has few outcomes."""
    if len(model.feature_laws) != 2 or model.samples != 1:
        return
    down, across = (few_outcomes(*laws) for laws in model.feature_laws)
    if down is None or across is None:
        return
    first, second = model.columns
    cells = np.meshgrid(down, across, indexing="ij")
    llr = as_floats(model.log_ratio({first.name: cells[0], second.name: cells[1]}))
    rules_by_grid: dict[tuple[tuple[str, ...], ...], list[str]] = {}
    for name, design in rows:
        title = name if name == design.rule else f"{design.rule} with {name.strip()}"
        rules_by_grid.setdefault(_decisions(design, llr), []).append(title)
    row_names, column_names = (
        [column.labels[int(x)] if column.labels else format_number(x) for x in outcomes.tolist()]
        for column, outcomes in ((first, down), (second, across))
    )
    header = [f"{first.name} \\ {second.name}", *column_names]
    tables = {
        ", ".join(rules): Grid(header, [[name, *row] for name, row in zip(row_names, grid, strict=True)])
        for grid, rules in rules_by_grid.items()
    }
    if all(table.fits(WIDEST_GRID) for table in tables.values()):
        for rules, table in tables.items():
            yield from ("", heading(f"Cell by cell: {rules}"), table)


def _decisions(design: Design, llr: Array) -> tuple[tuple[str, ...], ...]:
    rule = design.decider
    words = np.where(rule.rejects(llr), "ALARM", "quiet").astype(object)
    for coin in rule.randomize:
        words[rule._replace(reject=(coin,)).rejects(llr)] = f"coin {figure(coin.probability)}"
    words[np.isnan(llr)] = "impossible"
    return tuple(map(tuple, words))
