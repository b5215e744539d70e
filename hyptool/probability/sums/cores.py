"""The law of a sum near its singularities, scale by scale.

A term's density is singular only at the end of a monotone piece of its score: at a turning point, or at
the level that log L tends to where a component of both hypotheses dwarfs the rest. So the sum is rough
only where every copy lies near such a value. A smooth taper cuts those parts, the cores, out of the law.
What is left suits the grid, and each core gets a finer grid, from which its own cores are cut in turn.
"""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.grid import MARGIN, FourierGrid, power
from hyptool.probability.sums.inversion import QUADRATURE_ERROR, FourierInversion
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, Panels, finely, quartered, roughness
from hyptool.probability.sums.sum_tails import GOOD, SumTails
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.tilted_sum import TiltedSum
from hyptool.probability.sums.weighted_points import WeightedPoints, flattened, joined

OUTER_GRID, CORE_GRID = 1 << 16, 1 << 15
TAPER_STEPS = 200  # a taper this many grid steps long is smooth enough for that grid
TAPER_DEPTH = 36  # its weight is exp(-36 (distance / radius)^6), which is lost in rounding at the end
FINEST_TAPER = 30  # times the rounding error of the values under it
MOST_CORES = 2000  # cut from one grid
MOST_PANELS, MOST_SPLITS = 2000, 40  # under one taper
PANEL_ERROR = 1e-14  # as a share of the mass under the taper
NEGLIGIBLE = math.log(GOOD / 1000)  # a core with less than this share of the tail is not resolved


class Taper(NamedTuple):
    """A weight of 1 over some singular values, which falls smoothly to 0 at `radius` from them."""

    values: Array  # in order
    radius: float

    @property
    def ends(self) -> tuple[float, float]:
        return float(self.values[0]) - self.radius, float(self.values[-1]) + self.radius

    def touches(self, mesh: Panels) -> Array:
        low, high = self.ends
        return np.asarray((mesh.y.max(axis=1) > low) & (mesh.y.min(axis=1) < high))

    def log_weight(self, y: Array) -> Array:
        distance = np.abs(y - np.clip(y, self.values[0], self.values[-1])) / self.radius
        square = distance * distance
        return as_floats(np.where(distance < 1, -TAPER_DEPTH * square * square * square, -np.inf))


def tapers_over(values: Array, radius: float) -> list[Taper]:
    """Values too close to have a taper each share one."""
    values = np.sort(values)
    gaps = np.flatnonzero(np.diff(values) > 2 * radius) + 1
    return [Taper(group, radius) for group in np.split(values, gaps) if len(group)]


def _refined(term: Term, mesh: Panels, tapers: Sequence[Taper]) -> Panels:
    """Split until, under each taper, the density, y and the taper are close to polynomials on every panel.

    A core is cut from the same panels on which it is resolved, so that no mass is lost between the two.
    """
    for taper in tapers:
        low, high = taper.ends
        for _ in range(MOST_SPLITS):
            under = taper.touches(mesh)
            near = mesh.rows(under)
            w = np.exp(near.log_w - log_sum(near.log_w.ravel()))
            moment = w * (2 + (near.y - low) / (high - low))
            rough = roughness(near, moment, near.noise / (high - low)) > PANEL_ERROR
            rough |= np.ptp(near.y, axis=1) > taper.radius / 8 + 4 * near.noise
            rough &= near.doubles() > FEWEST_DOUBLES
            if not rough.any() or len(rough) > MOST_PANELS:
                break
            chosen = np.zeros(len(under), bool)
            chosen[under] = rough
            mesh = quartered(term.score, term.law, mesh, chosen)
    return mesh


class Peak:
    """A term's law times a taper, on panels that are fine enough for the taper's scale."""

    def __init__(self, term: Term, mesh: Panels, fixed: WeightedPoints, taper: Taper) -> None:
        """`fixed` are the term's atoms and lumps."""
        self.term, self.taper = term, taper
        self._gridded: dict[tuple[float, int], Gridded] = {}
        self.fixed = fixed.rows(taper.log_weight(fixed.y) > -np.inf)
        self.middle = sum(taper.ends) / 2
        self.mesh = mesh.rows(taper.touches(mesh))
        y, log_w, noise = joined(self.fixed, flattened(self.mesh))
        log_w = log_w + taper.log_weight(y) - term.log_finite
        self.log_mass = float(log_sum(log_w))
        self.noise = float(np.exp(log_w - self.log_mass) @ noise)

    def on(self, grid: FourierGrid, inner: Sequence[Taper]) -> "Gridded":
        """With these tapers cut from it. Cores that share a peak mostly share their grid as well."""
        if (key := (grid.step, len(inner))) not in self._gridded:
            log_unit = self.log_mass + self.term.log_finite
            mesh = _refined(self.term, self.mesh, inner)
            y, w = mesh.y - self.middle, np.exp(mesh.log_w - log_unit)
            if len(y):
                y, w = finely(y, w, 4 * grid.step, 1e-16, grid.size // 2)
            y, w = np.append(y, self.fixed.y - self.middle), np.append(w, np.exp(self.fixed.log_w - log_unit))
            whole, cut_out = (
                _deviation(grid, y, w * _weight(tapers, y + self.middle)) for tapers in ([self.taper], inner)
            )
            self._gridded[key] = Gridded(whole, cut_out, _peaks(self.term, mesh, self.fixed, inner))
        return self._gridded[key]


class Gridded(NamedTuple):
    """The transforms, less 1, of a peak and of the peaks within it, both in units of its mass."""

    whole: Array
    cut_out: Array
    inner: list[Peak]


def _deviation(grid: FourierGrid, y: Array, w: Array) -> Array:
    """The transform less 1, of weights that need not add up to 1."""
    held = w != 0
    return np.asarray(grid.deviation(y[held], w[held]) + (w.sum() - 1))


def _weight(tapers: Sequence[Taper], y: Array) -> Array:
    weights = np.zeros(len(y))
    for taper in tapers:
        low, high = taper.ends
        under = (y > low) & (y < high)
        weights[under] = np.exp(taper.log_weight(y[under]))
    return weights


class Cores:
    """Every way to deal the copies of each term among its peaks."""

    def __init__(self, peaks: Sequence[Sequence[Peak]], counts: Sequence[int]) -> None:
        deals = [
            [_dealt(hand) for hand in combinations_with_replacement(each, count)]
            for each, count in zip(peaks, counts, strict=True)
        ]
        self.cores = [
            Core([part for _, parts in deal for part in parts], sum(log_ways for log_ways, _ in deal))
            for deal in product(*deals)
        ]
        table = as_floats([(core.low, core.high, core.log_mass) for core in self.cores]).reshape(-1, 3)
        self.lows, self.highs, self.log_masses = table.T[:, :, None]

    @staticmethod
    def few_enough(tapers: Sequence[Sequence[Taper]], counts: Sequence[int]) -> bool:
        ways = (math.comb(count + len(each) - 1, count) for each, count in zip(tapers, counts, strict=True))
        return 0 < math.prod(ways) <= MOST_CORES

    def tail(self, sign: int, t: Array, log_negligible: Array) -> tuple[Array, Array]:
        """The logs of P(in a core, and sign * S > sign * t) and of its error.

        A core that spans t counts by half, with as much error, unless it is worth resolving.
        """
        spans = (self.lows < t) & (t < self.highs)
        passes = self.lows >= t if sign > 0 else self.highs <= t
        log_errors = np.where(spans, self.log_masses - math.log(2), -np.inf)
        logs = np.where(passes, self.log_masses, log_errors)
        wanted = spans & (self.log_masses > log_negligible)
        for index in np.flatnonzero(wanted.any(axis=1)):
            if (core := self.cores[index]).resolvable:
                places = wanted[index]
                logs[index, places], log_errors[index, places] = core.tail(
                    sign, t[places], log_negligible[places]
                )
        return log_sum(logs), log_sum(log_errors)


def _dealt(hand: Sequence[Peak]) -> tuple[float, list[tuple[Peak, int]]]:
    """The log of the multinomial coefficient, and each peak with its number of copies."""
    counts = Counter(hand)
    log_ways = math.lgamma(len(hand) + 1) - sum(math.lgamma(count + 1) for count in counts.values())
    return log_ways, list(counts.items())


class Core:
    """The part of a sum's law with so many copies under each peak. It is too narrow to need a tilt."""

    def __init__(self, parts: Sequence[tuple[Peak, int]], log_ways: float) -> None:
        self.parts, self.log_ways = parts, log_ways
        self.low, self.high = (math.fsum(n * peak.taper.ends[end] for peak, n in parts) for end in (0, 1))
        self.log_mass = log_ways + sum(count * peak.log_mass for peak, count in parts)

    @cached_property
    def resolvable(self) -> bool:
        return all(peak.taper.radius > FINEST_TAPER * peak.noise for peak, _ in self.parts)

    @cached_property
    def _inverted(self) -> tuple[FourierGrid, float, Array, Array, Cores]:
        """The grid; the share outside the inner cores, with its integral and errors; and those cores."""
        peaks, counts = zip(*self.parts, strict=True)
        unit = 2.1 * peaks[0].taper.radius * sum(counts)  # a little over the width, if no taper is shared
        grid = FourierGrid(
            CORE_GRID, unit * math.ceil((self.high - self.low) / unit) / (CORE_GRID - 2 * MARGIN)
        )
        radius = TAPER_STEPS * grid.step
        tapers = [tapers_over(peak.taper.values, radius) for peak in peaks]
        if radius > peaks[0].taper.radius / 2 or not Cores.few_enough(tapers, counts):
            tapers = [[] for _ in peaks]
        gridded = [peak.on(grid, each) for peak, each in zip(peaks, tapers, strict=True)]
        whole = cut_out = np.ones(1)
        for each, count in zip(gridded, counts, strict=True):
            whole, cut_out = whole * power(each.whole, count), cut_out * power(each.cut_out, count)
        density, inner = whole - cut_out, [each.inner for each in gridded]
        integral = np.append(0, density[1:] / (1j * grid.angles[1:]))
        return grid, float(density[0].real), *grid.inverted(integral), Cores(inner, counts)

    def tail(self, sign: int, t: Array, log_negligible: Array) -> tuple[Array, Array]:
        """As `Cores.tail`."""
        grid, share, integral, errors, inner = self._inverted
        offset, period = t - (self.low + self.high) / 2, grid.size * grid.step
        # The transform gives the periodic part of the distribution function. The rest is a straight line.
        periodic = grid.interpolated(integral, offset) - grid.interpolated(integral, as_floats([period / 2]))
        beyond = share / 2 - sign * (share * offset / period + periodic)
        error = errors[np.rint(offset / grid.step).astype(np.int64) % grid.size] + QUADRATURE_ERROR
        log_inner, log_inner_error = inner.tail(sign, t, log_negligible - self.log_ways)
        return (
            np.logaddexp(self.log_mass + np.log(np.maximum(beyond, 0)), self.log_ways + log_inner),
            np.logaddexp(self.log_mass + np.log(error), self.log_ways + log_inner_error),
        )


def _peaks(term: Term, mesh: Panels, fixed: WeightedPoints, tapers: Sequence[Taper]) -> list[Peak]:
    """Those that hold any mass."""
    return [peak for taper in tapers if (peak := Peak(term, mesh, fixed, taper)).log_mass > -np.inf]


class Cored(NamedTuple):
    """A window on all of a sum but its cores, and those cores."""

    rest: FourierInversion
    cores: Cores

    @classmethod
    @ignore_float_errors
    def of(cls, focus: TiltedSum, tie: float) -> "Cored | None":
        """None where the cores are too many, or some term has no singular value."""
        radius, sign = TAPER_STEPS * focus.period / OUTER_GRID, focus.sign
        terms, tapers = [part.term for part in focus.parts], []
        for part, (y, _) in zip(focus.parts, focus.values, strict=True):
            values = np.append(part.term.atoms.y, part.term.lumps.y)
            offset = sign * values - part.mean
            in_play = (offset > y.min() - radius) & (offset < y.max() + radius)
            tapers.append(tapers_over(values[in_play], radius))
        counts = [term.count for term in terms]
        if not Cores.few_enough(tapers, counts):
            return None
        for term, each in zip(terms, tapers, strict=True):
            term.mesh = _refined(term, term.mesh, each)
        focus = TiltedSum(terms, sign, focus.caps, focus.tilt)  # afresh, on the same panels as the peaks

        def transform(grid: FourierGrid) -> Array:
            found = np.ones(1)
            for part, each in zip(focus.parts, tapers, strict=True):
                y, w = part.points_for(grid)
                w = w * _weight(each, sign * (y + part.mean))
                found = found * power(_deviation(grid, y, w), part.term.count)
            return found

        peaks = []
        for term, cap, each in zip(terms, focus.caps, tapers, strict=True):
            # What lies over its cap, the window has counted already.
            mesh = term.mesh.rows((sign * term.mesh.y).min(axis=1, initial=np.inf) <= cap.at)
            fixed = joined(term.atoms, term.lumps)
            peaks.append(_peaks(term, mesh, fixed.rows(sign * fixed.y <= cap.at), each))
        return cls(FourierInversion(focus, OUTER_GRID, tie, transform), Cores(peaks, counts))

    @ignore_float_errors
    def tails(self, t: Array) -> tuple[SumTails, Array]:
        """And whether they are accurate, but for the cores that rounding keeps from being resolved."""
        sign, rest = self.rest.focus.sign, self.rest.tails(t)

        def with_cores(log_cores: Array, log_error: Array) -> SumTails:
            log_p = np.minimum(np.logaddexp(rest.side(sign), log_cores), 0)
            return SumTails.of(sign, log_p, np.logaddexp(rest.log_error, log_error))

        log_unresolved, log_at_stake = self.cores.tail(sign, t, np.full(len(t), np.inf))
        rough = with_cores(log_unresolved, log_at_stake)
        log_small = np.minimum(rough.lower, rough.upper)
        log_floor = np.logaddexp(rest.log_error, log_at_stake + math.log(QUADRATURE_ERROR))
        hopeful = log_floor < log_small + math.log(GOOD)
        found = with_cores(*self.cores.tail(sign, t, np.where(hopeful, log_small + NEGLIGIBLE, np.inf)))
        log_small = np.minimum(found.lower, found.upper)
        return found, hopeful & (log_floor < log_small + math.log(GOOD)) & (found.relative_error() < 0.9)
