"""Plots of control charts: a design's trade-off, and a chart as it ran on a stream."""

import math
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from hyptool.decision.design import Designs
from hyptool.decision.problem import Problem
from hyptool.decision.streams.chart import ControlChart
from hyptool.decision.streams.chart_design import ChartDesign, design_chart
from hyptool.errors import HyptoolError, worded
from hyptool.report.plots.figure import COLOURS, H1_COLOUR, figure
from hyptool.report.plots.ticks import title_of, whole_ticks
from hyptool.sequential.chart_results import ChartCourse

RUN_LENGTH_FACTORS = (1 / 30, 1 / 10, 1 / 3, 3, 10, 30)  # the neighbours of a design on its curve
STYLES = ("-", "--", ":", "-.")
WIDE_RANGE = 20  # values that differ by more than this factor get a log axis
MOST_DOTS = 100
FARTHEST = 3  # in limits; a wild reading is drawn no further out, so that it does not flatten the rest


def plot_charts(result: Designs[ChartDesign], path: Path) -> None:
    """Draw each chart's steady delay against its run length, or without an H1 its limit."""
    has_delay = result.designs[0].delay is not None

    def point(design: ChartDesign) -> tuple[float, float]:
        height = design.steady_delay if has_delay else design.limit
        return design.run_length, math.nan if height is None else height

    drawable = [design for design in result if all(map(math.isfinite, point(design)))]
    if not drawable:
        rule = result.designs[0].rule
        raise HyptoolError(
            worded("`plot` needs a finite run length and a delay or limit, which {} lacks.", rule)
        )
    with figure(path) as canvas:
        axes = canvas.subplots()
        heights: list[float] = []
        for design, colour, style in zip(result, COLOURS, STYLES, strict=False):
            if design not in drawable:
                axes.plot([], [], " ", label=f"{design.rule}: no finite figures")
                continue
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


def plot_course(chart: ControlChart, course: ChartCourse, title: str, path: Path) -> None:
    """Draw the control chart: the statistic after each step, its limits and the alarms."""
    boundaries = chart.boundaries()
    middle = float(np.median(np.nan_to_num(course.low))) if len(course.low) else 0.0
    reach = FARTHEST * max((abs(boundary - middle) for boundary in boundaries), default=math.inf) or math.inf
    low, high, alarms = (
        np.clip(values, middle - reach, middle + reach) for values in (course.low, course.high, course.alarm)
    )
    steps = course.first_steps()
    with figure(path) as canvas:
        axes = canvas.subplots()
        if course.stride == 1:
            marker = "o" if len(steps) <= MOST_DOTS else ""
            axes.plot(steps, high, "k", linewidth=0.9, marker=marker, markersize=3, label=chart.symbol)
        else:
            label = f"{chart.symbol}: its range over every {course.stride:,} steps"
            axes.fill_between(steps, low, high, color="0.3", linewidth=0.5, label=label)
        for index, boundary in enumerate(boundaries):
            label = "" if index else f"alarm when {chart.condition()}"
            axes.axhline(boundary, color=COLOURS[0], linestyle="--", label=label)
        if not np.isnan(alarms).all():
            axes.plot(steps, alarms, "v", color=H1_COLOUR, label="alarm")
        if chart.on_log_scale:
            axes.set_yscale("log")
            axes.set_ylim(bottom=max(axes.get_ylim()[0], min(1, *boundaries) / 100))
        whole_ticks(axes.xaxis)
        axes.set(xlabel="step", ylabel=chart.symbol, title=title, xlim=(0, None))
        canvas.legend(loc="outside lower center", ncols=3)
