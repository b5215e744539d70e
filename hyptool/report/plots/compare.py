"""The plot of `compare`: each difference with its interval, as in a forest plot."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hyptool.comparison.results import Comparisons
from hyptool.errors import HyptoolError, worded
from hyptool.report.compare_facts import Findings, confidence, distinguishing_labels
from hyptool.report.plots.figure import H0_COLOUR, H1_COLOUR, common_legend, figure
from hyptool.report.plots.ticks import label_of, limits_with_zero
from hyptool.report.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PLOTTED = 40  # more labels could not be read
MOST_PANELS = 6  # outcomes that each get an axis, since their units may differ
LONGEST_LABEL = 40  # characters
ROW_INCHES = 0.28
PANEL_INCHES = 0.55


def plot_comparisons(results: Comparisons, findings: Findings, path: Path, panels: bool = True) -> None:
    """Draws the comparisons, or those with the smallest p. With `panels`, each column has its own axis."""
    results = results.strongest(MOST_PLOTTED)
    if not len(results):
        raise HyptoolError(worded("there are no comparisons to draw. Drop `plot`."))
    title, labels = distinguishing_labels(results)
    if len(results) < findings.comparisons:
        title += f"\nthe {len(results)} smallest p of {findings.comparisons:,}"
    names = [", ".join(cells) for cells in zip(*labels.values(), strict=True)] or results.treatment.tolist()
    columns = dict.fromkeys(results.column.tolist())
    parts = [np.arange(len(results))]
    if panels and 1 < len(columns) <= MOST_PANELS:
        parts = [np.flatnonzero(results.column == column) for column in columns]

    with figure(path, height=1.3 + ROW_INCHES * len(results) + PANEL_INCHES * len(parts)) as canvas:
        grid = canvas.subplots(len(parts), squeeze=False, height_ratios=[len(rows) + 1 for rows in parts])
        for axes, rows in zip(grid[:, 0], parts, strict=True):
            _draw(axes, results.take(rows), [names[row] for row in rows], findings)
        quantity = "lift" if results.test[0].startswith("poisson") else "difference of the means"
        interval = (
            "" if results.test[0] == "mann-whitney" else f", with its {confidence(findings.level)} interval"
        )
        grid[-1, 0].set_xlabel(quantity + interval)
        canvas.suptitle(printable(title), wrap=True)
        common_legend(canvas, 2)


def _draw(axes: "Axes", results: Comparisons, names: list[str], findings: Findings) -> None:
    from matplotlib.ticker import PercentFormatter

    estimate, low, high = results.difference, results.low, results.high
    if results.test[0].startswith("poisson"):  # only its lift has an interval
        estimate, low, high = results.lift, results.lift_low, results.lift_high
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    limits = limits_with_zero(estimate, low, high)

    places = np.arange(len(results))
    significant = findings.level.rejects(results.log_pvalue)
    alpha = f"{findings.level.alpha:g}"
    for rows, colour, marker, label in (
        (significant, H1_COLOUR, "D", f"p <= {alpha}, uncorrected"),
        (~significant, H0_COLOUR, "o", "not significant"),
    ):
        if rows.any():
            # An interval that is open on one side runs to the edge.
            axes.hlines(places[rows], np.clip(low[rows], *limits), np.clip(high[rows], *limits), colour)
            axes.plot(estimate[rows], places[rows], marker, color=colour, label=label)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_yticks(places, [label_of(name, LONGEST_LABEL) for name in names])
    axes.set(xlim=limits, ylim=(len(results) - 0.4, -0.6))
