"""P_Detect against P_FA, on a log axis and on a linear one: a line for each curve, and the rules' points."""

from itertools import cycle
from pathlib import Path

import numpy as np

from hyptool.decision.criteria import designer_of
from hyptool.decision.design import design_rule
from hyptool.decision.results import Roc, RocFamily
from hyptool.decision.rule_selection import chosen_rules
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import ignore_float_errors
from hyptool.report.plots.figure import COLOURS, figure
from hyptool.report.plots.ticks import label_of, log_axis, title_of
from hyptool.report.text import note
from hyptool.report.vary.roc import auc_text
from hyptool.report.vary.roc_axis import LN10, decades_of, line_of, lowest_decade
from hyptool.report.vary.values import setting, spread

MOST_DOTS = 60
MARKERS = "osD^vP*X"
UNIT_RANGE = (-0.03, 1.03)


@ignore_float_errors
def plot_roc(family: RocFamily, path: Path, with_rules: bool = True) -> None:
    shown = spread(len(family.curves))
    curves = [family.curves[index] for index in shown]
    lowest: float = lowest_decade(curves)
    with figure(path, width=10, height=5.2) as canvas:
        logarithmic, linear = canvas.subplots(1, 2, sharey=True, width_ratios=(5, 3))
        markers: dict[str, str] = {}
        unused_markers = cycle(MARKERS)
        for index, result, colour in zip(shown, curves, COLOURS, strict=False):
            curve = result.curve
            label = f"{label_of(setting(family.axes, index))}, {auc_text(result)}" if family.axes else None
            logarithmic.plot(*line_of(curve), color=colour, label=label)
            linear.plot(curve.p_fa, curve.p_detect, color=colour)
            if curve.discrete and len(curve.p_fa) <= MOST_DOTS:
                logarithmic.plot(decades_of(curve), curve.p_detect, ".", color=colour)
                linear.plot(curve.p_fa, curve.p_detect, ".", color=colour)
            for rule, decade, power in _operating_points(result) if with_rules else []:
                label = None if rule in markers else rule
                if label:
                    markers[rule] = next(unused_markers)
                style = {
                    "marker": markers[rule],
                    "color": "black",
                    "linestyle": "",
                    "fillstyle": "none",
                    "ms": 8,
                }
                logarithmic.plot(decade, power, **style)
                linear.plot(10**decade, power, **style, label=label)
                if np.isfinite(decade):
                    lowest = min(lowest, 1.05 * decade)
        chance = np.append(np.linspace(lowest, -1, 100), np.linspace(-1, 0, 50))
        logarithmic.plot(chance, 10**chance, color="grey", linestyle=":", linewidth=1)
        linear.plot([0, 1], [0, 1], color="grey", linestyle=":", linewidth=1, label="chance")
        logarithmic.set(
            xlabel="P_FA, on a log axis", ylabel="P_Detect", xlim=(lowest, -lowest / 50), ylim=UNIT_RANGE
        )
        log_axis(logarithmic.xaxis, most=8)
        linear.set(xlabel="P_FA", xlim=UNIT_RANGE)
        some = f" ({len(shown)} of {len(family.curves):,})" if len(shown) < len(family.curves) else ""
        canvas.suptitle(title_of(family.name, f"ROC curves{some}" if family.axes else auc_text(curves[0])))
        canvas.legend(loc="outside lower center", ncols=2 if family.axes else 5)


def _operating_points(result: Roc) -> list[tuple[str, float, float]]:
    """Return log10 P_FA and P_Detect of each binary rule. One that cannot be designed is left out."""
    problem, points = result.problem, []
    for rule in chosen_rules(problem):
        if designer_of(problem, rule):
            continue
        try:
            rates = design_rule(problem, rule).rates
        except HyptoolError as error:
            note(worded("The plot leaves out {}: {}", rule, error.message))
        else:
            log_fa, log_miss = np.ravel([rates.log_fa, rates.log_miss]).astype(float)
            points.append((rule, log_fa / LN10, -np.expm1(log_miss)))
    return points
