"""A function of x evaluated on a sorted grid, and the minima and maxima that the grid reveals.

The grid is divided into segments by breaks: points at which the function may jump or have a kink.
Arrays have a row for each grid point (or segment), and a column for each problem of the batch.
"""

from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.roots import pick, stacked
from hyptool.probability.llr.piecewise import FunctionWithError
from hyptool.probability.outcomes import Outcomes

LEAST_STEP = 1e-290  # from a break to the points beside it, in units of the spread: clear of underflow
SECTIONS = np.linspace(0, 1, 17)[:, None, None]  # where a bracket is sampled, to keep 2 of its 16 sections
ROUNDS = 15  # each shrinks a bracket 8 times, so all of them to about 3e-14 of its width
GEOMETRIC_RATIO = 4  # a bracket whose ends differ by more than this factor is sampled in log x
PARABOLA_STEP = 1e-4  # between the three points of the final parabola, as a share of the first bracket


class GridValues(NamedTuple):
    """Segment k is (breaks[k - 1], breaks[k]], and holds the grid's rows start[k] to end[k]."""

    breaks: Array
    start: Array
    end: Array
    x: Array
    value: Array  # NaN until the segment's first point that has a value
    error: Array  # the rounding error of the value
    slope: Array  # from each point to the next: 1, -1, or 0 where rounding could explain the change


def evaluate_on_grid(
    function: FunctionWithError, outcomes: Outcomes, points: Array, breaks: Array
) -> GridValues:
    """The function's values at the points and on both sides of each break, sorted by x."""
    breaks = np.sort(stacked([breaks, as_floats(np.inf)], points.shape[1]), axis=0)
    unsorted = stacked([points, *_beside(breaks, outcomes), breaks])
    order = np.argsort(unsorted, axis=0, kind="stable")  # a break follows the points equal to it
    x = pick(unsorted, order)
    is_break = order >= len(unsorted) - len(breaks)
    end = np.nonzero(is_break.T)[1].reshape(-1, len(breaks)).T
    start = np.concatenate([np.zeros_like(end[:1]), end[:-1] + 1])

    value, error = np.broadcast_arrays(*function(x))
    if outcomes.discrete:
        usable = outcomes.floor(x) == x
    else:  # at a break itself, a density may belong to either side
        segment: Array = np.cumsum(is_break, axis=0) - is_break
        usable = x != pick(breaks, segment)
    usable &= np.isfinite(x) & ~np.isnan(value)

    # All columns need the same number of rows, so an unusable point repeats the one before it.
    starts_segment = np.roll(is_break, 1, axis=0)
    source = last_marked(usable | starts_segment)
    x = pick(x, source)
    value = pick(np.where(usable, value, np.nan), source)
    error = pick(np.where(np.isfinite(error), error, 0), source)

    change = np.diff(value, axis=0, append=np.nan)
    beyond_rounding = (np.abs(change) > error + np.roll(error, -1, axis=0)) & ~is_break
    slope = np.where(beyond_rounding, np.sign(change), 0)
    return GridValues(breaks, start, end, x, value, error, slope)


def _beside(breaks: Array, outcomes: Outcomes) -> list[Array]:
    """The nearest points to the left and to the right of each break."""
    if outcomes.discrete:
        return [outcomes.floor(breaks), outcomes.after(breaks)]
    step = np.maximum(np.abs(np.spacing(breaks)), LEAST_STEP * outcomes.parts[0].spread)
    return [np.where(np.isfinite(breaks), breaks + side * step, breaks) for side in (-1, 1)]


def turning_points(function: FunctionWithError, grid: GridValues, discrete: bool) -> Array:
    """The function's minima and maxima inside the segments, one in each row.

    A change of sign in the grid's slopes brackets each one. A problem that has fewer than the
    others of its batch is padded with inf.
    """
    starts_segment = np.zeros(grid.x.shape, bool)
    np.put_along_axis(starts_segment, grid.start, True, axis=0)
    previous_move = np.roll(last_marked((grid.slope != 0) | starts_segment), 1, axis=0)
    turns = (grid.slope * pick(grid.slope, previous_move) < 0) & ~starts_segment
    most_turns = turns.sum(axis=0).max()
    rows = np.argsort(~turns, axis=0, kind="stable")[:most_turns]  # the rows that turn come first
    if not len(rows):
        return rows
    low = pick(grid.x, pick(previous_move, rows))
    high = pick(grid.x, np.minimum(rows + 1, len(turns) - 1))
    sign = pick(grid.slope, rows)  # 1 at a minimum and -1 at a maximum
    best = _minimise(function, sign, low, high, discrete)
    if not discrete:
        best = _refine_by_parabola(function, sign, best, PARABOLA_STEP * (high - low))
    return np.where(pick(turns, rows), best, np.inf)


def _minimise(function: FunctionWithError, sign: Array, low: Array, high: Array, discrete: bool) -> Array:
    """Where sign * function is least between low and high, by sampling ever narrower brackets."""
    for _ in range(ROUNDS):
        linear = low + SECTIONS * (high - low)
        geometric = low * (high / low) ** SECTIONS
        wide = (high / low > GEOMETRIC_RATIO) | (low / high > GEOMETRIC_RATIO)
        x = np.where(wide & np.isfinite(geometric), geometric, linear)
        if discrete:
            x = np.rint(x)
        values, _errors = function(x)
        heights = np.nan_to_num(sign * values, nan=np.inf)
        best = np.take_along_axis(x, heights.argmin(axis=0)[None], axis=0)[0]
        low = np.where(x < best, x, low).max(axis=0)
        high = np.where(x > best, x, high).min(axis=0)
    return as_floats(best)


def _refine_by_parabola(function: FunctionWithError, sign: Array, x: Array, step: Array) -> Array:
    """The vertex of the parabola through x and x ± step, if it is near x and no worse. Otherwise x.

    Comparing heights locates a smooth extremum to only 8 digits, and the parabola does better.
    """
    (before, at, after), (_, error, _) = np.broadcast_arrays(*function(np.stack([x - step, x, x + step])))
    vertex = x + step * (before - after) / (2 * (before - 2 * at + after))
    vertex = np.where(np.abs(vertex - x) < step / 10, vertex, x)
    at_vertex, _ = function(vertex)
    return np.where(sign * (at_vertex - at) <= error, vertex, x)


def last_marked(marks: Array) -> Array:
    """For each row, the index of the last marked row up to it, or 0 if there is none."""
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks))[:, None], 0), axis=0)


def next_marked(marks: Array) -> Array:
    """For each row, the index of the first marked row from it on, or len(marks) if there is none."""
    rows = np.where(marks, np.arange(len(marks))[:, None], len(marks))
    return np.minimum.accumulate(rows[::-1], axis=0)[::-1]
