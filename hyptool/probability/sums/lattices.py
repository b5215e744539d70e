"""Many copies of a discrete term whose values lie partly on a lattice, so that many of their sums coincide.

The sum then has few, heavy atoms. `heaviest_atom` estimates how heavy, which tells the error of treating its
law as smooth. `NearLattice` lists them.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.probability.sums.atoms import (
    EMPTY,
    INTEGER_ZERO,
    NEGLIGIBLE,
    SDS_LISTED,
    Atoms,
    as_integer_law,
    concatenated,
    convolved,
    given_total,
    lattice_power,
    lattice_span,
    mass_of_copies,
    merged,
    poisson_counts,
)

FEWEST_VALUES = 3  # that count as a lattice, since any two lie on one
MOST_OFF_LATTICE = 3  # values; each multiplies the length of the list
BALL_TO_BOX = 0.4  # the likely cases form a ball, whose share of its box falls so with each dimension
MOST_LATTICES = 8  # in one term; with more, no atom of the sum is heavy enough to matter
LATTICE_TOLERANCE = 1e-7  # in sds: no Fourier grid tells values this near a lattice from those on it
MANY_COPIES = 100  # from here on, the sum of any values looks smooth on a grid, atoms or not


def _split_by_lattice(one: Atoms, tolerance: float) -> tuple[Atoms, Atoms, float]:
    """Return the values on a lattice, the values off it, and its span.

    The span tried is the median gap, which is right if most values lie on lattices without holes.
    `tolerance` is the error allowed for each step along the lattice.
    """
    if len(one.y) < FEWEST_VALUES:
        return EMPTY, one, 0.0
    gaps = np.diff(one.y)
    median = int(np.argsort(gaps)[len(gaps) // 2])
    span = float(gaps[median])
    steps = (one.y - one.y[median]) / span
    on_lattice = np.abs(steps - np.rint(steps)) * span <= (1 + np.abs(steps)) * tolerance
    return one.rows(on_lattice), one.rows(~on_lattice), span


def _lattice_groups(one: Atoms) -> tuple[Array, Array]:
    """Group the values into lattices, and leave each value that is on none as a group of its own.

    Return the probability of each group, and for each lattice its variance in steps times its probability.
    """
    probabilities, variances = [], []
    tolerance = LATTICE_TOLERANCE * one.sd()
    ungrouped = one
    for _ in range(MOST_LATTICES):
        on, off, span = _split_by_lattice(ungrouped, tolerance)
        if len(on.y) < FEWEST_VALUES:
            break
        probabilities.append(on.mass())
        variances.append(on.mass() * (on.sd() / span) ** 2)
        ungrouped = off
    return np.append(probabilities, ungrouped.w), as_floats(variances)


def heaviest_atom(terms: Sequence[tuple[Atoms, int]]) -> float:
    """Return about the greatest probability of one value of the sum of these (law, copies) terms.

    The sum is fixed by some whole numbers: how many draws fall in each group of values, and their total steps
    on each lattice. By the local limit theorem, each has about sqrt(2 pi variance) likely values.

    The result is 0 for few copies of values on no lattice. Their sum is so irregular that a Fourier grid's
    own error estimate shows its atoms.
    """
    log_likely_cases = 0.0
    looks_smooth = False
    for one, count in terms:
        if count > 1 and len(one.y):
            probabilities, lattice_variances = _lattice_groups(one)
        else:
            probabilities, lattice_variances = one.w, as_floats([])
        # The count in the likeliest group follows from the others.
        variances = np.append(np.sort(probabilities)[:-1], lattice_variances)
        log_likely_cases += np.log1p(2 * math.pi * count * variances).sum() / 2
        if count > 1:  # the last factor in the determinant of the multinomial covariance
            log_likely_cases += math.log(probabilities.max(initial=1e-300)) / 2
        looks_smooth |= count >= MANY_COPIES or len(lattice_variances) > 0
    return math.exp(-max(log_likely_cases, 0)) if looks_smooth else 0.0


class NearLattice(NamedTuple):
    """Many copies of a term with all but a few values on a lattice, such as log L of zero-inflated counts.

    Given how often each of those few is drawn, the other draws add up to a point of a lattice. In every
    likely case there are at least some m of them, and the sum of the first m is independent of all the rest.
    """

    on: Atoms  # the values on the lattice
    span: float
    off: Atoms  # the few others
    copies: int

    @classmethod
    def of(cls, one: Atoms, count: int, tie: float) -> "NearLattice | None":
        """Return `count` copies of `one` in this form, or None if they do not have it."""
        if count < 2:
            return None
        on, off, _ = _split_by_lattice(one, 2 * tie / count)
        if len(on.y) < FEWEST_VALUES or not 0 < len(off.y) <= MOST_OFF_LATTICE:
            return None
        span = lattice_span(on.y, tie / count)
        return cls(on, span, off, count) if span else None

    def size(self) -> float:
        """Return about how many atoms the longer of the `parts` has."""
        p = self.off.w / (self.on.mass() + self.off.mass())
        likely_counts = 1 + np.minimum(SDS_LISTED * np.sqrt(self.copies * p * (1 - p)), self.copies)
        steps_per_draw = SDS_LISTED * self.on.sd() / self.span
        likely_lattice_sums = 1 + steps_per_draw * math.sqrt(likely_counts.sum() / 2)
        return float(likely_counts.prod() * likely_lattice_sums) * BALL_TO_BOX ** (len(p) - 1)

    @ignore_float_errors
    def parts(self, tie: float, most: int) -> list[Atoms]:
        """Return the laws of the sum's two independent parts: the first m lattice draws, and the rest."""
        mass = self.on.mass() + self.off.mass()
        drawn = poisson_counts(self.off.y, self.copies * self.off.w / mass, self.copies, tie, most)
        off_sums, lattice_draws = given_total(drawn, self.copies * self.on.mass() / mass, self.copies)
        likely_draws = lattice_draws[off_sums.w > NEGLIGIBLE]
        if not len(likely_draws):
            return [EMPTY]
        m = int(likely_draws.min())
        origin, one_draw = as_integer_law(self.on, self.span)
        extra = INTEGER_ZERO  # the law of the steps in the lattice draws after the first m
        cases = []
        for draws in range(m, int(likely_draws.max()) + 1):
            extra_sums = (draws - m) * origin + (extra.first + np.arange(len(extra.w))) * self.span
            off = off_sums.rows(lattice_draws == draws)
            pairs = Atoms(np.add.outer(off.y, extra_sums), np.multiply.outer(off.w, extra.w))
            cases.append(pairs.rows(pairs.w > NEGLIGIBLE))
            extra = convolved(extra, one_draw)
        y, w = concatenated(cases)
        rest = merged(y, w * mass_of_copies(mass, self.copies), tie)
        return [lattice_power(self.on, m, self.span), rest]
