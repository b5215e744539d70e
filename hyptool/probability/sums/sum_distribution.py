"""The law of a sum of terms, given that all are finite."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from threading import RLock

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import LOG_HALF, both_tails, log_difference
from hyptool.probability.distribution import TOO_SMALL
from hyptool.probability.llr.log_ratio import shared_levels
from hyptool.probability.sums.cores import Cored
from hyptool.probability.sums.direct import Direct
from hyptool.probability.sums.inversion import LARGEST_GRID, FourierInversion
from hyptool.probability.sums.inversion_search import InversionSearch, KeptInversion
from hyptool.probability.sums.singularities import Cliff, cases, nearest_cliff, plunge
from hyptool.probability.sums.sum_tails import GOOD, ROUGH, SumTails
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.trinomial import Trinomial
from hyptool.probability.sums.truncation import Side
from hyptool.probability.sums.zoom import Zoom

Closer = Cliff | Zoom | Direct  # a closer look at part of the range
Source = KeptInversion | Cored | Closer
MOST_WINDOWS = 2000  # opened for one question
MOST_KEPT = 1 << 23  # grid points


class SumDistribution:
    """`of_ratio` says that the terms are log L. No density is then asked for, which cores could not give."""

    def __init__(self, terms: Sequence[Term], divisible: bool = True, of_ratio: bool = False) -> None:
        self.terms, self.divisible, self.of_ratio = terms, divisible, of_ratio
        self.log_finite = math.fsum(term.count * term.log_finite for term in terms)
        self.smooth = sum(term.count for term in terms if term.continuous)  # copies with a density
        self.has_atoms = all(len(term.atoms.y) for term in terms)
        self.sides = {sign: Side(terms, sign) for sign in (1, -1)}
        self.acceptable = 2 * ROUGH  # a relative error that is not worth the longest list of atoms
        self._windows: list[KeptInversion] = []
        self._cored: list[Cored] = []
        self._closer: list[Closer] = []
        self._cases: dict[float, list[tuple[float, SumDistribution]]] = {}
        self._integrable = Direct.serves(terms)  # until that has failed once
        self._lock = RLock()

    @cached_property
    def has_piles(self) -> bool:
        """Whether each continuous term is log L of laws that share a component, and there is one."""
        continuous = [term for term in self.terms if term.continuous]
        shared = self.of_ratio and all(shared_levels(*term.score.laws) for term in continuous)
        return shared and bool(continuous)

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

    @property
    def width(self) -> float:
        return self.body[1] - self.body[0]

    def ceiling(self, t: float) -> float:
        """A round number that the smaller tail at t cannot pass. It needs no inversion."""
        passed = (
            p
            for p in (1e-300, 1e-100, 1e-39)
            for sign in (1, -1)
            if sign * t > sign * self.reach(sign, math.log(p))
        )
        return next(passed, 1.0)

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

    @ignore_float_errors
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
        found.lower[waiting], found.upper[waiting] = both_tails(as_floats(TOO_SMALL), ~high)
        with self._lock:
            sources: list[Source] = [*self._nearest_first(t[waiting[0]]), *self._cored, *self._closer[::-1]]
            for source in sources:
                if len(waiting):
                    waiting = self._read(source, t, waiting, found, rough)
            for _ in range(MOST_WINDOWS):
                if not len(waiting):
                    break
                middle = float(np.sort(t[waiting])[len(waiting) // 2])
                if opened := self._open(middle, rough, len(waiting) < 4):
                    waiting = self._read(opened, t, waiting, found, rough)
                waiting = waiting[t[waiting] != middle]
        # A tail that is lost in its error is only known to be small.
        lost = found.relative_error() > 0.9
        found.lower[lost], found.upper[lost] = both_tails(
            as_floats(TOO_SMALL), (found.lower < found.upper)[lost]
        )
        return found

    def _nearest_first(self, t: float) -> list[KeptInversion]:
        return sorted(self._windows, key=lambda kept: -abs(kept.opened_at - t))[::-1]  # and then the newest

    def _read(self, source: Source, t: Array, waiting: Array, found: SumTails, rough: bool) -> Array:
        """Take the source's answers where they are the best so far. Returns the places still waiting."""
        if isinstance(source, Cored):
            offered, accurate = source.tails(t[waiting])
            found.improve(waiting, offered)
            return np.asarray(waiting[~accurate])
        if not isinstance(source, KeptInversion):
            near = np.abs(t[waiting] - source.at) <= source.radius
            if near.any():
                found.improve(waiting[near], source.tails(t[waiting[near]], rough))
            return np.asarray(waiting[~near])
        enough = source.rough_tolerance if rough else source.tolerance
        if not enough:
            return waiting
        offered = source.window.tails(t[waiting])
        found.improve(waiting, offered)
        return waiting[~(offered.relative_error() <= enough)]

    def _open(self, t: float, rough: bool, alone: bool) -> Source | None:
        """Coarse grids first; then a zoom, cores, a cliff's cases or an integral; last, the finest grids."""
        search = InversionSearch(self.sides, t, self.body, self.tie)
        goal = ROUGH if rough else GOOD
        search.survey()
        if not rough:
            search.prefer_refinable()
        zoom = search.best and search.error > goal and Zoom.of(self, search.best.window.focus, t)
        if zoom and zoom.tails(as_floats([t]), rough).relative_error()[0] < ROUGH:
            self._closer.append(zoom)
            return zoom
        if not rough:
            search.refine(1 << 16)
        if search.error > goal and (cored := self._without_cores(search)):
            self._cored.append(cored)
            return cored
        cliff = self._cliff(t) if search.best and search.error > goal else None
        error = cliff.tails(as_floats([t]), True).relative_error()[0] if cliff else math.inf
        if not rough and min(error, search.error) > goal:
            if alone and (direct := self._direct(search)):
                self._closer.append(direct)
                return direct
            error = cliff.tails(as_floats([t]), False).relative_error()[0] if cliff else math.inf
        if not rough and error > 3 * goal:
            search.refine(LARGEST_GRID)
            if search.error > self.acceptable:
                search.list_more_atoms()
        if cliff and error < min(search.error, 1e-2):
            self._closer.append(cliff)
            return cliff
        if not (kept := search.kept(rough)):
            return None
        self._windows.append(kept)
        while sum(each.window.size for each in self._windows) > MOST_KEPT:
            del self._windows[0]
        return kept

    def _without_cores(self, search: InversionSearch) -> Cored | None:
        if not (search.best and self.of_ratio and self.smooth > 1):
            return None
        if self.has_atoms and not self.has_piles:  # a cut then lies closer to an atom than cores can resolve
            return None
        cored = Cored.of(search.best.window.focus, self.tie)
        return cored if cored and cored.tails(as_floats([search.t]))[1].all() else None

    def _direct(self, search: InversionSearch) -> Direct | None:
        if not (search.best and self._integrable):
            return None
        sign = search.best.window.focus.sign * (1 if search.best.log_p < LOG_HALF else -1)
        direct = Direct(self.terms, sign, search.t, 1e-6 * self.width)
        self._integrable = direct.tails(as_floats([search.t]), False).relative_error()[0] < GOOD
        return direct if self._integrable else None

    def _cliff(self, t: float) -> Cliff | None:
        find = nearest_cliff if self.smooth else plunge
        if not (self.divisible and self.smooth != 1 and (nearest := find(self.terms, t))):
            return None
        at, values = nearest
        if at not in self._cases:
            self._cases[at] = [
                (log_chance, SumDistribution(terms, False)) for log_chance, terms in cases(self.terms, values)
            ]
        return Cliff(at, 1.5 * abs(t - at), self._cases[at]) if self._cases[at] else None

    def _answering(self, t: Array) -> Iterator[tuple[FourierInversion, Array]]:
        """The windows that answer for t, each with its places."""
        waiting = np.arange(len(t))
        for window, _, tolerance, _ in self._nearest_first(t[0]) if len(t) else ():
            if len(waiting):
                good = window.tails(t[waiting]).relative_error() <= tolerance
                if good.any():
                    yield window, waiting[good]
                waiting = waiting[~good]

    def log_density(self, t: Array) -> Array:
        """Of a sum with no atoms. NaN where it is unknown."""
        logs = np.full(len(t), np.nan)
        with self._lock:
            self.tails(t)
            for window, places in self._answering(t):
                logs[places] = window.log_density(t[places])
            for zoom in self._closer:
                places = np.isnan(logs) & (np.abs(t - zoom.at) <= zoom.radius)
                if isinstance(zoom, Zoom) and places.any():
                    logs[places] = zoom.log_density(t[places])
        return logs

    @ignore_float_errors
    def at(self, t: float) -> SumTails:
        """The tails at one point, with the error from rounding the terms as well."""
        point = as_floats([t])
        found = self.tails(point)
        if not math.isfinite(t):
            return found
        copies = sum(term.count for term in self.terms)
        blur = sum(term.count * term.noise_at(t / copies) for term in self.terms)
        blur = next((window.focus.noise for window, _ in self._answering(point)), blur) + EPSILON * abs(t)
        near = self.tails(point + as_floats([-blur, blur]) / 2)
        small = near.lower if found.lower[0] < found.upper[0] else near.upper
        moved = log_difference(small.max(), small.min())
        return found._replace(log_error=np.logaddexp(found.log_error, moved))
