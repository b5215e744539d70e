"""Plots of actions on a file of scores."""

from collections import Counter
from contextlib import contextmanager

import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import hyptool
from hyptool.report.designs.kinds import plot_designs
from hyptool.report.plots import choices, design
from hyptool.report.plots.row_rules import CHOICE_COLOURS
from tests.support.shipped import SPECS


@pytest.fixture
def canvas(monkeypatch):
    drawn = Figure()

    @contextmanager
    def figure(*sizes):
        yield drawn

    for module in (choices, design):
        monkeypatch.setattr(module, "figure", figure)
    return drawn


def points_by_choice(axes):
    """For H0 rows and for H1 rows, how many points have the colour of each choice."""
    drawn = [points for points in axes.collections if len(points.get_offsets())]
    counts = [Counter(to_hex(colour).upper() for colour in points.get_facecolors()) for points in drawn]
    return [[each[colour] for colour in CHOICE_COLOURS if colour in each] for each in counts]


def test_each_row_has_the_colour_of_its_own_action(canvas):
    result = hyptool.design(SPECS / "queue.yaml", set={"data.probability": True})
    plot_designs(result, None)
    counts = result["min-cost"].counts
    assert points_by_choice(canvas.axes[0]) == [list(counts[truth].values()) for truth in ("h0", "h1")]
    assert canvas.axes[0].get_ylabel() == "amount"


def test_a_rare_hypothesis_gets_a_log_axis(canvas):
    plot_designs(hyptool.design(SPECS / "queue.yaml"), None)
    assert canvas.axes[0].get_yscale() == "log"
