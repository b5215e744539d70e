"""A second look, in 80 digits, at discrete outcomes that rounding leaves tied."""

from bisect import bisect_left
from fractions import Fraction

from hyptool.numerics.exact import Array, precise
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.outcomes import PRECISE_DIGITS, PRECISE_TIE, precise_mass, precise_probability


def settled_cut(score: PiecewiseMonotone, eta: Fraction, cut: float, with_ties: float) -> float:
    """Where L passes eta among the outcomes between two cuts."""
    import mpmath

    def rejects(x: float) -> bool:
        with mpmath.workdps(PRECISE_DIGITS):
            f0, f1 = (precise_mass(law, x) for law in score.laws)
            return f0 is not None and f1 is not None and bool(f1 - precise(eta) * f0 > PRECISE_TIE * f1)

    tied = score.outcomes.listed(min(cut, with_ties), max(cut, with_ties))
    if tied is None:
        return cut
    rising = with_ties < cut
    below = bisect_left(tied.tolist(), True, key=lambda x: rejects(x) == rising)
    return float(tied[below - 1]) if below else min(cut, with_ties)


def settled_excess(score: PiecewiseMonotone, cuts: Array, alpha: Fraction, rough: float) -> float:
    """The excess of P_FA over alpha. With too many outcomes on both sides, a `rough` one near 0 is a tie."""
    import mpmath

    h0 = score.laws[0]
    with mpmath.workdps(PRECISE_DIGITS):
        p_fa, level = precise_probability(h0, *score.above(cuts)), precise(alpha)
        if p_fa is None:
            quiet = precise_probability(h0, *score.below(cuts)) if alpha > 1e-20 else None
            if quiet is None:
                return rough if abs(rough) > 1e-10 else 0.0
            p_fa = 1 - quiet
        ratio = p_fa / level if 2 * alpha <= 1 else (1 - level) / (1 - p_fa)
        return float(mpmath.log(ratio)) if abs(ratio - 1) > PRECISE_TIE else 0.0
