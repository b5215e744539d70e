"""A panel for each rule with several choices: its regions under the weighted densities, or in the plane."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.decision.choices.design import ChoiceDesign
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import Designs
from hyptool.decision.problem import Problem
from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Interval
from hyptool.report.notation import figure as rounded
from hyptool.report.plots.figure import COLOURS, figure
from hyptool.report.plots.plane import SHADE, draw_plane, has_plane
from hyptool.report.plots.row_rules import draw_rows
from hyptool.report.plots.ticks import label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ACTION_COLOURS = ("#999999", "#F0E442", "#CC79A7", "#56B4E9", "#E69F00", "#009E73", "#D55E00", "#0072B2")
MOST_NAMED = 8  # curves or regions in a legend; beyond this the colours repeat
MOST_TICK_LABELS = 32
POINTS = 1500  # along a curve
MOST_MARKERS = 200  # on the curve of a discrete law
HIDDEN_TAIL = np.log(1e-3)  # of each law, on either side
FARTHEST = 12  # spreads from the centre, however heavy the tails
WIDE_RANGE = 25  # a curve whose peak is this many times lower than another's shows only on a log axis
BINS = (20, 80)  # the fewest and the most in a histogram
LLR_DRAWS = 50_000  # for a histogram of a sum of log L, whose density has no formula


@ignore_float_errors
def plot_choices(result: Designs[ChoiceDesign], path: Path) -> None:
    problem, count = result.problem, len(result.designs)
    on_line = result.designs[0].regions is not None and not has_plane(problem.model)
    size = (9, 0.8 + 3.2 * count) if on_line else (2 + 6 * count, 5.5)
    with figure(path, *size) as canvas:
        for place, design in enumerate(result, 1):
            axes = canvas.add_subplot(*((count, 1) if on_line else (1, count)), place)
            palette = ACTION_COLOURS if CRITERIA[design.rule].minimises_cost else COLOURS
            colours = [palette[choice % len(palette)] for choice in range(len(design.shares))]
            if has_plane(problem.model):
                draw_plane(axes, problem, design.table, colours)
            elif on_line:
                _draw_line(axes, problem, design, colours)
            elif problem.model.has_rows:
                draw_rows(axes, problem, design.table.choices)
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
            else:
                _draw_matrix(axes, design)
            if on_line or has_plane(problem.model):
                _add_legend(axes, design, colours)
            axes.set_title(_title(design), fontsize="medium")
        if result.name:
            canvas.suptitle(label_of(result.name))


def _title(design: ChoiceDesign) -> str:
    if design.expected_cost is None:
        return f"{design.rule}: P_ERR {rounded(design.p_err, design.relative_error)}"
    return f"{design.rule}: expected cost {rounded(design.expected_cost, design.relative_error)}"


def _add_legend(axes: "Axes", design: ChoiceDesign, colours: Sequence[str]) -> None:
    from matplotlib.patches import Patch

    handles, labels = axes.get_legend_handles_labels()
    if len(colours) <= MOST_NAMED:
        handles += [Patch(color=colour, alpha=SHADE) for colour in colours]
        labels += [f"choose {label_of(name)}" for name in design.shares]
    if handles:
        axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")


def _draw_line(axes: "Axes", problem: Problem, design: ChoiceDesign, colours: Sequence[str]) -> None:
    """Draw each hypothesis's weighted density, over the shaded region of each choice."""
    model, partition = problem.model, design.partition
    assert design.statistic
    assert partition.regions
    statistic = model.statistic_named(design.statistic)
    pieces = [piece for region in partition.regions for piece in region if isinstance(piece, Interval)]
    cuts = [end for piece in pieces for end in piece.ends() if abs(end) < 1e300]
    is_discrete = bool(statistic.laws) and statistic.laws[0].discrete
    if statistic.laws:
        x = _values_to_show(statistic.laws, cuts)
        heights = [np.exp(law.log_density(x)) for law in statistic.laws]
    else:
        x, heights = _histograms(statistic.observed or _draws(problem, design.statistic), cuts)

    by_prior = "priors" in CRITERIA[design.rule].needs
    style: dict[str, Any] = {}
    if is_discrete and len(x) < MOST_MARKERS:
        style = {"marker": "o", "markersize": 4, "linewidth": 0.6}
    if not statistic.laws:
        style["drawstyle"] = "steps-mid"
    if by_prior:
        heights = [float(prior) * height for prior, height in zip(design.table.weights, heights, strict=True)]
    for name, height in zip(model.hypothesis_names, heights, strict=True):
        label = f"under {label_of(name)}" if len(heights) <= MOST_NAMED else None
        axes.plot(x, height, label=label, **style)

    margin = np.diff(x).min() / 2 if is_discrete and len(x) > 1 else 0
    left, right = x[0] - margin, x[-1] + margin
    if is_discrete:  # each outcome gets the space half-way to its neighbours
        edges = np.concatenate([[left], (x[:-1] + x[1:]) / 2, [right]])
    else:
        edges = np.clip(distinct(left, right, cuts), left, right)
    chosen = partition.choose(x if is_discrete else (edges[:-1] + edges[1:]) / 2)
    starts = np.flatnonzero(np.diff(chosen, prepend=-1))
    for start, end in zip(starts, [*starts[1:], len(chosen)], strict=True):
        axes.axvspan(edges[start], edges[end], color=colours[chosen[start]], alpha=SHADE, linewidth=0)
    if partition.labels and len(x) <= MOST_TICK_LABELS:
        axes.set_xticks(x, [label_of(partition.labels[int(place)]) for place in x])
    elif is_discrete and model.columns[0].whole:
        axes.locator_params(axis="x", integer=True)
    if left < right:
        axes.set_xlim(left, right)
    _scale_heights(axes, heights)
    axes.set_xlabel(design.statistic)
    axes.set_ylabel(("prior × " if by_prior else "") + ("probability" if is_discrete else "density"))  # noqa: RUF001


def _scale_heights(axes: "Axes", heights: Sequence[Array]) -> None:
    """Start the axis at 0, or make it logarithmic if a rare hypothesis would not be seen."""
    peaks = [peak for height in heights if (peak := height[np.isfinite(height)].max(initial=0))]
    if peaks and max(peaks) > WIDE_RANGE * min(peaks):
        axes.set_yscale("log")
        axes.set_ylim(min(peaks) / WIDE_RANGE, 2 * max(peaks))
    else:
        axes.set_ylim(bottom=0)


def _values_to_show(laws: Sequence[Distribution], cuts: Sequence[float]) -> Array:
    """Return sorted values that cover the body of every law, and the boundaries near it."""
    outcomes = Outcomes(laws)
    if not outcomes.ranges:
        return outcomes.atoms
    offsets = np.linspace(-FARTHEST, FARTHEST, 97)
    near = [
        outcomes.floor(np.clip(part.center + part.spread * offsets, *part.support)) for part in outcomes.parts
    ]
    body = distinct(
        *(x[part.log_smaller_tail(x) > HIDDEN_TAIL] for part, x in zip(outcomes.parts, near, strict=True))
    )
    low, high = body[0], body[-1]
    shown = [cut for cut in cuts if 2 * low - high < cut < 2 * high - low]
    low, high = min([low, *shown]), max([high, *shown])
    margin = (high - low) / 20
    x = distinct(outcomes.floor(distinct(np.linspace(low - margin, high + margin, POINTS), body)))
    return as_floats(x[np.isfinite(x)])


def _draws(problem: Problem, statistic: str) -> list[Array]:
    """Return random values of the statistic under H0 and under H1."""
    model, random = problem.model, np.random.default_rng(0)
    shape = (max(100, LLR_DRAWS // int(model.samples)), int(model.samples))
    return [model.statistic_named(statistic).of_samples(model.draw(each, random, shape)) for each in (0, 1)]


def _histograms(samples: Sequence[Array], cuts: Sequence[float]) -> tuple[Array, list[Array]]:
    """Return the middles of common bins, and each sample's density in them."""
    finite = [values[np.isfinite(values)] for values in samples]
    ends = distinct(cuts, *(np.quantile(values, [0.001, 0.999]) for values in finite if len(values)))
    low, high = (ends[0], ends[-1]) if len(ends) else (0, 0)
    margin = (high - low) / 20 or 1
    bins = np.clip(3 * np.sqrt(min(map(len, samples))), *BINS)
    edges = np.linspace(low - margin, high + margin, int(bins) + 1)
    heights = [np.histogram(values, edges)[0] / len(values) / np.diff(edges) for values in samples]
    return (edges[:-1] + edges[1:]) / 2, heights


def _draw_matrix(axes: "Axes", design: ChoiceDesign) -> None:
    """Draw the confusion matrix, for a rule whose regions have too many dimensions to show."""
    image = axes.imshow(np.exp(design.partition.log_confusion), vmin=0, vmax=1, cmap="Blues", aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="P[choice | truth]")
    for axis, names in ((axes.xaxis, design.shares), (axes.yaxis, design.confusion)):
        if len(names) <= MOST_TICK_LABELS:
            axis.set_ticks(range(len(names)), [label_of(name) for name in names])
    axes.grid(visible=False)
    axes.set_xlabel("choice")
    axes.set_ylabel("truth")
