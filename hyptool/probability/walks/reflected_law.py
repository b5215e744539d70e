"""The mirror image of a law about a point."""

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.numerics.logspace import Tails
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.sums.llr_terms import measured_from


def reflected(law: Distribution, point: Exact) -> Distribution:
    """Return the law of 2 point - x."""
    if isinstance(law, LocationScale):
        return measured_from(law, 2 * (law.location - point))
    return _Reflected(law, point)


class _Reflected(Distribution):
    def __init__(self, law: Distribution, point: Exact) -> None:
        self.law, self.point = law, point
        self.parameters = ((law, point),)
        self.text, self.discrete, self.tail_error = law.text, law.discrete, law.tail_error
        low, high = law.support
        self.support = self._image(high), self._image(low)
        self.center, self.spread = self._image(law.center), law.spread

    def _image(self, x: Array) -> Array:
        return as_floats(as_floats(2 * self.point) - x)

    def _log_density(self, x: Array) -> Array:
        return self.law.log_density(self._image(x))

    def _log_tails(self, x: Array) -> Tails:
        image = self._image(x)
        lower, upper = self.law.log_tails(np.nextafter(image, -np.inf) if self.discrete else image)
        return upper, lower

    def moments(self) -> tuple[Exact | None, Exact | None]:
        mean, variance = self.law.moments()
        return None if mean is None else 2 * self.point - mean, variance

    def draw(self, random: Random, size: Shape) -> Array:
        return self._image(self.law.draw(random, size))

    def atoms(self) -> Array | None:
        atoms = self.law.atoms()
        return None if atoms is None else self._image(atoms)[::-1]

    def corners(self) -> list[Array]:
        return [self._image(corner) for _, part in self.law.components() for corner in part.corners()]
