"""A panel for each rule: the statistic's two laws, the region of alarm, and the two errors shaded."""

import math
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Design, Designs
from hyptool.decision.problem import Problem
from hyptool.decision.row_costs import SAVING
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.probability.region import Interval, contains
from hyptool.report.designs.boundaries import region_lines
from hyptool.report.notation import figure as rounded
from hyptool.report.plots import shapes
from hyptool.report.plots.figure import H0_COLOUR, H1_COLOUR, common_legend, figure
from hyptool.report.plots.plane import has_plane, shade_plane
from hyptool.report.plots.row_rules import draw_rows
from hyptool.report.plots.shapes import Shape
from hyptool.report.plots.ticks import label_of, log_axis, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LN10 = math.log(10)
INVISIBLE = math.log(2e-3)  # a smaller error shows only on a log axis
REGION_COLOUR = "#F0E442"
ERRORS = ("false alarms", "misses")
WEIGHED_BY = {"priors": "prior × ", "costs": "cost × "}  # noqa: RUF001
LLR_ROUNDING = 1e-8  # relative; a bar of llr that is this close to a boundary is on it
MOST_TICK_LABELS = 30
LEGEND_COLUMNS = 6  # the most that fit the width


@ignore_float_errors
def plot_design(result: Designs[Design], path: Path) -> None:
    problem, designs = result.problem, result.designs
    if has_plane(problem.model):
        _plot_with_planes(result, path)
        return
    columns = 1 if len(designs) == 1 else 2
    rows = math.ceil(len(designs) / columns)
    width, height = (7.5, 4.4) if columns == 1 else (10, 0.8 + 2.7 * rows)
    with figure(path, width, height) as canvas:
        known: dict[tuple[str, str], Shape] = {}
        for place, design in enumerate(designs, 1):
            axes = canvas.add_subplot(rows, columns, place)
            axes.set_title(_title(design), fontsize="medium")
            if design.statistic == SAVING:  # each row has its own cut
                draw_rows(axes, problem, ("H0", "H1"))
                continue
            if design.method == "bound":
                _draw_bound(axes, problem, design)
            else:
                if (kind := (design.statistic, design.method)) not in known:
                    known[kind] = _shape(
                        problem, [each for each in designs if (each.statistic, each.method) == kind]
                    )
                _draw_laws(axes, problem, design, known[kind])
            _draw_region(axes, design, known.get((design.statistic, design.method)))
        common_legend(canvas, LEGEND_COLUMNS)
        if result.name:
            canvas.suptitle(label_of(result.name))


def _plot_with_planes(result: Designs[Design], path: Path) -> None:
    """Draw a row for each rule on two mvnormal columns: its region in the plane, and the laws of llr."""
    problem, designs = result.problem, result.designs
    model, shape = problem.model, _shape(problem, list(designs))
    with figure(path, 10, 0.8 + 3.6 * len(designs)) as canvas:
        for design, (plane, axes) in zip(
            designs, canvas.subplots(len(designs), 2, squeeze=False), strict=True
        ):
            shade_plane(plane, model, partial(_alarms_at_mean, design), ("white", REGION_COLOUR))
            plane.set_title("The region of alarm, and 95% ellipses", fontsize="medium")
            _draw_laws(axes, problem, design, shape)
            _draw_region(axes, design, shape)
            axes.set_title(_title(design), fontsize="medium")
        handles, labels = canvas.axes[1].get_legend_handles_labels()
        canvas.legend(handles, labels, loc="outside lower center", ncols=len(labels))
        if result.name:
            canvas.suptitle(label_of(result.name))


def _alarms_at_mean(design: Design, points: dict[str, Array]) -> Array:
    """Return 1 where a sample with its mean at the point alarms, and 0 elsewhere."""
    llr = int(design.model.samples) * as_floats(design.model.log_ratio(points))
    return design.decider.rejects(llr).astype(int)


def _shape(problem: Problem, designs: list[Design]) -> Shape:
    """Return the statistic's laws as they are drawn, for designs that share a statistic and a method."""
    model = problem.model
    statistic = model.statistic_named(designs[0].statistic)
    if statistic.observed:
        return shapes.of_scores(statistic.observed, designs)
    if laws := (model.test_laws if designs[0].method == "clt" else statistic.laws):
        return shapes.of_laws(laws, designs)
    return shapes.of_curve(model.roc(), designs)


def _title(design: Design) -> str:
    region = " ".join(region_lines(design.reject, design))
    if design.randomize:
        region = f"{region}, or by a coin" if design.reject else "by a coin"
    errors = f"P_FA {'<=' if design.method == 'bound' else '='} {rounded(design.p_fa, 1e-3)}"
    if design.p_miss is not None:
        errors += f",  P_Miss = {rounded(design.p_miss, 1e-3)}"
    return f"{design.rule}{f': {label_of(region)}' if len(region) <= 42 else ''}\n{errors}"


def _draw_laws(axes: "Axes", problem: Problem, design: Design, shape: Shape) -> None:
    """Draw the laws and shade the errors. With a rule's weights as factors, they cross at its boundary."""
    criterion = CRITERIA[design.rule]
    weights = None if criterion.minimises_cost and problem.row_costs else criterion.weights
    log_weights = [float(ln(weight)) for weight in weights(problem)] if weights else [0.0, 0.0]
    logs = [log + weight for log, weight in zip(shape.logs, log_weights, strict=False)]
    errors = [float(log.item()) for log in (design.rates.log_fa, design.rates.log_miss) if log is not None]
    peaks = [np.nanmax(log) for log in logs]
    depths = [
        error + peak - max(peaks)
        for error, peak in zip(errors, peaks, strict=False)
        if error + peak > -np.inf
    ]
    floor, heights = 0.0, [np.exp(log) for log in logs]
    if logarithmic := min(depths, default=0) < INVISIBLE:
        floor = (max(peaks) + 1.25 * min(depths)) / LN10 - 1.5
        heights = [np.maximum(log / LN10, 2 * floor - max(peaks) / LN10) for log in logs]
    for hypothesis, (height, colour) in enumerate(zip(heights, (H0_COLOUR, H1_COLOUR), strict=False)):
        if shape.bars:
            _draw_bars(axes, design, shape, hypothesis, height, floor, colour)
        else:
            _draw_curve(axes, design, shape, hypothesis, height, floor, colour)
    if logarithmic:
        top = max(peaks) / LN10
        axes.set_ylim(floor, top + (top - floor) / 20)
        log_axis(axes.yaxis)
    else:
        inner = [height[~shape.at_ends] if shape.at_ends is not None else height for height in heights]
        tallest = 1.5 * max(np.nanmax(height, initial=0) for height in inner)
        axes.set_ylim(0, min(axes.get_ylim()[1], tallest or np.inf))
    factors = [WEIGHED_BY.get(key, "") for key in CRITERIA[design.rule].needs if weights]
    height_name = "".join(factors) + ("probability" if shape.counted else "density")
    name = problem.model.columns[0].name if design.statistic == "score" else design.statistic
    axes.set(
        xlabel=label_of(name) + (f"  (not shown: {shape.remark})" if shape.remark else ""),
        ylabel=f"{height_name} (CLT)" if design.method == "clt" else height_name,
    )
    if not shape.bars:
        axes.set_xlim(shape.x[0], shape.x[-1])
    if 0 < len(shape.labels) <= MOST_TICK_LABELS:
        crowded = sum(map(len, shape.labels)) > 40
        labels = [label_of(label, 16) for label in shape.labels]
        axes.set_xticks(shape.x, labels, rotation=45 if crowded else 0, ha="right" if crowded else "center")
    elif shape.counted and not (shape.x % 1).any() and np.abs(shape.x).max() < 1e6:
        whole_ticks(axes.xaxis, 14 if np.abs(shape.x).max() < 100 else 5)


def _draw_curve(
    axes: "Axes", design: Design, shape: Shape, hypothesis: int, height: Array, floor: float, colour: str
) -> None:
    axes.plot(shape.x, height, color=colour, linewidth=1.4, label=f"H{hypothesis}")
    edges = shapes.boundaries(design)
    edges = np.concatenate([np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])
    x, y = np.concatenate([shape.x, edges]), np.concatenate([height, np.interp(edges, shape.x, height)])
    order = np.argsort(x, kind="stable")
    wrong = design.decider.rejects(x[order]) != bool(hypothesis)
    axes.fill_between(
        x[order], floor, y[order], wrong.tolist(), color=colour, alpha=0.5, lw=0, label=ERRORS[hypothesis]
    )


def _draw_bars(
    axes: "Axes", design: Design, shape: Shape, hypothesis: int, height: Array, floor: float, colour: str
) -> None:
    """Draw one hypothesis's probabilities as bars, each shaded up to its chance of a wrong decision."""
    width = 0.8 * _spacing(shape) / len(shape.logs)
    x = shape.x + width * (hypothesis - (len(shape.logs) - 1) / 2)
    length = np.maximum(height - floor, 0)
    wrong = np.abs(hypothesis - _chance_of_alarm(design, shape))
    axes.bar(x, length, width, floor, color="white", edgecolor=colour, linewidth=0.9, label=f"H{hypothesis}")
    axes.bar(x, length * wrong, width, floor, color=colour, alpha=0.7, label=ERRORS[hypothesis])


def _spacing(shape: Shape) -> float:
    return float(max(np.diff(shape.x).min(), np.ptp(shape.x) / 100)) if len(shape.x) > 1 else 1.0


def _chance_of_alarm(design: Design, shape: Shape) -> Array:
    blur = LLR_ROUNDING * np.maximum(np.abs(shape.x), 1) if design.statistic == "llr" else 0.0
    chance = as_floats(design.decider.rejects(shape.x - blur))
    for coin in design.randomize:
        if isinstance(coin, Interval):
            chance[(shape.x + blur >= coin.ends()[0]) & (shape.x - blur <= coin.ends()[1])] = coin.probability
        else:
            chance[contains([coin], shape.x, shape.labels)] = coin.probability
    return chance


def _draw_region(axes: "Axes", design: Design, shape: Shape | None) -> None:
    """Shade the background where the rule alarms, and more lightly where it flips a coin."""
    low, high = axes.get_xlim()
    spans = [(*piece.ends(), 1.0) for piece in design.reject if isinstance(piece, Interval)]
    if shape and shape.bars:
        half = _spacing(shape) / 2
        edges = np.concatenate([[shape.x[0] - half], (shape.x[:-1] + shape.x[1:]) / 2, [shape.x[-1] + half]])
        edges[[0, -1]] = low, high = edges[0] - np.ptp(edges) / 100, edges[-1] + np.ptp(edges) / 100
        chance = _chance_of_alarm(design, shape)
        starts = np.flatnonzero(np.diff(chance, prepend=-1, append=-1))
        spans = [(edges[a], edges[b], chance[a]) for a, b in pairwise(starts)]
    for start, end, share in spans:
        if share and start < high and end > low:
            label, alpha = ("alarm", 0.3) if share == 1 else ("coin", 0.12)
            axes.axvspan(
                max(start, low), min(end, high), color=REGION_COLOUR, alpha=alpha, lw=0, zorder=0, label=label
            )
            for edge in (edge for edge in (start, end) if low < edge < high):
                axes.axvline(edge, color="black", linewidth=0.8, linestyle="--")
    axes.set_xlim(low, high)


def _draw_bound(axes: "Axes", problem: Problem, design: Design) -> None:
    """Draw the most that a tail can hold, since moments give no density."""
    model, edges = problem.model, shapes.boundaries(design)
    assert problem.tail
    mean = float(as_floats(model.hypotheses[0].moments()[0]))
    x = mean + np.linspace(-1.5, 1.5, 601) * np.abs(edges - mean).max()
    bound = model.log_pvalue(problem.tail, x) / LN10
    axes.plot(x, bound, color=H0_COLOUR, label="the most that H0 puts this far out")
    axes.axhline(design.p_fa.log / LN10, color="black", linestyle=":", label="alpha")
    axes.set(xlabel=design.statistic, ylabel="bound on p", xlim=(x[0], x[-1]))
    log_axis(axes.yaxis)
