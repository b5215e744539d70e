"""A count makes a sum's tail a staircase, which looks smooth to every grid too coarse for its steps.

Halving the band shows no error then. So the transform is probed for revivals, which only the other terms
can damp: at the harmonics of a count's steps, and everywhere for terms that may be just near a lattice.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.tilting import Tilted

MOST_STAIRS = 3  # the widest; a narrower one shows only where these do
HARMONICS = 1 << 11
SHORTEST_SCAN, LONGEST_SCAN = 1 << 12, 1 << 17
FAINT = 1e-12


class Ripple(NamedTuple):
    frequency: float
    height: float  # in the damped tail


class Probe(NamedTuple):
    """The size of some terms' transform at the multiples of a frequency, and the terms that may damp it."""

    frequency: float
    sizes: Array
    others: Sequence[Tilted]
    first: int = 1  # the multiple at which revivals may begin

    def ripples(self, sd: float) -> Iterator[Ripple]:
        """At most one in each octave. A grid that passes its frequency will see what follows it."""
        start, before = self.first, self.sizes[1 : self.first][self.first // 2 :].max(initial=0)
        while start < len(self.sizes):
            multiple = start + int(self.sizes[start : 2 * start].argmax())
            size, frequency = float(self.sizes[multiple]), multiple * self.frequency
            if size > max(3 * before, FAINT * frequency * sd):
                if (smoothing := _smoothing(self.others, frequency)) < FAINT:
                    return
                yield Ripple(frequency, 2 * size * smoothing / (frequency * sd))
            start, before = 2 * start, size


def ripples(parts: Sequence[Tilted], sds: Array) -> list[Ripple]:
    spreads, gaps = (
        sds * np.sqrt([part.term.count for part in parts]),
        as_floats([_gap(part) for part in parts]),
    )
    stairs = np.flatnonzero((gaps < spreads) & (gaps > 1e-9 * spreads))
    widest = stairs[np.argsort(-spreads[stairs])][:MOST_STAIRS]
    probes = [
        *(_at_harmonics(parts, spreads, index, gaps[index]) for index in widest),
        *_scan(parts, spreads),
    ]
    return [ripple for probe in probes for ripple in probe.ripples(float(np.linalg.norm(spreads)))]


def _gap(part: Tilted) -> float:
    """Between the values of a count's likeliest outcome and the next."""
    y, w = part.atoms
    return 0.0 if part.term.continuous or len(y) < 2 else float(abs(np.diff(y)[w[:-1].argmax()]))


def _size(part: Tilted, grid: FourierGrid) -> Array:
    atomic, smooth = part.deviations(grid)
    return as_floats(np.minimum(np.abs(1 + atomic + smooth), 1))


def _at_harmonics(parts: Sequence[Tilted], spreads: Array, index: int, gap: float) -> Probe:
    """The discrete terms, without one copy of the staircase: its steps may be uneven."""
    grid, sizes = FourierGrid(8 * HARMONICS, gap / (8 * HARMONICS)), np.ones(HARMONICS)
    # Two bells that nearly meet have a product that peaks between them, at this power of its value here.
    powers = np.maximum(1 / (1 + (spreads / spreads[index]) ** 2), 0.5)
    for place, part in enumerate(parts):
        if not part.term.continuous and sizes[1:].max() > FAINT:
            copies = part.term.count - 1 if place == index else part.term.count * powers[place]
            sizes *= _size(part, grid)[: len(sizes)] ** copies
    return Probe(2 * math.pi / gap, sizes, [part for part in parts if part.term.continuous])


def _clusters(part: Tilted) -> int:
    """The most values around which the term's mass can gather."""
    return max(len(part.atoms.y), len(part.term.law.components()))


def _scan(parts: Sequence[Tilted], spreads: Array) -> Iterator[Probe]:
    """Many copies of three or more values revive wherever their gaps nearly share a divisor."""
    copies = max((part.term.count for part in parts if _clusters(part) > 2), default=0)
    lumpy = np.array([not part.term.continuous or _clusters(part) > 2 for part in parts])
    period = 3 * float(np.linalg.norm(spreads[lumpy]))  # so that no peak can hide between two frequencies
    if not (copies and period > 1e-9 * spreads.max() and any(part.term.continuous for part in parts)):
        return
    size = min(max(32 << copies.bit_length(), SHORTEST_SCAN), LONGEST_SCAN)
    grid, sizes = FourierGrid(size, period / size), np.ones(size // 4)
    for part in compress(parts, lumpy):
        if sizes[4:].max() > FAINT:
            sizes *= _size(part, grid)[: len(sizes)] ** part.term.count
    yield Probe(2 * math.pi / period, sizes, list(compress(parts, ~lumpy)), first=8)


def _smoothing(parts: Sequence[Tilted], frequency: float) -> float:
    """The size of these terms' transform."""
    size = 1.0
    for part in parts:
        if size > FAINT:
            size *= part.size_at(frequency) ** part.term.count
    return size
