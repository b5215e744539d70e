"""A sweep's errors against the key with the most values: a line for each rule and each other value."""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.results import Axis, Sweep
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.report.plots.figure import COLOURS, figure
from hyptool.report.plots.ticks import label_of, log_axis, title_of, whole_ticks

TITLES = {
    "p_fa": "P_FA",
    "p_miss": "P_Miss",
    "power": "Power",
    "p_err": "P_ERR",
    "expected_cost": "Expected cost",
}
TITLES |= {"run_length": "Mean steps to a false alarm", "delay": "Mean steps to detection"}
TITLES |= {"expected_samples_h0": "Mean samples under H0", "expected_samples_h1": "Mean samples under H1"}
STYLES = ("-", "--", ":", "-.")
MOST_LINES, MOST_DOTS = 8, 30


@ignore_float_errors
def plot_sweep(result: Sweep, path: Path) -> None:
    result = replace(result, axes=[_as_shown(axis) for axis in result.axes])
    counts = [len(axis.values) for axis in result.axes]
    main = max(reversed(range(len(counts))), key=lambda i: (counts[i] > 1, result.axes[i].numeric, counts[i]))
    along, others = result.axes[main], [axis for axis in result.axes if axis is not result.axes[main]]
    order = np.argsort(along.values) if along.numeric else np.arange(counts[main])
    x = along.values[order] if along.numeric else order
    combinations = math.prod(counts) // counts[main]
    chosen = np.unique(np.rint(np.linspace(0, combinations - 1, MOST_LINES)).astype(int))
    all_logs = {name: np.log(values) for name, values in result.others.items()} | result.logs
    names = [name for name in TITLES if name in all_logs and not np.isnan(all_logs[name]).all()]
    names = [name for name in names if name != ("p_miss" if result.held else "power")]
    if "expected_samples_h0" in names and not result.problem.priors:  # a plan has enough panels without it
        names = [name for name in names if name != "p_err"]
    # With several values of the other keys, each rule has a row of panels; otherwise a line in each.
    rows = [[rule] for rule in result.rules] if len(chosen) > 1 else [result.rules]
    with figure(path, max(6.5, 3.2 * len(names)), 1.3 + 2.5 * len(rows)) as canvas:
        panels = canvas.subplots(len(rows), len(names), squeeze=False, sharex=True)
        for (row, rules), (column, name) in product(enumerate(rows), enumerate(names)):
            axes = panels[row, column]
            table = np.moveaxis(all_logs[name].reshape(*counts, -1), main, 0)[order]
            logs = table.reshape(len(x), combinations, -1)[:, chosen][..., [*map(result.rules.index, rules)]]
            logs = logs.reshape(len(x), -1)
            labels = [_setting(others, index) for index in chosen] if len(chosen) > 1 else rules
            wide = _needs_log_axis(
                logs,
                _spans_decades(along)
                or not (result.held or all(CRITERIA[rule].is_given for rule in result.rules)),
            )
            for index, (line, label) in enumerate(zip(logs.T, labels, strict=True)):
                axes.plot(
                    x,
                    line / np.log(10) if wide else np.exp(line),
                    color=COLOURS[index % len(COLOURS)],
                    linestyle=STYLES[index % len(STYLES)] if along.numeric else "",
                    marker="o" if len(x) <= MOST_DOTS or not along.numeric else "",
                    markersize=3.5 if along.numeric else 6,
                    label=label if row == column == 0 else None,
                )
            if wide:
                log_axis(axes.yaxis)
            else:
                axes.update_datalim([(x[0], 0)])
                axes.autoscale_view()
            axes.set_title(TITLES[name] + (f", {rules[0]}" if len(chosen) > 1 else ""), fontsize="medium")
        for axes in panels[-1]:
            axes.set_xlabel(label_of(along.key))
            if not along.numeric:
                axes.set_xticks(x, [label_of(text, 20) for text in along.values], rotation=30, ha="right")
            elif _spans_decades(along):
                axes.set_xscale("log")
            elif not (x % 1).any() and np.abs(x).max() < 1e5:
                whole_ticks(axes.xaxis)
        some = f" ({len(chosen)} of {combinations:,} lines)" if len(chosen) < combinations else ""
        held = " of a held rule" if result.held else ""
        canvas.suptitle(title_of(result.problem.name, f"errors{held} against {label_of(along.key)}{some}"))
        canvas.legend(loc="outside lower center", ncols=max(2, len(names)))


def _as_shown(axis: Axis) -> Axis:
    """Return the axis in decibels if it was given so."""
    return axis if axis.decibels is None else axis._replace(key=f"{axis.key} (dB)", values=axis.decibels)


def _setting(axes: list[Axis], index: int) -> str:
    places = np.unravel_index(index, [len(axis.values) for axis in axes])
    values = (
        (axis.key, format_number(axis.values[place], 6) if axis.numeric else axis.values[place])
        for axis, place in zip(axes, places, strict=True)
    )
    return label_of(", ".join(f"{key} = {value}" for key, value in values))


def _needs_log_axis(logs: Array, allowed: bool) -> bool:
    """Not for a fixed plan's OC curve, which is read on a linear one."""
    known = logs[np.isfinite(logs)]
    return allowed and bool(known.size) and bool(np.quantile(known, 0.1) < max(known.max(), 0) - np.log(1e4))


def _spans_decades(axis: Axis) -> bool:
    """Whether the values are spread more evenly in the log."""
    if not axis.numeric or axis.decibels is not None or axis.values.min() <= 0:
        return False
    low, middle, high = np.quantile(axis.values, [0, 0.5, 1], method="lower")
    return bool(high >= 30 * low and middle < high / 5)
