"""A correction's picture: the histogram of p, its Q-Q plot, and the line that decides."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hyptool.multiple.corrections import Step
from hyptool.multiple.procedure import Procedure
from hyptool.multiple.sketch import BARS, Sketch
from hyptool.multiple.summary import Summary
from hyptool.report.plots.figure import H0_COLOUR, H1_COLOUR, figure
from hyptool.report.plots.ticks import label_of, whole_ticks

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LINE: dict[str, Any] = {"color": "black", "linewidth": 1, "linestyle": "--"}


def plot_adjustment(
    path: Path, summary: Summary, procedure: Procedure, raw: Sketch, adjusted: Sketch
) -> None:
    with figure(path, width=12, height=4) as canvas:
        bars, quantiles, steps = canvas.subplots(1, 3)
        _histogram(bars, summary, raw)
        _quantiles(quantiles, summary, raw)
        _steps(steps, summary, procedure, raw, adjusted)
        column = f" (column {label_of(summary.column, 30)})" if summary.column else ""
        zeros = f"; the Q-Q plot leaves out {raw.zeros:,} with p = 0" if raw.zeros else ""
        canvas.suptitle(
            f"{procedure.correction.title} at {summary.alpha:g}: "
            f"{summary.rejected:,} of {summary.tests:,} rejected{column}{zeros}"
        )


def _histogram(axes: "Axes", summary: Summary, raw: Sketch) -> None:
    axes.bar(np.arange(BARS) / BARS, raw.histogram, 1 / BARS, align="edge", edgecolor="white", linewidth=0.5)
    axes.axhline(summary.tests / BARS, label="if no effect were real", **LINE)
    axes.set(title="Histogram", xlabel="p", ylabel="tests", xlim=(0, 1))
    axes.margins(y=0.15)
    whole_ticks(axes.yaxis)
    axes.legend(loc="upper right")


def _quantiles(axes: "Axes", summary: Summary, raw: Sketch) -> None:
    ranks, heights = raw.points()
    expected = np.log10((summary.tests + 1) / ranks)
    axes.plot(expected, heights, ".", color=H0_COLOUR, markersize=4)
    axes.plot(*2 * [[0, np.log10(summary.tests + 1)]], label="if no effect were real", **LINE)
    axes.set(title="Q-Q plot", xlabel="expected -log10 p", ylabel="observed -log10 p")
    axes.legend()


def _steps(axes: "Axes", summary: Summary, procedure: Procedure, raw: Sketch, adjusted: Sketch) -> None:
    """The ranks around the decision. Where no one line decides, the adjusted p are set against alpha."""
    lined = summary.families == 1 and procedure.correction.step is not Step.CLOSED
    ranks, heights = (raw if lined else adjusted).points()
    shown = ranks <= max(2 * summary.rejected, 20)
    ranks, p = ranks[shown], 10 ** -heights[shown]
    rejected = ranks <= summary.rejected
    axes.plot(ranks[rejected], p[rejected], ".", color=H1_COLOUR, markersize=4, label="rejected")
    axes.plot(ranks[~rejected], p[~rejected], ".", color=H0_COLOUR, markersize=4, label="not rejected")
    along = np.linspace(1, ranks.max(initial=1), 200)
    limits = procedure.limits(along) if lined else np.full(len(along), summary.alpha)
    axes.plot(along, limits, label="limit at each rank" if lined else "alpha", **LINE)
    upward = procedure.correction.step is Step.UP
    axes.set(
        title=("Step-up line" if upward else "Limit on p") if lined else "Adjusted p",
        xlabel="rank",
        ylabel="p" if lined else "adjusted p",
    )
    if (top := 6 * limits.max()) < p.max(initial=0) and summary.rejected:  # keep the crossing in view
        axes.set_ylim(-top / 20, top)
    whole_ticks(axes.xaxis)
    axes.legend(loc="upper left")
