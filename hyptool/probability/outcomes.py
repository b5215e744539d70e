"""The values that any of several laws can produce, and grids that cover those values.

Discrete probabilities can also be summed here in high precision, to decide near ties.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import LARGEST, Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution

PRECISE_DIGITS = 80  # mpmath's working precision for near ties
# A smaller relative difference is a tie. The digits beyond it absorb the rounding of 1e15 trials.
PRECISE_TIE = 1e-55
MOST_PRECISE_TERMS = 20_000  # limits the time of a sum in mpmath

# Distances from a law's centre, in units of its spread: dense in the body, then ever sparser up to 1e300.
_BODY = np.sinh(np.arange(0, 4, 0.08))
_DISTANCES = np.concatenate([_BODY, np.exp(np.geomspace(3.3, 690, 48))])
FINE_OFFSETS = np.concatenate([-_DISTANCES[:0:-1], _DISTANCES])[:, None]
_FEWER_DISTANCES = np.concatenate([_BODY, _DISTANCES[len(_BODY) :: 4]])
FEWER_FAR_OFFSETS = np.concatenate([-_FEWER_DISTANCES[:0:-1], _FEWER_DISTANCES])[:, None]
COARSE_OFFSETS = np.array([-1e3, -30, -9, -4, -2, -1, 0, 1, 2, 4, 9, 30, 1e3])[:, None]
# Factors from 1 to 1e286, by which the distance from an end of the support to the centre is scaled.
SCALE_FACTORS = np.exp(np.concatenate([_BODY[1:], np.geomspace(28, 660, 28)]))[:, None]
STEPS_BETWEEN_CENTERS = 32
FARTHEST_POINT = LARGEST / 1e20  # leaves room for arithmetic on a grid point


class Outcomes:
    """The union of the supports of some laws, which are all discrete or all continuous.

    Grids and breaks have a row for each point, unsorted, and a column for each problem of the batch.
    """

    def __init__(self, laws: Iterable[Distribution]) -> None:
        self.parts = [part for law in laws for _, part in law.components()]  # mixtures are taken apart
        self.discrete = self.parts[0].discrete
        # A part either lists its outcomes (its atoms), or has a range of reals or of whole numbers.
        listed = [part.atoms() for part in self.parts]
        self.atoms = distinct(*(atoms for atoms in listed if atoms is not None))
        self.ranges = [part for part, atoms in zip(self.parts, listed, strict=True) if atoms is None]
        self._padded_atoms = np.concatenate([[-np.inf], self.atoms, [np.inf]])

    def floor(self, x: Array) -> Array:
        """The greatest outcome up to x, or -inf if there is none. For continuous laws, x itself."""
        if not self.discrete:
            return x
        found = self._padded_atoms[np.searchsorted(self.atoms, x, side="right")]
        for part in self.ranges:
            low, high = part.support
            found = np.maximum(found, np.where(x >= low, np.minimum(np.floor(x), high), -np.inf))
        return as_floats(found)

    def after(self, x: Array) -> Array:
        """The least outcome of discrete laws that is above x, or inf if there is none."""
        found = self._padded_atoms[np.searchsorted(self.atoms, x, side="right") + 1]
        for part in self.ranges:
            low, high = part.support
            found = np.minimum(found, np.where(x < high, np.maximum(np.floor(x) + 1, low), np.inf))
        return as_floats(found)

    def breaks(self) -> Array:
        """Points b such that every density is smooth on each interval (b, next b]."""
        corners = [corner for part in self.ranges for corner in part.corners()]
        points = stacked([*corners, self.atoms[:, None]])
        if not self.discrete:
            return points
        just_below = np.where(points < np.inf, np.nextafter(points, -np.inf), points)
        return np.concatenate([points, just_below])  # which gives each point an interval of its own

    @ignore_float_errors
    def coarse_grid(self) -> Array:
        """A few outcomes of each component, from its centre out to its tails."""
        points = [np.clip(part.center + part.spread * COARSE_OFFSETS, *part.support) for part in self.parts]
        return self.floor(stacked(points))

    @ignore_float_errors
    def fine_grid(self) -> Array:
        """A fine grid on the scale of each component, so that it misses neither a narrow one nor a far tail.

        It also approaches each finite end of a support, and fills the gaps between the centres.
        """
        points = [self.atoms[:, None]]
        stride = 1 + min(len(self.ranges) // 8, 4)  # the grids of many components overlap, so thin them
        # Each value of a numerical law is an integral, and one far out in its smooth tails costs the most.
        costly = any(part.is_numerical for part in self.ranges)
        offsets = FEWER_FAR_OFFSETS if costly else FINE_OFFSETS
        factors = SCALE_FACTORS[:: max(stride, 2 if costly else 1) ** 2]
        for part in self.ranges:
            low, high = part.support
            points.append(part.center + part.spread * offsets[::stride])
            points.append(part.narrow_features()[:, None])
            for end in (low, high):
                if np.isfinite(end).all():
                    points.append(end + (part.center - end) / factors)
            if np.isfinite(low).all() and not np.isfinite(high).all():
                points.append(low + (part.center - low) * factors)
        centers = np.sort(stacked([part.center for part in self.parts]), axis=0)
        shares = np.arange(1, STEPS_BETWEEN_CENTERS, stride) / STEPS_BETWEEN_CENTERS
        points += [centers[:-1] + share * np.diff(centers, axis=0) for share in shares]
        grid = np.clip(stacked(points), -FARTHEST_POINT, FARTHEST_POINT)
        return np.floor(grid) if self.discrete else grid

    def listed(self, low: float, high: float) -> Array | None:
        """The discrete outcomes in (low, high] in order, or None if they are too many to sum in mpmath."""
        found = [self.atoms[(self.atoms > low) & (self.atoms <= high)]]
        for part in self.ranges:
            least, greatest = part.support
            first = max(np.floor(low) + 1, least.item())
            last = min(high, greatest.item())
            if last - first > MOST_PRECISE_TERMS:
                return None
            if first <= last:
                found.append(np.arange(first, np.floor(last) + 1))
        return distinct(*found)


def precise_mass(law: Distribution, x: float) -> Any:
    """P(X = x) as an mpmath number, for any x. None if the law has no formula for it."""
    return law.precise_mass(Fraction(x)) if law.log_density(as_floats(x)) > -np.inf else 0


def precise_probability(law: Distribution, lows: Array, highs: Array) -> Any:
    """The total probability of the disjoint intervals (low, high], summed in mpmath.

    None if they hold too many outcomes, or the law has no formula for them.
    """
    outcomes = Outcomes([law])
    total = 0
    for low, high in zip(lows.flat, highs.flat, strict=True):
        listed = outcomes.listed(low, high)
        if listed is None:
            return None
        masses = [law.precise_mass(Fraction(x)) for x in listed]
        if None in masses:
            return None
        total += sum(masses)
    return total
