"""The values that some laws can produce between them, and where to look among those."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import LARGEST, Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.roots import stacked
from hyptool.probability.distribution import Distribution

PRECISE_DIGITS = 80
PRECISE_TIE = 1e-55  # relative; the digits in between absorb the rounding of 1e15 trials
MOST_PRECISE_TERMS = 20_000

# Distances from a law's centre, in units of its spread: fine in the body, then out to the end of doubles.
_BODY = np.sinh(np.arange(0, 4, 0.08))
_STEPS = np.concatenate([_BODY, np.exp(np.geomspace(3.3, 690, 48))])
_FINE = np.concatenate([-_STEPS[:0:-1], _STEPS])[:, None]
_COARSE = np.array([-1e3, -30, -9, -4, -2, -1, 0, 1, 2, 4, 9, 30, 1e3])[:, None]
_FACTORS = np.exp(np.concatenate([_BODY[1:], np.geomspace(28, 660, 28)]))[:, None]


class Outcomes:
    def __init__(self, laws: Iterable[Distribution]) -> None:
        self.parts = [part for law in laws for _, part in law.components()]
        self.discrete = self.parts[0].discrete
        listed = [part.atoms() for part in self.parts]
        self.atoms = distinct(*(atoms for atoms in listed if atoms is not None))
        self.ranges = [part for part, atoms in zip(self.parts, listed, strict=True) if atoms is None]
        self._padded = np.concatenate([[-np.inf], self.atoms, [np.inf]])

    def floor(self, x: Array) -> Array:
        """The greatest outcome up to x."""
        if not self.discrete:
            return x
        found = self._padded[np.searchsorted(self.atoms, x, side="right")]
        for part in self.ranges:
            low, high = part.support
            found = np.maximum(found, np.where(x >= low, np.minimum(np.floor(x), high), -np.inf))
        return as_floats(found)

    def after(self, x: Array) -> Array:
        """The least outcome above x, for discrete laws."""
        found = self._padded[np.searchsorted(self.atoms, x, side="right") + 1]
        for part in self.ranges:
            low, high = part.support
            found = np.minimum(found, np.where(x < high, np.maximum(np.floor(x) + 1, low), np.inf))
        return as_floats(found)

    def breaks(self) -> Array:
        """Points b such that every density is smooth on each stretch (b, next b]."""
        ends = [corner for part in self.ranges for corner in part.corners()]
        points = stacked([*ends, self.atoms[:, None]])
        if self.discrete:
            points = np.concatenate(
                [points, np.where(points < np.inf, np.nextafter(points, -np.inf), points)]
            )
        return points

    @ignore_float_errors
    def coarse_landmarks(self) -> Array:
        points = [np.clip(part.center + part.spread * _COARSE, *part.support) for part in self.parts]
        return self.floor(stacked(points))

    @ignore_float_errors
    def landmarks(self) -> Array:
        """Points on the scale of each component, so that no narrow one is missed, and deep in its tails."""
        points = [self.atoms[:, None]]
        stride = 1 + min(len(self.ranges) // 8, 4)  # many components cover for each other
        factors = _FACTORS[:: stride**2]
        for part in self.ranges:
            points.append(part.center + part.spread * _FINE[::stride])
            for end in part.support:
                if np.isfinite(end).all():
                    points.append(end + (part.center - end) / factors)
            if np.isfinite(part.support[0]).all() and not np.isfinite(part.support[1]).all():
                points.append(part.support[0] + (part.center - part.support[0]) * factors)
        centers = np.sort(stacked([part.center for part in self.parts]), axis=0)
        points += [centers[:-1] + share * np.diff(centers, axis=0) for share in np.arange(1, 32, stride) / 32]
        everywhere = np.clip(stacked(points), -LARGEST / 1e20, LARGEST / 1e20)
        return np.floor(everywhere) if self.discrete else everywhere

    def listed(self, low: float, high: float) -> Array | None:
        """The discrete outcomes in (low, high], unless they are too many."""
        found = [self.atoms[(self.atoms > low) & (self.atoms <= high)]]
        for part in self.ranges:
            first, last = max(np.floor(low) + 1, part.support[0].item()), min(high, part.support[1].item())
            if last - first > MOST_PRECISE_TERMS:
                return None
            found.append(np.arange(first, np.floor(last) + 1) if first <= last else as_floats([]))
        return distinct(*found)


def precise_mass(law: Distribution, x: float) -> Any:
    """P(X = x) in mpmath, or None if the law cannot tell."""
    return law.precise_mass(Fraction(x)) if law.log_density(as_floats(x)) > -np.inf else 0


def precise_probability(law: Distribution, lows: Array, highs: Array) -> Any:
    """The probability of disjoint stretches (low, high] in mpmath, or None if that would take too long."""
    outcomes, total = Outcomes([law]), 0
    for low, high in zip(lows.flat, highs.flat, strict=True):
        if (listed := outcomes.listed(low, high)) is None:
            return None
        masses = [law.precise_mass(Fraction(x)) for x in listed]
        if None in masses:
            return None
        total += sum(masses)
    return total
