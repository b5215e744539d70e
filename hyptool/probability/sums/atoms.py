"""Sums of discrete terms by enumeration. Whatever is too unlikely to list is left out, never rounded."""

import math
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.special import log_poisson_term

NEGLIGIBLE = 1e-21
LONGEST_LATTICE = 1 << 21
HOPELESS = 1e-4  # a list that has kept less than this share of its mass is given up
SDS_LISTED = 20  # the width of a bell, out to where its weights are NEGLIGIBLE

Steps = tuple[int, Array]  # a law on the whole numbers: the first of them, and the weights from there on


class Atoms(NamedTuple):
    """Values in order, with weights."""

    y: Array
    w: Array

    def mass(self) -> float:
        return float(self.w.sum())

    def sd(self) -> float:
        return math.sqrt(float(np.cov(self.y, aweights=self.w, ddof=0)))

    def rows(self, chosen: Array) -> "Atoms":
        return Atoms(self.y[chosen], self.w[chosen])


ZERO, EMPTY = Atoms(as_floats([0]), as_floats([1])), Atoms(as_floats([]), as_floats([]))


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


def convolved(a: Steps, b: Steps) -> Steps:
    """The law of the sum. Ends that are lost in rounding are trimmed."""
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


def on_steps(one: Atoms, span: float) -> tuple[float, Steps]:
    """The value nearest 0, and the law of the number of steps from it."""
    index = np.rint((one.y - one.y[0]) / span).astype(np.intp)
    nearest = int(np.abs(one.y).argmin())
    return float(one.y[nearest]), (-int(index[nearest]), np.bincount(index, one.w) / one.mass())


def lattice_power(one: Atoms, count: int, span: float) -> Atoms:
    if SDS_LISTED * math.sqrt(count) * one.sd() > LONGEST_LATTICE * span:
        return EMPTY
    origin, base = on_steps(one, span)
    total = base if count else (0, as_floats([1]))
    for bit in f"{count:b}"[1:]:
        if len(total[1]) > LONGEST_LATTICE:
            return EMPTY
        total = convolved(total, total)
        total = convolved(total, base) if bit == "1" else total
    steps = np.flatnonzero(total[1])
    return Atoms(count * origin + (total[0] + steps) * span, total[1][steps])


def poisson_counts(values: Array, means: Array, count: int, tie: float, most: int) -> Atoms:
    """The sum when each value is drawn a Poisson number of times, up to `count` draws in all.

    The imaginary part of each atom is its number of draws.
    """
    total = Atoms(np.zeros(1, complex), as_floats([1]))
    for value, mean in zip(values, means, strict=True):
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
    return total


def given_total(drawn: Atoms, mean: float, count: int) -> tuple[Atoms, Array]:
    """`poisson_counts`, given that a last count with this mean brings them to `count`; and that count."""
    rest, index = np.unique(count - drawn.y.imag, return_inverse=True)
    closing = np.exp(
        log_poisson_term(rest, as_floats(mean)) - log_poisson_term(as_floats(count), as_floats(count))
    )
    return Atoms(drawn.y.real, drawn.w * closing[index]), rest[index]


@ignore_float_errors
def _multinomial(one: Atoms, count: int, tie: float, most: int) -> Atoms:
    """The counts of the outcomes are Poisson, given their total. The likeliest outcome makes that up."""
    order = np.argsort(one.w)
    values, means = one.y[order], count * one.w[order] / one.mass()
    if np.log1p(6 * means[:-1]).sum() / 2 > math.log(most / HOPELESS):
        return EMPTY
    others, rest = given_total(poisson_counts(values[:-1], means[:-1], count, tie, most), means[-1], count)
    return merged(others.y + rest * values[-1], others.w, tie)


def repeated(one: Atoms, count: int, tie: float, most: int) -> Atoms:
    """The sum of `count` independent copies, whose weights add up to the mass of one to that power."""
    if count <= 1 or not len(one.y):
        return one if count else ZERO
    if len(one.y) == 1:
        return Atoms(count * one.y, one.w**count)
    if span := lattice(one.y, tie / count):
        total = lattice_power(one, count, span)
    elif count <= len(one.y) and count <= 64:
        return added([one] * count, tie, most)
    else:
        total = _multinomial(one, count, tie, most)
    return total._replace(w=total.w * one.mass() ** count if one.mass() < 1 - 1e-14 else total.w)
