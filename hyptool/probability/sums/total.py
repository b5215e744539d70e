"""The law of a sum of terms, given that all are finite."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import RLock

import numpy as np

from hyptool.probability.distribution import TOO_SMALL
from hyptool.probability.exact import EPSILON, Array, quietly, real
from hyptool.probability.logspace import LOG_HALF, both_tails, log_difference, log_sum
from hyptool.probability.sums.answers import Cliff, SumTails, Zoom, answers
from hyptool.probability.sums.caps import Side
from hyptool.probability.sums.cliffs import cases, nearest_cliff
from hyptool.probability.sums.direct import Direct
from hyptool.probability.sums.search import GOOD, ROUGH, Kept, Search
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.trinomial import Trinomial
from hyptool.probability.sums.window import LARGEST_GRID, Focus, Window

Closer = Cliff | Zoom | Direct  # a closer look at part of the range
MOST_WINDOWS = 2000  # opened for one question
MOST_KEPT = 1 << 23  # grid points


class Total:
    def __init__(self, terms: Sequence[Term], divisible: bool = True) -> None:
        self.terms, self.divisible = terms, divisible
        self.log_finite = math.fsum(term.count * term.log_finite for term in terms)
        self.smooth = sum(term.count for term in terms if term.continuous)  # copies with a density
        self.has_atoms = all(len(term.atoms.y) for term in terms)
        self.sides = {sign: Side(terms, sign) for sign in (1, -1)}
        self._windows: list[Kept] = []
        self._closer: list[Closer] = []
        self._cases: dict[float, list[tuple[float, Total]]] = {}
        self._integrable = Direct.serves(terms)  # until that has failed once
        self._lock = RLock()

    def extreme(self, sign: int) -> float:
        """The greatest sign * S."""
        return -self.sides[-sign].lowest

    def reach(self, sign: int, log_p: float) -> float:
        """A value that S passes, on this side, with no more than this chance."""
        return -sign * self.sides[-sign].floor(log_p)

    @cached_property
    def body(self) -> tuple[float, float]:
        """Ends between which most of the law lies."""
        return self.reach(-1, -1), self.reach(1, -1)

    @cached_property
    def tie(self) -> float:
        """Sums of atoms that are equal in exact arithmetic lie at most this far apart, in any order."""
        copies = sum(term.count for term in self.terms)
        tie = max((side.fringe for side in self.sides.values() if side.lowest > -math.inf), default=0.0)
        for term in self.terms:
            if len((atoms := term.atoms).y):
                likely = atoms.rows(atoms.log_w > atoms.log_w.max() - 60)
                each = likely.noise + EPSILON * np.abs(likely.y) * (2 + min(math.sqrt(copies) / 8, 30))
                tie += term.count * float(each.max())
        return tie

    @cached_property
    def _trinomial(self) -> Trinomial | None:
        return Trinomial.of(self.terms, self.tie)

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
        if not others and term.count == 1 and term.whole and not self.has_atoms:
            lower, upper = (term.log_smooth_tail(sign, sign * t[waiting]) for sign in (-1, 1))
            small = np.minimum(lower, upper)
            found.lower[waiting], found.upper[waiting] = lower, upper
            rounding = term.law.tail_error + 8 * EPSILON * np.minimum(-small, 1e300)
            found.log_error[waiting] = small + np.log(rounding)
            return found
        found.log_error[waiting] = np.inf
        if not rough and len(waiting) < 4 and self._trinomial:
            found.improve(waiting, self._trinomial.tails(t[waiting]))
            return found
        high = t[waiting] > sum(self.body) / 2  # at worst, the side is known
        found.lower[waiting], found.upper[waiting] = both_tails(real(TOO_SMALL), ~high)
        with self._lock:
            sources: list[Kept | Closer] = [*self._windows[::-1], *self._closer[::-1]]
            for source in sources:
                if len(waiting):
                    waiting = self._read(source, t, waiting, found, rough)
            for _ in range(MOST_WINDOWS):
                if not len(waiting):
                    break
                middle = float(np.sort(t[waiting])[len(waiting) // 2])
                for source in self._open(middle, rough, len(waiting) < 4):
                    waiting = self._read(source, t, waiting, found, rough)
                waiting = waiting[t[waiting] != middle]
        # A tail that is lost in its error is only known to be small.
        lost = found.relative_error() > 0.9
        found.lower[lost], found.upper[lost] = both_tails(real(TOO_SMALL), (found.lower < found.upper)[lost])
        return found

    def _read(self, source: Kept | Closer, t: Array, waiting: Array, found: SumTails, rough: bool) -> Array:
        """Take the source's answers where they are the best so far. Returns the places still waiting."""
        if not isinstance(source, Kept):
            near = np.abs(t[waiting] - source.at) <= source.radius
            if near.any():
                found.improve(waiting[near], source.tails(t[waiting[near]], rough))
            return np.asarray(waiting[~near])
        enough = source.rough_tolerance if rough else source.tolerance
        if not enough:
            return waiting
        offered = answers(source.window, t[waiting])
        found.improve(waiting, offered)
        return waiting[~(offered.relative_error() <= enough)]

    def _open(self, t: float, rough: bool, alone: bool) -> list[Kept | Closer]:
        """Coarse grids first; then a zoom, the cases at a cliff or an integral; last, the finest grids."""
        search = Search(self.sides, t, self.body, self.tie)
        goal = ROUGH if rough else GOOD
        search.survey()
        if not rough:
            search.prefer_refinable()
        if search.error > goal and (zoom := self._zoom(search, t)):
            error = zoom.tails(real([t]), rough).relative_error()[0]
            if error < ROUGH:
                self._closer.append(zoom)
                return [zoom]
        if not rough:
            search.refine(1 << 16)
        cliff = (
            self._cliff(t)
            if search.best and search.error > goal and self.divisible and self.smooth > 1
            else None
        )
        error = cliff.tails(real([t]), rough).relative_error()[0] if cliff else math.inf
        if search.best and not rough and min(error, search.error) > goal and alone and self._integrable:
            sign = search.best.window.focus.sign * (1 if search.best.log_p < LOG_HALF else -1)
            direct = Direct(self.terms, sign, t, 1e-6 * (self.body[1] - self.body[0]))
            if direct.tails(real([t]), rough).relative_error()[0] < goal:
                self._closer.append(direct)
                return [direct]
            self._integrable = False
        if not rough and error > 3 * goal:
            search.refine(LARGEST_GRID)
        if cliff and error < min(search.error, 1e-2):
            self._closer.append(cliff)
            return [cliff]
        if not (kept := search.kept(rough)):
            return []
        self._windows.append(kept)
        while sum(each.window.size for each in self._windows) > MOST_KEPT:
            del self._windows[0]
        return [kept]

    def _zoom(self, search: Search, t: float) -> Zoom | None:
        """For when long tails stretch the grid until the body of the law is a speck on it."""
        medians = self.sides[1].medians
        if not search.best or self.has_atoms or self.smooth < 2:
            return None
        focus = search.best.window.focus
        center = sum(term.count * median for term, median in zip(self.terms, medians, strict=True))
        period, near = focus.high - focus.low, 4 * max(abs(t - center), self.body[1] - self.body[0])
        if near > period / 100:
            return None
        reach = max(near, period / 150)
        ranges = [(median - reach, median + reach) for median in medians]
        # The core's terms and their transform must come from the same panels.
        focus = Focus(self.terms, focus.sign, focus.caps, focus.tilt)
        core = [term.within(*ends) for term, ends in zip(self.terms, ranges, strict=True)]
        tilted = [
            part.within(*sorted(focus.sign * end for end in ends))
            for part, ends in zip(focus.parts, ranges, strict=True)
        ]
        log_share = 0.0
        for term, part in zip(self.terms, core, strict=True):
            log_share += term.count * (part.log_finite - float(log_sum(term.points().log_w)))
        if any(part.extreme(focus.sign) >= cap.at for part, cap in zip(core, focus.caps, strict=True)):
            return None
        return Zoom(
            center,
            reach / 3,
            Window(focus, 1 << 16, self.tie, tilted),
            log_share,
            Total(core, self.divisible),
        )

    def _cliff(self, t: float) -> Cliff | None:
        if not (nearest := nearest_cliff(self.terms, t)):
            return None
        at, values = nearest
        if at not in self._cases:
            self._cases[at] = [
                (log_chance, Total(terms, False)) for log_chance, terms in cases(self.terms, values)
            ]
        return Cliff(at, 1.5 * abs(t - at), self._cases[at]) if self._cases[at] else None

    def _answering(self, t: Array) -> Iterator[tuple[Window, Array]]:
        """The windows that answer for t, each with its places."""
        waiting = np.arange(len(t))
        for window, tolerance, _ in self._windows[::-1]:
            if len(waiting):
                good = answers(window, t[waiting]).relative_error() <= tolerance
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
            for zoom in self._closer:
                places = np.isnan(logs) & (np.abs(t - zoom.at) <= zoom.radius)
                if isinstance(zoom, Zoom) and places.any():
                    logs[places] = zoom.log_density(t[places])
        return logs

    @quietly
    def at(self, t: float) -> SumTails:
        """The tails at one point, with the error from rounding the terms as well."""
        point = real([t])
        found = self.tails(point)
        if not math.isfinite(t):
            return found
        copies = sum(term.count for term in self.terms)
        blur = sum(term.count * term.noise_at(t / copies) for term in self.terms)
        blur = next((window.focus.noise for window, _ in self._answering(point)), blur) + EPSILON * abs(t)
        near = self.tails(point + real([-blur, blur]) / 2)
        small = near.lower if found.lower[0] < found.upper[0] else near.upper
        moved = log_difference(small.max(), small.min())
        return found._replace(log_error=np.logaddexp(found.log_error, moved))
