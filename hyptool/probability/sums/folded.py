"""A change of variable that moves the upper end of a beta law from 1 to 0.

A beta law may have real probability closer to 1 than any double, whereas doubles are dense near 0. The law of
log L does not change when both hypotheses undergo the same one-to-one shift of x. So (1/2, 1] is moved to
(-1/2, 0], and to make room, whatever lies below 0 is moved down by 1 as well. This is called folding here.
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

# (low, high, shift): an x in (low, high] becomes x - shift.
_SHIFTS = ((-math.inf, 0.0, 1.0), (0.0, 0.5, 0.0), (0.5, 1.0, 1.0), (1.0, math.inf, 0.0))


class ShiftedPart(Distribution):
    """The part of the law of X between `low` and `high`, in the variable u = sign * (X - shift).

    It is not rescaled, so its total probability is that of the part. The methods' arguments are values of u.
    """

    def __init__(self, law: Distribution, low: float, high: float, shift: float, sign: int = 1) -> None:
        self.law, self.shift, self.sign = law, shift, sign
        self.tail_error = law.tail_error
        self.parameters = ((law, low, shift),)
        low, high = max(low, float(law.support[0])), min(high, float(law.support[1]))
        first, last = sorted(sign * (end - shift) for end in (low, high))
        self.support = as_floats(first), as_floats(last)
        self.spread = law.spread
        margin = min(float(law.spread), (high - low) / 2)  # keeps the center well inside the part
        self.center = as_floats(sign * (np.clip(law.center, low + margin, high - margin) - shift))

    def _original(self, u: Array) -> Array:
        """Return the X that goes with u, or the nearest one within the part."""
        return as_floats(self.sign * np.clip(u, *self.support) + self.shift)

    def _log_density(self, x: Array) -> Array:
        return self.law.log_density(self._original(x))

    def _log_tails(self, x: Array) -> Tails:
        return self.log_between(self.support[0], x), self.log_between(x, self.support[1])

    def log_between(self, low: Array, high: Array) -> Array:
        if self.sign < 0:
            low, high = high, low
        return self.law.log_between(self._original(low), self._original(high))

    def corners(self) -> list[Array]:
        inner = [np.clip(self.sign * (x - self.shift), *self.support) for x in self.law.corners()]
        return [*self.support, *inner]

    def density_error(self, log_density: Array) -> Array:
        return self.law.density_error(log_density)

    def moments(self) -> tuple[None, None]:
        return None, None

    def draw(self, random: Random, size: Shape) -> NoReturn:
        raise TypeError("a part of a law cannot be drawn from")


def needs_folding(law: Distribution) -> bool:
    """Return whether the law has a beta component whose density is 0 or infinite at 1."""
    return any(isinstance(part, Beta) and part.b != 1 for _, part in law.components())


def folded(law: Distribution) -> Distribution:
    """Return the law after the change of variable, as a mixture of the shifted parts of its components."""
    parts: list[tuple[Fraction, Distribution]] = []
    for weight, component in law.components():
        if isinstance(component, Beta):
            # 1 - X is a beta with the parameters swapped, so the upper half needs no x near 1.
            mirrored = Beta(component.b, component.a)
            parts.append((weight, ShiftedPart(component, 0, 0.5, shift=0)))
            parts.append((weight, ShiftedPart(mirrored, 0, 0.5, shift=0, sign=-1)))
        else:
            first, last = component.support
            for low, high, shift in _SHIFTS:
                if low < last and first < high:
                    parts.append((weight, ShiftedPart(component, low, high, shift)))
    return Mixture(parts)
