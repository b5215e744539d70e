"""The continuous part of a step's law, as a polynomial distribution function on each of many cells.

Only tails are asked of the law, since they are finite where a density has a pole. A cell is halved until
its polynomial is accurate relative to the smaller tail, so rare steps keep their digits.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors

NEGLIGIBLE = 1e-24  # the table ends where a tail is below this: 12 digits under the rarest false alarm
DEGREE = 10
TOLERANCE = 1e-8  # of a cell's polynomial, relative to the smaller tail
NARROWEST = 1e-8  # a cell, relative to the spread; where a step falls within it hardly matters
ROUNDING = 1e-11  # of y, relative to its size or the spread, after a statistic has been inverted
TOWARDS_SINGULAR = 0.5 ** np.arange(2, 6)  # further cuts of a cell that ends on a singular value
MOST_CELLS = 3000
MANY_CELLS = 1000  # with fewer, every cell is cut until it is fully accurate
LOOSE_SAFETY = 2  # beside a pole, a polynomial's last terms understate its error
WIDEST_LOOSE = 0.3  # in spreads; a smooth law is accurate before its cells are so narrow
SMALLEST_TAIL_JUDGED = 1e-10  # the law's own error in a smaller tail is taken relative to this
DOUBLINGS_AT_ONCE = 3  # in the search for the table's ends; far tails of a sum are slow to compute
MOST_DOUBLINGS = 300
TOO_IRREGULAR = "the law of one step is too irregular for its walk to be computed."

_ANGLES = np.linspace(np.pi, 0, DEGREE + 1)
_NODES = np.cos(_ANGLES)  # Chebyshev's extreme points, from -1 to 1
_TO_CHEBYSHEV = np.linalg.inv(np.cos(np.outer(_ANGLES, np.arange(DEGREE + 1))))
_TO_POWERS = np.linalg.inv(np.vander(_NODES, increasing=True))


class SmoothTails(NamedTuple):
    """Probabilities, not logs, of the continuous part alone, at each of some values y."""

    lower: Array
    upper: Array
    error: Array  # absolute


TailFunction = Callable[[Array], SmoothTails]


class TailTable:
    """An interpolation of `tails`, whose cells end on the `singular` values, where it is not smooth.

    `center` and `spread` are a rough location and scale, from which to start. No cell is cut that is
    narrower than `narrowest` spreads. Where the singular values are too many to list, cells cannot follow
    them all. Once there are many cells, a narrow one may then keep a relative error of `loose_tolerance`.

    Attributes:
        edges: the ends of the cells, in order.
        error: the relative error of the tails.
    """

    @ignore_float_errors
    def __init__(
        self,
        tails: TailFunction,
        center: float,
        spread: float,
        singular: Array,
        narrowest: float = NARROWEST,
        loose_tolerance: float = 0.0,
    ) -> None:
        edges = distinct(center, *(_outwards(tails, center, sign * spread) for sign in (-1, 1)))
        edges = distinct(edges, singular[(singular > edges[0]) & (singular < edges[-1])])
        low, high, found, loose_error = _accurate_cells(
            tails, edges, singular, spread, narrowest, loose_tolerance
        )
        possible = np.flatnonzero((found.lower[:, -1] > NEGLIGIBLE) & (found.upper[:, 0] > NEGLIGIBLE))
        kept = slice(possible[0], possible[-1] + 1)
        lower, upper, error = (column[kept] for column in found)
        self.edges = np.append(low[kept], high[kept][-1])
        self._half_widths = np.diff(self.edges) / 2

        gained = _gained(lower, upper)
        self._masses = gained[:, -1]
        self._powers = _TO_POWERS @ gained.T
        self._slopes = self._powers[1:] * np.arange(1, DEGREE + 1)[:, None] / self._half_widths
        self._before, self._after = sums_before_and_after(self._masses)
        # A tail vanishes at the end of a range, so an error is compared with the tail a little further in.
        below, _ = self.tails(self.edges[1:] + spread / 4)
        _, above = self.tails(self.edges[:-1] - spread / 4)
        # The walk averages over its states, so an error in a narrow cell counts for less.
        averaged = error.mean(axis=1) * np.minimum(1, np.diff(self.edges) / spread)
        self.error = float(np.max(averaged / (np.minimum(below, above) + SMALLEST_TAIL_JUDGED)))
        self.error += LOOSE_SAFETY * loose_error

    def tails(self, y: Array) -> tuple[Array, Array]:
        """Return the probabilities below and above each y."""
        cell = self.cell_of(y)
        gained = np.clip(self._polynomial(self._powers, cell, y), 0, np.abs(self._masses[cell]))
        gained = np.where(y >= self.edges[-1], self._masses[cell], np.where(y <= self.edges[0], 0, gained))
        return self._before[cell] + gained, self._after[cell + 1] + (self._masses[cell] - gained)

    def quadrature(self, low: Array, high: Array, nodes: Array, weights: Array) -> tuple[Array, Array]:
        """Return points and their probabilities, with a column for each interval, which lies within a cell.

        `nodes` and `weights` are a quadrature rule on (0, 1).
        """
        cell = self.cell_of((low + high) / 2)
        y = low + np.outer(nodes, high - low)
        masses = self._polynomial(self._slopes, cell, y) * np.outer(weights, high - low)
        # Near a pole, rounding y spoils the quadrature but not the tails. So the tails set each total.
        up_to_low, up_to_high = self._polynomial(self._powers, cell, np.stack([low, high]))
        return y, masses + np.outer(weights, up_to_high - up_to_low - masses.sum(axis=0))

    def cell_of(self, y: Array) -> Array:
        """Return the index of the cell that holds each y, or of the nearest."""
        return np.searchsorted(self.edges[1:-1], y)

    def _polynomial(self, powers: Array, cell: Array, y: Array) -> Array:
        """Return each cell's polynomial at y, by Horner's rule."""
        t = np.clip((y - self.edges[cell]) / self._half_widths[cell] - 1, -1, 1)
        value = np.zeros(t.shape)
        for coefficients in powers[::-1]:
            value *= t
            value += coefficients[cell]
        return value


def sums_before_and_after(masses: Array) -> tuple[Array, Array]:
    """Return sum(masses[:i]) and sum(masses[i:]) for i = 0, ..., n. Each is added up from its own end."""
    return np.append(0, np.cumsum(masses)), np.append(np.cumsum(masses[::-1])[::-1], 0)


def _outwards(tails: TailFunction, center: float, stride: float) -> Array:
    """Return center + stride * (1, 2, 4, ...), as far as the first point with a negligible tail beyond it."""
    points = center + stride * 2.0 ** np.arange(MOST_DOUBLINGS)
    for start in range(0, MOST_DOUBLINGS, DOUBLINGS_AT_ONCE):
        found = tails(points[start : start + DOUBLINGS_AT_ONCE])
        negligible = (found.upper if stride > 0 else found.lower) <= NEGLIGIBLE
        if negligible.any():
            return points[: start + negligible.argmax() + 1]
    raise HyptoolError("the tails of one step are too heavy for its walk to be computed.")


def _gained(lower: Array, upper: Array) -> Array:
    """Return the probability from each cell's start to each of its nodes, from the smaller tail."""
    return np.where(lower[:, -1:] < upper[:, :1], lower - lower[:, :1], upper[:, :1] - upper)


def _accurate_cells(
    tails: TailFunction,
    edges: Array,
    singular: Array,
    spread: float,
    narrowest: float,
    loose_tolerance: float,
) -> tuple[Array, Array, SmoothTails, float]:
    """Return the ends of cells on which a polynomial is accurate, in order, and the tails at their nodes.

    Last comes `loose_tolerance` if a cell needed that allowance, and otherwise 0.
    """
    low, high = edges[:-1], edges[1:]
    finished: list[tuple[Array, ...]] = []
    loose_error = 0.0
    while len(low):
        count = len(low) + sum(len(cells[0]) for cells in finished)
        if count > MOST_CELLS:
            raise HyptoolError(TOO_IRREGULAR)
        y = np.outer(low, (1 - _NODES) / 2) + np.outer(high, (1 + _NODES) / 2)
        lower, upper, error = (column.reshape(y.shape) for column in tails(y.ravel()))
        gained = _gained(lower, upper)
        misfit = np.abs(gained @ _TO_CHEBYSHEV[-2:].T).sum(axis=1)
        tail = np.minimum(lower, upper)[:, DEGREE // 2]
        y_error = ROUNDING * np.maximum(np.abs(low), spread)
        # Rounding y moves a tail by a share of the cell's mass, which grows as the cell narrows.
        rounding = np.abs(gained[:, -1]) * y_error / (high - low)
        done = misfit <= TOLERANCE * tail + 2 * error.max(axis=1) + rounding + NEGLIGIBLE
        done |= high - low < np.maximum(narrowest * spread, y_error)
        narrow = high - low < WIDEST_LOOSE * spread
        nearly_done = narrow & (misfit < loose_tolerance * (tail + SMALLEST_TAIL_JUDGED))
        if count > MANY_CELLS and np.any(nearly_done & ~done):
            loose_error = loose_tolerance
            done |= nearly_done
        finished.append((low[done], high[done], lower[done], upper[done], error[done]))
        low, high = _cut(low[~done], high[~done], singular)
    low, high, lower, upper, error = (as_floats(np.concatenate(part)) for part in zip(*finished, strict=True))
    order = np.argsort(low)
    return low[order], high[order], SmoothTails(lower[order], upper[order], error[order]), loose_error


def _cut(low: Array, high: Array, singular: Array) -> tuple[Array, Array]:
    """Return the ends of the halves of these cells. A half beside a singular value is cut further."""
    cuts = [(low + high) / 2]
    for end, other in ((low, high), (high, low)):
        chosen = np.isin(end, singular)
        cuts.append((end[chosen] + np.outer(TOWARDS_SINGULAR, (other - end)[chosen])).ravel())
    return np.sort(np.concatenate([low, *cuts])), np.sort(np.concatenate([high, *cuts]))
