"""Tests of a figure against a simulation, each of which a right figure fails about once in a million."""

import math

import numpy as np
from scipy import stats

import hyptool
from hyptool.report.serial import plain

STANDARD_ERRORS = 5
CHANCE = 2 * stats.norm.sf(STANDARD_ERRORS)
ROUNDING = 1e-9  # a statistic this near a limit has reached it
END_ROUNDING = 1e-12  # the end of a region may lie as little as 1e-11 beside an atom


def designed(spec):
    """The JSON of the spec's one design."""
    (design,) = hyptool.design(spec).designs
    return plain(design)


def assert_is_mean(design, name, sample, unseen=1):
    """An outcome that differs by `unseen` may be too rare to leave a trace in the sample's variance."""
    value, mean = design[name], sample.mean()
    margin = STANDARD_ERRORS * sample.std() / math.sqrt(len(sample)) - math.log(CHANCE) * unseen / len(sample)
    allowed = margin + abs(value) * design["relative_error"]
    assert abs(value - mean) <= allowed, f"{name} is {value}, but simulated {mean} +- {margin}"


def assert_is_chance(design, name, events, value=None):
    """By the binomial law of the number of events."""
    value = design[name] if value is None else value
    low, high = np.clip(value * (1 + np.array([-1, 1]) * design["relative_error"]), 0, 1)
    count, trials = np.count_nonzero(events), len(events)
    tail = min(stats.binom.cdf(count, trials, low), stats.binom.sf(count - 1, trials, high))
    assert tail >= CHANCE / 2, f"{name} is {value}, but simulated {count / trials} in {trials} trials"


def assert_at_most(design, value, bound):
    assert value <= bound * (1 + design["relative_error"] + ROUNDING), f"{value} is beyond its target {bound}"


def inside(piece, values):
    """Whether each value is in a piece of a region, as the JSON gives it."""
    is_inside = np.ones(len(values), bool)
    for end, side in (("low", 1), ("high", -1)):
        if piece[end] is not None and math.isfinite(piece[end]):
            beyond, rounding = side * (values - piece[end]), END_ROUNDING * (abs(piece[end]) + 1)
            is_inside &= beyond >= -rounding if piece[f"{end}_closed"] else beyond > rounding
        elif piece[end] is not None:
            is_inside &= (
                side * values >= side * piece[end]
                if piece[f"{end}_closed"]
                else side * values > side * piece[end]
            )
    return is_inside


def in_region(pieces, values):
    return sum((inside(piece, values) for piece in pieces), np.zeros(len(values), bool))
