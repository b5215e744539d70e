"""Boundaries for planned looks at a z statistic. Throughout, `log_alpha` is that of one side."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import Probability
from hyptool.sequential.looks import log_upper_tail, walk

TOLERANCE = 1e-11
MOST_STEPS = 60


@dataclass(frozen=True)
class Peek:
    """Each mapping gives, for each kind of boundary, one value per look."""

    looks: int
    alpha: float
    tail: str
    times: tuple[float, ...]
    naive_alpha: Probability
    naive_alpha_by_look: tuple[Probability, ...]
    boundaries: Mapping[str, tuple[float, ...]]  # z; negative for the left tail
    nominal_p: Mapping[str, tuple[Probability, ...]]
    alpha_spent: Mapping[str, tuple[Probability, ...]]  # cumulative
    method: str = "numerical"
    planned: float | None = None  # the rows of which `times` are shares, if alpha is spent by a plan
    final: bool = True  # whether the last look spends all the alpha that is left
    notes: tuple[str, ...] = ()
    # For a power that was asked for, each boundary's sample sizes as multiples of a fixed test's:
    power: float | None = None
    inflation: Mapping[str, float] | None = None  # the largest
    expected_h1: Mapping[str, float] | None = None  # the mean under H1


@dataclass(frozen=True)
class Boundary:
    z: Array
    log_spent: Array  # log P(a false alarm by each look), both sides together


def _upper_z(log_p: float) -> float:
    z = -float(ndtri_exp(log_p))
    if z < 30:
        return z
    return z + (log_upper_tail(z) - log_p) / z  # a Newton step: SciPy's inverse loses digits far out


def secant(excess: Callable[[float], float], z: float, slope: float) -> float:
    """The root of a smooth convex or concave function, in few of its costly evaluations."""
    value = excess(z)
    for _ in range(MOST_STEPS):
        step = -value / slope
        if abs(value) < TOLERANCE or abs(step) < 1e-14 * abs(z):
            return z
        z, previous = z + step, value
        value = excess(z)
        slope = (value - previous) / step
    raise HyptoolError("the boundary cannot be found to 6 digits. Space the looks more evenly.")


def _boundary(z: Array, log_crossings: Array, sides: int) -> Boundary:
    return Boundary(z, np.logaddexp.accumulate(log_crossings) + math.log(sides))


def _given(z: Array, times: Sequence[float], sides: int) -> Boundary:
    return _boundary(*walk(times, sides, lambda look, _: float(z[look])), sides)


def naive(times: Sequence[float], log_alpha: float, sides: int) -> Boundary:
    """The fixed-sample test, repeated at every look."""
    return _given(np.full(len(times), _upper_z(log_alpha)), times, sides)


def _wang_tsiatis(power: float, times: Sequence[float], log_alpha: float, sides: int) -> Boundary:
    """z = c / t^power, with the c that spends alpha in all."""
    shape, fixed = np.array(times) ** -power, _upper_z(log_alpha)
    tried = {}

    def excess(c: float) -> float:
        tried[c] = _given(c * shape, times, sides)
        return _upper_z(tried[c].log_spent[-1] - math.log(sides)) - fixed

    return tried[secant(excess, fixed + 0.2 * (len(times) > 1), slope=1)]


def _spending(
    log_spent_by: Callable[[Array, float], Array],
    times: Sequence[float],
    log_alpha: float,
    sides: int,
    final: bool = True,
) -> Boundary:
    """Lan and DeMets: each look's z spends what the spending function has released since the last.

    A `final` last look spends the rest, whatever its time. Its correlation with the others is still that
    of its true time.
    """
    log_spent = log_spent_by(np.array([*times[:-1], 1.0] if final else times), log_alpha)
    log_released = log_spent + np.log(-np.expm1(-np.diff(log_spent, prepend=-np.inf)))
    z = math.inf

    def choose(look: int, log_crossing: Callable[[float], float]) -> float:
        nonlocal z
        start = min(z, _upper_z(log_released[look]))
        # Too steep a slope keeps the first step short: a long one could leave the paths far behind.
        z = secant(lambda z: log_released[look] - log_crossing(z), start, slope=1000 + abs(start))
        return z

    return _boundary(*walk(times, sides, choose), sides)


def _like_pocock(t: Array, log_alpha: float) -> Array:
    """alpha ln(1 + (e - 1) t)"""
    return np.asarray(log_alpha + np.log(np.log1p((math.e - 1) * t)))


def _like_obrien_fleming(t: Array, log_alpha: float) -> Array:
    """2 - 2 Phi(z(alpha / 2) / sqrt(t))"""
    log_tail: Array = log_ndtr(-_upper_z(log_alpha - math.log(2)) / np.sqrt(t))
    return math.log(2) + log_tail


Solver = Callable[[Sequence[float], float, int], Boundary]


def spending_boundaries(final: bool) -> dict[str, Solver]:
    """The boundaries whose value at a look depends on no later look."""
    return {
        "spending-pocock": partial(_spending, _like_pocock, final=final),
        "spending-obrien-fleming": partial(_spending, _like_obrien_fleming, final=final),
    }


BOUNDARIES: dict[str, Solver] = {
    "pocock": partial(_wang_tsiatis, 0),
    "obrien-fleming": partial(_wang_tsiatis, 0.5),
    **spending_boundaries(final=True),
}
