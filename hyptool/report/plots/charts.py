"""Plots of control charts: a design's trade-off, and a chart as it ran on a stream."""

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

from hyptool.decision.design import Designs
from hyptool.decision.problem import Problem
from hyptool.decision.streams.chart_design import ChartDesign, design_chart
from hyptool.errors import HyptoolError, worded
from hyptool.report.plots.figure import COLOURS, figure
from hyptool.report.plots.ticks import title_of

RUN_LENGTH_FACTORS = (1 / 30, 1 / 10, 1 / 3, 3, 10, 30)  # the neighbours of a design on its curve
STYLES = ("-", "--", ":", "-.")
WIDE_RANGE = 20  # values that differ by more than this factor get a log axis


def plot_charts(result: Designs[ChartDesign], path: Path) -> None:
    """Draw each chart's steady delay against its run length, or without an H1 its limit."""
    has_delay = result.designs[0].steady_delay is not None

    def point(design: ChartDesign) -> tuple[float, float]:
        height = design.steady_delay if has_delay else design.limit
        return design.run_length, math.nan if height is None else height

    for design in result:
        if not all(map(math.isfinite, point(design))):
            raise HyptoolError(
                worded("`plot` needs a finite run length and a delay or limit, which {} lacks.", design.rule)
            )
    with figure(path) as canvas:
        axes = canvas.subplots()
        heights: list[float] = []
        for design, colour, style in zip(result, COLOURS, STYLES, strict=False):
            points = sorted(map(point, [design, *_neighbours(result.problem, design)]))
            x, y = zip(*(each for each in points if all(map(math.isfinite, each))), strict=True)
            axes.plot(x, y, color=colour, linestyle=style, marker=".", label=design.rule)
            axes.plot(*point(design), color=colour, marker="o", markersize=8)
            heights += y
        axes.set_xscale("log")
        if max(heights) > WIDE_RANGE * min(heights):
            axes.set_yscale("log")
        else:
            axes.set_ylim(bottom=0)
        axes.set(
            xlabel="run length: mean steps to a false alarm (a large dot is the design)",
            ylabel="steady delay: mean steps to notice H1" if has_delay else "limit",
            title=title_of(result.name, "what fewer false alarms cost"),
        )
        canvas.legend(loc="outside lower center", ncols=len(STYLES))


def _neighbours(problem: Problem, design: ChartDesign) -> list[ChartDesign]:
    """Return the same chart at shorter and longer run lengths, where it can be designed."""
    weight = None if design.weight is None else Fraction(design.weight)
    found = []
    for run_length in (design.run_length * factor for factor in RUN_LENGTH_FACTORS):
        keys = problem.stream._replace(
            run_length=Fraction(run_length), weight=weight, limit=None, horizon=None
        )
        if run_length > 2:
            with suppress(HyptoolError):
                found.append(design_chart(replace(problem, stream=keys), design.rule))
    return found
