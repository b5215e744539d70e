"""f(x) = the integral of f(x | theta) over the mixing law of theta, where it has no closed form.

Each density, tail and interval is an integral of its own, so a small one keeps its digits.
"""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import (
    EPSILON,
    Array,
    Exact,
    Random,
    Shape,
    as_batch,
    as_floats,
    distinct,
    ignore_float_errors,
    recomputed_where,
)
from hyptool.numerics.interpolation import Interpolant
from hyptool.numerics.logspace import Tails, both_tails, log_within, magnitude
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.compound.crossings import CENTER, Crossings, positions
from hyptool.probability.compound.mixing import MOST_MARKS, Mixing
from hyptool.probability.compound.total_moments import total_moments
from hyptool.probability.distribution import TOO_SMALL, Distribution

ONE_AT_A_TIME = (
    "it needs one numerical integral inside another. Give one of its random parameters a fixed value, "
    "or a table."
)
AT_ONCE = 128  # integrals, which limits the size of the arrays of nodes
WORST_DENSITY_ERROR = 1e-7  # relative; a density that is less certain is unknown
INTERPOLATION_ERROR = 2e-11  # in a log
LOG_MOSTLY = np.log(0.9)  # the complement of a larger tail would be short of digits
LOG_NARROW = np.log(0.02)  # a difference with less than this share of its tail would pass `tail_error`
LOG_FAR_TAIL = np.log(1e-7)  # a search may stray to a tail below this that cannot be computed
FARTHEST_CORNER = 1e100
STEP_SHARE = 1e-5  # of |x|: the half-width of an interval whose probability stands for the density
END_MAGNIFICATION = 10  # an integral may lie wholly near an end, such as p = 1, where theta is coarse
PEAKS_APART = 1.2  # spreads; closer peaks leave a ripple of under 1e-5

LogOf = Callable[..., Array]  # the log of a probability or density, from a law and points


class Compound(Distribution):
    """The law of x, when theta follows `mixing_law` and x then follows `conditional`."""

    tail_error = 1e-9
    is_numerical = True
    takes_batches = False

    @ignore_float_errors
    def __init__(self, mixing_law: Distribution, conditional: Conditional) -> None:
        is_batch = mixing_law.center.ndim or mixing_law.spread.ndim or conditional.is_batch()
        if is_batch or mixing_law.is_numerical:
            raise HyptoolError(ONE_AT_A_TIME)
        self.mixing_law, self.conditional = mixing_law, conditional
        self.parameters = ((mixing_law, conditional),)
        self.mixing = Mixing(mixing_law, conditional)

        typical = conditional.at(as_batch(self.mixing.typical_values()))
        centers, spreads, _ = np.broadcast_arrays(typical.center, typical.spread, np.zeros(3))
        self.discrete = typical.discrete
        self.center = as_floats(centers[1])
        self.spread = as_floats(np.hypot(spreads[1], np.ptp(centers) / 2))
        self._condition_number = as_floats(np.max(typical.condition_number()) + self._rounding_of_theta())

        self.crossings = Crossings(mixing_law, conditional, self.mixing.grid)
        lows, highs, _ = self.crossings.on_grid
        goes_on = self.mixing.grid[[0, -1]] != as_floats(mixing_law.support)
        self.support = as_floats(0 - _upper_limit(-lows, goes_on)), _upper_limit(highs, goes_on)

    def _rounding_of_theta(self) -> float:
        """Return the factor by which the integrand magnifies a relative rounding error in theta."""
        _, _, center, spread = positions(self.conditional, self.mixing.typical_values()[1:2])
        in_body = abs(self.mixing.center) / self.mixing.spread + (np.abs(center) / spread).item()
        ends = as_floats(self.mixing.ends)
        at_ends = self.mixing.grid[[0, -1]][np.isfinite(ends) & (ends != 0)]
        if self.mixing_law.discrete or not len(at_ends):
            return float(in_body)
        _, _, centers, spreads = positions(self.conditional, at_ends)
        return float(in_body + END_MAGNIFICATION * (np.abs(centers) / spreads).max())

    def _log_means(self, log_of: LogOf, *points: Array) -> tuple[Array, Array]:
        """Return the log of the mean over theta of exp(log_of(law, *points)), and the error of that log."""

        def of_block(block: list[Array]) -> tuple[Array, Array]:
            def log_function(owner: Array, theta: Array) -> Array:
                own_points = (np.broadcast_to(each[owner], theta.shape).ravel() for each in block)
                return log_of(self.conditional.at(as_batch(theta.ravel())), *own_points).reshape(theta.shape)

            return self.mixing.log_means(log_function, self.crossings.of(block))

        starts = range(0, len(points[0]), AT_ONCE)
        blocks = [of_block([each[start : start + AT_ONCE] for each in points]) for start in starts]
        logs, errors = np.hstack([np.empty((2, 0)), *blocks])
        return logs, errors

    def _rounding_error(self, logs: Array) -> Array:
        size = magnitude(logs)
        return as_floats(100 * EPSILON * size + 4 * EPSILON * self._condition_number * np.sqrt(size + 1))

    def _log_probabilities(self, log_of: LogOf, *points: Array) -> Array:
        """Return the logs of probabilities that are all within `tail_error`, or are marked as too small."""
        logs, errors = self._log_means(log_of, *points)
        inaccurate = ~(errors <= self.tail_error + self._rounding_error(logs))
        if (inaccurate & (logs > LOG_FAR_TAIL)).any():
            raise HyptoolError(
                f"{self.text or 'the law'} cannot be averaged over its random parameter precisely enough. "
                "Measure from a nearer origin, or draw the parameter from a less extreme law."
            )
        return np.where(inaccurate, TOO_SMALL, np.minimum(logs, 0))

    def _interpolant(self, function: Callable[[Array], Array]) -> Interpolant:
        center, spread, ends = float(self.center), float(self.spread), as_floats(self.support)
        return Interpolant(function, center, spread, ends, INTERPOLATION_ERROR, whole=self.discrete)

    @cached_property
    def _density(self) -> Interpolant:
        return self._interpolant(self._integrated_log_density)

    @cached_property
    def _tails(self) -> list[Interpolant]:
        """The logs of the lower tail and of the upper."""
        sides = _log_lower_of, _log_upper_of
        return [self._interpolant(partial(self._log_probabilities, log_of)) for log_of in sides]

    def _log_density(self, x: Array) -> Array:
        """Return the log density, or NaN where it cannot be computed."""
        return self._density(x)

    def _integrated_log_density(self, x: Array) -> Array:
        logs = np.full(len(x), np.nan)
        traceable = ~self.crossings.are_below_resolution(x)
        found, errors = self._log_means(_log_density_of, x[traceable])
        accurate = errors <= WORST_DENSITY_ERROR + self._rounding_error(found)
        logs[traceable] = np.where(accurate, found, np.nan)
        return recomputed_where(logs, np.isnan(logs), self._log_density_from_intervals, x)

    def _log_density_from_intervals(self, x: Array) -> Array:
        """Return the log of probability over width, or NaN unless that is the same for two short intervals.

        This serves far out in a heavy tail, where doubles are too coarse to trace the conditional density.
        """
        if self.discrete:
            return np.full(x.shape, np.nan)
        steps = np.multiply.outer([1, 2], STEP_SHARE * np.abs(x))
        logs, errors = self._log_means(_log_between_of, (x - steps).ravel(), (x + steps).ravel())
        shorter, longer = logs.reshape(steps.shape) - np.log(2 * steps)
        error = np.abs(shorter - longer) + errors[: len(x)]
        return np.where(error <= WORST_DENSITY_ERROR, shorter + (shorter - longer) / 3, np.nan)

    def _log_tail(self, x: Array, is_lower: Array) -> Array:
        logs = np.empty(x.shape)
        for tail, chosen in zip(self._tails, (is_lower, ~is_lower), strict=True):
            logs[chosen] = tail(x[chosen])
        return logs

    def _log_tails(self, x: Array) -> Tails:
        is_lower = np.asarray(x < self.center)
        logs = self._log_tail(x, is_lower)
        too_large = logs > LOG_MOSTLY
        is_lower = is_lower ^ too_large
        return both_tails(recomputed_where(logs, too_large, self._log_tail, x, is_lower), is_lower)

    @ignore_float_errors
    def log_between(self, low: Array, high: Array) -> Array:
        """Return log P(low < X <= high): a difference of tails or, if that would cancel, its own integral."""
        low, high = np.broadcast_arrays(*map(np.floor if self.discrete else as_floats, (low, high)))
        log_p, log_tail = log_within(*zip(*self.log_tails(np.stack([low, high])), strict=True))
        cancels = (low < high) & (log_p - log_tail < LOG_NARROW) & (log_tail > TOO_SMALL)
        log_p = recomputed_where(log_p, cancels, self._log_narrow_intervals, low, high)
        least, greatest = self.support
        possible = (low < high) & (low < greatest) & (high >= least if self.discrete else high > least)
        return np.where(possible & ~cancels, np.maximum(log_p, TOO_SMALL), np.where(possible, log_p, -np.inf))

    def _log_narrow_intervals(self, low: Array, high: Array) -> Array:
        return self._log_probabilities(_log_between_of, low, high)

    def density_error(self, log_density: Array) -> Array:
        return as_floats(self.tail_error / 10 + self._rounding_error(log_density))

    def condition_number(self) -> Array:
        return self._condition_number

    def corners(self) -> list[Array]:
        if self.discrete or not self.crossings.support_moves:
            return list(self.support)
        ends = positions(self.conditional, self.mixing.marked_values())[:CENTER]
        return [*self.support, *map(as_floats, distinct(ends[np.abs(ends) < FARTHEST_CORNER]))]

    @ignore_float_errors
    def narrow_features(self) -> Array:
        marked = self.mixing.marked_values()
        if not len(marked):
            return marked
        _, _, centers, spreads = positions(self.conditional, marked)
        if self.mixing_law.discrete:  # a peak for each outcome, if they do not overlap
            apart = np.abs(np.diff(centers)) > PEAKS_APART * spreads[1:]
            if apart.sum() >= MOST_MARKS:
                raise HyptoolError(
                    f"{self.text} has over the limit of {MOST_MARKS} separate peaks. Use the rule "
                    "significance with a left or right tail, or a continuous law for the parameter."
                )
            return distinct(centers[1:][apart], (centers[1:] + centers[:-1])[apart] / 2)
        narrow = spreads < self.spread / 4
        return distinct(centers[narrow] + spreads[narrow] * np.arange(-8, 9)[:, None])

    def moments(self) -> tuple[Exact | None, Exact | None]:
        return self._moments

    @cached_property
    def _moments(self) -> tuple[Exact | None, Exact | None]:
        tolerance = self.tail_error + float(self._rounding_error(as_floats(1)))
        return total_moments(self.mixing, self.conditional, float(self.center), tolerance)

    def draw(self, random: Random, size: Shape) -> Array:
        return self.conditional.draw(random, self.mixing_law.draw(random, size), self.mixing_law.discrete)

    def same_as(self, other: Distribution) -> bool:
        """Tell whether the mixing laws are the same, and so are the conditional laws all over the grid."""
        if not (isinstance(other, Compound) and self.mixing_law.same_as(other.mixing_law)):
            return False
        theta = as_batch(self.mixing.grid)
        return self.conditional.at(theta).same_as(other.conditional.at(theta))


def _upper_limit(ends: Array, goes_on: Array) -> Array:
    """Return the least upper bound of a support's end, from its values on the grid of theta.

    The grid's outermost steps double or halve theta's distance. An end that still grows or shrinks there
    in proportion tends to infinity or to 0. `goes_on` tells at which ends of the grid theta goes further.
    """
    highest = ends.max()
    for outermost, inner in ends[[[0, 1], [-1, -2]]][goes_on]:
        if outermost == highest and outermost - inner > abs(outermost) / 10:
            return as_floats(np.inf if highest > 0 else 0)
    return as_floats(highest)


def _log_density_of(law: Distribution, x: Array) -> Array:
    return law.log_density(x)


def _log_lower_of(law: Distribution, x: Array) -> Array:
    return law.log_tails(x)[0]


def _log_upper_of(law: Distribution, x: Array) -> Array:
    return law.log_tails(x)[1]


def _log_between_of(law: Distribution, low: Array, high: Array) -> Array:
    return law.log_between(low, high)
