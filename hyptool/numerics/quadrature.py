"""Adaptive quadrature, in logs, of many positive integrands at once. It also sums over whole numbers.

1. Each integral starts as a list of panels, on each of which the integrand is interpolated by a polynomial
   at Chebyshev's points (the Clenshaw-Curtis rule). The ends are among them, so no step can be missed.
2. The polynomial's integral is the panel's estimate, and its last coefficients bound the error.
3. A narrow peak may hide between two nodes. Its log still shows as a sharp local maximum, however far
   below the peak the nodes are, and the error is raised to what that peak could hold.
4. Every panel whose error matters to its integral is split, until none does.

Arrays have a row for each panel and, where they hold values at nodes, a column for each node.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cache, lru_cache
from typing import Self

import numpy as np
from numpy.polynomial import chebyshev

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import magnitude

DEGREE = 24
CHECKED_COEFFICIENTS = 3  # one alone may vanish by symmetry or by chance
TOLERANCE = 2e-11  # of one panel, relative to the whole integral
PARTS = 4  # into which a panel is split; more than two, as every round has a fixed cost
MOST_ROUNDS = 80
MOST_PANELS = 3000  # for each integral, beyond those that it started with
SHARP_PEAK = 1.5  # a local maximum of the log is unresolved if a neighbouring node is this much lower
HIDDEN_RISE = 40  # above such a node, in drops: enough for a power law over all the digits of a double
PROBE = 1e-6  # an extra node lies this share of a panel inside each end, to show a peak next to the end

_CHEBYSHEV_SHARES = np.sin(np.pi / 2 * np.arange(DEGREE + 1) / DEGREE) ** 2  # of the way across a panel
_PROBE_PLACES = [1, DEGREE]  # where `np.insert` puts the two extra nodes

# Maps the number of each panel's integral, as a column, and the panels' nodes to the integrand's logs.
LogIntegrand = Callable[[Array, Array], Array]


@dataclass(frozen=True)
class Panels:
    """Intervals from `low` to `high`, each a part of the integral numbered `owner`.

    Nodes are spaced evenly in the log of the distance from `origin`, a point outside the panel. So one
    panel can span many orders of magnitude of a heavy tail or a pole. Next to a pole, the integrand is
    like that distance to the given `power`, which tells how to undo the rounding of the nodes.
    """

    owner: Array
    low: Array
    high: Array
    origin: Array
    power: Array

    def taken(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def joined(self, other: Self) -> Self:
        names = [field.name for field in fields(self)]
        return type(self)(*(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    def split(self) -> Self:
        edges = self._split_points()
        parts = self.taken(np.repeat(np.arange(len(edges)), PARTS))
        parts = replace(parts, low=edges[:, :-1].ravel(), high=edges[:, 1:].ravel())
        return parts.taken(parts.low < parts.high)

    def _split_points(self) -> Array:
        points, _, _ = self._geometric(np.linspace(0, 1, PARTS + 1))
        points[:, 0], points[:, -1] = self.low, self.high
        return points

    def _geometric(self, shares: Array) -> tuple[Array, Array, Array]:
        """Return the points at these shares, their distances from the origin, and each panel's log width."""
        rising = self.origin < self.low
        near = np.where(rising, self.low, self.high)[:, None]
        offset = near - self.origin[:, None]
        log_width = np.log1p((self.high - self.low)[:, None] / np.abs(offset))
        growth = np.expm1(np.where(rising[:, None], shares, 1 - shares) * log_width)
        return near + offset * growth, np.abs(offset) * (1 + growth), log_width

    def nodes(self) -> tuple[Array, Array]:
        """Return the nodes, and the log of the factor by which the integrand is multiplied at each."""
        points, distances, log_width = self._geometric(_with_probes(_CHEBYSHEV_SHARES, PROBE, 1 - PROBE))
        # Just inside the ends, where a jump of the integrand belongs to the neighbouring panel.
        inside = np.nextafter(self.low, self.high)[:, None], np.nextafter(self.high, self.low)[:, None]
        points = np.clip(points, *inside)
        log_factors = np.log(distances * log_width)
        if self.power.any():
            log_factors += self.power[:, None] * np.log(distances / np.abs(points - self.origin[:, None]))
        return points, log_factors

    def apply_rule(self, values: Array) -> Array:
        """Return, in columns, each panel's integral and the last coefficients of its polynomial."""
        return as_floats(np.einsum("pn,rn->pr", values, _integration_rule()))

    def resolution(self) -> Array:
        """Return the share of each panel by which rounding may displace a node."""
        size = np.maximum(np.abs(self.low), np.abs(self.high))
        return as_floats(EPSILON * size / (self.high - self.low))

    def is_exact(self) -> Array:
        return np.zeros(len(self.low), bool)


class WholePanels(Panels):
    """The whole numbers from `low` up to, but without, `high`. They are summed instead of integrated.

    A short panel is summed term by term. On a long one the nodes are whole numbers near Chebyshev's points,
    and the polynomial through them is summed.
    """

    def _split_points(self) -> Array:
        return np.rint(super()._split_points())

    def _rules(self) -> tuple[Array, Array]:
        lengths, index = np.unique(self.high - self.low, return_inverse=True)
        steps, rules = zip(*map(_summation_rule, lengths.tolist()), strict=True)
        return as_floats(steps)[index], as_floats(rules)[index]

    def nodes(self) -> tuple[Array, Array]:
        steps, _ = self._rules()
        return self.low[:, None] + steps, np.log(self.high - self.low)[:, None]

    def apply_rule(self, values: Array) -> Array:
        _, rules = self._rules()
        return as_floats(np.einsum("pn,prn->pr", values, rules))

    def resolution(self) -> Array:
        return np.zeros(len(self.low))

    def is_exact(self) -> Array:
        return np.asarray(self.high - self.low <= DEGREE + 1)


def _with_probes(row: Array, first: float, last: float) -> Array:
    return np.insert(row, _PROBE_PLACES, [first, last], axis=-1)


@cache
def _integration_rule() -> Array:
    return _rule(_CHEBYSHEV_SHARES, _polynomial_means())


def _polynomial_means() -> Array:
    """Return the mean of each Chebyshev polynomial over [-1, 1]."""
    return as_floats([0 if degree % 2 else 1 / (1 - degree**2) for degree in range(DEGREE + 1)])


def _rule(shares: Array, means: Array) -> Array:
    """Return the rows that turn values at the nodes into their polynomial's mean and last coefficients."""
    to_coefficients = np.linalg.inv(chebyshev.chebvander(2 * shares - 1, DEGREE))
    return _with_probes(np.vstack([means @ to_coefficients, to_coefficients[-CHECKED_COEFFICIENTS:]]), 0, 0)


@lru_cache(4096)
def _summation_rule(length: float) -> tuple[Array, Array]:
    """Return the nodes among 0, 1, ..., length - 1, and the rule for the mean over all those numbers."""
    counts = np.arange(DEGREE + 1.0)
    last = length - 1
    if last <= DEGREE:
        rule = np.zeros((1 + CHECKED_COEFFICIENTS, DEGREE + 1))
        rule[0] = (counts <= last) / length
        return _with_probes(np.minimum(counts, last), 0, last), _with_probes(rule, 0, 0)
    steps = np.clip(np.rint(_CHEBYSHEV_SHARES * last), counts, last - counts[::-1])
    corrections = _euler_maclaurin_terms() @ (2 / last) ** np.arange(1, DEGREE, 2)
    sums = last * _polynomial_means() + (counts % 2 == 0) + corrections
    probe = math.ceil(PROBE * last)
    return _with_probes(steps, probe, last - probe), _rule(steps / last, sums / length)


@cache
def _euler_maclaurin_terms() -> Array:
    """Return B_2k / (2k)! times the change over [-1, 1] of derivative 2k - 1 of each Chebyshev polynomial."""
    from scipy.special import bernoulli

    degrees = np.arange(DEGREE + 1)
    at_one = np.cumprod([(degrees**2 - order**2) / (2 * order + 1) for order in range(DEGREE)], axis=0)
    changes = 2 * at_one[::2] * (degrees % 2 == 0)
    factors = bernoulli(DEGREE)[2::2] / as_floats([math.factorial(k) for k in range(2, DEGREE + 1, 2)])
    return as_floats(changes.T * factors)


def _estimates(log_integrand: LogIntegrand, panels: Panels) -> Array:
    """Return three rows: the log of each panel's integral, that of its error, and whether a split helps."""
    points, log_factors = panels.nodes()
    logs = log_integrand(panels.owner[:, None], points) + log_factors
    logs = np.where(logs < np.inf, logs, -np.inf)  # a node that falls on a pole is left out
    top = logs.max(axis=1)
    unit = np.where(top > -np.inf, top, 0)
    values = np.exp(logs - unit[:, None])
    results = panels.apply_rule(values)
    error = np.abs(results[:, 1:]).max(axis=1)

    drop_left, drop_right = logs[:, 1:-1] - logs[:, :-2], logs[:, 1:-1] - logs[:, 2:]
    drop = np.maximum(drop_left, drop_right)
    least_drop = SHARP_PEAK + 100 * EPSILON * np.abs(logs[:, 1:-1])
    sharp = (drop_left > 0) & (drop_right > 0) & (drop > least_drop) & (drop < np.inf)
    sharp &= ~panels.is_exact()[:, None]
    log_hidden = np.where(sharp, logs[:, 1:-1] + HIDDEN_RISE * drop, -np.inf).max(axis=1)

    rounding = np.abs(np.diff(values, axis=1)).sum(axis=1) * panels.resolution()
    log_error = np.maximum(unit + np.log(error), log_hidden)
    improvable = log_error > unit + np.log(rounding)
    improvable &= panels.resolution() < 1 / (2 * PARTS)
    return np.stack([unit + np.log(np.maximum(results[:, 0], 0)), log_error, improvable])


def _log_sums(logs: Array, owner: Array, start: Array) -> Array:
    """Return, for each integral, the log of the sum of exp(start) and of exp(logs) over its panels."""
    top = start.copy()
    np.maximum.at(top, owner, logs)
    top = np.where(np.isfinite(top), top, 0)
    return as_floats(
        top + np.log(np.exp(start - top) + np.bincount(owner, np.exp(logs - top[owner]), len(top)))
    )


def error_in_log(log_value: Array, log_error: Array) -> Array:
    """Return the error of log_value, which is the value's relative error if that is small."""
    return np.where(log_error == -np.inf, 0, np.logaddexp(0, log_error - log_value))


@ignore_float_errors
def log_integrals(log_integrand: LogIntegrand, panels: Panels, log_known: Array) -> tuple[Array, Array]:
    """Return the log of each integral, and the log of a bound on its error.

    `log_known` has an entry for each integral: the log of a part that is added to those of its panels.
    """
    count = len(log_known)
    if not len(panels.owner):
        return log_known, np.full(count, -np.inf)
    estimates = _estimates(log_integrand, panels)
    most_panels = np.bincount(panels.owner, minlength=count) + MOST_PANELS
    for _ in range(MOST_ROUNDS):
        log_values, log_errors, improvable = estimates
        totals = _log_sums(log_values, panels.owner, log_known)[panels.owner]
        matters = error_in_log(totals, log_errors) > TOLERANCE + 8 * EPSILON * magnitude(totals)
        affordable = np.bincount(panels.owner, minlength=count) < most_panels
        to_split = matters & (improvable > 0) & affordable[panels.owner]
        if not to_split.any():
            break
        parts = panels.taken(to_split).split()
        panels = panels.taken(~to_split).joined(parts)
        estimates = np.hstack([estimates[:, ~to_split], _estimates(log_integrand, parts)])
    log_values, log_errors, _ = estimates
    return (
        _log_sums(log_values, panels.owner, log_known),
        _log_sums(log_errors, panels.owner, np.full(count, -np.inf)),
    )
