"""Known points of an ROC curve, and the geometry of the segments between them."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement, log_difference

TIE = 1e-9  # thresholds this close count as one
ROUNDING = 1e-10
LOG_FLOOR = math.log(1e-15)  # the rows reach at least so far down
LINEAR_STEPS, LOG_STEPS = 100, 120


class _Columns(NamedTuple):
    threshold: Array
    log_fa: Array
    log_quiet: Array
    log_miss: Array
    log_power: Array
    error: Array


class RocPoints(_Columns):
    """In order of falling threshold. Segment i joins points i and i + 1."""

    def at(self, index: Array | slice) -> "RocPoints":
        return RocPoints(*(column[index] for column in self))

    @cached_property
    def log_steps(self) -> tuple[Array, Array]:
        """The log of each segment's width and height."""
        noise = np.log(np.minimum(self.error[:-1] + self.error[1:], ROUNDING))
        width = _log_growth(self.log_fa, self.log_quiet, noise)
        return width, _log_growth(self.log_power, self.log_miss, noise)

    @cached_property
    def log_slopes(self) -> Array:
        width, height = self.log_steps
        return as_floats(np.clip(height - width, self.threshold[1:], self.threshold[:-1]))

    @cached_property
    def straight(self) -> Array:
        """The segments that hold a single value of log L."""
        slope = self.log_slopes
        return np.asarray(~np.isfinite(slope) | (-np.diff(self.threshold) < 3 * tie_width(slope)))

    @cached_property
    def triangles(self) -> Array:
        """The area between each segment and the tangents at its ends."""
        slope = self.log_slopes
        upper, lower = self.threshold[:-1] - slope, slope - self.threshold[1:]
        shape = np.expm1(-upper) * np.expm1(-lower) / -np.expm1(-upper - lower)
        return as_floats(np.nan_to_num(np.exp(np.add(*self.log_steps)) * shape / 2))

    @cached_property
    def blurs(self) -> Array:
        """The area that the rates' own errors leave open: each rate's error times the other's step."""
        rates = np.exp([self.log_fa, self.log_miss])
        shifts = np.minimum(self.error, 1) * rates
        return as_floats(
            (np.abs(np.diff(rates))[::-1] * np.minimum(shifts[:, :-1], shifts[:, 1:])).sum(axis=0)
        )

    @cached_property
    def log_floor(self) -> float:
        """Hypotheses that lie far apart have their whole bend far below the usual floor."""
        balanced = np.maximum(self.log_fa, self.log_miss).min()
        return float(np.clip(6 * balanced, -1e13, LOG_FLOOR)) if balanced > -np.inf else LOG_FLOOR

    @cached_property
    def gaps(self) -> Array:
        """Each segment's length in rows of output, on linear or log axes, whichever needs more."""
        floor, errors = self.log_floor, np.array([self.log_fa, self.log_miss])
        places = [*np.exp(errors) * LINEAR_STEPS, *np.maximum(errors, floor) / floor * LOG_STEPS]
        return as_floats(np.abs(np.diff(places)).max(axis=0))


ENDS = RocPoints(
    *as_floats([[np.inf, -np.inf], [-np.inf, 0], [0, -np.inf], [0, -np.inf], [-np.inf, 0], [0, 0]])
)


def _log_growth(log_p: Array, log_rest: Array, log_noise: Array) -> Array:
    """Two readings of one corner may differ by rounding, which is no step."""
    from_rest = log_difference(log_rest[:-1], log_rest[1:])
    step = np.where(log_p[1:] < log_rest[:-1], log_difference(log_p[1:], log_p[:-1]), from_rest)
    return np.where(step < log_noise + np.minimum(log_p[1:], log_rest[:-1]), -np.inf, step)


def tie_width(threshold: Array) -> Array:
    return as_floats(TIE * np.maximum(np.abs(threshold), 1))


@ignore_float_errors
def between(points: RocPoints, segments: Array) -> tuple[RocPoints, Array]:
    """With more points along some segments, and for each point the one that it follows."""
    tiny = np.linspace(points.log_floor, math.log(8 / 400), 2 * LOG_STEPS)
    lower = np.concatenate([tiny, np.log(np.arange(9, 200) / 400)])
    onward = np.concatenate([[-np.inf], lower, log_complement(lower[::-1])])
    back = np.concatenate([[0], log_complement(lower), lower[::-1]])
    counts = np.where(np.append(segments, False), len(onward), 1)
    origin = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(origin)) - (np.cumsum(counts) - counts)[origin]
    following = np.minimum(origin + 1, len(counts) - 1)
    mixed = (np.logaddexp(log[origin] + back[place], log[following] + onward[place]) for log in points[1:5])
    return RocPoints(
        *as_floats([points.threshold[origin], *np.minimum(list(mixed), 0), points.error[origin]])
    ), origin
