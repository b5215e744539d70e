"""The rule "L > eta" on one variable: ML, MAP and minimum cost."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.rule import Rule, Solution
from hyptool.decision.zones import ALARM, QUIET, Zones, relative_error
from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, Exact, ln, precise, quietly, real
from hyptool.probability.outcomes import PRECISE_DIGITS, PRECISE_TIE, precise_mass
from hyptool.probability.score import Score, Solvable


@quietly
def log_eta(for_h0: Exact, for_h1: Exact) -> Array:
    """log(for_h0 / for_h1). With no weight on H1 nothing is worth an alarm."""
    if isinstance(for_h0, Fraction) and isinstance(for_h1, Fraction):
        return np.atleast_1d(ln(for_h0 / for_h1) if for_h1 else real(np.inf))
    return np.where(real(for_h1) > 0, ln(for_h0 / for_h1), np.inf)


@quietly
def threshold_rule(
    score: Score, threshold: Array, eta: Fraction | None, statistic: str, laws: Sequence[Distribution]
) -> Solution:
    """Reject where the score, log L, is above the threshold: exactly log(eta), if that is given."""
    cuts = score.cuts(threshold)
    doubtful, blur = np.zeros(1, bool), real(0)
    if laws[0].discrete:
        with_ties = score.cuts(threshold, -1)
        tied = (score.outcomes.floor(cuts) != score.outcomes.floor(with_ties)) & np.isfinite(threshold)
        if eta is None:
            doubtful = tied.any(axis=0)
        else:
            for piece in np.flatnonzero(tied):
                cuts[piece] = _settle(score, eta, cuts[piece].item(), with_ties[piece].item())
    elif not isinstance(score, Solvable):
        blur = np.nan_to_num(np.abs(score.cuts(threshold, 2) - cuts), posinf=0)
    rates = zones_of(score, cuts).rates(laws)
    error = relative_error(laws, rates, edges_of(score, cuts), blur)
    if blind := score.blind_spots(cuts):
        error = error + sum(np.exp(law.log_between(*blind)).sum(axis=0) for law in laws)

    def rule() -> Rule:
        def ties(candidate: Array) -> Array:
            value, noise = score.evaluate(candidate)
            return np.asarray(np.abs(value - threshold) <= noise)

        zones = zones_of(score, tidied(score, cuts, ties))
        return zones.rule(statistic, laws, closed_above(score, threshold))

    return Solution(rule, rates, error, threshold, doubtful=doubtful)


def zones_of(score: Score, cuts: Array) -> Zones:
    return Zones.of((score.above(cuts), ALARM), (score.below(cuts), QUIET))


def edges_of(score: Score, cuts: Array) -> Array:
    """The cuts that lie within their pieces, and infinity for the rest."""
    return np.where((cuts > score.left) & (cuts < score.right), cuts, np.inf)


def closed_above(score: Score, threshold: Array) -> Callable[[float], bool]:
    """Whether a boundary itself rejects. It can only where a density jumps; a crossing is a tie."""

    def closed(x: float) -> bool:
        value, noise = score.evaluate(real([[x]]))
        return bool(np.isfinite(x) and x in score.outcomes.breaks() and (value - noise > threshold).all())

    return closed


@quietly
def tidied(score: Score, cuts: Array, as_good: Callable[[Array], Array]) -> Array:
    """Short decimals for cuts that are within rounding of them, so that a tie at x = 4 is a tie."""
    if score.outcomes.discrete:
        return cuts
    spread = min(float(part.spread.item()) for part in score.outcomes.parts)
    movable = edges_of(score, cuts) < np.inf
    short = real([[float(f"{x:.12g}")] for x in cuts[:, 0]])
    for candidate in (short, np.where(np.abs(cuts) < 1e-13 * spread, 0.0, np.nan)):
        candidate = np.where(movable & (candidate > score.left) & (candidate < score.right), candidate, cuts)
        near = np.abs(candidate - cuts) <= np.abs(np.spacing(cuts))
        cuts = np.where(near | as_good(candidate), candidate, cuts)
    return cuts


def _settle(score: Score, eta: Fraction, cut: float, with_ties: float) -> float:
    """The cut within a run of near-ties, from 80-digit probabilities."""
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
