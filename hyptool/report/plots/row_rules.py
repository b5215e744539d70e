"""The rows of a file in the plane of score and amount, for a rule that decides each on its own costs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.decision.empirical.model import empirical_of
from hyptool.decision.empirical.money import bayes_actions
from hyptool.decision.problem import Problem
from hyptool.decision.row_costs import columns_of, varying
from hyptool.report.plots.ticks import label_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_DRAWN = 2000  # rows of each hypothesis; more would hide each other
MOST_NAMED = 8  # choices in the legend
MARKERS = (".", "x")  # of H0 rows and H1 rows
CHOICE_COLOURS = ("#999999", "#E69F00", "#0072B2", "#CC79A7", "#009E73", "#D55E00", "#56B4E9", "#000000")
WIDE_RANGE = 50  # amounts that differ by more than this factor get a log axis


def draw_rows(axes: "Axes", problem: Problem, choices: Sequence[str]) -> None:
    """Draw rows against the first column that the costs use, each in the colour of its choice."""
    model, costs = empirical_of(problem), problem.action_costs
    column = columns_of(varying(costs))[0]
    colours = np.resize(CHOICE_COLOURS, len(choices))
    amounts = []
    for hypothesis, rows in enumerate(model.class_rows(problem)):
        count = len(rows.scores)
        drawn = np.linspace(0, count - 1, min(count, MOST_DRAWN)).round().astype(int)
        amounts.append(rows.columns[column][drawn])
        style: dict[str, Any] = {
            "marker": MARKERS[hypothesis],
            "s": 22,
            "linewidths": 1.2 if hypothesis else 0,
        }
        axes.scatter(rows.scores[drawn], amounts[-1], c=colours[bayes_actions(rows, costs)[drawn]], **style)
        some = f" ({len(drawn):,} of {count:,})" if len(drawn) < count else ""
        axes.scatter([], [], color="black", label=f"H{hypothesis} rows{some}", **style)
    if len(choices) <= MOST_NAMED:
        for name, colour in zip(choices, colours, strict=True):
            axes.scatter([], [], color=colour, marker="s", label=f"choose {label_of(name)}")
    shown = np.concatenate(amounts)
    if 0 < WIDE_RANGE * shown.min() < shown.max():
        axes.set_yscale("log")
    axes.set(xlabel=label_of(model.columns[0].name), ylabel=label_of(column))
