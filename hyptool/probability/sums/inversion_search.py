"""The search for a Fourier inversion that is accurate at one threshold t.

1. Guess which tail is the smaller at t. Truncate the terms so high that it is safe whatever that tail is.
2. Tilt the sum towards t, and invert it on coarse grids.
3. If the error is too large, use the tail just found to truncate lower, and repeat step 2.
4. If the guess in step 1 was wrong, do the same for the other tail.
5. On request, invert the best of these tilted sums on finer grids.

An inversion also enumerates heavy atoms, which no grid resolves. Its budget for that grows with its grid.
The constants below only steer the search: every attempt reports its own error, whatever they are.
"""

import logging
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import LOG_HALF, log_complement
from hyptool.probability.sums.inversion import (
    COARSE_GRID,
    FINEST_GRID,
    MEDIUM_GRID,
    MOST_ATOMS,
    FourierInversion,
)
from hyptool.probability.sums.local_tails import LocalTails, TailsOffer
from hyptool.probability.sums.outline import SumOutline
from hyptool.probability.sums.sum_tails import EXACT, GOOD, ROUGH, SumTails
from hyptool.probability.sums.tilted_sum import TiltedSum, tilted_towards
from hyptool.probability.sums.truncation import SignedSum, Truncation

FIRST_GRID = 1 << 10  # if a term is continuous; a discrete sum starts at COARSE_GRID
# The relative error that is good enough on each size of grid: a larger one must be worth its time.
TOLERANCES = {
    FIRST_GRID: 1e-8,
    1 << 12: 3e-8,
    COARSE_GRID: 2e-7,
    MEDIUM_GRID: GOOD,
    1 << 18: 3e-6,
    FINEST_GRID: ROUGH,
}
MOST_WORK = 1 << 26  # terms times grid points, which bounds the time of one inversion
LARGEST_THRESHOLD = 1e290  # leaves room below overflow

# The logs of the share of the tail that truncation may get wrong.
LOG_FIRST_SHARE = math.log(1e-9)  # in step 1
LOG_EXACT_SHARE = math.log(1e-14)  # in step 1, if under two copies are continuous, so it may be exact
LOG_LOWERED_SHARE = math.log(1e-7)  # in step 3
MOST_LOWERINGS = 6

# Guesses at the log of the tail, for step 3.
LOG_FIRST_GUESS = -10  # where the first attempt tells nothing
LOG_HIGHEST_GUESS = -2
LEAST_DROP, MOST_DROP = 2, 40  # by which a guess that was too high is lowered
DROP_WITHOUT_TILT = 30  # likewise, if no tilt reached the threshold

# When to give up, or to prefer another attempt.
LOG_NEARLY_CERTAIN = -0.1  # so large a tail means that the tilt is towards the wrong side
LOG_HOPELESS_ERROR = -300  # a tail below so small an error is beyond what lower truncations can reach
POOR_ERROR = 0.1  # relative
LOG_SLIGHTLY_BETTER = 3
WORTH_REFINING = 1e-3  # a smaller relative error is refined, even if the least possible is nearly reached

WORST_KEPT_ERROR, WORST_KEPT_ROUGH_ERROR = 1e-2, 0.3  # a kept result never settles a neighbour with more
HEAVY_ENUMERATION = 0.05  # if an incomplete enumeration has this mass, heavy atoms are likely to remain

logger = logging.getLogger(__name__)


@dataclass
class KeptInversion(LocalTails):
    """An inversion made for `threshold`. It settles any other at which its relative error is tolerated."""

    inversion: FourierInversion
    threshold: float
    tolerance: float
    rough_tolerance: float  # for rough requests; a tolerance of 0 means that it is not even evaluated

    def offer(self, t: Array, rough: bool) -> TailsOffer:
        tolerance = self.rough_tolerance if rough else self.tolerance
        if not tolerance:
            return TailsOffer(SumTails.unknown(len(t)), np.zeros(len(t), bool))
        found = self.inversion.tails(t)
        return TailsOffer(found, found.relative_error() <= tolerance)

    def is_accurate(self, t: Array) -> Array:
        return self.inversion.tails(t).relative_error() <= self.tolerance

    def log_density(self, t: Array) -> Array:
        logs, accurate = np.full(len(t), np.nan), self.is_accurate(t)
        if accurate.any():
            logs[accurate] = self.inversion.log_density(t[accurate])
        return logs


class InversionAttempt(NamedTuple):
    """An inversion, and its result at the threshold."""

    inversion: FourierInversion
    log_p: float  # of the tail on the side towards which the sum is tilted
    log_error: float  # absolute
    error: float  # relative to the smaller tail

    def size_needed(self) -> float:
        """Return the grid size that resolves any lattice's steps, or that allows a longer enumeration."""
        inversion = self.inversion
        if inversion.more_atoms_would_pay:
            return MEDIUM_GRID
        if inversion.exact:
            return 0
        return min(inversion.tilted_sum.period / inversion.tilted_sum.step_needed, FINEST_GRID)

    def tolerance(self) -> float:
        """Return the relative error that is good enough; 0 if the grid is too coarse to be trusted."""
        if self.inversion.exact:
            return EXACT
        return TOLERANCES[self.inversion.size] if self.inversion.size >= self.size_needed() else 0.0

    def is_hopeless(self) -> bool:
        """Return whether the tilt is towards the wrong side, or the tail too small for any truncation."""
        return self.error > 1 and (self.log_p > LOG_NEARLY_CERTAIN or self.log_error < LOG_HOPELESS_ERROR)

    def is_final(self) -> bool:
        """Return whether a finer grid is needless or impossible."""
        return self.inversion.exact or self.inversion.size == FINEST_GRID or self.error <= self.tolerance()


class InversionSearch:
    """The search at the threshold `t`. `best` is its best attempt so far, if any tilt was possible."""

    def __init__(self, outline: SumOutline, t: float) -> None:
        logger.debug("search at %g", t)
        self.outline, self.terms, self.t = outline, outline.terms, t
        self.best: InversionAttempt | None = None
        self._coarse_attempts: list[InversionAttempt] = []

    @property
    def error(self) -> float:
        """The relative error of the best attempt."""
        return self.best.error if self.best else math.inf

    def try_coarse_grids(self) -> None:
        """Carry out steps 1 to 4."""
        sides, t = self.outline.sides, self.t
        at_an_end = any(0 <= side.sign * t - side.lowest < side.end_rounding for side in sides.values())
        if at_an_end or abs(t) > LARGEST_THRESHOLD:
            return  # no tilt reaches t, so it is left to the other methods
        low, high = self.outline.body  # the interval that holds most of the sum's probability
        guess = 1 if t > self.outline.middle else -1
        for sign in (guess, -guess):
            latest = self._try_side(sides[sign])
            was_smaller_tail = latest.log_p < LOG_HALF if latest else not low <= t <= high
            if was_smaller_tail or self.error < GOOD:
                break

    def _try_side(self, side: SignedSum) -> InversionAttempt | None:
        """Carry out steps 1 to 3 for one tail, and return the latest attempt."""
        t = side.sign * self.t
        log_share = LOG_FIRST_SHARE if self.outline.continuous_copies > 1 else LOG_EXACT_SHARE
        # The chance that one term alone passes t is a lower bound on the tail, so a share of it is safe.
        safe = side.truncations(t, side.log_one_jump(t) + log_share, log_share)
        first = self._try_truncations(side, safe)
        if not first:
            return self._try_lower_truncations(side, safe, log_p=LOG_FIRST_GUESS)
        if first.error < GOOD or first.inversion.exact or first.is_hopeless():
            return first
        log_p = first.log_p if first.error < 1 else max(first.log_p, LOG_FIRST_GUESS)
        return self._try_lower_truncations(side, safe, min(log_p, LOG_HIGHEST_GUESS)) or first

    def _try_lower_truncations(
        self, side: SignedSum, safe: list[Truncation], log_p: float
    ) -> InversionAttempt | None:
        """Carry out step 3, and return its latest attempt. `log_p` is a first guess at the log tail."""
        latest = None
        for _ in range(MOST_LOWERINGS):
            log_allowed = log_p + LOG_LOWERED_SHARE
            lower = side.truncations(side.sign * self.t, log_allowed, LOG_LOWERED_SHARE)
            lower = side.lowered(lower, log_allowed)
            # A truncation is placed only to within its slack, so a smaller move is no change.
            cuts_off_more = any(
                new.at < min(old.at - 2 * new.slack, term.extreme(side.sign))
                for term, new, old in zip(self.terms, lower, safe, strict=True)
            )
            if not cuts_off_more:
                break
            attempt = self._try_truncations(side, lower)
            if not attempt:  # no tilt reaches t, so the tail is far smaller than the guess
                log_p -= DROP_WITHOUT_TILT
                continue
            latest = attempt
            if attempt.inversion.tilted_sum.log_truncation_error < attempt.log_p + LOG_LOWERED_SHARE + 1:
                # The guess held. Prefer this attempt to a poor one that is only slightly better.
                if (
                    self.best
                    and not self.best.error < POOR_ERROR
                    and attempt.log_error < self.best.log_error + LOG_SLIGHTLY_BETTER
                ):
                    self.best = attempt
                break
            log_p = max(min(attempt.log_p, log_p - LEAST_DROP), log_p - MOST_DROP)
        return latest

    def _try_truncations(self, side: SignedSum, truncations: list[Truncation]) -> InversionAttempt | None:
        """Carry out step 2, and return the attempt on its last grid, or None if no tilt is possible."""
        tilted_sum = tilted_towards(self.outline, side.sign, truncations, self.t)
        if not tilted_sum:
            return None
        attempt = self._attempt(tilted_sum, FIRST_GRID if self.outline.continuous_copies else COARSE_GRID)
        while not attempt.is_final() and attempt.inversion.size < COARSE_GRID:
            attempt = self._attempt(tilted_sum, 4 * attempt.inversion.size)
        self._coarse_attempts.append(attempt)
        if not self.best or attempt.log_error <= self.best.log_error:
            self.best = attempt
        return attempt

    def prefer_refinable(self) -> None:
        """If no finer grid can make the best attempt good, switch to one that a finer grid can."""
        best = self.best
        if not best or best.error < GOOD:
            return
        log_wanted = min(best.log_p, float(log_complement(as_floats(best.log_p)))) + math.log(GOOD)
        refinable = [
            each for each in self._coarse_attempts if each.inversion.log_least_error(self.t) < log_wanted
        ]
        if refinable and best.inversion.log_least_error(self.t) > log_wanted:
            self.best = min(refinable, key=lambda each: each.inversion.tilted_sum.period)

    def refine(self, largest: int) -> None:
        """Invert on finer grids, until the result is final or the grid has at least `largest` points."""
        while self.best and not self.best.is_final() and self.best.inversion.size < largest:
            inversion, tilted_sum = self.best.inversion, self.best.inversion.tilted_sum
            if (
                self.best.error > WORTH_REFINING
                and inversion.log_least_error(self.t) > self.best.log_error - 1
            ):
                break  # no grid makes up for the truncation, or for too weak a tilt
            if tilted_sum.tilt * tilted_sum.rounding_error > ROUGH:
                break  # nor for rounding
            needed = self.best.size_needed()
            size = min(size for size in TOLERANCES if size >= max(needed, 2 * inversion.size))
            if size * len(self.terms) > MOST_WORK:
                if needed > inversion.size:  # so the error cannot be trusted either
                    raise HyptoolError(
                        f"the summed log L of these {len(self.terms):,} features is too lumpy to compute. "
                        f"Use at most {MOST_WORK // size} that differ; equal features count once."
                    )
                break
            self.best = self._attempt(tilted_sum, size)

    def enumerate_more_atoms(self) -> None:
        """Repeat the finest inversion with the longest enumeration, which is the slowest step by far."""
        if not self.best or self.best.inversion.size < FINEST_GRID:
            return
        inversion = self.best.inversion
        if (
            inversion.enumeration
            and inversion.enumeration.mass > HEAVY_ENUMERATION
            and not inversion.complete
        ):
            inversion.tilted_sum.atom_budget = MOST_ATOMS
            self.best = self._attempt(inversion.tilted_sum, FINEST_GRID)

    def kept(self, rough: bool) -> KeptInversion | None:
        """Return the best inversion, with the errors up to which it settles other thresholds.

        If it is the best that can be had at t, a search nearby would do no better. So twice its error at t
        is tolerated too.
        """
        if not self.best:
            return None
        inversion, tolerance = self.best.inversion, self.best.tolerance()
        reached = min(2 * self.error, 1e300)
        if not rough or self.best.is_final():
            tolerance = max(tolerance, reached)
        if inversion.enumeration and not inversion.exact and inversion.size == FINEST_GRID:
            rough_tolerance = 0.0  # a coarse grid is quicker to make than this one is to evaluate
        else:
            least = EXACT if inversion.exact else ROUGH
            rough_tolerance = float(np.clip(reached, least, WORST_KEPT_ROUGH_ERROR))
        return KeptInversion(inversion, self.t, min(tolerance, WORST_KEPT_ERROR), rough_tolerance)

    def _attempt(self, tilted_sum: TiltedSum, size: int) -> InversionAttempt:
        inversion = FourierInversion(tilted_sum, size, self.outline.tie)
        found = inversion.tails(as_floats([self.t]))
        log_p = found.side(tilted_sum.sign).item()
        return InversionAttempt(inversion, log_p, found.log_error.item(), found.relative_error().item())
