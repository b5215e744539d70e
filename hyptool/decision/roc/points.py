"""Known points of the ROC curve of log L, and the geometry of the segments between them.

Each point is a rule "log L > t", drawn at (P_FA, power). The curve is concave and its slope at that point is
exp(t), so a threshold is also the log of a tangent's slope. Probabilities are held as logs, each with its
complement, so that both ends of the curve keep their digits.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG, allowed_error
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import log_difference

TIE = 1e-9  # thresholds that differ by this little, relative to their size, count as one
LARGEST_ROUNDING = 1e-10  # a larger relative step between two points is never put down to rounding
WORST_POINT_ERROR = 1e-4  # a point with a larger relative error is left out of the output

# The output has about one row for each step of P_FA or P_Miss, on a linear axis and on a log axis.
LINEAR_STEPS = 100
LOG_STEPS = 120
USUAL_LOG_FLOOR = math.log(1e-15)  # the log axis reaches down at least this far
LOWEST_LOG_FLOOR = -1e13
FLOOR_DEPTH = 6  # it also reaches this many times the log of the error at which P_FA = P_Miss


class _Columns(NamedTuple):
    """The fields of `RocPoints`, apart because a NamedTuple itself cannot cache properties."""

    threshold: Array  # on log L
    log_fa: Array
    log_quiet: Array  # log(1 - P_FA)
    log_miss: Array
    log_power: Array  # log(1 - P_Miss)
    error: Array  # the relative error of the point's rates


class RocPoints(_Columns):
    """Points in order of falling threshold, and so of rising P_FA. Segment i joins points i and i + 1.

    Each field has an entry for each point. Unless it says otherwise, a property has one for each segment.
    """

    def at(self, index: Array | slice) -> "RocPoints":
        return RocPoints(*(column[index] for column in self))

    def followed_by(self, other: "RocPoints") -> "RocPoints":
        return RocPoints(*np.concatenate([self, other], axis=1))

    @property
    def log_rates(self) -> tuple[Array, Array, Array, Array]:
        return self.log_fa, self.log_quiet, self.log_miss, self.log_power

    @property
    def accurate(self) -> Array:
        """For each point, whether its rates are accurate enough to report.

        The limit is wider where a rate is so small that even its log has few digits after the point.
        """
        smallest_log = np.nan_to_num(np.min(self.log_rates, axis=0), neginf=0)  # a rate of 0 is exact
        within_limit = self.error < allowed_error(WORST_POINT_ERROR, smallest_log)
        return np.asarray(within_limit & (smallest_log >= SMALLEST_LOG))

    @cached_property
    def log_steps(self) -> tuple[Array, Array]:
        """The logs of each segment's width (its rise in P_FA) and height (its rise in power)."""
        log_rounding = np.log(np.minimum(self.error[:-1] + self.error[1:], LARGEST_ROUNDING))
        log_width = _log_rises(self.log_fa, self.log_quiet, log_rounding)
        log_height = _log_rises(self.log_power, self.log_miss, log_rounding)
        return log_width, log_height

    @cached_property
    def log_slopes(self) -> Array:
        """The log of each segment's slope, which by concavity lies between the thresholds at its ends."""
        log_width, log_height = self.log_steps
        return as_floats(np.clip(log_height - log_width, self.threshold[1:], self.threshold[:-1]))

    @cached_property
    def straight(self) -> Array:
        """Whether the curve is the segment itself, as it is where log L has one value between the ends."""
        # The thresholds tried beside an atom are two tie widths apart, one on either side.
        ends_are_tied = -np.diff(self.threshold) < 3 * tie_width(self.log_slopes)
        return np.asarray(~np.isfinite(self.log_slopes) | ends_are_tied)

    @cached_property
    def triangle_areas(self) -> Array:
        """The area between each segment and the tangents at its ends. The curve lies in that triangle."""
        log_width, log_height = self.log_steps
        # By how much, in logs, the first tangent is steeper than the segment and the second is flatter.
        steeper = self.threshold[:-1] - self.log_slopes
        flatter = self.log_slopes - self.threshold[1:]
        # The triangle's area as a share of width * height / 2.
        share = np.expm1(-steeper) * np.expm1(-flatter) / -np.expm1(-steeper - flatter)
        return as_floats(np.nan_to_num(np.exp(log_width + log_height) * share / 2))

    @cached_property
    def area_errors(self) -> Array:
        """The error in the area under each segment that comes from the errors of its ends' rates.

        It is the error in P_FA times the step in P_Miss, plus the error in P_Miss times the step in P_FA.
        """
        rates = np.exp([self.log_fa, self.log_miss])
        point_errors = np.minimum(self.error, 1) * rates
        fa_error, miss_error = np.minimum(point_errors[:, :-1], point_errors[:, 1:])
        fa_step, miss_step = np.abs(np.diff(rates))
        return as_floats(fa_error * miss_step + miss_error * fa_step)

    @cached_property
    def log_floor(self) -> float:
        """The log of the smallest P_FA or P_Miss that the output should cover: one number for the curve.

        If the hypotheses lie far apart, the whole bend of the curve is far below the usual floor.
        """
        log_minimax_error = np.maximum(self.log_fa, self.log_miss).min()
        if log_minimax_error > -np.inf:
            return float(np.clip(FLOOR_DEPTH * log_minimax_error, LOWEST_LOG_FLOOR, USUAL_LOG_FLOOR))
        return USUAL_LOG_FLOOR

    @cached_property
    def lengths_in_rows(self) -> Array:
        """How many rows of output each segment is worth: the most steps that it spans on any axis."""
        logs = np.array([self.log_fa, self.log_miss])
        on_linear_axes = np.exp(logs) * LINEAR_STEPS
        on_log_axes = np.maximum(logs, self.log_floor) / self.log_floor * LOG_STEPS
        return as_floats(np.abs(np.diff([*on_linear_axes, *on_log_axes])).max(axis=0))


# The rule that never alarms, and the rule that always does.
END_POINTS = RocPoints(
    threshold=as_floats([np.inf, -np.inf]),
    log_fa=as_floats([-np.inf, 0]),
    log_quiet=as_floats([0, -np.inf]),
    log_miss=as_floats([0, -np.inf]),
    log_power=as_floats([-np.inf, 0]),
    error=as_floats([0, 0]),
)


def tie_width(threshold: Array) -> Array:
    """Return the distance within which another threshold counts as equal to this one."""
    return as_floats(TIE * np.maximum(np.abs(threshold), 1))


def _log_rises(log_p: Array, log_complement: Array, log_rounding: Array) -> Array:
    """Return log(p[i + 1] - p[i]) for a rising p, from p or from 1 - p, whichever is smaller.

    A rise within the relative error exp(`log_rounding`) counts as 0: it is one point computed twice.
    """
    from_p = log_difference(log_p[1:], log_p[:-1])
    from_complement = log_difference(log_complement[:-1], log_complement[1:])
    log_rise = np.where(log_p[1:] < log_complement[:-1], from_p, from_complement)
    log_error = log_rounding + np.minimum(log_p[1:], log_complement[:-1])
    return np.where(log_rise < log_error, -np.inf, log_rise)
