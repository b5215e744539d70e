"""Adaptive quadrature for the law of y = g(X), where X has a density and g is piecewise monotone.

The range of X is cut into intervals, the panels, and each panel gets the 9-point Gauss-Lobatto rule. A node
x then stands for the value y = g(x), with the probability (density at x) * (quadrature weight). Callers
estimate each panel's error and split those that need it.

SciPy's integrators return one integral. A sum needs the nodes themselves, with weights kept as logs.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone

# Lobatto's rule on [0, 1]. It includes the ends, so it also sees a kink or a steep layer next to one.
_DEGREE = 8
_LEGENDRE = legendre.Legendre.basis(_DEGREE)
_ROOTS = np.concatenate([[-1], _LEGENDRE.deriv().roots().real, [1]])  # newer NumPy gives complex roots
NODES = (_ROOTS + 1) / 2
WEIGHTS = 1 / (_DEGREE * (_DEGREE + 1) * _LEGENDRE(_ROOTS) ** 2)
MIDDLE = len(NODES) // 2  # the index of the middle node
# Takes a function's values at the nodes, times the weights, to the coefficients of its Legendre series.
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_ROOTS, _DEGREE)).T / WEIGHTS[:, None]
_QUARTERS = np.linspace(0, 1, 5)

FEWEST_DOUBLES = 64  # a panel that spans no more floating-point numbers than this is not split again
NARROW_PANEL = 1e9  # in a panel that spans fewer floating-point numbers, rounding displaces the nodes
GEOMETRIC_FROM = 1.5  # the log ratio of the ends' distances to the anchor from which a split is geometric
ROUNDING_MARGIN = 30  # a Legendre coefficient within this many times its rounding error counts as 0
MOST_PARTS_AT_ONCE, PARTS_OF_WIDE_PANEL = 32, 16  # a panel that needs more parts is cut in several passes
MOST_PASSES = 8


class Panels(NamedTuple):
    """Quadrature panels. `y` and `log_w` have the shape (panels, nodes), the other fields (panels,)."""

    low: Array  # the ends of the panel, in x
    high: Array
    anchor: Array  # the nearest x at which the density or g may be singular
    y: Array  # g at each node
    log_w: Array  # the log of the probability that each node stands for
    rounding_error: Array  # a bound on the rounding error of y in the panel

    def rows(self, chosen: Array) -> "Panels":
        return Panels(*(column[chosen] for column in self))

    def doubles(self) -> Array:
        """Return about how many floating-point numbers each panel spans."""
        spacing = np.spacing(np.maximum(np.abs(self.low), np.abs(self.high)))
        return as_floats((self.high - self.low) / spacing)


@ignore_float_errors
def panels(statistic: PiecewiseMonotone, law: Distribution, low: Array, high: Array, anchor: Array) -> Panels:
    """Return the panels from each `low` to its `high`, for g = `statistic` and X with this `law`.

    A node at which y or the log density is not finite gets no weight. A panel of only such nodes is left out.
    """
    width = high - low
    x = np.minimum(low[:, None] + width[:, None] * NODES, high[:, None])
    y, y_error = (np.reshape(part, x.shape) for part in np.broadcast_arrays(*statistic.evaluate(x.ravel())))
    log_w = law.log_density(x.ravel()).reshape(x.shape) + np.log(WEIGHTS) + np.log(width)[:, None]

    finite = np.isfinite(y) & np.isfinite(log_w)
    first_finite_y = y[np.arange(len(y)), finite.argmax(axis=1)]
    y = np.where(finite, y, first_finite_y[:, None])
    log_w = np.where(finite, log_w, -np.inf)
    y_error = np.where(finite, y_error + EPSILON * np.abs(y), 0).max(axis=1)
    mesh = Panels(low, high, anchor, y, log_w, y_error)

    # Where rounding displaces the nodes, the weights are scaled to add up to the panel's true probability.
    doubles = mesh.doubles()
    narrow = (doubles < NARROW_PANEL) & finite.all(axis=1)
    if narrow.any():
        log_mass = law.log_between(low[narrow], high[narrow])
        mesh.log_w[narrow] += np.nan_to_num(log_mass - np.logaddexp.reduce(log_w[narrow], axis=1))[:, None]
    from_rounding_x = np.ptp(y, axis=1) / doubles
    return mesh._replace(rounding_error=y_error + from_rounding_x).rows(finite.any(axis=1))


@ignore_float_errors
def quartered(statistic: PiecewiseMonotone, law: Distribution, mesh: Panels, chosen: Array) -> Panels:
    """Return the mesh with each `chosen` panel (a mask) split in four. The new panels come last.

    The parts are equal, unless one end is much nearer to the anchor than the other. Their distances from the
    anchor then form a geometric progression, which suits a singularity there.
    """
    low, high, anchor = mesh.low[chosen, None], mesh.high[chosen, None], mesh.anchor[chosen, None]
    low_offset, high_offset = low - anchor, high - anchor
    log_ratio = np.log(np.abs(high_offset)) - np.log(np.abs(low_offset))
    graded = (np.sign(low_offset) == np.sign(high_offset)) & (np.abs(log_ratio) > GEOMETRIC_FROM)
    geometric = anchor + np.sign(low_offset) * np.exp(np.log(np.abs(low_offset)) + log_ratio * _QUARTERS)
    edges = np.clip(np.where(graded, geometric, low + (high - low) * _QUARTERS), low, high)
    edges[:, :1], edges[:, -1:] = low, high
    starts, ends = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    nonempty = starts < ends
    parts = panels(statistic, law, starts[nonempty], ends[nonempty], np.repeat(anchor, 4)[nonempty])
    return Panels(*map(np.concatenate, zip(mesh.rows(~chosen), parts, strict=True)))


@ignore_float_errors
def quadrature_errors(mesh: Panels, weights: Array, relative_error: Array) -> Array:
    """Return an estimate of each panel's quadrature error, from the decay of the integrand's Legendre series.

    `weights`, of shape (panels, nodes), is the integrand times the quadrature weights. `relative_error` is
    its rounding error. The estimate is 0 where the last coefficients are no larger than rounding explains.
    """
    series = np.abs(weights @ _TO_LEGENDRE)
    level, slope = series[:, 0], series[:, 1]
    # Two neighbouring degrees at a time, since symmetry can make either of them vanish.
    middle_terms = series[:, 3] + series[:, 4]
    last_terms = series[:, 7] + series[:, 8]
    rounding = ROUNDING_MARGIN * (level * (relative_error + 1e-14) + slope / mesh.doubles())
    extrapolated = last_terms * np.minimum(1, last_terms / middle_terms)
    return as_floats(np.where(last_terms > rounding, extrapolated, 0))


def subdivided(y: Array, w: Array, y_range: float, negligible: float, most: int) -> tuple[Array, Array]:
    """Return the values and weights of panels, cut until y changes by about `y_range` at most in each.

    `y`, `w` and both results have the shape (panels, nodes). The new nodes come from polynomial
    interpolation, so neither g nor the density is evaluated again. A panel whose weight is at most
    `negligible` stays whole, and `y_range` is widened if there would be many more than `most` parts.
    """
    matters = w.sum(axis=1) > negligible
    done = [(y[~matters], w[~matters])]
    y, w = y[matters], w[matters]
    y_range = max(y_range, float(np.ptp(y, axis=1).sum()) / most)
    for _ in range(MOST_PASSES):
        # Nodes that are four apart span a half to two thirds of the panel, hence the factor.
        largest_change = np.abs(y[:, MIDDLE:] - y[:, : MIDDLE + 1]).max(axis=1)
        parts = np.clip(np.ceil(largest_change * (1.6 / y_range)), 1, 1 << 30)
        done.append((y[parts == 1], w[parts == 1]))
        if (parts == 1).all():
            break
        parts = np.where(parts > MOST_PARTS_AT_ONCE, PARTS_OF_WIDE_PANEL, parts).astype(np.intp)
        y, w = _stacked(
            [_equal_parts(y[parts == k], w[parts == k], int(k)) for k in distinct(parts[parts > 1])]
        )
    else:
        done.append((y, w))
    return _stacked(done)


def _stacked(groups: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    return np.concatenate([y for y, _ in groups]), np.concatenate([w for _, w in groups])


def _equal_parts(y: Array, w: Array, parts: int) -> tuple[Array, Array]:
    """Return the values and weights of these panels, each cut into equal parts, with a row for each part."""
    interpolation = _interpolation_matrix(parts)
    center = y[:, MIDDLE, None]  # taken out, so that a large y costs no digits
    new_y = (y - center) @ interpolation + center
    density = w / (WEIGHTS * parts) @ interpolation
    return new_y.reshape(-1, len(NODES)), density.reshape(-1, len(NODES)) * WEIGHTS


@cache
def _interpolation_matrix(parts: int) -> Array:
    """Return the matrix that takes a polynomial's values at a panel's nodes to those at its parts' nodes."""
    points = (np.arange(parts)[:, None] + NODES).ravel() * (2 / parts) - 1
    return as_floats((_TO_LEGENDRE * WEIGHTS[:, None]) @ legendre.legvander(points, _DEGREE).T)
