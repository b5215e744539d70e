"""A sweep's figures against the key with the most values: a line for each rule and each other value."""

import math
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.results import Axis, Sweep
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.report.plots.figure import COLOURS, figure
from hyptool.report.plots.ticks import label_of, log_axis, title_of, whole_ticks
from hyptool.report.vary.sweep_fields import numeric_fields, telling_field
from hyptool.report.vary.values import MOST_LINES, setting, spread

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

TITLES = {
    "p_fa": "P_FA",
    "p_miss": "P_Miss",
    "power": "Power",
    "p_err": "P_ERR",
    "expected_cost": "Expected cost",
    "run_length": "Mean steps to a false alarm",
    "true_run_length": "Mean steps to a false alarm",
    "delay": "Mean steps to detection",
    "expected_samples_h0": "Mean samples under H0",
    "expected_samples_h1": "Mean samples under H1",
}
DASHES = ("-", "--", ":", "-.", (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)))
MARKERS = "osD^vP"
MOST_DOTS = 30
MOST_LINES_OF_ALL_RULES = 12
LEGEND_WIDTH, LEGEND_KEY_WIDTH = 96, 8  # in characters
WIDE_RANGE = 1e4  # a figure that spans more gets a log axis
WIDE_RANGE_OF_STEPS = 30  # likewise for a run length or a delay
LOW_POWER = 0.01  # power is read on a linear axis, unless all of it is below this


@ignore_float_errors
def plot_sweep(result: Sweep, path: Path, fields: Sequence[str] = ()) -> None:
    """Draw a panel for each field, or without any for the one that tells most."""
    fields = fields or [telling_field(result)]
    counts = [len(axis.values) for axis in result.axes]
    main = max(reversed(range(len(counts))), key=lambda i: (counts[i] > 1, result.axes[i].numeric, counts[i]))
    along, others = _as_shown(result.axes[main]), [*result.axes[:main], *result.axes[main + 1 :]]
    order = np.argsort(along.values) if along.numeric else np.arange(counts[main])
    x = along.values[order] if along.numeric else order
    combinations = math.prod(counts) // counts[main]
    chosen = spread(combinations, min(MOST_LINES, max(2, MOST_LINES_OF_ALL_RULES // len(result.rules))))
    is_fixed_rule = result.held or all(CRITERIA[rule].is_given for rule in result.rules)

    def by_line(column: Array) -> Array:
        """Return the column with the dimensions x, the chosen combinations, and the rules."""
        table = np.moveaxis(column.reshape(*counts, -1), main, 0)[order]
        return table.reshape(len(x), combinations, -1)[:, chosen]

    with figure(path, 7.5, 2.2 + 2.6 * len(fields)) as canvas:
        panels = canvas.subplots(len(fields), squeeze=False, sharex=True)[:, 0]
        legend = {}
        for axes, name in zip(panels, fields, strict=True):
            values = by_line(numeric_fields(result)[name])
            logs = by_line(result.logs[name]) if name in result.logs else np.log(values)
            # A fixed rule's operating characteristic is read on a linear axis.
            is_characteristic = is_fixed_rule and name in result.logs and not _spans_decades(along)
            if is_log := not is_characteristic and _is_wide(name, values, logs):
                values = logs / np.log(10)
                log_axis(axes.yaxis)
            for (shade, combination), (dash, rule) in product(enumerate(chosen), enumerate(result.rules)):
                if np.isnan(y := values[:, shade, dash]).all():
                    continue
                (legend[rule, setting(others, combination)],) = axes.plot(
                    x,
                    y,
                    color=COLOURS[(shade if len(chosen) > 1 else dash) % len(COLOURS)],
                    linestyle=DASHES[dash % len(DASHES)] if along.numeric else "",
                    marker=MARKERS[dash % len(MARKERS)] if len(x) <= MOST_DOTS or not along.numeric else "",
                    markersize=3.5 if along.numeric else 6,
                )
            if not is_log and "threshold" not in name:
                axes.update_datalim([(x[0], 0)])
                axes.autoscale_view()
            axes.set_ylabel(label_of(TITLES.get(name, name), 32))
        _mark_x_axis(panels[-1], along, x)
        subject = TITLES.get(fields[0], fields[0]) if len(fields) == 1 else "figures"
        some = f" ({len(chosen)} of {combinations:,} settings)" if len(chosen) < combinations else ""
        title = title_of(result.problem.name, f"{label_of(subject)} against {label_of(along.key)}{some}")
        canvas.suptitle(title, wrap=True)
        _add_legend(canvas, legend, result)


def _add_legend(canvas: "Figure", lines: dict[tuple[str, str], "Line2D"], result: Sweep) -> None:
    """Name each line by its rule and its other values. One rule with several lines is the legend's title."""
    held = ", held" if result.held else ""
    if len(result.rules) == 1 and len(lines) > 1:
        title, labels = f"{result.rules[0]}{held}", [label_of(values) for _, values in lines]
    else:
        title, labels = (
            None,
            [f"{rule}{held}, {label_of(values)}".removesuffix(", ") for rule, values in lines],
        )
    columns = max(1, LEGEND_WIDTH // (max(map(len, labels)) + LEGEND_KEY_WIDTH))
    canvas.legend(list(lines.values()), labels, title=title, loc="outside lower center", ncols=columns)


def _mark_x_axis(axes: "Axes", along: Axis, x: Array) -> None:
    axes.set_xlabel(label_of(along.key))
    if not along.numeric:
        axes.set_xticks(x, [label_of(text, 20) for text in along.values], rotation=30, ha="right")
    elif _spans_decades(along):
        axes.set_xscale("log")
    elif not (x % 1).any() and np.abs(x).max() < 1e5:
        whole_ticks(axes.xaxis, most=8)


def _as_shown(axis: Axis) -> Axis:
    """Return the axis in decibels if it was given so."""
    return axis if axis.decibels is None else axis._replace(key=f"{axis.key} (dB)", values=axis.decibels)


def _is_wide(name: str, values: Array, logs: Array) -> bool:
    """Tell whether a figure needs a log axis. One that is negative anywhere cannot have one."""
    known = logs[np.isfinite(logs)]
    if not known.size or (values < 0).any() or (name == "power" and known.max() > np.log(LOW_POWER)):
        return False
    wide = WIDE_RANGE_OF_STEPS if name.endswith(("delay", "run_length")) else WIDE_RANGE
    return bool(np.quantile(known, 0.1) < max(known.max(), 0) - np.log(wide))


def _spans_decades(axis: Axis) -> bool:
    """Whether the values are spread more evenly in the log."""
    if not axis.numeric or axis.decibels is not None or axis.values.min() <= 0:
        return False
    low, middle, high = np.quantile(axis.values, [0, 0.5, 1], method="lower")
    return bool(high >= 30 * low and middle < high / 5)
