"""The search for a window that is accurate at one threshold: its side, its caps, and the size of its grid."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import as_floats
from hyptool.numerics.logspace import LOG_HALF, log_complement
from hyptool.probability.sums.inversion import COARSE, LARGEST_GRID, MOST_ATOMS, FourierInversion
from hyptool.probability.sums.sum_tails import EXACT, GOOD, ROUGH
from hyptool.probability.sums.tilted_sum import TiltedSum
from hyptool.probability.sums.tilting import settled_tilt
from hyptool.probability.sums.truncation import Cap, Side

# The relative error that is good enough on each size of grid: a larger one must be worth its time.
TOLERANCES = {1 << 10: 1e-8, 1 << 12: 3e-8, 1 << 14: 2e-7, 1 << 16: GOOD, 1 << 18: 3e-6, LARGEST_GRID: ROUGH}
MOST_WORK = 1 << 26  # terms times grid points
LOOSE = math.log(1e-7)  # the share of the tail that caps may get wrong, where the first ones were too high


class KeptInversion(NamedTuple):
    """A window, with the relative errors up to which its answers stand."""

    window: FourierInversion
    opened_at: float
    tolerance: float
    rough_tolerance: float


class Attempt(NamedTuple):
    window: FourierInversion
    log_p: float
    log_error: float
    error: float  # relative, of the smaller tail

    def needed(self) -> float:
        """The size of grid that would see every revival of the transform, or bring a full enumeration."""
        focus = self.window.focus
        if self.window.listable:
            return 4 * COARSE
        return 0 if self.window.exact else min(focus.period / focus.finest_step, LARGEST_GRID)

    def tolerance(self) -> float:
        size = self.window.size
        return EXACT if self.window.exact else TOLERANCES[size] if size >= self.needed() else 0.0

    def hopeless(self) -> bool:
        """On the wrong side, or far below what any cap could reach."""
        return self.error > 1 and (self.log_p > -0.1 or self.log_error < -300)

    def final(self) -> bool:
        return self.window.exact or self.window.size == LARGEST_GRID or self.error <= self.tolerance()


class InversionSearch:
    def __init__(self, sides: Mapping[int, Side], t: float, body: tuple[float, float], tie: float) -> None:
        self.sides, self.t, self.body, self.tie = sides, t, body, tie
        self.terms = sides[1].terms
        self.smooth = sum(term.count for term in self.terms if term.continuous)
        self.best: Attempt | None = None
        self._surveyed: list[Attempt] = []

    @property
    def error(self) -> float:
        return self.best.error if self.best else math.inf

    def survey(self) -> None:
        """On coarse grids: the side on which t seems to lie, and the other if that proves wrong."""
        in_fringe = any(0 <= side.sign * self.t - side.lowest < side.fringe for side in self.sides.values())
        if in_fringe or abs(self.t) > 1e290:
            return
        first = 1 if self.t > sum(self.body) / 2 else -1
        for sign in (first, -first):
            latest = self._survey(self.sides[sign])
            right_side = latest.log_p < LOG_HALF if latest else not self.body[0] <= self.t <= self.body[1]
            if right_side or self.error < GOOD:
                break

    def _survey(self, side: Side) -> Attempt | None:
        """The first caps are safe whatever the tail is. Once its size is known, lower ones may do."""
        t, log_share = side.sign * self.t, math.log(1e-9 if self.smooth > 1 else 1e-14)
        caps = side.caps(t, side.log_one_jump(t) + log_share, log_share)
        latest = self._coarse(side, caps)
        if latest and (latest.error < GOOD or latest.window.exact or latest.hopeless()):
            return latest
        log_p = min(latest.log_p if latest.error < 1 else max(latest.log_p, -10), -2) if latest else -10
        for _ in range(6):
            lower = side.lowered(side.caps(t, log_p + LOOSE, LOOSE), log_p + LOOSE)
            if not any(
                new.at < min(old.at - 2 * new.slack, term.extreme(side.sign))
                for term, new, old in zip(self.terms, lower, caps, strict=True)
            ):
                break
            if not (attempt := self._coarse(side, lower)):
                log_p -= 30
                continue
            latest = attempt
            if attempt.window.focus.log_risk < attempt.log_p + LOOSE + 1:
                if self.best and not self.best.error < 0.1 and attempt.log_error < self.best.log_error + 3:
                    self.best = attempt
                break
            log_p = max(min(attempt.log_p, log_p - 2), log_p - 40)
        return latest

    def _coarse(self, side: Side, caps: list[Cap]) -> Attempt | None:
        if not (focus := self._focus(side, caps)):
            return None
        attempt = self._attempt(focus, 1 << 10 if self.smooth else COARSE)
        while not attempt.final() and attempt.window.size < COARSE:
            attempt = self._attempt(focus, 4 * attempt.window.size)
        self._surveyed.append(attempt)
        if not self.best or attempt.log_error <= self.best.log_error:
            self.best = attempt
        return attempt

    def prefer_refinable(self) -> None:
        """The best on a coarse grid may owe that to caps that no finer grid can make up for."""
        if not (best := self.best) or best.error < GOOD:
            return
        log_goal = min(best.log_p, float(log_complement(as_floats(best.log_p)))) + math.log(GOOD)
        hopeful = [each for each in self._surveyed if each.window.log_floor(self.t) < log_goal]
        if hopeful and best.window.log_floor(self.t) > log_goal:
            self.best = min(hopeful, key=lambda each: each.window.focus.period)

    def refine(self, largest: int) -> None:
        while self.best and not self.best.final() and self.best.window.size < largest:
            window, error = self.best.window, self.best.error
            if error > 1e-3 and window.log_floor(self.t) > self.best.log_error - 1:
                break  # no grid makes up for the caps, or for too weak a tilt
            if window.focus.tilt * window.focus.noise > ROUGH:
                break  # nor for rounding
            needed = self.best.needed()
            size = min(size for size in TOLERANCES if size >= max(needed, 2 * window.size))
            if size * len(self.terms) > MOST_WORK:
                if needed > window.size:  # so the error cannot be trusted either
                    raise HyptoolError(
                        f"the summed log L of these {len(self.terms):,} features is too lumpy to compute. "
                        f"Use at most {MOST_WORK // size} that differ; equal features count once."
                    )
                break
            self.best = self._attempt(window.focus, size)

    def list_more_atoms(self) -> None:
        """The last resort, and the slowest step by far."""
        if self.best and self.best.window.size == LARGEST_GRID:
            window = self.best.window
            if window.halves and window.halves.mass > 0.05 and not window.complete:  # heavy atoms remain
                window.focus.budget = MOST_ATOMS
                self.best = self._attempt(window.focus, LARGEST_GRID)

    def kept(self, rough: bool) -> KeptInversion | None:
        """A window that has done its best for t stands for its neighbours as well."""
        if not self.best:
            return None
        window, tolerance, reached = self.best.window, self.best.tolerance(), min(2 * self.error, 1e300)
        stands = tolerance if rough and not self.best.final() else max(tolerance, reached)
        if window.halves and not window.exact and window.size == LARGEST_GRID:
            return KeptInversion(
                window, self.t, min(stands, 1e-2), 0
            )  # a coarse grid is quicker to make than this to read
        return KeptInversion(
            window, self.t, min(stands, 1e-2), float(np.clip(reached, EXACT if window.exact else ROUGH, 0.3))
        )

    def _attempt(self, focus: TiltedSum, size: int) -> Attempt:
        window = FourierInversion(focus, size, self.tie)
        found = window.tails(as_floats([self.t]))
        return Attempt(
            window, found.side(focus.sign).item(), found.log_error.item(), found.relative_error().item()
        )

    def _focus(self, side: Side, caps: list[Cap]) -> TiltedSum | None:
        sign, t = side.sign, side.sign * self.t
        capped = list(zip(self.terms, caps, strict=True))
        for term, cap in capped:
            term.split_at(sign, cap.at, cap.slack)
        tops = [min(term.greatest(sign, cap.at), term.extreme(sign)) for term, cap in capped]
        top = sum(term.count * each for term, each in zip(self.terms, tops, strict=True))
        widths = [
            self.body[1] - self.body[0],
            *(np.ptp(term.atoms.y) for term in self.terms if len(term.atoms.y)),
        ]
        widths = [float(width) for width in widths if width > 100 * self.tie] or [abs(t) or 1.0]
        scale, target = widths[0], t
        if all(
            (np.abs(sign * term.atoms.y - each) <= self.tie).any()
            for term, each in zip(self.terms, tops, strict=True)
        ):
            # The highest sum is an atom, and no tilt is needed past the one that brings it out.
            target = min(t, top - 1e-3 * min(widths))
        elif not target < top:
            target = top - max(t - top, scale / 8)  # only terms past their caps can reach t
        if not -math.inf < target < top:
            return None
        start = 4 / max(scale, t + self.sides[-sign].floor(-1))
        if not (tilt := settled_tilt(self.terms, sign, caps, target, start)):
            return None
        focus = TiltedSum(self.terms, sign, caps, tilt)
        blurred = tilt * max(part.noise for part in focus.parts) > 1e-2  # rounding moves the weights too
        return focus if 1e-300 < focus.period < 1e300 and not blurred else None
