"""The law of a sum of terms, given that all are finite."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from threading import RLock
from typing import NamedTuple

import numpy as np

from hyptool.probability.distribution import TOO_SMALL
from hyptool.probability.exact import EPSILON, Array, quietly, real
from hyptool.probability.logspace import LOG_HALF, both_tails, log_complement, log_difference, log_sum
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.tilting import Cap, low_quantile
from hyptool.probability.sums.window import LARGEST_GRID, Estimate, Focus, Window

EXACT = 1e-11
# The relative error that is good enough on each size of grid: a larger one must be worth its time.
TOLERANCES = {1 << 10: 1e-8, 1 << 12: 3e-8, 1 << 14: 2e-7, 1 << 16: 1e-6, 1 << 18: 3e-6, LARGEST_GRID: 1e-5}
ROUGH = 1e-5
MOST_WINDOWS = 2000  # opened for one question
MOST_KEPT = 1 << 23  # grid points


class SumTails(NamedTuple):
    """The logs of P(S <= t), of P(S > t) and of the absolute error of both."""

    lower: Array
    upper: Array
    log_error: Array
    exact: Array

    @quietly
    def relative_error(self) -> Array:
        """Of the smaller tail."""
        ratio = np.exp(self.log_error - np.minimum(self.lower, self.upper))
        return np.where(self.log_error == -np.inf, 0, np.nan_to_num(ratio, nan=np.inf, posinf=np.inf))


class Kept(NamedTuple):
    """A window, with the relative errors up to which its answers stand."""

    window: Window
    tolerance: float
    rough_tolerance: float


class Total:
    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = terms
        self.log_finite = math.fsum(term.count * term.log_finite for term in terms)
        self.smooth = sum(term.count for term in terms if term.continuous)  # copies with a density
        self.has_atoms = all(len(term.atoms.y) for term in terms)
        self._windows: list[Kept] = []
        self._lock = RLock()
        self.low_quantile = cache(lambda sign, log_p: low_quantile(terms, sign, log_p))

    def extreme(self, sign: int) -> float:
        """The greatest sign * S."""
        return sum(term.count * term.extreme(sign) for term in self.terms)

    @cached_property
    def body(self) -> tuple[float, float]:
        """Ends between which most of the law lies."""
        return self.low_quantile(1, -1.0), -self.low_quantile(-1, -1.0)

    @cached_property
    def tie(self) -> float:
        """Sums of atoms that are equal in exact arithmetic lie at most this far apart, in any order."""
        copies, tie = sum(term.count for term in self.terms), 0.0
        for term in self.terms:
            if len((atoms := term.atoms).y):
                likely = atoms.rows(atoms.log_w > atoms.log_w.max() - 60)
                each = likely.noise + EPSILON * np.abs(likely.y) * (2 + math.sqrt(copies) / 8)
                tie += term.count * float(each.max())
        return tie

    @quietly
    def tails(self, t: Array, rough: bool = False) -> SumTails:
        """`rough` settles for coarse grids."""
        found = SumTails(*(np.full(len(t), fill) for fill in (-np.inf, 0.0, -np.inf, True)))
        above = t >= self.extreme(1)
        found.lower[above], found.upper[above] = 0, -np.inf
        waiting = np.flatnonzero(~above & (t >= -self.extreme(-1)) & (t > -np.inf))
        if not len(waiting):
            return found
        term, *others = self.terms
        if not others and term.count == 1 and not self.has_atoms:
            lower, upper = (term.log_smooth_tail(sign, sign * t[waiting]) for sign in (-1, 1))
            small = np.minimum(lower, upper)
            found.lower[waiting], found.upper[waiting] = lower, upper
            found.log_error[waiting] = small + np.log(
                term.law.tail_error + 8 * EPSILON * np.minimum(-small, 1e300)
            )
            return found
        found.log_error[waiting] = np.inf
        high = t[waiting] > sum(self.body) / 2  # at worst, the side is known
        found.lower[waiting], found.upper[waiting] = both_tails(real(TOO_SMALL), ~high)
        with self._lock:
            for kept in self._windows[::-1]:
                if len(waiting):
                    waiting = self._read(kept, t, waiting, found, rough)
            for _ in range(MOST_WINDOWS):
                if not len(waiting):
                    break
                middle = waiting[np.argsort(t[waiting])[len(waiting) // 2]]
                if kept := self._open(float(t[middle]), rough):
                    waiting = self._read(kept, t, waiting, found, rough)
                    self._keep(kept)
                waiting = waiting[t[waiting] != t[middle]]
        return found

    def _keep(self, kept: Kept) -> None:
        self._windows.append(kept)
        while sum(each.window.size for each in self._windows) > MOST_KEPT:
            del self._windows[0]

    def _read(self, kept: Kept, t: Array, waiting: Array, found: SumTails, rough: bool) -> Array:
        """Take the window's answers where they are the best so far. Returns the places still waiting."""
        sign = kept.window.focus.sign
        if not (rough or kept.tolerance):
            return waiting
        log_p, log_error = kept.window.tail(sign * t[waiting])
        better = (log_error <= found.log_error[waiting]) & (log_error < 0)
        places = waiting[better]
        found.lower[places], found.upper[places] = (log_complement(log_p[better]), log_p[better])[::sign]
        found.log_error[places], found.exact[places] = log_error[better], kept.window.exact
        enough = kept.rough_tolerance if rough else kept.tolerance
        return waiting[~(_relative(Estimate(log_p, log_error)) <= enough)]

    def _open(self, t: float, rough: bool) -> Kept | None:
        """From the side on which t seems to lie, or from the other if that proves wrong."""
        first = 1 if t > sum(self.body) / 2 else -1
        best, least = None, math.inf
        for sign in (first, -first):
            if not (focus := self._focus(sign, sign * t)):
                continue
            for window, tolerance in self._attempts(focus, 1 << 14 if rough else LARGEST_GRID):
                estimate = window.tail(real([sign * t]))
                error = float(_relative(estimate)[0])
                reached = max(tolerance, min(2 * error, 1e-2))
                if error < least or (tolerance and not (best and best.tolerance) and error < 1):
                    best, least = Kept(window, tolerance if rough else reached, max(reached, ROUGH)), error
                if error <= (ROUGH if rough else tolerance):
                    return best
                if sign == first and estimate.log_p[0] > -0.1 and estimate.log_error[0] < -3:
                    break
            if least < 1 and estimate.log_p[0] < LOG_HALF:
                break
        return best

    def _attempts(self, focus: Focus, largest: int) -> Iterator[tuple[Window, float]]:
        """Ever finer windows, each with its tolerance: 0 if its grid is too coarse to see a revival."""
        needed = 0.0
        for size, tolerance in TOLERANCES.items():
            if size > largest or (size < min(needed, largest)) or (size < 1 << 14 and not self.smooth):
                continue
            window = Window(focus, size, self.tie)
            if window.exact:
                yield window, EXACT
                return
            needed = min((focus.high - focus.low) / focus.finest_step, LARGEST_GRID)
            if size >= needed or size == largest:
                yield window, tolerance if size >= needed else 0.0

    def _focus(self, sign: int, t: float) -> Focus | None:
        caps = self._caps(sign, t)
        tops = [
            min(cap.at, float(sign * term.sketch.y[-(sign > 0)]))
            for term, cap in zip(self.terms, caps, strict=True)
        ]
        top = sum(term.count * each for term, each in zip(self.terms, tops, strict=True))
        scale = self.body[1] - self.body[0] or abs(t) or 1.0
        ranges = [np.ptp(term.atoms.y) or scale for term in self.terms if len(term.atoms.y)]
        target = t
        if self.has_atoms and all(
            np.abs(sign * term.atoms.y - each).min() <= self.tie
            for term, each in zip(self.terms, tops, strict=True)
        ):  # the highest sum is an atom, and no tilt is needed past the one that brings it out
            target = min(t, top - 1e-3 * min(scale, *ranges))
        if not target < top:
            return None
        focus = Focus(self.terms, sign, caps, target, 4 / max(scale, t + self.low_quantile(-sign, -1.0)))
        return focus if 0 < focus.high - focus.low < math.inf else None

    def _caps(self, sign: int, t: float) -> list[Cap]:
        """As low as they can be, so that the grid is fine and the tilt is strong."""
        terms = self.terms
        medians = [term.quantile(sign, LOG_HALF) for term in terms]

        def caps_over(floor: float, bases: list[float], risk: float) -> list[Cap]:
            room = t - floor
            return [Cap(base + 1.5 * room, room / 8, t + room / 2, risk) for base in bases]

        def log_chance(caps: list[Cap]) -> float:
            pairs = zip(terms, caps, strict=True)
            return float(
                log_sum(real([math.log(term.count) + term.log_beyond(sign, cap.at) for term, cap in pairs]))
            )

        lowest = -self.extreme(-sign)
        sure = caps_over(lowest, [-term.extreme(-sign) for term in terms], 0) if lowest > -math.inf else None
        typical = self.low_quantile(sign, -1.0)
        one_jump = log_chance([Cap(median + max(t - typical, 0)) for median in medians])
        log_tolerance = math.log(1e-9 if self.smooth > 1 else 1e-14)
        for log_risk in (*np.arange(-4.0, log_tolerance, -4), log_tolerance):
            floor = self.low_quantile(sign, log_risk - math.log(2))
            caps = caps_over(min(floor, 2 * t - typical), medians, math.exp(log_risk))
            if sure and (not t > floor or sure[0].slack < 2 * caps[0].slack):
                return sure
            if t > floor and not log_chance(caps) + log_risk > one_jump + log_tolerance:
                break
        return caps if caps[0].slack > 0 else [Cap()] * len(terms)

    def _answering(self, t: Array) -> Iterator[tuple[Window, Array]]:
        """The windows that answer for t, each with its places."""
        waiting = np.arange(len(t))
        for window, tolerance, _ in self._windows[::-1]:
            if len(waiting):
                good = _relative(window.tail(window.focus.sign * t[waiting])) <= tolerance
                if good.any():
                    yield window, waiting[good]
                waiting = waiting[~good]

    def log_density(self, t: Array) -> Array:
        """Of a sum with no atoms. NaN where it is unknown."""
        logs = np.full(len(t), np.nan)
        with self._lock:
            self.tails(t)
            for window, places in self._answering(t):
                logs[places] = window.log_density(window.focus.sign * t[places])
        return logs

    @quietly
    def at(self, t: float) -> SumTails:
        """The tails at one point, with the error from rounding the terms as well."""
        point = real([t])
        found = self.tails(point)
        if not math.isfinite(t):
            return found
        blur = sum(term.count * float(term.sketch.noise[term.sketch.log_w.argmax()]) for term in self.terms)
        blur = next((window.focus.noise for window, _ in self._answering(point)), blur) + EPSILON * abs(t)
        near = self.tails(point + real([-blur, blur]) / 2)
        small = near.lower if found.lower[0] < found.upper[0] else near.upper
        moved = log_difference(small.max(), small.min())
        return found._replace(log_error=np.logaddexp(found.log_error, moved))


@quietly
def _relative(estimate: Estimate) -> Array:
    """The error of the smaller tail."""
    log_p, log_error = estimate
    return real(np.nan_to_num(np.exp(log_error - np.minimum(log_p, log_complement(log_p))), nan=np.inf))
