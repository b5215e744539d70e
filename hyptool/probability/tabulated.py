"""A costly function of a million values, from a few thousand evaluations of it."""

import math
from collections.abc import Callable
from threading import Lock

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution

Function = Callable[[Array], Array]

SHIFT = 45  # a cell holds the doubles that differ only in this many last bits: 128 cells to a power of 2
DEGREE = 6
_NODES = (
    as_floats([0, 1, 4, 8, 13, 19, 24, 28, 31, 32])[:, None] / 32
)  # near Chebyshev's, and exact in binary
_POWERS = np.arange(1, DEGREE + 1)
_FIT = np.linalg.pinv(_NODES**_POWERS)


class Tabulated:
    """A log probability under a continuous law, as a polynomial in each cell that a value has fallen in.

    Cells widen with their distance from an anchor on each side of the law's centre, and shrink towards
    an end of its support. Where a polynomial misses the spare nodes by more than rounding, as at a kink,
    the function itself answers.
    """

    @classmethod
    def under(cls, law: Distribution, log_probability: Function) -> "Tabulated":
        table = cls(log_probability, float(law.center), float(law.spread), as_floats(law.support))
        table.tolerance += EPSILON * float(law.stiffness())
        if law.tail_error > 1e-11:  # such a tail may be a slow integral, too noisy to fit
            table.fewest = 10_000
        return table

    def __init__(self, log_probability: Function, center: float, spread: float, ends: Array) -> None:
        self.function, self.lock = log_probability, Lock()
        self.tolerance = 2e-14  # relative, in p and in 1 - p
        self.fewest = 1  # values at once for which the table is used
        unit = 2.0 ** math.floor(math.log2(spread))
        self.center = center - math.fmod(center, unit / 256)  # so that round numbers start their cells
        bounded = np.abs(ends - self.center) < 16 * unit
        self.anchors = np.where(bounded, ends, self.center + as_floats([unit, -unit]))
        self.directions = np.where(bounded, [1.0, -1.0], [-1.0, 1.0])  # from each anchor to its cells
        self.known = np.zeros(1 << (64 - SHIFT), bool)
        self.rows = np.zeros((len(self.known), DEGREE + 2))  # a cell's start, and its coefficients

    @ignore_float_errors
    def __call__(self, x: Array) -> Array:
        if len(x) < self.fewest:
            return self.function(x)
        side = (x >= self.center).astype(np.intp)
        distance = (x - self.anchors.take(side)) * self.directions.take(side)
        cells = np.maximum(distance.view(np.int64), 0) >> SHIFT << 1 | side
        with self.lock:
            if not (known := self.known.take(cells)).all():
                self._fit(distinct(cells[~known]).astype(np.intp))
        start, *coefficients = self.rows.take(cells, axis=0).T
        offset, log_p = x - start, coefficients.pop().copy()
        for coefficient in reversed(coefficients):
            log_p *= offset
            log_p += coefficient
        if len(unfit := np.flatnonzero(np.isnan(log_p))):
            log_p[unfit] = self.function(x[unfit])
        return as_floats(log_p)

    def _fit(self, cells: Array) -> None:
        self.rows[cells], self.known[cells] = np.nan, True
        side, rank = cells & 1, cells >> 1
        near, far = ((edge << SHIFT).view(float) * self.directions[side] for edge in (rank, rank + 1))
        sized = (np.abs(near) > 1e-40) & (np.abs(far) < 1e40)  # so that a width's powers are doubles
        if not sized.any():
            return
        cells, start, width = cells[sized], (self.anchors[side] + near)[sized], (far - near)[sized]
        log_p = self.function((start + width * _NODES).ravel()).reshape(len(_NODES), -1)
        rise = log_p - log_p[0]
        coefficients = _product(_FIT, rise)
        misfit = np.abs(_product(_NODES**_POWERS, coefficients) - rise).max(axis=0)
        size = np.abs(log_p).min(axis=0)
        fits = misfit <= self.tolerance * np.minimum(size, 1) + 2 * EPSILON * size
        rows = np.vstack([start, log_p[0], coefficients / width ** _POWERS[:, None]]).T
        self.rows[cells[fits]] = rows[fits]


def _product(matrix: Array, columns: Array) -> Array:
    """Unlike with BLAS, a column's rounding does not depend on how many there are."""
    return as_floats(sum(np.outer(weights, row) for weights, row in zip(matrix.T, columns, strict=True)))
