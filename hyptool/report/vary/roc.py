"""ROC curves as rows, as JSON, and as a report for a terminal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import design_rule
from hyptool.decision.results import Roc, RocFamily
from hyptool.decision.roc.curve import Curve
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.numbers import format_number
from hyptool.report.notation import figure
from hyptool.report.serial import plain
from hyptool.report.vary.roc_axis import decade_text, least_rate, lowest_decade
from hyptool.report.vary.values import exact_column, setting, spread
from hyptool.spec.axes import grid_places
from hyptool.tables.write.columns import ColumnLike, Numbers

if TYPE_CHECKING:
    from rich.console import RenderableType

SHOWN_RATES = (1e-12, 1e-9, 1e-6, 1e-4, 1e-3, 0.01, 0.05, 0.1, 0.2, 0.5)
COMPARED_DECADES = (-6, -4, -2, -1)  # the P_FA at which a terminal compares curves


def columns(family: RocFamily) -> dict[str, ColumnLike]:
    table: dict[str, ColumnLike] = {**(family if family.axes else family.curves[0]).columns()}
    if "threshold" in table:  # a score from the file: rounding it would change which rows alarm
        table["threshold"] = Numbers(np.array(table["threshold"]), digits=None)
    if family.axes:
        places = grid_places(family.axes).repeat([len(each.curve.p_fa) for each in family.curves], axis=1)
        for axis, row in zip(family.axes, places, strict=True):
            if axis.numeric:
                table[axis.key] = exact_column(axis, row)
    return table


def document(family: RocFamily) -> dict[str, Any]:
    """Return the JSON of the one curve, or with varied values a list of such `curves`."""
    curves = [plain(each) | {"points": each.points} for each in family.curves]
    if not family.axes:
        return dict(curves[0])
    varied = [{key: values[index] for key, values in family.varied.items()} for index in range(len(curves))]
    return {
        "name": family.name,
        "curves": [{"varied": values} | curve for values, curve in zip(varied, curves, strict=True)],
    }


def auc_text(result: Roc) -> str:
    digits = int(-np.log10(max(result.auc_error, 1e-7)))
    method = {"exact": "", "empirical": " (in-sample)"}.get(result.method, f" ({result.method})")
    return f"AUC {format_number(result.auc, digits)}{method}"


def notes(family: RocFamily) -> Iterator[str]:
    """Say on stderr what the rows mean."""
    curves = family.curves
    summary = f"{len(curves):,} curves" if len(curves) > 1 else auc_text(curves[0])
    yield f"{summary}. {_convention(curves)}"
    yield from _family_notes(family)


def _family_notes(family: RocFamily) -> list[str]:
    return [*(axis.note for axis in family.axes if axis.note), *_model_notes(family.curves)]


def _model_notes(curves: Sequence[Roc]) -> list[str]:
    notes = [note for each in curves for note in each.problem.model.notes(each.problem, [])]
    if on_stream := [rule for rule in curves[0].problem.rules if CRITERIA[rule].on_stream]:
        notes.append(f"The curve is of one step alone. For the rule {on_stream[0]} as a whole, use sweep.")
    return list(dict.fromkeys(notes))


def _convention(curves: Sequence[Roc]) -> str:
    if curves[0].method == "empirical":
        sides = sorted({"below" if each.problem.tail == "left" else "above" for each in curves})
        thinned = any(each.curve.thinned for each in curves)
        some = " Only some cuts are listed, but the AUC counts all." if thinned else ""
        return f"A row alarms on scores {' or '.join(sides)} its threshold.{some}"
    error = max(each.relative_error for each in curves)
    accuracy = f" Its relative error is at most {format_number(error, 1)}." if error > 1e-9 else ""
    return f"A row alarms where log L is above its threshold.{accuracy}"


def render(family: RocFamily) -> Iterator["RenderableType"]:
    return _render_family(family) if family.axes else _render_curve(family.curves[0])


def _render_curve(result: Roc) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, heading, line
    from hyptool.report.vary.roc_chart import Chart

    points = result.points
    shown = list(range(len(points)))
    if len(points) > len(SHOWN_RATES) + 2:  # the best point within each of some round rates
        shown = np.unique(np.searchsorted(result.curve.p_fa, SHOWN_RATES, side="right") - 1).tolist()

    def cell(name: str, value: float) -> str:
        return format_number(value) if name == "threshold" else figure(None if np.isnan(value) else value)

    yield heading(f"{result.name}: {auc_text(result)}" if result.name else auc_text(result))
    yield Chart([result])
    yield ""
    yield Grid(list(points[0]), [[cell(*each) for each in points[row].items()] for row in shown], 0)
    yield ""
    yield from (line(note, "dim") for note in [_convention([result]), *_model_notes([result])])
    if hidden := len(points) - len(shown):
        yield line(worded("{:,} more rows: add `output='FILE'` or `format='csv'` for all.", hidden), "dim")


def _render_family(family: RocFamily) -> Iterator["RenderableType"]:
    from hyptool.report.terminal import Grid, heading, line
    from hyptool.report.vary.roc_chart import Chart

    shown = spread(len(family.curves))
    curves = [family.curves[index] for index in shown]
    decades = [decade for decade in COMPARED_DECADES if decade >= lowest_decade(curves)]
    rows = [
        [
            letter,
            setting(family.axes, index),
            figure(each.auc),
            *(_detection(each, decade) for decade in decades),
        ]
        for letter, index, each in zip(ascii_uppercase, shown, curves, strict=False)
    ]
    title = (
        f"{len(shown)} of {len(family.curves):,} ROC curves"
        if len(shown) < len(family.curves)
        else "ROC curves"
    )
    yield heading(f"{family.name}: {title}" if family.name else title)
    yield Chart(curves)
    yield ""
    yield Grid(["", "curve", "auc", *(f"at {decade_text(decade)}" for decade in decades)], rows, 2)
    yield ""
    in_sample = " Figures are in-sample." if curves[0].method == "empirical" else ""
    yield line(f"The columns 'at' give p_detect at that p_fa.{in_sample}", "dim")
    yield from (line(note, "dim") for note in _family_notes(family))
    yield line(worded("For every curve's rows, add `output='FILE'` or `format='csv'`."), "dim")


def _detection(result: Roc, decade: int) -> str:
    """Return the curve's height at a P_FA of 10**decade, or a dash if it cannot be vouched for."""
    if result.method == "empirical":
        return _counted_detection(result.curve, 10.0**decade)
    try:  # a line between two rows would lose digits
        design = design_rule(
            replace(result.problem, alpha=Fraction(10) ** decade, randomize=None), "neyman-pearson"
        )
    except HyptoolError:
        return "-"
    return figure(design.power, design.relative_error)


def _counted_detection(curve: Curve, rate: float) -> str:
    """Return the same for scores. Between listed cuts of a thinned curve, its height has fewer digits."""
    if rate < least_rate(curve):
        return "-"
    height = float(np.interp(rate, curve.p_fa, curve.p_detect))
    after = np.searchsorted(curve.p_fa, rate, side="right")
    rise = curve.p_detect[after] - curve.p_detect[after - 1]
    return figure(height, rise / height if curve.thinned and height else 0)
