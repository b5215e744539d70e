"""The rule "L > eta" on one variable: ML, MAP and minimum cost."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from hyptool.decision.rule import NO_NEAR_TIE, Rule, Solution
from hyptool.decision.univariate.near_ties import settled_cut
from hyptool.decision.univariate.zones import ALARM, QUIET, Chance, Zones, relative_error
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors, ln
from hyptool.probability.llr.piecewise import ClosedForm, PiecewiseMonotone

COARSE = 1e-11  # an error from rounding a boundary that is worth undoing
BESIDE = 1e-100  # of a law's spread: next to an edge at 0, yet clear of underflow


@ignore_float_errors
def log_eta(for_h0: Exact, for_h1: Exact) -> Array:
    """log(for_h0 / for_h1). With no weight on H1 nothing is worth an alarm."""
    if isinstance(for_h0, Fraction) and isinstance(for_h1, Fraction):
        return np.atleast_1d(ln(for_h0 / for_h1) if for_h1 else as_floats(np.inf))
    return np.where(as_floats(for_h1) > 0, ln(for_h0 / for_h1), np.inf)


@ignore_float_errors
def threshold_rule(
    score: PiecewiseMonotone, threshold: Array, eta: Fraction | None, statistic: str
) -> Solution:
    """Reject where the score is above the threshold. That is where L > eta, if it is known exactly."""
    laws = score.laws
    cuts = score.cuts(threshold)
    near_tie, blur = NO_NEAR_TIE, as_floats(0)
    if laws[0].discrete:
        with_ties = score.cuts(threshold, -1)
        tied = (score.outcomes.floor(cuts) != score.outcomes.floor(with_ties)) & np.isfinite(threshold)
        if eta is None:
            near_tie = tied.any(axis=0)
        else:
            for piece in np.flatnonzero(tied):
                cuts[piece] = settled_cut(score, eta, cuts[piece].item(), with_ties[piece].item())
    elif not isinstance(score, ClosedForm):
        blur = np.nan_to_num(np.abs(score.cuts(threshold, 2) - cuts), posinf=0)
    rates = zones_of(score, cuts).rates(laws)
    error = relative_error(laws, rates, edges_of(score, cuts), blur)
    if not laws[0].discrete and (error > COARSE).any():
        rates = _between_doubles(score, cuts, threshold).rates(laws)
    if blind := score.blind_spots(cuts):
        error = error + sum(np.exp(law.log_between(*blind)).sum(axis=0) for law in laws)

    def rule() -> Rule:
        def ties(candidate: Array) -> Array:
            value, noise = score.evaluate(candidate)
            return np.asarray(np.abs(value - threshold) <= noise)

        zones = zones_of(score, tidied(score, cuts, ties))
        return zones.rule(statistic, laws, closed_above(score, threshold))

    return Solution(rule, rates, error, threshold, near_tie=near_tie)


def _between_doubles(score: PiecewiseMonotone, cuts: Array, threshold: Array) -> Zones:
    """The zones of the true boundaries, by interpolation, where doubles are sparse on the laws' scale."""
    movable = edges_of(score, cuts) < np.inf
    passed = score.evaluate(cuts)[0] > threshold
    neighbour = np.where(movable, np.nextafter(cuts, np.where(passed == score.rising, -np.inf, np.inf)), cuts)
    smaller, larger = np.where(passed, cuts, neighbour), np.where(passed, neighbour, cuts)
    top, bottom = score.evaluate(smaller)[0], score.evaluate(larger)[0]
    share = np.clip(np.nan_to_num((top - threshold) / (top - bottom)), 0, 1)
    return mixed_zones(score, smaller, larger, (np.log(share), np.log1p(-share)))


def mixed_zones(score: PiecewiseMonotone, smaller: Array, larger: Array, chance: Chance) -> Zones:
    """The zones of a rule that alarms by chance on what only the larger of two regions holds."""
    between = np.minimum(smaller, larger), np.maximum(smaller, larger)
    return Zones.of((score.above(smaller), ALARM), (between, chance), (score.below(larger), QUIET))


def zones_of(score: PiecewiseMonotone, cuts: Array) -> Zones:
    return Zones.of((score.above(cuts), ALARM), (score.below(cuts), QUIET))


def edges_of(score: PiecewiseMonotone, cuts: Array) -> Array:
    """The cuts that lie within their pieces, and infinity for the rest."""
    return np.where((cuts > score.left) & (cuts < score.right), cuts, np.inf)


def closed_above(
    score: PiecewiseMonotone, threshold: Array, with_ties: bool = False
) -> Callable[[float], bool]:
    """Whether a boundary itself rejects. Only one at a jump of a density can; a crossing is a tie."""

    def closed(x: float) -> bool:
        if not (np.isfinite(x) and x in score.outcomes.breaks()):
            return False
        value, noise = score.evaluate(as_floats([[x]]))
        if np.isnan(value).all():  # both densities vanish on this edge, so L is its limit from beside it
            step = max(abs(np.spacing(x)), BESIDE * score.laws[0].spread.item())
            value, noise = np.broadcast_arrays(*score.evaluate(as_floats([[x - step], [x + step]])))
            value, noise = value[~np.isnan(value)], noise[~np.isnan(value)]
        above = value + noise >= threshold if with_ties else value - noise > threshold
        return bool(value.size and (above & (value > -np.inf)).all())

    return closed


@ignore_float_errors
def tidied(score: PiecewiseMonotone, cuts: Array, as_good: Callable[[Array], Array]) -> Array:
    """Short decimals for cuts that are within rounding of them, so that a tie at x = 4 is a tie."""
    if score.outcomes.discrete:
        return cuts
    spread = min(float(part.spread.item()) for part in score.outcomes.parts)
    movable = edges_of(score, cuts) < np.inf
    short = as_floats([[float(f"{x:.12g}")] for x in cuts[:, 0]])
    for candidate in (short, np.where(np.abs(cuts) < 1e-13 * spread, 0.0, np.nan)):
        candidate = np.where(movable & (candidate > score.left) & (candidate < score.right), candidate, cuts)
        near = np.abs(candidate - cuts) <= np.abs(np.spacing(cuts))
        cuts = np.where(near | as_good(candidate), candidate, cuts)
    return cuts
