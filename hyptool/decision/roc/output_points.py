"""Chooses which points of a traced ROC curve become rows of the output.

Tracing finds many more points than a table or a plot needs. The rows are the curve's corners, and enough
other points for it to look smooth on both linear and log axes.
"""

import math

import numpy as np

from hyptool.decision.roc.points import END_POINTS, LOG_STEPS, RocPoints
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement

MOST_CORNERS = 2000  # a discrete curve with no more corners than this lists them all
SEGMENT_PARTS = 400  # a segment is interpolated at this many even steps
END_PARTS = 8  # except that so many steps at either end give way to steps that are even in the log


def output_rows(traced: RocPoints, discrete: bool) -> RocPoints:
    """Return the points to report. `discrete` says that log L has only atoms."""
    points, straight = _distinct_accurate_points(traced)
    lengths = points.lengths_in_rows
    list_every_corner = discrete and (lengths > 0).sum() <= MOST_CORNERS
    long_and_straight = straight & (lengths > (0 if list_every_corner else 1))
    # Corners are the ends of those segments, and the ends of the curve.
    is_corner = np.append(long_and_straight, True) | np.append(True, long_and_straight)
    if not discrete:
        # Where log L is constant on an interval of x, a rule can take any part of the interval.
        # So every point of that segment is a rule without a coin.
        points, origins = interpolated(points, long_and_straight & np.isfinite(points.threshold[:-1]))
        is_original = np.diff(origins, prepend=-1) > 0
        is_corner = is_corner[origins] & is_original
    # Besides corners, keep a point each time the distance along the curve passes a whole number of rows.
    whole_rows = np.floor(np.cumsum(points.lengths_in_rows))
    starts_a_row = np.append(True, np.diff(whole_rows, prepend=0) > 0)
    rows = points.at(is_corner | starts_a_row)
    rows.threshold[0] = np.inf
    return rows


def _distinct_accurate_points(traced: RocPoints) -> tuple[RocPoints, Array]:
    """Return the points that are distinct and accurate, from (0, 0) on, and which segments are straight."""
    differs_from_next = np.logaddexp(*traced.log_steps) > -np.inf
    # A corner is reported at its lowest threshold: the value of log L on the straight segment after it.
    thresholds = np.where(traced.straight & differs_from_next, traced.log_slopes, traced.threshold[:-1])
    keep = np.append(differs_from_next, True) & traced.accurate
    points = traced._replace(threshold=np.append(thresholds, -np.inf)).at(keep)
    straight = np.append(traced.straight, False)[keep][:-1]
    if points.log_fa[0] > -np.inf or points.log_power[0] > -np.inf:
        points = END_POINTS.at(slice(1)).followed_by(points)
        straight = np.append(False, straight)
    return points, straight


@ignore_float_errors
def interpolated(points: RocPoints, chosen: Array) -> tuple[RocPoints, Array]:
    """Return the points with more added, by linear interpolation, along each segment that `chosen` marks.

    Also returns each point's origin: its own index in `points`, or for an added point the index of its
    segment's start, whose threshold and error it takes.
    """
    log_start_weights, log_end_weights = _log_weights(points.log_floor)
    counts = np.where(np.append(chosen, False), len(log_end_weights), 1)  # of points with each origin
    origins = np.repeat(np.arange(len(counts)), counts)
    ends = np.minimum(origins + 1, len(counts) - 1)
    steps = np.arange(len(origins)) - (np.cumsum(counts) - counts)[origins]  # 0, 1, ... along each segment

    def mixed(log_rate: Array) -> Array:
        from_start = log_rate[origins] + log_start_weights[steps]
        from_end = log_rate[ends] + log_end_weights[steps]
        return as_floats(np.minimum(np.logaddexp(from_start, from_end), 0))

    log_fa, log_quiet, log_miss, log_power = map(mixed, points.log_rates)
    thresholds, errors = points.threshold[origins], points.error[origins]
    return RocPoints(thresholds, log_fa, log_quiet, log_miss, log_power, errors), origins


def _log_weights(log_floor: float) -> tuple[Array, Array]:
    """Return log(1 - w) and log w for the shares w of a segment at which to interpolate, from w = 0 up."""
    near_start = np.linspace(log_floor, math.log(END_PARTS / SEGMENT_PARTS), 2 * LOG_STEPS)
    up_to_middle = np.log(np.arange(END_PARTS + 1, SEGMENT_PARTS // 2) / SEGMENT_PARTS)
    first_half = np.concatenate([near_start, up_to_middle])
    return (
        np.concatenate([[0], log_complement(first_half), first_half[::-1]]),
        np.concatenate([[-np.inf], first_half, log_complement(first_half[::-1])]),
    )
