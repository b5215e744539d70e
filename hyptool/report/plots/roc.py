"""The ROC curve with each rule's operating point, on linear and on log axes."""

from itertools import cycle
from pathlib import Path

import numpy as np

from hyptool.decision.criteria import chosen_rules
from hyptool.decision.design import design_rule
from hyptool.decision.results import Roc
from hyptool.decision.roc.output_points import interpolated
from hyptool.decision.roc.points import RocPoints
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, ignore_float_errors, ln
from hyptool.numerics.logspace import log_complement
from hyptool.report.plots.figure import COLOURS, figure
from hyptool.report.plots.ticks import log_axis, title_of
from hyptool.report.roc import auc_text
from hyptool.report.text import note

LN10 = np.log(10)
MOST_DOTS = 60


@ignore_float_errors
def plot_roc(result: Roc, path: Path) -> None:
    curve = result.curve
    log_fa = ln(curve.p_fa) if curve.log_fa is None else curve.log_fa
    log_miss = ln(curve.p_miss) if curve.log_miss is None else curve.log_miss
    with figure(path, width=10, height=4.9) as canvas:
        linear, logarithmic = canvas.subplots(1, 2)
        linear.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=1)
        linear.plot(curve.p_fa, curve.p_detect)
        bent = _bent(log_fa, log_miss, result)
        logarithmic.plot(*(log / LN10 for log in bent))
        if not np.isfinite(np.add(*bent)).any():
            logarithmic.text(0.5, 0.5, "one error is always 0", ha="center", transform=logarithmic.transAxes)
        if curve.discrete and len(log_fa) <= MOST_DOTS:
            linear.plot(curve.p_fa, curve.p_detect, ".", color=COLOURS[0])
            logarithmic.plot(log_fa / LN10, log_miss / LN10, ".", color=COLOURS[0])
        marked = [[0.0, 0.0]]
        for (rule, point), marker, colour in zip(
            _operating_points(result), cycle("osD^vP*X"), cycle(COLOURS[1:])
        ):
            for axes, (x, y) in (
                (linear, (np.exp(point[0]), -np.expm1(point[1]))),
                (logarithmic, point / LN10),
            ):
                label = rule if axes is linear else None
                axes.plot(x, y, marker, color=colour, markersize=8, fillstyle="none", mew=1.8, label=label)
            marked.append(np.nan_to_num(point / LN10, neginf=0))
        # Deep enough for every marked point, but no deeper than the curve is known.
        for axis, set_limits, logs, deepest in zip(
            (logarithmic.xaxis, logarithmic.yaxis),
            (logarithmic.set_xlim, logarithmic.set_ylim),
            bent,
            np.min(marked, axis=0),
            strict=True,
        ):
            known = logs[np.isfinite(logs)].min() / LN10 - 0.5
            low = min(max(min(2 * deepest, -6), known), 1.1 * deepest, -1)
            set_limits(low, -low / 30)
            log_axis(axis)
        linear.set(xlabel="P_FA", ylabel="P_Detect", xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
        logarithmic.set(xlabel="P_FA", ylabel="P_Miss = 1 - P_Detect")
        if len(marked) > 1:
            linear.legend(loc="lower right" if result.auc >= 0.5 else "upper left")
        canvas.suptitle(title_of(result.name, auc_text(result)))


def _bent(log_fa: Array, log_miss: Array, result: Roc) -> tuple[Array, Array]:
    """The straight line that a coin draws between two corners is a curve on log axes."""
    curve = result.curve
    if result.method == "empirical":
        return log_fa, log_miss
    points = RocPoints(
        curve.threshold,
        log_fa,
        log_complement(log_fa),
        log_miss,
        log_complement(log_miss),
        np.zeros(len(log_fa)),
    )
    filled, _ = interpolated(points, points.lengths_in_rows > 2)
    return filled.log_fa, filled.log_miss


def _operating_points(result: Roc) -> list[tuple[str, Array]]:
    """The logs of P_FA and P_Miss. A rule that cannot be designed does not spoil the curve."""
    points = []
    for rule in chosen_rules(result.problem):
        try:
            rates = design_rule(result.problem, rule).rates
        except HyptoolError as error:
            note(worded("The plot leaves out {}: {}", rule, error.message))
        else:
            points.append((rule, np.ravel([rates.log_fa, rates.log_miss]).astype(float)))
    return points
