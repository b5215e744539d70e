"""The cheapest choice on a line, for tables of outcomes and for problems too large to solve pair by pair.

1. Find the cheapest choice on the binary solver's grid, which covers the body and the tails of every law.
2. Subdivide each cell whose ends differ, until they are neighbouring doubles or outcomes. A choice that is
   cheapest only in a narrow band between two others turns up on the way.
3. Subdivide also around a local minimum of the *lead*, by which the second cheapest choice costs more than
   the cheapest. If that is near 0, the second may win between two points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.decision.choices.cheapest import Cheapest, log_densities
from hyptool.decision.choices.stretches import Stretches, UpperEnd, stretches_up_to
from hyptool.decision.choices.table import CostTable
from hyptool.decision.univariate.fixed_threshold import SHORT_DIGITS
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.roots import midpoint
from hyptool.probability.distribution import Distribution
from hyptool.probability.outcomes import Outcomes

SHARES_OF_CELL = np.arange(1, 4)[:, None] / 4  # where a cell is subdivided
DEEP_MINIMUM = 0.1  # a lead may reach 0 nearby if it rises by this share of itself at a neighbouring point
LEAST_RISE = 1e-11  # a smaller rise may be rounding error
LOG_FAR_TAIL = -20.0  # this far out in every law, a tie is taken to come from rounding
LOG_IMPRECISE = -1e9  # a lower log density has too few digits after the point to start a search from
VALUES_AT_ONCE = 1 << 20  # log densities, which bounds the memory
MOST_POINTS = 2_000_000  # bounds the time where rounding makes two choices alternate without end
STEPS_FROM_BOUNDARY = 4.0 ** np.arange(26)[:, None]  # in doubles, to find how far a tie reaches


@ignore_float_errors
def scanned_stretches(laws: Sequence[Distribution], table: CostTable) -> Stretches:
    """Return the stretches of each choice."""
    scan = _LineScan(laws, table)
    x, choice = scan.refined_points()
    choice = np.maximum(choice, 0)  # any will do for values that cannot occur
    changes = np.flatnonzero(choice[:-1] != choice[1:])
    chosen = np.append(choice[changes], choice[-1])
    if scan.outcomes.discrete:
        return _stretches(chosen, x[changes], np.ones(len(changes), bool), np.zeros(len(changes)))
    # Where choices tie, rounding can make them alternate. Such a sliver goes to the stretch on its right.
    errors = scan.reach_of_ties(x[changes], chosen)
    is_sliver = np.diff(x[changes], prepend=-np.inf) <= np.minimum(errors, np.roll(errors, 1))
    chosen, changes = chosen[np.append(~is_sliver, True)], changes[~is_sliver]
    differs = chosen[:-1] != chosen[1:]
    chosen, changes = chosen[np.append(differs, True)], changes[differs]

    # A boundary belongs to the earlier choice, which wins a tie, unless a density jumps there.
    breaks = scan.outcomes.breaks()
    in_left = np.isin(x[changes], breaks) | ((chosen[:-1] < chosen[1:]) & ~np.isin(x[changes + 1], breaks))
    boundaries = np.where(in_left, x[changes], x[changes + 1])
    errors = scan.reach_of_ties(boundaries, chosen)
    return _stretches(chosen, _shortened(boundaries, errors), in_left, errors)


def _stretches(chosen: Array, boundaries: Array, in_left: Array, errors: Array) -> Stretches:
    """Return the stretches between the boundaries, each of which belongs to its left or its right."""
    ends = map(UpperEnd, chosen[:-1].tolist(), boundaries, in_left, errors)
    return Stretches(stretches_up_to(ends, int(chosen[-1])))


def _shortened(boundaries: Array, errors: Array) -> Array:
    """Return the boundaries as short decimals within their errors: 4 for 4.000000000000002."""
    short = as_floats([float(f"{x:.{SHORT_DIGITS}g}") for x in boundaries.tolist()])
    short = np.where(np.abs(boundaries) <= errors, 0.0, short)
    return as_floats(np.maximum.accumulate(np.where(np.abs(short - boundaries) <= errors, short, boundaries)))


class _Evaluation(NamedTuple):
    """Each array has an entry for each point."""

    choice: Array
    tied: Array
    lead: Array  # over the second cheapest choice
    is_imprecise: Array  # every log density is below `LOG_IMPRECISE`


class _LineScan:
    """Finds the cheapest choice at points of the line, and the points between which it changes."""

    def __init__(self, laws: Sequence[Distribution], table: CostTable) -> None:
        self.laws = laws
        self.outcomes = Outcomes(laws)
        self.cheapest = Cheapest(table)

    def _evaluate(self, x: Array) -> _Evaluation:
        parts = []
        for block in np.array_split(x, 1 + len(x) * len(self.laws) // VALUES_AT_ONCE):
            logs = log_densities(self.laws, block)
            is_imprecise = logs.max(axis=0) < LOG_IMPRECISE
            parts.append((*self.cheapest(logs), self.cheapest.lead(logs), is_imprecise))
        return _Evaluation(*map(np.concatenate, zip(*parts, strict=True)))

    def _grid(self) -> tuple[Array, Array, Array]:
        """Return the first points, with their choices and leads."""
        breaks = self.outcomes.breaks()
        beside_breaks = breaks if self.outcomes.discrete else np.nextafter(breaks, [-np.inf, np.inf])
        x = distinct(self.outcomes.floor(distinct(self.outcomes.fine_grid(), breaks, beside_breaks)))
        x = x[np.abs(x) < np.finfo(float).max]
        choice, tied, lead, is_imprecise = self._evaluate(x)
        # Far out, the log densities can agree to the last digit, or underflow, and so tell nothing.
        unknown = tied & ~is_imprecise & ~np.isin(x, self.outcomes.atoms)
        for law in self.laws:
            if unknown.any():
                unknown[unknown] = ~(law.log_smaller_tail(x[unknown]) > LOG_FAR_TAIL)
        known = ~(unknown | is_imprecise)
        return x[known], choice[known], lead[known]

    def refined_points(self) -> tuple[Array, Array]:
        """Return sorted points and their choices. The choice changes only between neighbouring values."""
        x, choice, lead = self._grid()
        while len(new := self._inside(x, (choice[:-1] != choice[1:]) | beside_minimum(lead))):
            if len(x) > MOST_POINTS:
                raise HyptoolError("two choices cost the same to 16 digits over a whole range. Drop one.")
            evaluation = self._evaluate(new)
            places = np.searchsorted(x, new)
            x, lead = np.insert(x, places, new), np.insert(lead, places, evaluation.lead)
            choice = np.insert(choice, places, evaluation.choice)
        return x, choice

    def _inside(self, x: Array, cells: Array) -> Array:
        """Return new points strictly inside the marked cells. Halving by rank bounds the number of rounds."""
        low, high = x[:-1][cells], x[1:][cells]
        points = np.vstack(
            [low + SHARES_OF_CELL * (high - low), midpoint(low, high, plain_around_zero=False)]
        )
        points = self.outcomes.floor(points)
        return distinct(points[(points > low) & (points < high)])

    def reach_of_ties(self, boundaries: Array, chosen: Array) -> Array:
        """Return how far from each boundary the choices on its two sides tie, up to rounding."""
        spread = min(part.spread.item() for part in self.outcomes.parts)
        steps = STEPS_FROM_BOUNDARY * np.spacing(np.maximum(np.abs(boundaries), spread))
        x = np.stack([boundaries - steps, boundaries + steps])
        left, right = (np.broadcast_to(side, x.shape).ravel() for side in (chosen[:-1], chosen[1:]))
        log_ratio, rounding = self.cheapest.log_saving_ratio(left, right, log_densities(self.laws, x.ravel()))
        is_clear = (np.abs(log_ratio) > rounding).reshape(x.shape).all(axis=0)
        reach = 2 * np.where(is_clear, steps, steps[-1]).min(axis=0)
        # Where a density jumps, the boundary is exact even if the choices tie on one side of it.
        breaks = self.outcomes.breaks()
        on_break = np.isin(boundaries, breaks) | np.isin(np.nextafter(boundaries, np.inf), breaks)
        return as_floats(np.where(on_break, 0, reach))


def beside_minimum(lead: Array) -> Array:
    """Tell for each cell whether one of its ends is a deep local minimum of the lead."""
    before, here, after = lead[:-2], lead[1:-1], lead[2:]
    rise = np.maximum(before, after) - here
    is_minimum = np.zeros(len(lead), bool)
    is_minimum[1:-1] = (here < before) & (here <= after) & (rise > DEEP_MINIMUM * here) & (rise > LEAST_RISE)
    is_minimum &= lead > 0
    return np.asarray(is_minimum[:-1] | is_minimum[1:])
