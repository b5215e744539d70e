"""Quadrature panels for y = score(X), where X has a density. They are split where a sum needs detail."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone

# Lobatto's rule on [0, 1]. It includes the ends, so no kink or boundary layer can hide beside one.
_P8 = legendre.Legendre.basis(8)
_ROOTS = np.concatenate([[-1], _P8.deriv().roots().real, [1]])  # newer NumPy gives complex roots
NODES, WEIGHTS = (_ROOTS + 1) / 2, 1 / (72 * _P8(_ROOTS) ** 2)
_TO_LEGENDRE = np.linalg.inv(legendre.legvander(_ROOTS, 8)).T / WEIGHTS[:, None]
MIDDLE = len(NODES) // 2
_QUARTERS = np.linspace(0, 1, 5)
FEWEST_DOUBLES = 64  # in a panel that may still be split


class Panels(NamedTuple):
    """A row for each panel, and in `y` and `log_w` a column for each of its nodes."""

    low: Array
    high: Array
    anchor: Array  # the nearest point at which the density or the score may be singular
    y: Array
    log_w: Array
    noise: Array  # of y

    def rows(self, chosen: Array) -> "Panels":
        return Panels(*(column[chosen] for column in self))

    def doubles(self) -> Array:
        return as_floats((self.high - self.low) / np.spacing(np.maximum(np.abs(self.low), np.abs(self.high))))


@ignore_float_errors
def panels(score: PiecewiseMonotone, law: Distribution, low: Array, high: Array, anchor: Array) -> Panels:
    width = high - low
    x = np.minimum(low[:, None] + width[:, None] * NODES, high[:, None])
    y, noise = (np.reshape(part, x.shape) for part in np.broadcast_arrays(*score.evaluate(x.ravel())))
    log_w = law.log_density(x.ravel()).reshape(x.shape) + np.log(WEIGHTS) + np.log(width)[:, None]
    known = np.isfinite(y) & np.isfinite(log_w)
    y = np.where(known, y, y[np.arange(len(y)), known.argmax(axis=1)][:, None])
    log_w = np.where(known, log_w, -np.inf)
    found = Panels(low, high, anchor, y, log_w, np.where(known, noise + EPSILON * np.abs(y), 0).max(axis=1))
    doubles = found.doubles()
    if (narrow := (doubles < 1e9) & known.all(axis=1)).any():  # rounding moves these nodes
        mass = law.log_between(low[narrow], high[narrow])
        log_w[narrow] += np.nan_to_num(mass - np.logaddexp.reduce(log_w[narrow], axis=1))[:, None]
    return found._replace(noise=found.noise + np.ptp(y, axis=1) / doubles).rows(known.any(axis=1))


@ignore_float_errors
def quartered(score: PiecewiseMonotone, law: Distribution, mesh: Panels, chosen: Array) -> Panels:
    """Evenly, or in geometric progression where one end is much nearer to the anchor."""
    low, high, anchor = (column[chosen, None] for column in mesh[:3])
    near, far = low - anchor, high - anchor
    growth = np.log(np.abs(far)) - np.log(np.abs(near))
    graded = (np.sign(near) == np.sign(far)) & (np.abs(growth) > 1.5)
    geometric = anchor + np.sign(near) * np.exp(np.log(np.abs(near)) + growth * _QUARTERS)
    edges = np.clip(np.where(graded, geometric, low + (high - low) * _QUARTERS), low, high)
    edges[:, :1], edges[:, -1:] = low, high
    starts, ends = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    wide = starts < ends
    parts = panels(score, law, starts[wide], ends[wide], np.repeat(anchor, 4)[wide])
    return Panels(*map(np.concatenate, zip(mesh.rows(~chosen), parts, strict=True)))


@ignore_float_errors
def roughness(mesh: Panels, weights: Array, noise: Array) -> Array:
    """Each panel's quadrature error, from the decay of its Legendre series. 0 if that is only rounding."""
    series = np.abs(weights @ _TO_LEGENDRE)
    middle, last = series[:, 3] + series[:, 4], series[:, 7] + series[:, 8]
    rounding = 30 * (series[:, 0] * (noise + 1e-14) + series[:, 1] / mesh.doubles())
    return as_floats(np.where(last > rounding, last * np.minimum(1, last / middle), 0))


@cache
def _subdivision(parts: int) -> Array:
    """Takes a polynomial from a panel's nodes to the nodes of its equal parts."""
    points = (np.arange(parts)[:, None] + NODES).ravel() * (2 / parts) - 1
    return as_floats((_TO_LEGENDRE * WEIGHTS[:, None]) @ legendre.legvander(points, 8).T)


def finely(y: Array, w: Array, reach: float, faint: float, most: int) -> tuple[Array, Array]:
    """The nodes and weights of panels, in parts over each of which y moves by about `reach` at most.

    Panels with a `faint` weight stay whole, and there are never many more than `most` parts.
    """
    matters = w.sum(axis=1) > faint
    done, y, w = [(y[~matters], w[~matters])], y[matters], w[matters]
    reach = max(reach, float(np.ptp(y, axis=1).sum()) / most)
    for _ in range(8):
        needed = np.clip(np.ceil(np.abs(y[:, 4:] - y[:, :5]).max(axis=1) * (1.6 / reach)), 1, 1 << 30)
        done.append((y[needed == 1], w[needed == 1]))
        if (needed == 1).all():
            break
        needed = np.where(needed > 32, 16, needed).astype(np.intp)
        split = [
            (y[needed == parts], w[needed == parts], int(parts)) for parts in distinct(needed[needed > 1])
        ]
        y = np.concatenate([(y - y[:, 4:5]) @ _subdivision(k) + y[:, 4:5] for y, _, k in split], axis=None)
        w = np.concatenate([w / (WEIGHTS * k) @ _subdivision(k) for _, w, k in split], axis=None)
        y, w = y.reshape(-1, len(NODES)), w.reshape(-1, len(NODES)) * WEIGHTS
    else:
        done.append((y, w))
    y, w = (np.concatenate(column) for column in zip(*done, strict=True))
    return y, w
