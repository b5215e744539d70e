"""The likelihood-ratio rule "L > eta" on one variable, for a known eta: ML, MAP and minimum cost.

log L is a piecewise monotone statistic of x, so it passes a threshold at most once in each piece. Those
points are the "cuts", an array of shape (pieces, batch); a piece that lies wholly on one side has its cut at
an end. The second half of this module turns cuts into zones and printed boundaries, for all the solvers.
"""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.constraints import Chance
from hyptool.decision.rule import NO_NEAR_TIE, Rates, Rule, Solution
from hyptool.decision.univariate.near_ties import precise_cut
from hyptool.decision.univariate.zones import ALARM, QUIET, Closed, Zones, misplacement_error, relative_error
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors, ln
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import WITH_TIES, ClosedForm, PiecewiseMonotone

WORTH_INTERPOLATING = 1e-11  # above this relative error, the rounding of a boundary is worth undoing
STEP_FROM_EDGE = 1e-100  # as a share of H0's spread: next to an edge at 0, yet clear of underflow
SHORT_DIGITS = 12  # a boundary is shortened to this many significant digits, if that changes nothing
NEAR_ZERO = 1e-13  # as a share of the spread: a boundary this small may be a rounded 0


@ignore_float_errors
def log_eta(for_h0: Exact, for_h1: Exact) -> Array:
    """Returns log(for_h0 / for_h1), the threshold on log L. It is inf if for_h1 is 0.

    The weights are those of P_FA and P_Miss in what the rule minimises, such as prior times cost.
    """
    if isinstance(for_h0, Fraction) and isinstance(for_h1, Fraction):
        return np.atleast_1d(ln(for_h0 / for_h1) if for_h1 else as_floats(np.inf))
    return np.where(as_floats(for_h1) > 0, ln(for_h0 / for_h1), np.inf)


@ignore_float_errors
def threshold_rule(
    statistic: PiecewiseMonotone, threshold: Array, eta: Fraction | None, variable: str
) -> Solution:
    """Returns the rule that alarms where the statistic is strictly above the threshold, with its error rates.

    Args:
        statistic: log L, or an increasing function of it. It carries the laws under H0 and H1.
        threshold: on the statistic's scale, with one value for each problem of the batch.
        eta: the same threshold as an exact value of L, which settles near ties. With None they are flagged.
        variable: the name of the variable in the printed rule, such as "x" or "mean".
    """
    laws = statistic.laws
    cuts = statistic.cuts(threshold)
    near_tie = NO_NEAR_TIE
    cut_error = as_floats(0)
    if laws[0].discrete:
        cuts, near_tie = _settle_ties(statistic, cuts, threshold, eta)
    elif not isinstance(statistic, ClosedForm):
        # A cut from a root search is uncertain by as far as twice the statistic's rounding error moves it.
        cut_error = np.nan_to_num(np.abs(statistic.cuts(threshold, margin=2) - cuts), posinf=0)

    rates = zones_of(statistic, cuts).rates(laws)
    edges = edges_of(statistic, cuts)
    error = relative_error(laws, rates, edges, cut_error)
    if (error > WORTH_INTERPOLATING).any() and _rounding_matters(laws, rates, edges):
        rates = _interpolated_zones(statistic, cuts, threshold).rates(laws)
    # L may cross the threshold again in tails that lie beyond the range of doubles.
    if unexamined := statistic.unevaluated_intervals(cuts):
        error = error + sum(np.exp(law.log_between(*unexamined)).sum(axis=0) for law in laws)

    def on_threshold(x: Array) -> Array:
        value, rounding = statistic.evaluate(x)
        return np.asarray(np.abs(value - threshold) <= rounding)

    def rules() -> list[Rule]:
        zones = zones_of(statistic, shortened_cuts(statistic, cuts, on_threshold))
        return zones.rules(variable, laws, boundary_rejects(statistic, threshold))

    return Solution.of_batch(rules, rates, error, threshold, near_tie=near_tie)


def _settle_ties(
    statistic: PiecewiseMonotone, cuts: Array, threshold: Array, eta: Fraction | None
) -> tuple[Array, Array]:
    """Returns the cuts with near ties settled by eta, and a flag for each problem in which one remains."""
    with_ties = statistic.cuts(threshold, WITH_TIES)
    floor = statistic.outcomes.floor  # the last outcome up to a cut
    tied = (floor(cuts) != floor(with_ties)) & np.isfinite(threshold)
    if eta is None:
        return cuts, tied.any(axis=0)
    settled = cuts.copy()
    for piece in np.flatnonzero(tied):
        settled[piece] = precise_cut(statistic, eta, cuts[piece].item(), with_ties[piece].item())
    return settled, NO_NEAR_TIE


def _rounding_matters(laws: Sequence[Distribution], rates: Rates, edges: Array) -> bool:
    """Tells whether moving the boundaries to the next double would change a rate noticeably."""
    return any(
        np.any(misplacement_error(law, as_floats(log_rate), edges) > WORTH_INTERPOLATING)
        for law, log_rate in zip(laws, (rates.log_fa, rates.log_miss), strict=False)
    )


def _interpolated_zones(statistic: PiecewiseMonotone, cuts: Array, threshold: Array) -> Zones:
    """Returns the zones of the true boundaries, each of which lies between a cut and the next double.

    Linear interpolation of the statistic tells what share of that gap rejects. This matters where doubles
    are sparse on the scale of the laws.
    """
    interior = edges_of(statistic, cuts) < np.inf
    rejected = statistic.evaluate(cuts)[0] > threshold
    # A rising statistic rejects on the right of the boundary, so from a rejected cut it lies to the left.
    towards_boundary = np.where(rejected == statistic.rising, -np.inf, np.inf)
    neighbours = np.where(interior, np.nextafter(cuts, towards_boundary), cuts)
    # The cuts of the region without the gap, and of the region with it.
    smaller, larger = np.where(rejected, cuts, neighbours), np.where(rejected, neighbours, cuts)
    above, _ = statistic.evaluate(smaller)
    below, _ = statistic.evaluate(larger)
    share = np.clip(np.nan_to_num((above - threshold) / (above - below)), 0, 1)
    return mixed_zones(statistic, smaller, larger, Chance(np.log(share), np.log1p(-share)))


def zones_of(statistic: PiecewiseMonotone, cuts: Array) -> Zones:
    """Returns the zones of the rule that alarms on the side of each cut where the statistic is higher."""
    return Zones.of((statistic.above(cuts), ALARM), (statistic.below(cuts), QUIET))


def mixed_zones(statistic: PiecewiseMonotone, smaller: Array, larger: Array, chance: Chance) -> Zones:
    """Returns the zones that alarm in the smaller region, and by chance in the rest of the larger."""
    between = np.minimum(smaller, larger), np.maximum(smaller, larger)
    return Zones.of((statistic.above(smaller), ALARM), (between, chance), (statistic.below(larger), QUIET))


def edges_of(statistic: PiecewiseMonotone, cuts: Array) -> Array:
    """Returns the cuts that lie strictly inside their pieces, with infinity in place of the others."""
    return np.where((cuts > statistic.left) & (cuts < statistic.right), cuts, np.inf)


def boundary_rejects(statistic: PiecewiseMonotone, threshold: Array, with_ties: bool = False) -> Closed:
    """Returns a function that tells whether each boundary point x of a continuous region belongs to it.

    Only a point at which a density may jump can belong; at any other the statistic equals the threshold.
    `with_ties` says whether such a point rejects if its statistic equals the threshold.
    """

    def above_and_undefined(x: Array) -> tuple[Array, Array]:
        """Returns where the statistic is above the threshold, and where it is undefined."""
        value, rounding = statistic.evaluate(x)
        above = value + rounding >= threshold if with_ties else value - rounding > threshold
        possible_under_h1 = value > -np.inf
        return above & possible_under_h1, np.isnan(value)

    def rejects(x: Array) -> Array:
        on_break: Array = np.isfinite(x) & (x[:, None] == statistic.outcomes.breaks()).any(axis=1)
        if not on_break.any():
            return on_break
        x = np.where(on_break, x, statistic.laws[0].center)
        above, undefined = above_and_undefined(x)
        if undefined.any():  # both densities vanish on this edge, so L is its limit from beside it
            step = np.maximum(np.abs(np.spacing(x)), STEP_FROM_EDGE * statistic.laws[0].spread)
            (left, no_left), (right, no_right) = above_and_undefined(x - step), above_and_undefined(x + step)
            beside = (left | no_left) & (right | no_right) & (left | right)
            above = np.where(undefined, beside, above)
        return np.asarray(on_break & above)

    return rejects


@ignore_float_errors
def shortened_cuts(statistic: PiecewiseMonotone, cuts: Array, as_good: Callable[[Array], Array]) -> Array:
    """Returns the cuts as short decimals where possible: 4 for 4.000000000000001.

    An observation of exactly 4 is then on the boundary. A shorter cut is taken if it is the next double, or
    if `as_good(candidate_cuts)` says that it serves as well.
    """
    if statistic.outcomes.discrete:
        return cuts
    spread = stacked([part.spread for part in statistic.outcomes.parts]).min(axis=0)
    interior = edges_of(statistic, cuts) < np.inf
    rounded = as_floats([float(f"{x:.{SHORT_DIGITS}g}") for x in cuts.ravel().tolist()]).reshape(cuts.shape)
    zeros = np.where(np.abs(cuts) < NEAR_ZERO * spread, 0.0, np.nan)  # NaN: no proposal for this cut
    for proposal in (rounded, zeros):
        in_piece = (proposal > statistic.left) & (proposal < statistic.right)
        candidate = np.where(interior & in_piece, proposal, cuts)
        if (candidate != cuts).any():
            next_double = np.abs(candidate - cuts) <= np.abs(np.spacing(cuts))
            cuts = np.where(next_double | as_good(candidate), candidate, cuts)
    return cuts
