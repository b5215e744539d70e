"""A beta law may hold real mass closer to 1 than any double. Moved next to 0, that end can be resolved.

log L does not change when both laws are moved alike, so (1/2, 1] goes to (-1/2, 0], and to make room,
whatever lies below 0 goes down by 1 as well.
"""

import math
from fractions import Fraction
from typing import NoReturn

import numpy as np

from hyptool.numerics.exact import Array, Random, Shape, as_floats
from hyptool.numerics.logspace import Tails
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.beta import Beta
from hyptool.probability.families.mixture import Mixture

_MOVES = ((-math.inf, 0.0, 1.0), (0.0, 0.5, 0.0), (0.5, 1.0, 1.0), (1.0, math.inf, 0.0))  # low, high, by


class ShiftedPart(Distribution):
    """The part of a law where x = sign * u + shift lies between two ends, as a measure on u."""

    def __init__(self, law: Distribution, low: float, high: float, shift: float, sign: int = 1) -> None:
        self.law, self.shift, self.sign, self.tail_error = law, shift, sign, law.tail_error
        self.parameters = ((law, low, shift),)
        low, high = max(low, float(law.support[0])), min(high, float(law.support[1]))
        first, last = sorted(sign * (end - shift) for end in (low, high))
        self.support, self.spread = (as_floats(first), as_floats(last)), law.spread
        room = min(float(law.spread), (high - low) / 2)
        self.center = as_floats(sign * (np.clip(law.center, low + room, high - room) - shift))

    def _x(self, u: Array) -> Array:
        return as_floats(self.sign * np.clip(u, *self.support) + self.shift)

    def _log_density(self, x: Array) -> Array:
        return self.law.log_density(self._x(x))

    def _log_tails(self, x: Array) -> Tails:
        return self.log_between(self.support[0], x), self.log_between(x, self.support[1])

    def log_between(self, low: Array, high: Array) -> Array:
        return self.law.log_between(*(self._x(low), self._x(high))[:: self.sign])

    def corners(self) -> list[Array]:
        inner = [np.clip(self.sign * (x - self.shift), *self.support) for x in self.law.corners()]
        return [*self.support, *inner]

    def density_noise(self, log_density: Array) -> Array:
        return self.law.density_noise(log_density)

    def moments(self) -> tuple[None, None]:
        return None, None

    def draw(self, random: Random, size: Shape) -> NoReturn:
        raise TypeError("a part of a law cannot be drawn from")


def needs_folding(law: Distribution) -> bool:
    return any(isinstance(part, Beta) and part.b != 1 for _, part in law.components())


def folded(law: Distribution) -> Distribution:
    slices: list[tuple[Fraction, Distribution]] = []
    for weight, part in law.components():
        if isinstance(part, Beta):
            slices += [
                (weight, ShiftedPart(part, 0, 0.5, 0)),
                (weight, ShiftedPart(Beta(part.b, part.a), 0, 0.5, 0, -1)),
            ]
        else:
            met = (move for move in _MOVES if move[0] < part.support[1] and part.support[0] < move[1])
            slices += [(weight, ShiftedPart(part, *move)) for move in met]
    return Mixture(slices)
