"""Find the lattice periodicity in a sum's law that a Fourier grid may be too coarse to show.

A term on or near a lattice, such as a count, puts small regular steps into the sum's tail. A grid coarser
than the steps sees a smooth function, and its own error estimate misses them. They do show in the
characteristic function, whose modulus returns to a peak at high frequencies unless other terms damp it.
Such peaks, the harmonics, are sought in two ways:

1. at the multiples of 2 pi / span, for the span of each of the widest discrete terms;
2. on an even scan of frequencies, for many copies of a term that may be only near a lattice.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.sums.grid import FourierGrid
from hyptool.probability.sums.tilting import TiltedTerm

MOST_LATTICE_TERMS = 3  # the widest are examined; a narrower one's steps show only where theirs do
MULTIPLES = 1 << 11  # of a lattice's frequency that are examined
SHORTEST_SCAN, LONGEST_SCAN = 1 << 12, 1 << 17  # the size of the scan's grid
SCAN_PERIOD = 3  # in sds; the frequencies then lie so close that no peak fits between two
FIRST_SCANNED = 8  # the lower multiples of the scan's frequency belong to the peak at 0
PEAK_RISE = 3  # a peak is at least this many times as high as the octave before it
FINEST_SCALE = 1e-9  # as a share of a term's sd; finer periodicity is ignored
NEGLIGIBLE = 1e-12  # a smaller modulus or height has no effect


class Harmonic(NamedTuple):
    """A peak of the sum's characteristic function, away from 0."""

    frequency: float
    height: float  # the amplitude of the oscillation that it adds to the tilted sum's damped tail


class SampledTransform(NamedTuple):
    """The modulus of the characteristic function of some of the terms, at the multiples of a frequency."""

    frequency: float
    moduli: Array  # at 0, 1, 2, ... times the frequency
    other_terms: Sequence[TiltedTerm]  # not yet included; they can only lower a peak
    first_multiple: int = 1  # from which on a peak counts

    def peaks(self, sd: float) -> Iterator[Harmonic]:
        """Yield the harmonics of the whole sum, which has this sd: at most one in each octave.

        One is enough, since a grid that resolves it also notices those that follow closely.
        """
        start = self.first_multiple
        previous = self.moduli[1:start][start // 2 :].max(initial=0)
        while start < len(self.moduli):
            multiple = start + int(self.moduli[start : 2 * start].argmax())
            modulus, frequency = float(self.moduli[multiple]), multiple * self.frequency
            if modulus > max(PEAK_RISE * previous, NEGLIGIBLE * frequency * sd):
                damping = _modulus_of_sum(self.other_terms, frequency)
                if damping < NEGLIGIBLE:
                    return
                yield Harmonic(frequency, 2 * modulus * damping / (frequency * sd))
            start *= 2
            previous = modulus


def harmonics(parts: Sequence[TiltedTerm], sds: Array) -> list[Harmonic]:
    """Return the harmonics of the sum of these tilted terms. `sds` holds the sd of one copy of each."""
    total_sds = sds * np.sqrt([part.term.count for part in parts])  # of all copies of each term together
    spans = as_floats([_span(part) for part in parts])
    on_lattice = np.flatnonzero((spans < total_sds) & (spans > FINEST_SCALE * total_sds))
    widest = on_lattice[np.argsort(-total_sds[on_lattice])][:MOST_LATTICE_TERMS]
    transforms = [_at_lattice_frequencies(parts, total_sds, index, spans[index]) for index in widest]
    if scan := _scan(parts, total_sds):
        transforms.append(scan)
    sd = float(np.linalg.norm(total_sds))
    return [peak for transform in transforms for peak in transform.peaks(sd)]


def _span(part: TiltedTerm) -> float:
    """Return the gap between a discrete term's likeliest value and the next, or 0 for any other term."""
    y, w = part.atoms
    if part.term.continuous or len(y) < 2:
        return 0.0
    return float(abs(np.diff(y)[w[:-1].argmax()]))


def _at_lattice_frequencies(
    parts: Sequence[TiltedTerm], total_sds: Array, index: int, span: float
) -> SampledTransform:
    """Return the transform of the discrete terms at the multiples of 2 pi / `span`, the span of parts[index].

    One copy of that term is left out: its gaps may be uneven, and then its peaks miss these frequencies.
    """
    size = 8 * MULTIPLES  # only the grid's low frequencies are accurate
    grid = FourierGrid(size, span / size)
    # Another term's peak may lie just beside this term's. The product of two such Gaussian peaks is highest
    # between them, where it is the other term's modulus here raised to this exponent.
    exponents = np.maximum(1 / (1 + (total_sds / total_sds[index]) ** 2), 0.5)
    moduli = np.ones(MULTIPLES)
    for position, part in enumerate(parts):
        if not part.term.continuous and moduli[1:].max() > NEGLIGIBLE:
            copies = part.term.count - 1 if position == index else part.term.count * exponents[position]
            moduli *= _moduli(part, grid)[: len(moduli)] ** copies
    return SampledTransform(2 * math.pi / span, moduli, [part for part in parts if part.term.continuous])


def _scan(parts: Sequence[TiltedTerm], total_sds: Array) -> SampledTransform | None:
    """Return the transform of the discrete and clustered terms on evenly spaced frequencies.

    Many copies of three or more values have a peak wherever the gaps between the values nearly share a
    divisor. The result is None if no term has that many, or if no term is continuous.
    """
    copies = max((part.term.count for part in parts if _is_clustered(part)), default=0)
    if not copies or not any(part.term.continuous for part in parts):
        return None
    scanned = np.array([not part.term.continuous or _is_clustered(part) for part in parts])
    period = SCAN_PERIOD * float(np.linalg.norm(total_sds[scanned]))
    if not period > FINEST_SCALE * total_sds.max():
        return None
    size = min(max(32 * 2 ** copies.bit_length(), SHORTEST_SCAN), LONGEST_SCAN)
    grid = FourierGrid(size, period / size)
    moduli = np.ones(size // 4)
    for part in compress(parts, scanned):
        if moduli[FIRST_SCANNED // 2 :].max() > NEGLIGIBLE:
            moduli *= _moduli(part, grid)[: len(moduli)] ** part.term.count
    return SampledTransform(2 * math.pi / period, moduli, list(compress(parts, ~scanned)), FIRST_SCANNED)


def _is_clustered(part: TiltedTerm) -> bool:
    """Return whether the term's mass may gather around three or more values: atoms or mixture components."""
    return max(len(part.atoms.y), len(part.term.law.components())) >= 3


def _moduli(part: TiltedTerm, grid: FourierGrid) -> Array:
    """Return the modulus of the characteristic function of one copy, at the grid's frequencies."""
    of_atoms, of_smooth_part = part.deviations(grid)
    return as_floats(np.minimum(np.abs(1 + of_atoms + of_smooth_part), 1))


def _modulus_of_sum(parts: Sequence[TiltedTerm], frequency: float) -> float:
    """Return the modulus of the characteristic function of these terms' sum, or a negligible bound on it."""
    modulus = 1.0
    for part in parts:
        if modulus > NEGLIGIBLE:
            modulus *= part.modulus_at(frequency) ** part.term.count
    return modulus
