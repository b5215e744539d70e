"""A count makes a sum's tail a staircase, which looks smooth to every grid too coarse for its steps.

Halving the band shows no error then. So the transform is probed at the harmonics of the steps, where
only the other terms can damp it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hyptool.probability.exact import Array, real
from hyptool.probability.sums.grid import Grid
from hyptool.probability.sums.tilting import Tilted

MOST_STAIRS = 3  # the widest; a narrower one shows only where these do
OCTAVES = 11
FAINT = 1e-12


class Ripple(NamedTuple):
    frequency: float
    height: float  # in the damped tail


def ripples(parts: Sequence[Tilted], sds: Array) -> Iterator[Ripple]:
    """Where the transform revives. A grid that passes such a frequency will see what follows it."""
    spreads = sds * np.sqrt([part.term.count for part in parts])
    sd, gaps = float(np.linalg.norm(spreads)), real([_gap(part) for part in parts])
    stairs = np.flatnonzero((gaps < spreads) & (gaps > 1e-9 * spreads))
    for index in stairs[np.argsort(-spreads[stairs])][:MOST_STAIRS]:
        sizes, before = _at_harmonics(parts, spreads, index, gaps[index]), 0.0
        for octave in range(OCTAVES):
            harmonic = (1 << octave) + int(sizes[1 << octave : 2 << octave].argmax())
            size, frequency = float(sizes[harmonic]), 2 * math.pi * harmonic / gaps[index]
            if size > max(3 * before, FAINT * frequency * sd):
                if (smoothing := _smoothing(parts, frequency)) < FAINT:
                    break
                yield Ripple(frequency, 2 * size * smoothing / (frequency * sd))
            before = size


def _gap(part: Tilted) -> float:
    """Between the values of a count's likeliest outcome and the next."""
    y, w = part.atoms
    return 0.0 if part.term.continuous or len(y) < 2 else float(abs(np.diff(y)[w[:-1].argmax()]))


def _size(part: Tilted, grid: Grid) -> Array:
    atomic, smooth = part.deviations(grid)
    return real(np.minimum(np.abs(1 + atomic + smooth), 1))


def _at_harmonics(parts: Sequence[Tilted], spreads: Array, index: int, gap: float) -> Array:
    """Of the discrete terms' transform, without one copy of the staircase: its steps may be uneven."""
    grid, sizes = Grid(8 << OCTAVES, gap / (8 << OCTAVES)), np.ones(1 << OCTAVES)
    # Two bells that nearly meet have a product that peaks between them, at this power of its value here.
    powers = np.maximum(1 / (1 + (spreads / spreads[index]) ** 2), 0.5)
    for place, part in enumerate(parts):
        if not part.term.continuous and sizes[1:].max() > FAINT:
            copies = part.term.count - 1 if place == index else part.term.count * powers[place]
            sizes *= _size(part, grid)[: len(sizes)] ** copies
    return sizes


def _smoothing(parts: Sequence[Tilted], frequency: float) -> float:
    """The size of the continuous terms' transform."""
    grid, size = Grid(16, math.pi / 4 / frequency), 1.0
    for part in parts:
        if part.term.continuous and size > FAINT:
            size *= float(_size(part, grid)[2]) ** part.term.count
    return size
