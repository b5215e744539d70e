"""The chances that a running sum stops low or high, when it is judged at the end of each of a few stages.

The distribution of the sums that go on is carried from stage to stage, in logs. Counts are listed one by one,
so their figures are exact. A continuous sum is put at the middles of even cells, which errs by the square of
their width; Richardson's extrapolation from ever finer cells removes that error, and measures what is left.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_batch, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum, log_within
from hyptool.probability.distribution import Distribution

MOST_MOVES = 10_000_000  # from the sums after one stage to those after the next
MOST_SUMS = 500_000  # that go on from one stage. Each takes some microseconds
CELLS = (32, 64, 128, 256, 512, 1024, 2048)
SLOW_CELLS = 2048  # so many are tried only if the figures would otherwise be refused
WIDEST_CELL = 0.25  # in spreads of a stage's sum
TOLERANCE = 1e-7  # the relative error at which the cells are fine enough
WORST_ERROR = 1e-3
# Sums less likely than the smallest figure times this are left out, in logs: for counts, and for readings.
LOG_NEGLIGIBLE_COUNT, LOG_NEGLIGIBLE_READING = -38.0, -22.0
LOG_USUAL_FIGURE = -14.0  # the first guess at the smallest figure
MOST_DEEPENINGS = 6
TRIAL_SPREADS = np.geomspace(1, 1e4, 127)  # distances from a law's centre, at which to seek its far tails
TOO_WIDE = (
    "the errors of these stages cannot be computed to 3 digits. Give each stage both accept and reject, "
    "nearer together."
)


class StageSum(NamedTuple):
    """One stage. The plan stops low if the running sum is at most `low`, and high if it is above `high`.

    Attributes:
        law: that of the stage's own sum or, if continuous, of its mean.
        from_lot: the law is hypergeometric, and earlier stages have drawn from the same lot.
    """

    samples: int
    low: float
    high: float
    law: Distribution
    from_lot: bool = False

    @property
    def divisor(self) -> int:
        """The stage's sum over the value whose law is `law`."""
        return 1 if self.law.discrete else self.samples


class StagedFigures(NamedTuple):
    """The logs of the chances of stopping low and high, in all, and the chance of reaching each stage."""

    log_low: float
    log_high: float
    reached: Array
    relative_error: float


@ignore_float_errors
def staged_figures(stages: Sequence[StageSum]) -> StagedFigures:
    """Return the figures of the stages, the last of which must have `low` equal to `high`."""
    discrete = stages[0].law.discrete
    negligible = LOG_NEGLIGIBLE_COUNT if discrete else LOG_NEGLIGIBLE_READING
    log_smallest = LOG_USUAL_FIGURE
    for _ in range(MOST_DEEPENINGS):
        log_floor = log_smallest + negligible
        logs, is_whole, _ = _follow(stages, log_floor, CELLS[0])
        smallest = float(logs[:2].min())
        if is_whole or smallest >= log_smallest:
            break
        log_smallest = smallest - 1 if smallest > -math.inf else 4 * log_floor
    error = sum(stage.law.tail_error for stage in stages)
    if not discrete and len(stages) > 1:
        logs, from_cells = _extrapolated(stages, log_floor, logs)
        error += from_cells
    if not error < WORST_ERROR or np.isnan(logs).any():
        raise HyptoolError(TOO_WIDE)
    log_low, log_high, *log_reached = np.minimum(logs, 0).tolist()
    return StagedFigures(log_low, log_high, np.exp(log_reached), error)


def _extrapolated(stages: Sequence[StageSum], log_floor: float, coarse: Array) -> tuple[Array, float]:
    """Return the logs of the figures for cells of no width, and their error, given those for the widest."""
    estimates = [coarse]
    error = math.inf
    for cells in CELLS[1:]:
        if cells >= SLOW_CELLS and error < WORST_ERROR:
            break
        fine, _, widest = _follow(stages, log_floor, cells)
        estimates.append(fine + _change(coarse, fine) / 3)
        if widest <= WIDEST_CELL:  # wider cells may all miss the same detail, and so agree
            error = float(np.abs(_change(*estimates[-2:])).max())
        if error < TOLERANCE and len(estimates) > 2:
            break
        coarse = fine
    return estimates[-1], error + 4 * len(stages) * math.exp(LOG_NEGLIGIBLE_READING)


def _change(before: Array, after: Array) -> Array:
    return np.where(before == after, 0, after - before)


class _Pass(NamedTuple):
    logs: Array  # of P(low), P(high), and then the chance of reaching each stage
    is_whole: bool  # whether no sum was left out
    widest_cell: float  # in spreads of a stage's sum


def _follow(stages: Sequence[StageSum], log_floor: float, cells: int) -> _Pass:
    """Carry the sums through all the stages. Those with a chance below exp(`log_floor`) are left out."""
    sums, log_chances = np.zeros(1), np.zeros(1)
    log_low = log_high = as_floats(-math.inf)
    log_reached = np.full(len(stages), -math.inf)
    is_whole, widest_cell = True, 0.0
    drawn_before = accumulate((stage.samples for stage in stages), initial=0)
    for index, (stage, drawn) in enumerate(zip(stages, drawn_before, strict=False)):
        log_reached[index] = log_sum(log_chances)
        law = _rest_of_lot(stage.law, drawn, sums) if stage.from_lot else stage.law
        up_to_low, _ = law.log_tails((stage.low - sums) / stage.divisor)
        _, above_high = law.log_tails((stage.high - sums) / stage.divisor)
        log_low = np.logaddexp(log_low, log_sum(log_chances + up_to_low))
        log_high = np.logaddexp(log_high, log_sum(log_chances + above_high))
        if stage.low >= stage.high:
            break

        # The sums that go on lie above `start`, and up to `end`.
        least, greatest = _likely_range(stage.law, log_floor) * stage.divisor
        start, end = max(stage.low, sums[0] + least), min(stage.high, sums[-1] + greatest)
        possible_least, possible_greatest = _possible_range(stage.law) * stage.divisor
        is_whole &= start == max(stage.low, sums[0] + possible_least)
        is_whole &= end == min(stage.high, sums[-1] + possible_greatest)
        if start >= end:
            break
        if end - start == math.inf:
            raise HyptoolError(TOO_WIDE)
        if law.discrete:
            sums, log_moves = _moves_of_counts(law, sums, start, end, stage.from_lot)
        else:
            edges = np.linspace(start, end, cells + 1)
            spread = min(float(each.law.spread) * each.divisor for each in stages[index : index + 2])
            widest_cell = max(widest_cell, (end - start) / cells / spread)
            sums, log_moves = (edges[1:] + edges[:-1]) / 2, _moves_to_cells(stage, sums, edges)
        log_chances = log_sum((log_moves + log_chances).T)
        kept = ~(log_chances <= (log_floor if law.discrete else -np.inf))  # a NaN must stay, to be seen
        is_whole &= bool(np.all(kept | (log_chances == -np.inf)))
        sums, log_chances = sums[kept], log_chances[kept]
        if not len(sums):
            break
    return _Pass(as_floats([log_low, log_high, *log_reached]), bool(is_whole), widest_cell)


def _rest_of_lot(law: Distribution, drawn: int, found: Array) -> Distribution:
    """Return the batch of a stage's laws, one for each count that was found in the items drawn before."""
    population, successes, draws = map(float, law.parameters)
    ones = np.ones(len(found))
    return law.with_parameters(*map(as_batch, ((population - drawn) * ones, successes - found, draws * ones)))


def _possible_range(law: Distribution) -> Array:
    """Return a and b such that the law's values lie above a, and up to b."""
    low, high = law.support
    return as_floats([low - 1 if law.discrete else low, high])


def _likely_range(law: Distribution, log_floor: float) -> Array:
    """Return a and b such that P(X <= a) and P(X > b) are below exp(`log_floor`)."""
    least, greatest = _possible_range(law)
    lows, highs = law.center - law.spread * TRIAL_SPREADS, law.center + law.spread * TRIAL_SPREADS
    if law.discrete:
        lows, highs = np.floor(lows), np.ceil(highs)

    def first_far(trials: Array, side: int, end: float) -> float:
        """Return the first trial whose lower (0) or upper (1) tail is negligible, or else `end`."""
        place = bisect_left(trials, True, key=lambda x: law.log_tails(as_floats([x]))[side][0] < log_floor)
        return float(trials[place]) if place < len(trials) else end

    return as_floats(
        [first_far(lows[lows > least], 0, least), first_far(highs[highs < greatest], 1, greatest)]
    )


def _moves_of_counts(
    law: Distribution, sums: Array, start: float, end: float, is_batch: bool
) -> tuple[Array, Array]:
    """Return the next sums, and the log chance of moving to each (a row) from each of `sums` (a column)."""
    if end - start > MOST_SUMS or (end - start) * len(sums) > MOST_MOVES:
        raise HyptoolError(
            "too many different sums go on from one stage to the next. Give each stage both accept and "
            "reject, nearer together, or use a normal law."
        )
    next_sums = as_floats(np.arange(start + 1, end + 1))
    gains = np.subtract.outer(next_sums, sums)
    if is_batch:
        return next_sums, law.log_density(gains)
    distinct_gains = np.arange(gains.min(), gains.max() + 1)
    log_masses = law.log_between(distinct_gains - 1, distinct_gains)
    return next_sums, log_masses[(gains - distinct_gains[0]).astype(int)]


def _moves_to_cells(stage: StageSum, sums: Array, edges: Array) -> Array:
    """Return the log chance of moving to each cell (a row) from each of `sums` (a column)."""
    lower, upper = stage.law.log_tails(np.subtract.outer(edges, sums) / stage.divisor)
    log_moves, _ = log_within((lower[:-1], upper[:-1]), (lower[1:], upper[1:]))
    return log_moves
