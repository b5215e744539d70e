"""ROC curves on a log axis of P_FA, for a terminal or a plot."""

import math
from collections.abc import Sequence

import numpy as np

from hyptool.decision.results import Roc
from hyptool.decision.roc.curve import Curve
from hyptool.decision.roc.output_points import interpolated
from hyptool.decision.roc.points import RocPoints
from hyptool.numerics.exact import Array, ignore_float_errors, ln
from hyptool.numerics.logspace import log_complement

LN10 = math.log(10)
USUAL_DECADE = -8  # radar works at a P_FA of about 1e-6
DECADES_BELOW_ALPHA = 2
FALLEN = 0.5  # a P_Detect that shows a curve to be past its bend


@ignore_float_errors
def decades_of(curve: Curve) -> Array:
    """Return log10 P_FA at each point."""
    return (ln(curve.p_fa) if curve.log_fa is None else curve.log_fa) / LN10


def least_rate(curve: Curve) -> float:
    """Return the smallest P_FA above 0 on a curve from scores."""
    return float(curve.p_fa[curve.p_fa > 0][0])


@ignore_float_errors
def line_of(curve: Curve) -> tuple[Array, Array]:
    """Return log10 P_FA and P_Detect along the curve, where P_FA is above 0.

    The straight segment between two corners bends on a log axis, so long ones get more points. Scores
    say nothing of rates below that of their first false alarm.
    """
    log_fa = decades_of(curve) * LN10
    log_miss = ln(curve.p_miss) if curve.log_miss is None else curve.log_miss
    rates = log_fa, log_complement(log_fa), log_miss, log_complement(log_miss)
    points = RocPoints(curve.threshold, *rates, np.zeros(len(log_fa)))
    filled, _ = interpolated(points, points.lengths_in_rows > 2)
    shown = filled.log_fa > -np.inf
    if curve.method == "empirical" and (least := least_rate(curve)) < 1:
        shown &= filled.log_fa >= log_fa[curve.p_fa == least][0]
    return filled.log_fa[shown] / LN10, np.exp(filled.log_power[shown])


def lowest_decade(results: Sequence[Roc]) -> int:
    """Return where the axis starts: below alpha and the weakest curve's bend, if any point is that low."""
    bends, firsts = [], []
    for result in results:
        decades = decades_of(result.curve)
        known = np.isfinite(decades)
        bends += decades[known & (result.curve.p_detect < FALLEN)][-1:].tolist()
        firsts.append(decades[known][0])
    alphas = [float(ln(result.problem.alpha)) / LN10 for result in results if result.problem.alpha]
    wanted = min(USUAL_DECADE, max(bends, default=0), min(alphas, default=0) - DECADES_BELOW_ALPHA)
    return min(-1, math.floor(round(max(wanted, min(firsts)), 9)))


def decade_text(decade: float) -> str:
    """Return a power of ten as a tick's label, such as 0.01 or 1e-6."""
    return f"{10.0**decade:g}" if decade > -4 else f"1e{decade:.0f}"
