"""Sums of discrete terms by enumeration. Whatever is too unlikely to list is left out, never rounded."""

import math
from typing import NamedTuple

import numpy as np

from hyptool.probability.exact import Array, quietly, real
from hyptool.probability.special import log_poisson_term
from hyptool.probability.sums.grid import Grid

NEGLIGIBLE = 1e-21
LONGEST_LATTICE = 1 << 21
HOPELESS = 1e-4  # a list that has kept less than this share of its mass is given up


class Atoms(NamedTuple):
    """Values in order, with weights."""

    y: Array
    w: Array

    def mass(self) -> float:
        return float(self.w.sum())


ZERO, EMPTY = Atoms(real([0]), real([1])), Atoms(real([]), real([]))


def merged(y: Array, w: Array, tie: float) -> Atoms:
    """Values within `tie` of each other become one."""
    if not len(y):
        return EMPTY
    order = np.argsort(y.real + math.pi * y.imag if np.iscomplexobj(y) else y)
    y, w = y[order], w[order]
    first = np.flatnonzero(np.append(True, np.abs(np.diff(y)) > tie))
    return Atoms(y, w) if len(first) == len(y) else Atoms(y[first], np.add.reduceat(w, first))


def _likeliest_pairs(a: Atoms, b: Atoms, most: int) -> Atoms:
    """Sums of one value from each, in no order."""
    if len(a.w) * len(b.w) <= most:
        y, w = np.add.outer(a.y, b.y).ravel(), np.multiply.outer(a.w, b.w).ravel()
        kept = w > NEGLIGIBLE * w.sum()
        return Atoms(y[kept], w[kept])
    short, long = (a, b) if len(a.w) < len(b.w) else (b, a)
    order = np.argsort(-long.w)
    y, w = long.y[order], long.w[order]
    floors = np.geomspace(NEGLIGIBLE, 1, 141) * a.mass() * b.mass()
    low, high = -1, len(floors) - 1
    while high - low > 1:
        middle = (low + high) // 2
        too_many = np.searchsorted(-w, -floors[middle] / short.w).sum() > most
        low, high = (middle, high) if too_many else (low, middle)
    counts = np.searchsorted(-w, -floors[high] / short.w)
    partner = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return Atoms(np.repeat(short.y, counts) + y[partner], np.repeat(short.w, counts) * w[partner])


def added(parts: list[Atoms], tie: float, most: int) -> Atoms:
    """The sum of one value from each part, as up to `most` atoms."""
    total, full = ZERO, 1.0
    for part in parts:
        if len(total.y) == 1:
            total = Atoms(total.y + part.y, total.w * part.w)
        else:
            total = merged(*_likeliest_pairs(total, part, (2 if len(part.y) < 3 else 4) * most), tie)
        if len(total.w) > most:
            kept = total.w >= np.partition(total.w, -most)[-most]
            total = Atoms(total.y[kept], total.w[kept])
        full *= part.mass()
        if total.mass() <= HOPELESS * full:
            return EMPTY
    return total


def lattice(y: Array, tie: float) -> float | None:
    """The span of a short enough lattice on which all the values lie."""
    offsets = y - y[0]
    if len(y) < 2:
        return None
    least = float(np.diff(y).min())
    for parts in range(1, 101):
        steps = round(float(offsets[-1]) / least * parts)
        if steps > max(4 * len(y), 1 << 14):
            break
        span = float(offsets[-1]) / steps
        if np.abs(offsets - np.rint(offsets / span) * span).max() <= tie:
            return span
    whole = np.rint(offsets)
    if np.abs(offsets - whole).max() <= tie and 1 <= whole[-1] <= LONGEST_LATTICE:
        return float(np.gcd.reduce(whole.astype(np.int64)))
    return None


def _convolved(a: tuple[int, Array], b: tuple[int, Array]) -> tuple[int, Array]:
    """Each is a first index and weights. Ends that are lost in rounding are trimmed."""
    size = len(a[1]) + len(b[1]) - 1
    if len(a[1]) * len(b[1]) <= 1 << 24:
        w, floor = np.convolve(a[1], b[1]), NEGLIGIBLE
    else:
        padded = 1 << size.bit_length()
        w = np.fft.irfft(np.fft.rfft(a[1], padded) * np.fft.rfft(b[1], padded), padded)[:size]
        floor = 4e-16 * float(np.linalg.norm(a[1]) * np.linalg.norm(b[1]))
    kept = np.flatnonzero(w > floor)
    w = np.where(w > floor, w, 0)[kept[0] : kept[-1] + 1]
    return a[0] + b[0] + int(kept[0]), w / w.sum()


def _lattice_power(one: Atoms, count: int, span: float) -> Atoms:
    index = np.rint((one.y - one.y[0]) / span).astype(np.intp)
    nearest = int(np.abs(one.y).argmin())
    base = -int(index[nearest]), np.bincount(index, one.w) / one.mass()
    total = base
    if 20 * math.sqrt(count * float(np.cov(one.y, aweights=one.w, ddof=0))) > LONGEST_LATTICE * span:
        return EMPTY
    for bit in f"{count:b}"[1:]:
        if len(total[1]) > LONGEST_LATTICE:
            return EMPTY
        total = _convolved(total, total)
        total = _convolved(total, base) if bit == "1" else total
    steps = np.flatnonzero(total[1])
    return Atoms(count * one.y[nearest] + (total[0] + steps) * span, total[1][steps])


@quietly
def _multinomial(one: Atoms, count: int, tie: float, most: int) -> Atoms:
    """The counts of the outcomes are Poisson, given their total. The likeliest outcome makes that up."""
    order = np.argsort(one.w)
    values, means = one.y[order], count * one.w[order] / one.mass()
    if np.prod(np.sqrt(1 + 6 * means[:-1]).clip(max=1e6)[-40:]) * HOPELESS > most:
        return EMPTY
    total = Atoms(np.zeros(1, complex), real([1]))  # the imaginary part counts the observations used
    for value, mean in zip(values[:-1], means[:-1], strict=True):
        reach = 10 * math.sqrt(mean) + 22
        if reach > 4 * most:
            return EMPTY
        times = np.arange(max(0, math.floor(mean - reach)), min(count, math.ceil(mean + reach)) + 1.0)
        chances = np.exp(log_poisson_term(times, mean))
        likely = chances > NEGLIGIBLE
        total = _likeliest_pairs(total, Atoms(times[likely] * (value + 1j), chances[likely]), 2 * most)
        possible = total.y.imag <= count
        total = merged(total.y[possible], total.w[possible], tie)
        if total.mass() < HOPELESS:
            return EMPTY
    rest, index = np.unique(count - total.y.imag, return_inverse=True)
    closing = np.exp(log_poisson_term(rest, means[-1]) - log_poisson_term(real(count), real(count)))
    return merged(total.y.real + rest[index] * values[-1], total.w * closing[index], tie)


def repeated(one: Atoms, count: int, tie: float, most: int) -> Atoms:
    """The sum of `count` independent copies, whose weights add up to the mass of one to that power."""
    if count <= 1 or not len(one.y):
        return one if count else ZERO
    if len(one.y) == 1:
        return Atoms(count * one.y, one.w**count)
    if span := lattice(one.y, tie / count):
        total = _lattice_power(one, count, span)
    elif count <= len(one.y) and count <= 64:
        return added([one] * count, tie, most)
    else:
        total = _multinomial(one, count, tie, most)
    return total._replace(w=total.w * one.mass() ** count if one.mass() < 1 - 1e-14 else total.w)


class Halves:
    """All sums of a value from `left` and one from `right`, without listing them: they meet in the middle."""

    @quietly
    def __init__(self, terms: list[tuple[Atoms, int]], tie: float, most: int, tilt: float) -> None:
        (one, count), *others = terms
        if not others and count > 1 and len(one.y) > 3 and not lattice(one.y, tie / count):
            half = repeated(one, count // 2, tie, most)
            left, right = half, added([half, one], tie, most) if count % 2 else half
        else:
            sides: tuple[list[Atoms], list[Atoms]] = [], []
            parts = [repeated(one, count, tie, most) for one, count in terms]
            for part in sorted(parts, key=lambda part: -len(part.y)):
                min(sides, key=lambda side: math.prod(len(each.y) for each in side)).append(part)
            right, left = (added(side, tie, most) for side in sides)
        if 0 < len(left.y) * len(right.y) <= 1 << 14:
            left, right = ZERO, added([left, right], tie, 1 << 14)
        self.left, self.right = sorted((left, right), key=lambda half: len(half.y))
        self.mass, self.tilt = left.mass() * right.mass(), tilt
        self._log_left = np.log(self.left.w) - tilt * self.left.y
        log_right = np.log(self.right.w) - tilt * self.right.y
        self._log_above = np.append(np.logaddexp.accumulate(log_right[::-1])[::-1], -np.inf)
        self._known: dict[float, float] = {}
        self._latest = np.zeros(len(self.left.y), np.intp)

    def transform(self, grid: Grid) -> Array:
        left = grid.deviation(*self.left) + self.left.mass()
        right = left if self.right is self.left else grid.deviation(*self.right) + self.right.mass()
        return np.asarray(left * right)

    @quietly
    def damped_tail(self, points: Array) -> Array:
        """The sum of w exp(-tilt (y - point)) over the sums y above each point."""
        if not (self.mass and len(points)):
            return np.zeros(len(points))
        if len(self.left.y) < 1 << 14:
            blocks = np.array_split(points, 1 + (len(points) * len(self.left.y) >> 18))
            return np.concatenate([self._summed(block, self._places(block)) for block in blocks])
        for point in sorted(set(points) - self._known.keys()):  # each is a pass over the atoms
            self._known[point] = self._summed(real([point]), self._moved_places(point))[0]
        return real([self._known[point] for point in points])

    def _places(self, points: Array) -> Array:
        """For each point and left value, the first right value that takes the sum above the point."""
        return np.searchsorted(self.right.y, points[:, None] - self.left.y[::-1], side="right")

    def _moved_places(self, point: float) -> Array:
        """Searches ask about ever closer points, for which few places differ from the latest."""
        needed, places, y = point - self.left.y[::-1], self._latest.copy(), self.right.y
        stale = (y.take(places - 1, mode="clip") > needed) | (y.take(places, mode="clip") <= needed)
        places[stale] = np.searchsorted(y, needed[stale], side="right")
        self._latest = places
        return places

    def _summed(self, points: Array, places: Array) -> Array:
        logs = self._log_left[::-1] + self._log_above.take(places) + self.tilt * points[:, None]
        return real(np.exp(logs, out=logs).sum(axis=1))
