"""The monotone pieces of a statistic that has no closed form, found numerically.

1. Evaluate the statistic on a grid that covers the body and the tails of every law.
2. Break the line wherever a density jumps or has a kink, and at the statistic's minima and maxima.
   The segments between the breaks are the pieces.
3. To cut a piece at a threshold, find the two neighbouring grid points between which the statistic
   crosses it, and then the root between those.

piecewise.py explains pieces and cuts. Arrays have a column for each problem of the batch.
"""

from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.roots import Bracket, find_root, pick, stacked
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.grid_values import evaluate_on_grid, last_marked, next_marked, turning_points
from hyptool.probability.llr.piecewise import FunctionWithError, Intervals, PiecewiseMonotone

TIE_BREAK = 1e-300  # stands for a difference of exactly 0, to give it a sign
# A root search stops once the statistic is within its rounding error, divided by this, of the target.
DIVISOR_WITH_MARGIN = 2
DIVISOR_WITHOUT_MARGIN = 50


class NumericalPieces(PiecewiseMonotone):
    """The statistic `function` of an observation from one of `laws`.

    `breaks` are further points at which a piece must end.
    """

    @ignore_float_errors
    def __init__(
        self, laws: Sequence[Distribution], function: FunctionWithError, breaks: Sequence[Array] = ()
    ) -> None:
        super().__init__(laws)
        self.function = function
        outcomes = self.outcomes
        points = outcomes.fine_grid()
        grid = evaluate_on_grid(function, outcomes, points, stacked([outcomes.breaks(), *breaks]))
        turns = turning_points(function, grid, outcomes.discrete)
        if len(turns):
            grid = evaluate_on_grid(function, outcomes, points, stacked([grid.breaks[:-1], turns]))
        self.grid = grid
        self._set_pieces()

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return self.function(x)

    def _set_pieces(self) -> None:
        """Make a piece of each segment of the grid in which the statistic has a value."""
        grid = self.grid
        known = ~np.isnan(grid.value)
        first_known = pick(next_marked(known), grid.start)
        used = (first_known <= grid.end).any(axis=1)

        # Cuts are sought only between the first and the last change that exceeds rounding error.
        moves = grid.slope != 0
        first = pick(next_marked(moves), grid.start)
        last = pick(last_marked(moves), grid.end) + 1
        flat = first >= grid.end
        most_accurate = _most_accurate_rows(np.where(known, grid.error, np.inf), grid.start)
        first = np.where(flat, most_accurate, first)
        last = np.where(flat, most_accurate, last)
        h1_is_to_the_right = self.laws[-1].center >= self.laws[0].center
        rising = np.where(flat, h1_is_to_the_right, pick(grid.value, last) > pick(grid.value, first))

        self.left = stacked([as_floats(-np.inf), grid.breaks[:-1]])[used]
        self.right = grid.breaks[used]
        self.rising = rising[used]
        self.flat = flat[used]
        self._first_row, self._last_row = first[used], last[used]
        self.flat_point = pick(grid.x, self._first_row)
        self._lowest_evaluated = pick(grid.x, np.minimum(first_known, grid.end))[used]
        self._highest_evaluated = pick(grid.x, grid.end)[used]

    @ignore_float_errors
    def cuts(self, threshold: Array, margin: float = 1) -> Array:
        discrete = self.outcomes.discrete
        direction = np.where(self.rising, 1.0, -1.0)

        def on_grid(row: Array, margin: Array | float = margin) -> Array:
            """Above 0 if the grid point in this row is to the right of the cut."""
            value, error = pick(self.grid.value, row), pick(self.grid.error, row)
            return as_floats(direction * _excess(value, error, threshold, margin))

        # 1. A piece that lies wholly on one side of the threshold is cut at one of its ends.
        first, last = self._first_row, self._last_row
        at_first, at_last = on_grid(first), on_grid(last)
        cut_at_left, cut_at_right = at_first > 0, at_last <= 0
        if not discrete:  # a piece that only starts from the threshold, or tends to it, is all above it
            crosses = ~cut_at_left & ~cut_at_right
            cut_at_left |= crosses & self.rising & (on_grid(first, -1) > 0)
            cut_at_right |= crosses & ~self.rising & (on_grid(last, -1) <= 0)

        # 2. In the other pieces, find the neighbouring grid points on either side of the cut.
        rows = Bracket(first, np.where(cut_at_left | cut_at_right, first, last), at_first, at_last)
        cell = find_root(on_grid, rows, whole=True, stop_at_zero=False)

        # 3. Find the root between them. If neither ties with the threshold, a continuous statistic
        # simply crosses it, and the default margin would only move the cut off the true root.
        no_tie = (on_grid(cell.low, -margin) < 0) & (on_grid(cell.high, -margin) > 0)
        root_margin = np.where(no_tie & (margin == 1 and not discrete), 0, margin)
        divisor = np.where(root_margin, DIVISOR_WITH_MARGIN, DIVISOR_WITHOUT_MARGIN)

        is_single = self.grid.value.shape[1] == 1  # in a batch, each x must stay in its problem's column

        def at_point(x: Array) -> Array:
            value, error = self._evaluate_except_nan(x) if is_single else self.function(x)
            excess = direction * _excess(value, error, threshold, root_margin)
            return excess if discrete else np.where(np.abs(excess) < error / divisor, 0, excess)

        bracket = Bracket(
            low=pick(self.grid.x, cell.low),
            high=pick(self.grid.x, cell.high),
            f_low=on_grid(cell.low, root_margin),
            f_high=on_grid(cell.high, root_margin),
        )
        root = find_root(at_point, bracket, whole=discrete, stop_at_zero=not discrete, skips_nan=is_single)
        return np.where(cut_at_left, self.left, np.where(cut_at_right, self.right, root.low))

    def _evaluate_except_nan(self, x: Array) -> tuple[Array, Array]:
        """As `evaluate`, for a single problem, with no work where x is NaN."""
        wanted = ~np.isnan(x)
        value, error = np.full((2, *x.shape), np.nan)
        value[wanted, None], error[wanted, None] = self.function(x[wanted, None])
        return value, error

    def stationary_points(self) -> Array:
        """The grid points at which the statistic turns, or changes by no more than rounding error.

        For a single problem, not a batch.
        """
        grid = self.grid
        return distinct(grid.x[(grid.slope == 0) & np.isfinite(grid.value)])

    def unevaluated_intervals(self, cuts: Array) -> Intervals | None:
        """For a piece that is cut at one of its ends, the gap between that end and the grid.

        The other pieces get the empty interval (left, left].
        """
        if self.outcomes.discrete:
            return None
        cut_at_left = (cuts == self.left) & ~self.flat
        cut_at_right = (cuts == self.right) & ~self.flat
        low = np.where(cut_at_right, self._highest_evaluated, self.left)
        high = np.where(cut_at_left, self._lowest_evaluated, np.where(cut_at_right, self.right, self.left))
        return low, high


def _excess(value: Array, error: Array, threshold: Array, margin: Array | float) -> Array:
    """value - (threshold + margin * error). An exact tie counts as below if margin > 0, above if < 0."""
    difference = np.where(value == threshold, 0, value - threshold)  # inf - inf would be NaN
    excess = difference - margin * error
    return np.where(excess == 0, -np.sign(margin) * TIE_BREAK, np.nan_to_num(excess, nan=-np.inf))


def _most_accurate_rows(error: Array, start: Array) -> Array:
    """For each segment, the first row whose error is least, to within a factor of 2.

    The error's size and the row's index are packed into one integer, so that one minimum finds both.
    """
    rows, problems = error.shape
    size = np.clip(2 * np.log2(error), -4000, 4000).astype(np.int64)  # beyond any finite, nonzero error
    packed = size * rows + np.arange(rows)[:, None]
    segment_starts = start + rows * np.arange(problems)  # with the columns laid end to end
    least = np.minimum.reduceat(packed.T.ravel(), segment_starts.T.ravel())
    return np.asarray(least.reshape(problems, -1).T % rows)
