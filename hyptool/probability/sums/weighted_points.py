"""A law as a finite list of values, each with the log of its probability."""

from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.sums.mesh import Panels

NOTHING = as_floats([])


class WeightedPoints(NamedTuple):
    """Values in no particular order. All three arrays have the shape (points,)."""

    y: Array = NOTHING
    log_w: Array = NOTHING  # the log of the probability that each value stands for
    rounding_error: Array = NOTHING  # how far the true value may lie from y

    def rows(self, chosen: Array) -> "WeightedPoints":
        return WeightedPoints(*(column[chosen] for column in self))


def joined(*parts: WeightedPoints) -> WeightedPoints:
    """Return the points of all the parts, one part after another."""
    return WeightedPoints(*map(np.concatenate, zip(WeightedPoints(), *parts, strict=True)))


def flattened(mesh: Panels) -> WeightedPoints:
    """Return the nodes of quadrature panels as points, one panel after another."""
    return WeightedPoints(mesh.y.ravel(), mesh.log_w.ravel(), np.repeat(mesh.rounding_error, mesh.y.shape[1]))
