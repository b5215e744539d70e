"""Settles comparisons on discrete outcomes that are too close for doubles, by repeating them in mpmath.

Whether L equals eta at an outcome, or P_FA equals alpha, decides on which side of the boundary a whole atom
falls. The spec's numbers are exact fractions, so more digits can tell. All here is for a single problem.
"""

from bisect import bisect_left
from fractions import Fraction

from hyptool.decision.constraints import AlarmProbability
from hyptool.numerics.exact import Array, precise
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.outcomes import PRECISE_DIGITS, PRECISE_TIE, precise_mass, precise_probability

SMALLEST_BY_COMPLEMENT = 1e-20  # a smaller probability loses too many digits as 1 minus its complement
FALLBACK_TIE = 1e-10  # an excess this close to 0 counts as a tie if it cannot be recomputed


def precise_cut(log_ratio: PiecewiseMonotone, eta: Fraction, without_ties: float, with_ties: float) -> float:
    """Returns the cut at which L passes eta on one monotone piece, by bisection over nearly tied outcomes.

    Those lie between the cut that rejects none of them and the cut that rejects them all. If they are too
    many to list, none is rejected.
    """
    import mpmath

    def rejects(x: float) -> bool:
        with mpmath.workdps(PRECISE_DIGITS):
            f0, f1 = (precise_mass(law, x) for law in log_ratio.laws)
            return f0 is not None and f1 is not None and bool(f1 - precise(eta) * f0 > PRECISE_TIE * f1)

    low, high = sorted((without_ties, with_ties))
    tied = log_ratio.outcomes.listed(low, high)
    if tied is None:
        return without_ties
    rising = with_ties < without_ties
    # Left of the cut are the accepted outcomes if L rises, and the rejected ones if it falls.
    count_left = bisect_left(tied.tolist(), True, key=lambda x: rejects(x) == rising)
    return float(tied[count_left - 1]) if count_left else low


def precise_excess(
    statistic: PiecewiseMonotone, cuts: Array, target: AlarmProbability, in_doubles: float
) -> float:
    """Returns log(P(alarm) / target) for the region of the cuts, and exactly 0 for a true tie.

    For a target above one half it is log((1 - target) / P(no alarm)). The outcomes are summed in the region,
    or else outside it. If both hold too many, the answer rests on `in_doubles`, the excess found before.
    """
    import mpmath

    law = statistic.laws[target.hypothesis]
    with mpmath.workdps(PRECISE_DIGITS):
        p_alarm = precise_probability(law, *statistic.above(cuts))
        if p_alarm is None and target.value > SMALLEST_BY_COMPLEMENT:
            p_quiet = precise_probability(law, *statistic.below(cuts))
            if p_quiet is not None:
                p_alarm = 1 - p_quiet
        if p_alarm is None:
            return in_doubles if abs(in_doubles) > FALLBACK_TIE else 0.0
        level = precise(target.value)
        ratio = p_alarm / level if 2 * target.value <= 1 else (1 - level) / (1 - p_alarm)
        return float(mpmath.log(ratio)) if abs(ratio - 1) > PRECISE_TIE else 0.0
