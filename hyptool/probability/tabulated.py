"""A costly log probability at millions of values, interpolated from a few thousand evaluations of it.

1. The line is divided into cells. Each side of the law's centre has an origin, and the width of a cell
   is about 1/128 of its distance from that origin. The origin is the end of the support if that is
   near, so that cells shrink towards it. Otherwise it is just across the centre, so that cells widen
   into the tail.
2. When a value first falls in a cell, a polynomial is fitted to the function there, by least squares.
3. If the polynomial misses a node by more than rounding error, as at a kink, the cell is marked with
   NaN, and its values come from the function itself.
"""

import math
from collections.abc import Callable
from threading import Lock

import numpy as np

from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution

Function = Callable[[Array], Array]

# Distances that differ only in their last CELL_BITS bits share a cell: 128 cells to each power of 2.
CELL_BITS = 45
DEGREE = 6
# Where a cell is sampled, as shares of its width: near Chebyshev's nodes, and exact in binary.
_NODES = as_floats([0, 1, 4, 8, 13, 19, 24, 28, 31, 32])[:, None] / 32
_POWERS = np.arange(1, DEGREE + 1)
_LEAST_SQUARES = np.linalg.pinv(_NODES**_POWERS)
NEAR_END = 16  # an end of the support is near within this many spreads, rounded down to a power of 2
LEAST_DISTANCE, GREATEST_DISTANCE = 1e-40, 1e40  # of a fitted cell, so that its width's powers are doubles
# A tail with a larger error may be a slow integral, too rough to fit. It is tried only for many values.
ROUGH_TAIL_ERROR = 1e-11
FEWEST_IF_ROUGH = 10_000


class Tabulated:
    """`log_probability`, as a piecewise polynomial. Call it with a 1-d array of x, from any thread.

    `center` and `spread` are the rough location and scale of x, and `ends` are those of its support.
    """

    @classmethod
    def under(cls, law: Distribution, log_probability: Function) -> "Tabulated":
        """The table for a log tail of a continuous law, with a tolerance to suit that law's accuracy."""
        table = cls(log_probability, float(law.center), float(law.spread), as_floats(law.support))
        table.tolerance += EPSILON * float(law.condition_number())
        if law.tail_error > ROUGH_TAIL_ERROR:
            table.fewest = FEWEST_IF_ROUGH
        return table

    def __init__(self, log_probability: Function, center: float, spread: float, ends: Array) -> None:
        self.function = log_probability
        self.lock = Lock()
        self.tolerance = 2e-14  # relative, in p and in 1 - p
        self.fewest = 1  # a call with fewer values goes straight to the function
        unit = 2.0 ** math.floor(math.log2(spread))
        self.center = center - math.fmod(center, unit / 256)  # so that round numbers start their cells
        # Each of these has an entry for side 0, below the centre, and one for side 1.
        end_is_near = np.abs(ends - self.center) < NEAR_END * unit
        self.origins = np.where(end_is_near, ends, self.center + as_floats([unit, -unit]))
        self.directions = np.where(end_is_near, [1.0, -1.0], [-1.0, 1.0])  # from the origin to its cells
        self.visited = np.zeros(1 << (64 - CELL_BITS), bool)
        self.rows = np.zeros((len(self.visited), DEGREE + 2))  # a cell's start, and its coefficients

    @ignore_float_errors
    def __call__(self, x: Array) -> Array:
        if len(x) < self.fewest:
            return self.function(x)
        side = (x >= self.center).astype(np.intp)
        distance = (x - self.origins.take(side)) * self.directions.take(side)
        # A cell's number is the leading bits of the distance, followed by one bit for the side.
        cells = ((np.maximum(distance.view(np.int64), 0) >> CELL_BITS) << 1) | side
        with self.lock:
            visited = self.visited.take(cells)
            if not visited.all():
                self._fit(distinct(cells[~visited]).astype(np.intp))
        start, *coefficients = self.rows.take(cells, axis=0).T
        offset = x - start
        log_p = coefficients.pop().copy()
        for coefficient in reversed(coefficients):  # Horner's rule
            log_p *= offset
            log_p += coefficient
        unfitted = np.flatnonzero(np.isnan(log_p))
        if len(unfitted):
            log_p[unfitted] = self.function(x[unfitted])
        return as_floats(log_p)

    def _fit(self, cells: Array) -> None:
        """Store each cell's polynomial in `rows`, or NaN if none fits."""
        self.rows[cells] = np.nan
        self.visited[cells] = True
        side, leading_bits = cells & 1, cells >> 1
        # The signed distances of each cell's two ends from its origin.
        near = (leading_bits << CELL_BITS).view(float) * self.directions[side]
        far = ((leading_bits + 1) << CELL_BITS).view(float) * self.directions[side]
        in_range = (np.abs(near) > LEAST_DISTANCE) & (np.abs(far) < GREATEST_DISTANCE)
        if not in_range.any():
            return
        cells = cells[in_range]
        start = (self.origins[side] + near)[in_range]
        width = (far - near)[in_range]
        log_p = self.function((start + width * _NODES).ravel()).reshape(len(_NODES), -1)
        rise = log_p - log_p[0]
        coefficients = _matrix_product(_LEAST_SQUARES, rise)
        residual = np.abs(_matrix_product(_NODES**_POWERS, coefficients) - rise).max(axis=0)
        size = np.abs(log_p).min(axis=0)
        fits = residual <= self.tolerance * np.minimum(size, 1) + 2 * EPSILON * size
        rows = np.vstack([start, log_p[0], coefficients / width ** _POWERS[:, None]]).T
        self.rows[cells[fits]] = rows[fits]


def _matrix_product(matrix: Array, columns: Array) -> Array:
    """matrix @ columns. Unlike with BLAS, a column's rounding does not depend on how many there are."""
    return as_floats(sum(np.outer(weights, row) for weights, row in zip(matrix.T, columns, strict=True)))
