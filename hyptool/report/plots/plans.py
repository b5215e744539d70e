"""Plots of sequential plans: where each stops, with random runs or with the run of `monitor`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.design import Designs
from hyptool.decision.streams.plan import SamplingPlan
from hyptool.decision.streams.plan_design import PlanDesign
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, as_floats
from hyptool.report.plots.figure import H0_COLOUR, H1_COLOUR, figure
from hyptool.report.plots.ticks import title_of, whole_ticks
from hyptool.sequential.path import EvidencePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLOURS = (H0_COLOUR, H1_COLOUR)
RUNS, SEED = 5, 0  # under each hypothesis
WIDTH_IN_MEANS = 3  # how far an SPRT is drawn, in mean samples
MOST_OBSERVATIONS = 2_000_000  # in one run
MOST_MARKED = 60  # steps, each with a dot
FARTHEST = 3  # times its limit: a wild log L is drawn there, and so does not flatten the limits


def plot_plans(result: Designs[PlanDesign], path: Path) -> None:
    """Draw each plan's boundaries, and a few random runs under each hypothesis."""
    count = len(result.designs)
    with figure(path, width=8 if count == 1 else 12) as canvas:
        for axes, design in zip(canvas.subplots(1, count, squeeze=False)[0], result, strict=True):
            width = _width(design)
            _draw_random_runs(axes, design.plan, width)
            _draw_boundaries(axes, design.plan, width)
            axes.set_title(title_of(result.name, f"where {design.rule} stops"))
        canvas.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)


def plot_run(plan: SamplingPlan, course: EvidencePath, title: str, path: Path) -> None:
    """Draw the statistic as it ran on a stream, between the plan's boundaries."""
    with figure(path) as canvas:
        axes = canvas.subplots()
        steps = max(int(course.samples[-1]), 1)
        heights = _height(plan, course.samples, course.llr)
        axes.plot(course.samples, heights, "k", marker="o" if steps <= MOST_MARKED else "", markersize=3)
        _draw_boundaries(axes, plan, steps)
        axes.set_title(title)
        canvas.legend(loc="outside lower center", ncols=2)


def _width(design: PlanDesign) -> int:
    """Return the number of steps to show."""
    usual = round(WIDTH_IN_MEANS * max(design.expected_samples_h0, design.expected_samples_h1 or 0))
    width = design.max_samples if design.stages else min(usual, design.max_samples or usual)
    assert width
    if width * design.plan.model.samples > MOST_OBSERVATIONS:
        raise HyptoolError(worded("`plot` draws runs of at most {:,} observations.", MOST_OBSERVATIONS))
    return width


def _draw_random_runs(axes: "Axes", plan: SamplingPlan, width: int) -> None:
    random = np.random.default_rng(SEED)
    for hypothesis in range(2 if plan.model.has_h1 else 1):
        for run in range(RUNS):
            observations = {name: x[0] for name, x in plan.draw(hypothesis, random, 1, width).items()}
            sums = np.append(0, plan.running().observe(plan.steps(plan.terms(observations))))
            label = None if run else f"random runs under H{hypothesis}"
            heights = _height(plan, as_floats(np.arange(len(sums))), sums)
            axes.plot(heights, color=COLOURS[hypothesis], linewidth=0.8, alpha=0.6, label=label)


def _height(plan: SamplingPlan, samples: Array, states: Array) -> Array:
    """Return the statistic as it is drawn: log L becomes the count, if there are lines."""
    settings = plan.settings()
    if "limit" not in settings:
        return states
    lower, upper = settings["limit"]
    if lines := settings["lines"]:
        return as_floats(states * lines.reject / upper + lines.slope * samples)
    reach = FARTHEST * max(-lower, upper, 1)
    return as_floats(np.clip(states, -reach, reach))


def _draw_boundaries(axes: "Axes", plan: SamplingPlan, width: int) -> None:
    """Draw where the plan stops, within at least `width` steps, and label the axes."""
    settings = plan.settings()
    if "stages" in settings:
        width = settings["max_samples"]
        _draw_stages(axes, plan)
    else:
        _draw_limits(axes, plan, width)
    statistic = "sum" if settings.get("lines") else plan.symbol
    axes.set(xlabel="samples so far", ylabel=f"{statistic} so far", xlim=(0, 1.03 * width))
    whole_ticks(axes.xaxis, 8)
    if statistic == "sum" and plan.model.discrete:
        whole_ticks(axes.yaxis, 8)


def _draw_limits(axes: "Axes", plan: SamplingPlan, width: int) -> None:
    settings = plan.settings()
    for hypothesis, limit in enumerate(settings["limit"]):
        corners = [(0, limit), (width, limit)]
        if width == settings["max_samples"]:
            corners.append((width, 0))
        samples, states = as_floats(corners).T
        heights = _height(plan, samples, states)
        axes.plot(samples, heights, color=COLOURS[hypothesis], linewidth=3, label=f"stop for H{hypothesis}")


def _draw_stages(axes: "Axes", plan: SamplingPlan) -> None:
    """Draw, at the end of each stage, a bar over the sums that stop there."""
    settings = plan.settings()
    stages = settings["stages"]
    ends = np.cumsum([stage.samples for stage in stages])
    cuts = as_floats([[stage.accept, stage.reject] for stage in stages])  # NaN where there is none
    bottom, top = axes.get_ylim()
    bottom, top = min(bottom, np.nanmin(cuts)), max(top, np.nanmax(cuts))
    margin = (top - bottom) / 10
    bottom, top = bottom - margin, top + margin
    for hypothesis, edge in enumerate((top, bottom) if settings["tail"] == "left" else (bottom, top)):
        colour = COLOURS[hypothesis]
        axes.vlines(ends, cuts[:, hypothesis], edge, colour, linewidth=4, label=f"stop for H{hypothesis}")
        axes.plot(ends, cuts[:, hypothesis], "o", color=colour, markersize=7)
    axes.set_ylim(bottom, top)
