"""The tails of a sum near its singularities, on ever finer grids.

Each term is one observation's log L, a piecewise monotone function of x. Its density is singular only at the
values that the pieces end on: at a turning point, or at a limit, as when two mixtures share a heavy-tailed
component and L levels off far out. So the sum's density is singular only where every copy of every term lies
near such a value.

1. Put a smooth weight, a taper, over each singular value of each term.
2. Each way to assign all copies to tapers is a "singular part" of the sum's law. Subtract them all.
3. What is left is smooth, and an ordinary inversion gives its tails.
4. A singular part on one side of the threshold counts in full or not at all. One that spans it gets a
   finer grid of its own, on which these steps are repeated with narrower tapers.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.grid import MARGIN, FourierGrid, one_plus_to_the
from hyptool.probability.sums.inversion import MEDIUM_GRID, QUADRATURE_ERROR, FourierInversion
from hyptool.probability.sums.local_tails import LocalTails, TailsOffer
from hyptool.probability.sums.sum_tails import GOOD, USELESS, SumTails
from hyptool.probability.sums.tapers import (
    Taper,
    TaperedTerm,
    refined_under,
    taper_weights,
    tapered_terms,
    tapers_over,
    transform_less_1,
)
from hyptool.probability.sums.tilted_sum import TiltedSum
from hyptool.probability.sums.weighted_points import joined

PART_GRID = 1 << 15  # points on the grid of one singular part
TAPER_STEPS = 200  # a taper with a radius of this many grid steps is smooth enough for that grid
FINEST_TAPER = 30  # the least radius that is resolved, over the rounding error of the values under it
MOST_PARTS = 2000  # cut from one grid
LOG_NEGLIGIBLE_PART = math.log(GOOD / 1000)  # a part with less than this share of the tail is not resolved


@dataclass
class SplitAtSingularities(LocalTails):
    """A sum's law as its singular parts, and an inversion of all the rest."""

    rest: FourierInversion
    parts: "SingularParts"

    @classmethod
    @ignore_float_errors
    def of(cls, tilted_sum: TiltedSum, tie: float) -> "SplitAtSingularities | None":
        """Return the split, or None if the parts are too many or some term has no singular value.

        `tilted_sum` is the one that a plain inversion failed on. Sums within `tie` count as equal.
        """
        sign, terms = tilted_sum.sign, [part.term for part in tilted_sum.parts]
        counts, tapers_by_term = [term.count for term in terms], _outermost_tapers(tilted_sum)
        if not _few_enough(tapers_by_term, counts):
            return None
        for term, tapers in zip(terms, tapers_by_term, strict=True):
            term.mesh = refined_under(tapers, term, term.mesh)  # more quadrature panels
        tilted_sum = tilted_sum.on_current_panels()  # tilted again, with those panels

        def transform_of_parts(grid: FourierGrid) -> Array:
            transform = np.ones(1)
            for part, tapers in zip(tilted_sum.parts, tapers_by_term, strict=True):
                y, w = part.points_for(grid)
                w = w * taper_weights(tapers, sign * (y + part.mean))
                transform = transform * one_plus_to_the(transform_less_1(grid, y, w), part.term.count)
            return transform

        tapered_by_term = []
        for term, truncation, tapers in zip(terms, tilted_sum.truncations, tapers_by_term, strict=True):
            # The inversion already counts what exceeds the truncation point.
            mesh = term.mesh.rows((sign * term.mesh.y).min(axis=1, initial=np.inf) <= truncation.at)
            points = joined(term.atoms, term.remainders)
            points = points.rows(sign * points.y <= truncation.at)
            tapered_by_term.append(tapered_terms(term, mesh, points, tapers))
        rest = FourierInversion(tilted_sum, MEDIUM_GRID, tie, left_out=transform_of_parts)
        return cls(rest, SingularParts(tapered_by_term, counts))

    @ignore_float_errors
    def offer(self, t: Array, rough: bool) -> TailsOffer:
        """Return the tails, and mark as final those that no other method need try to improve.

        A `rough` request gets the same answer, since the work is kept for later ones.
        """
        sign, rest = self.rest.tilted_sum.sign, self.rest.tails(t)

        def plus_rest(log_tail: Array, log_error: Array) -> SumTails:
            log_p = np.minimum(np.logaddexp(rest.side(sign), log_tail), 0)
            return SumTails.of(sign, log_p, np.logaddexp(rest.log_error, log_error))

        # A first pass resolves no part. It shows the size of the tail, and the least error within reach.
        log_unresolved, log_unresolved_error = self.parts.log_tail(sign, t, np.full(len(t), np.inf))
        estimate = plus_rest(log_unresolved, log_unresolved_error)
        log_small = np.minimum(estimate.lower, estimate.upper)
        # An unresolved part errs by about its mass. Once resolved, it errs by the quadrature's share of that.
        log_least_error = np.logaddexp(rest.log_error, log_unresolved_error + math.log(QUADRATURE_ERROR))
        promising = log_least_error < log_small + math.log(GOOD)

        log_negligible = np.where(promising, log_small + LOG_NEGLIGIBLE_PART, np.inf)
        found = plus_rest(*self.parts.log_tail(sign, t, log_negligible))
        accurate = log_least_error < np.minimum(found.lower, found.upper) + math.log(GOOD)
        return TailsOffer(found, promising & accurate & (found.relative_error() < USELESS))


def _outermost_tapers(tilted_sum: TiltedSum) -> list[list[Taper]]:
    """Return for each term the tapers over those of its singular values that have weight under the tilt."""
    radius = TAPER_STEPS * tilted_sum.period / MEDIUM_GRID
    tapers_by_term = []
    for part, (y, _) in zip(tilted_sum.parts, tilted_sum.values, strict=True):
        # A remainder is one point for the last bit of a piece, past its panels. So it marks that end's value.
        singular = np.append(part.term.atoms.y, part.term.remainders.y)
        offset = tilted_sum.sign * singular - part.mean
        in_range = (offset > y.min() - radius) & (offset < y.max() + radius)
        tapers_by_term.append(tapers_over(singular[in_range], radius))
    return tapers_by_term


def _few_enough(tapers_by_term: Sequence[Sequence[Taper]], counts: Sequence[int]) -> bool:
    """Return whether these tapers make at least one singular part, and at most MOST_PARTS."""
    pairs = zip(tapers_by_term, counts, strict=True)
    return 0 < math.prod(math.comb(count + len(tapers) - 1, count) for tapers, count in pairs) <= MOST_PARTS


class SingularParts:
    """One part for each way to assign the `counts[i]` copies of term i to its `tapered_by_term[i]`."""

    def __init__(self, tapered_by_term: Sequence[Sequence[TaperedTerm]], counts: Sequence[int]) -> None:
        assignments_by_term = [
            [Counter(chosen) for chosen in combinations_with_replacement(tapered, count)]
            for tapered, count in zip(tapered_by_term, counts, strict=True)
        ]
        self.parts = [SingularPart(assignments) for assignments in product(*assignments_by_term)]
        # Columns, which broadcast against a row of thresholds.
        self.lows = as_floats([part.low for part in self.parts])[:, None]
        self.highs = as_floats([part.high for part in self.parts])[:, None]
        self.log_masses = as_floats([part.log_mass for part in self.parts])[:, None]

    def log_tail(self, sign: int, t: Array, log_negligible: Array) -> tuple[Array, Array]:
        """Return the logs of the parts' mass with sign * S > sign * t, and of its error, for each t.

        A part that spans t is resolved if its log mass is above that threshold's `log_negligible`.
        Otherwise half of it is counted, with as much error.
        """
        spans = (self.lows < t) & (t < self.highs)
        beyond = self.lows >= t if sign > 0 else self.highs <= t
        log_errors = np.where(spans, self.log_masses - math.log(2), -np.inf)
        logs = np.where(beyond, self.log_masses, log_errors)
        to_resolve = spans & (self.log_masses > log_negligible)
        for index in np.flatnonzero(to_resolve.any(axis=1)):
            part, places = self.parts[index], to_resolve[index]
            if part.resolvable:
                logs[index, places], log_errors[index, places] = part.log_tail(
                    sign, t[places], log_negligible[places]
                )
        return log_sum(logs), log_sum(log_errors)


class InvertedPart(NamedTuple):
    """A singular part on its grid, less its own inner parts, in units of its mass."""

    grid: FourierGrid
    share: float  # of the mass that is outside the inner parts
    coefficients: Array  # of the periodic component of its distribution function
    errors: Array  # of that, in each cell
    inner: SingularParts


class SingularPart:
    """The part of a sum's law with given numbers of copies under each taper. It is too narrow to need a tilt.

    `assignments` has, for each term, the number of its copies that each of its tapered terms gets.
    """

    def __init__(self, assignments: Sequence[Counter[TaperedTerm]]) -> None:
        self.copies = [pair for assignment in assignments for pair in assignment.items()]
        self.log_ways = sum(map(_log_multinomial_coefficient, assignments))
        self.low = math.fsum(count * tapered.taper.low for tapered, count in self.copies)
        self.high = math.fsum(count * tapered.taper.high for tapered, count in self.copies)
        self.log_mass = self.log_ways + sum(count * tapered.log_mass for tapered, count in self.copies)

    @cached_property
    def resolvable(self) -> bool:
        return all(each.taper.radius > FINEST_TAPER * each.rounding_error for each, _ in self.copies)

    @cached_property
    def _inverted(self) -> InvertedPart:
        tapered, counts = zip(*self.copies, strict=True)
        outer_radius = tapered[0].taper.radius  # all have the same
        # The period is a multiple of this, so that most parts have equal grids and can share transforms.
        unit = 2.1 * outer_radius * sum(counts)  # a little over the width, if each taper has one value
        period = unit * math.ceil((self.high - self.low) / unit)
        grid = FourierGrid(PART_GRID, period / (PART_GRID - 2 * MARGIN))  # with a margin at each end

        inner_radius = TAPER_STEPS * grid.step
        inner_tapers = [tapers_over(each.taper.values, inner_radius) for each in tapered]
        if inner_radius > outer_radius / 2 or not _few_enough(inner_tapers, counts):
            inner_tapers = [[] for _ in tapered]  # the recursion ends here
        transforms = [
            each.transforms(grid, tapers) for each, tapers in zip(tapered, inner_tapers, strict=True)
        ]

        whole = cut_out = np.ones(1)
        for each, count in zip(transforms, counts, strict=True):
            whole = whole * one_plus_to_the(each.whole, count)
            cut_out = cut_out * one_plus_to_the(each.cut_out, count)
        of_density = whole - cut_out
        of_integral = np.append(0, of_density[1:] / (1j * grid.angles[1:]))
        inner = SingularParts([each.inner for each in transforms], counts)
        return InvertedPart(grid, float(of_density[0].real), *grid.inverted(of_integral), inner)

    def log_tail(self, sign: int, t: Array, log_negligible: Array) -> tuple[Array, Array]:
        """Return the logs of this part's mass with sign * S > sign * t, and of its error, for each t.

        Inner parts whose log mass is below `log_negligible` are left unresolved.
        """
        grid, share, coefficients, errors, inner = self._inverted
        offset = t - (self.low + self.high) / 2
        period = grid.size * grid.step
        # The grid is centred on the part, so the distribution function rises from 0 at -period / 2 to
        # `share` at period / 2. It is that line plus a periodic component, which the transform gives.
        at_end = grid.interpolated(coefficients, as_floats([period / 2]))
        periodic = grid.interpolated(coefficients, offset) - at_end
        tail = share / 2 - sign * (share * offset / period + periodic)
        cells = np.rint(offset / grid.step).astype(np.int64)
        error = errors[cells % grid.size] + QUADRATURE_ERROR
        log_inner, log_inner_error = inner.log_tail(sign, t, log_negligible - self.log_ways)
        return (
            np.logaddexp(self.log_mass + np.log(np.maximum(tail, 0)), self.log_ways + log_inner),
            np.logaddexp(self.log_mass + np.log(error), self.log_ways + log_inner_error),
        )


def _log_multinomial_coefficient(counts: Counter[TaperedTerm]) -> float:
    return math.lgamma(counts.total() + 1) - sum(math.lgamma(count + 1) for count in counts.values())
