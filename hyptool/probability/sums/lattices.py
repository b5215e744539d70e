"""Many copies of a discrete term whose values lie partly on a lattice, so that many sums coincide."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.sums.atoms import (
    EMPTY,
    NEGLIGIBLE,
    SDS_LISTED,
    Atoms,
    convolved,
    given_total,
    lattice,
    lattice_power,
    merged,
    on_steps,
    poisson_counts,
)

FEWEST_VALUES = 3  # any two lie on a lattice
MOST_OFF_LATTICE = 3  # each multiplies the length of the list
FILLED = 0.4  # the likely sums form a ball, which fills this much less of its box with each further value
MOST_LATTICES = 8  # in one term; with more, no atom of the sum is heavy enough to matter
UNRESOLVED = 1e-7  # in sds: no grid tells values this near a lattice from those on it
MANY_COPIES = 100  # from here on, the sum of any values is regular enough to hide its atoms


def _split(one: Atoms, tolerance: float) -> tuple[Atoms, Atoms, float]:
    """The values on a lattice, the others, and its span.

    The span tried is the median gap, which is right if most values lie on lattices without holes.
    `tolerance` is the error allowed for each step.
    """
    if len(one.y) < FEWEST_VALUES:
        return EMPTY, one, 0.0
    gaps = np.diff(one.y)
    median = int(np.argsort(gaps)[len(gaps) // 2])
    steps = (one.y - one.y[median]) / gaps[median]
    on = np.abs(steps - np.rint(steps)) * gaps[median] <= (1 + np.abs(steps)) * tolerance
    return one.rows(on), one.rows(~on), float(gaps[median])


def _grouped(one: Atoms) -> tuple[Array, Array]:
    """The weight of each lattice and of each value on none; and the variance of each lattice, in steps."""
    weights, variances = [], []
    tolerance = UNRESOLVED * one.sd()
    for _ in range(MOST_LATTICES):
        on, off, span = _split(one, tolerance)
        if len(on.y) < FEWEST_VALUES:
            break
        weights.append(on.mass())
        variances.append(on.mass() * (on.sd() / span) ** 2)
        one = off
    return np.append(weights, one.w), as_floats(variances)


def heaviest_atom(terms: Sequence[tuple[Atoms, int]]) -> float:
    """About the greatest probability of one sum, by the local limit theorem; 0 where a grid would show it.

    A sum is fixed by how many draws fall on each lattice or other value, and by their total on each lattice.
    """
    log_cases, regular = 0.0, False
    for one, count in terms:
        weights, variances = _grouped(one) if count > 1 and len(one.y) else (one.w, as_floats([]))
        log_cases += np.log1p(2 * math.pi * count * np.append(np.sort(weights)[:-1], variances)).sum() / 2
        if count > 1:
            log_cases += math.log(weights.max(initial=1e-300)) / 2
        regular |= count >= MANY_COPIES or len(variances) > 0
    return math.exp(-max(log_cases, 0)) if regular else 0.0


class NearLattice(NamedTuple):
    """Many copies of values that lie on a lattice, but for a few: log L of zero-inflated counts, say.

    Given how often each of those few is drawn, the other draws add up to a point of the lattice. In every
    likely case they number at least some m, and the sum of that many is independent of all the rest.
    """

    on: Atoms
    span: float
    off: Atoms
    copies: int

    @classmethod
    def of(cls, one: Atoms, count: int, tie: float) -> "NearLattice | None":
        if count < 2:
            return None
        on, off, _ = _split(one, 2 * tie / count)
        if len(on.y) < FEWEST_VALUES or not 0 < len(off.y) <= MOST_OFF_LATTICE:
            return None
        span = lattice(on.y, tie / count)
        return cls(on, span, off, count) if span else None

    def size(self) -> float:
        """About how many atoms the longer of the `parts` has."""
        shares = self.off.w / (self.on.mass() + self.off.mass())
        cases = 1 + np.minimum(SDS_LISTED * np.sqrt(self.copies * shares * (1 - shares)), self.copies)
        steps = SDS_LISTED * self.on.sd() / self.span
        box = float(cases.prod() * (1 + steps * math.sqrt(cases.sum() / 2)))
        return box * FILLED ** (len(cases) - 1)

    @ignore_float_errors
    def parts(self, tie: float, most: int) -> list[Atoms]:
        """Two independent parts of the sum: the m draws that are always on the lattice, and the others."""
        mass = self.on.mass() + self.off.mass()
        drawn = poisson_counts(self.off.y, self.copies * self.off.w / mass, self.copies, tie, most)
        cases, on_lattice = given_total(drawn, self.copies * self.on.mass() / mass, self.copies)
        if not (likely := cases.w > NEGLIGIBLE).any():
            return [EMPTY]
        fewest = int(on_lattice[likely].min())
        origin, base = on_steps(self.on, self.span)
        rows, further = [], (0, as_floats([1]))
        for draws in range(fewest, int(on_lattice[likely].max()) + 1):
            sums = (draws - fewest) * origin + (further[0] + np.arange(len(further[1]))) * self.span
            chosen = on_lattice == draws
            y, w = np.add.outer(cases.y[chosen], sums), np.multiply.outer(cases.w[chosen], further[1])
            rows.append(Atoms(y[w > NEGLIGIBLE], w[w > NEGLIGIBLE]))
            further = convolved(further, base)
        y, w = map(np.concatenate, zip(*rows, strict=True))
        scale = mass**self.copies if mass < 1 - 1e-14 else 1.0
        return [lattice_power(self.on, fewest, self.span), merged(y, w * scale, tie)]
