"""The law of y = score(X) as weighted points: atoms, quadrature panels, and lumps for what lies beyond."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.sums.mesh import NODES, Panels, panels

MOST_OUTCOMES = 1 << 21
DEPTHS = ((-3000, 1 << 12), (-700, 1 << 15), (-120, 1 << 18), (-60, MOST_OUTCOMES))  # log tail, outcomes
NOTHING = as_floats([])
NO_PANELS = Panels(NOTHING, NOTHING, NOTHING, np.empty((0, len(NODES))), np.empty((0, len(NODES))), NOTHING)


class WeightedPoints(NamedTuple):
    y: Array = NOTHING
    log_w: Array = NOTHING
    noise: Array = NOTHING  # how far the true y may lie from this one

    def rows(self, chosen: Array) -> "WeightedPoints":
        return WeightedPoints(*(column[chosen] for column in self))


def joined(*parts: WeightedPoints) -> WeightedPoints:
    return WeightedPoints(*map(np.concatenate, zip(WeightedPoints(), *parts, strict=True)))


def flattened(mesh: Panels) -> WeightedPoints:
    return WeightedPoints(mesh.y.ravel(), mesh.log_w.ravel(), np.repeat(mesh.noise, mesh.y.shape[1]))


class PointLayout(NamedTuple):
    atoms: WeightedPoints
    lumps: WeightedPoints
    mesh: Panels
    open_ends: set[int]  # the signs of the directions in which y runs on past all points


@ignore_float_errors
def laid_out(score: PiecewiseMonotone, law: Distribution) -> PointLayout:
    return _outcomes(score, law) if law.discrete else _stretches(score, law)


def _evaluated(score: PiecewiseMonotone, x: Array, log_w: Array) -> WeightedPoints:
    y, noise = np.broadcast_arrays(*score.evaluate(x))
    return WeightedPoints(y, log_w, np.where(np.isfinite(y), noise + EPSILON * np.abs(y), 0))


def _blurred(lumps: WeightedPoints, farther: Array, outermost: Array) -> tuple[WeightedPoints, set[int]]:
    """Lumps as uncertain as y's drift towards its `farther` values, and the open ends among them."""
    drift = np.nan_to_num(farther - lumps.y, nan=0.0, posinf=0.0, neginf=0.0)
    runs_on = outermost & (np.abs(drift) > 100 * lumps.noise) & (lumps.log_w > -np.inf)
    return lumps._replace(noise=lumps.noise + np.abs(drift)), {int(sign) for sign in np.sign(drift[runs_on])}


def _outcomes(score: PiecewiseMonotone, law: Distribution) -> PointLayout:
    outcomes = score.outcomes
    x = distinct(outcomes.atoms, *map(_likely_outcomes, outcomes.ranges))
    # Each run of outcomes that was left out is lumped at an end of it.
    low, high = np.append(-np.inf, x), np.append(x, np.inf)
    gaps = outcomes.after(low) < high
    low, high = low[gaps], high[gaps]
    lumps, open_ends = WeightedPoints(), set[int]()
    if gaps.any():
        edge = np.where(low > -np.inf, outcomes.after(low), high - 1)
        lumps = _evaluated(score, edge, law.log_between(low, np.nextafter(high, -np.inf)))
        farther = score.evaluate(edge + np.where(low > -np.inf, 1, -1) * np.ceil(np.abs(edge) / 8))[0]
        lumps, open_ends = _blurred(lumps, farther, np.isinf(high - low))
    return PointLayout(_evaluated(score, x, law.log_density(x)), lumps, NO_PANELS, open_ends)


def _likely_outcomes(law: Distribution) -> Array:
    """As deep into the tails as a short list allows."""
    center = np.floor(law.center)
    steps = distinct(np.floor(np.geomspace(1, MOST_OUTCOMES, 150)))
    below, above = law.log_tails(center - steps - 1)[0], law.log_tails(center + steps)[1]
    for depth, most in DEPTHS:
        down, up = (steps[np.append(tail[:-1] < depth, True).argmax()] for tail in (below, above))
        if down + up <= most:
            break
    else:
        if law.spread * 50 > MOST_OUTCOMES:
            raise HyptoolError(
                f"{law.text or 'the law'} has too many likely outcomes to sum over. "
                "Use a continuous law in its place, such as normal or exponential."
            )
        down, up = np.minimum([down, up], MOST_OUTCOMES // 2)
    first, last = np.clip(as_floats([center - down, center + up]), *law.support)
    return np.arange(float(first), float(last) + 1)


def _stretches(score: PiecewiseMonotone, law: Distribution) -> PointLayout:
    """Between two breaks, y is either level, which makes an atom, or smooth."""
    breaks = distinct(score.outcomes.breaks(), score.left, score.right)
    landmarks = distinct(score.outcomes.landmarks())
    atoms, lumps, edges, open_ends = [], [], [(NOTHING, NOTHING, NOTHING)], set[int]()
    masses = law.log_between(breaks[:-1], breaks[1:])
    for (low, high), log_mass in zip(pairwise(breaks), masses, strict=True):
        if log_mass == -np.inf:
            continue
        ends = as_floats([low, high])
        inner = ends + as_floats([1, -1]) * np.maximum(np.abs(np.spacing(ends)), 1e-290 * law.spread)
        first, last = inner if np.isfinite(inner).all() else ends
        x = landmarks[(landmarks > first) & (landmarks < last)]
        x = distinct(x[:: 1 + min(3, len(x) // 8)], inner[np.isfinite(inner)])
        found = _evaluated(score, x, law.log_density(x))
        if score.flat[min(np.searchsorted(score.right[:, 0], high), len(score.flat) - 1), 0]:
            calmest = np.argmin(np.where(np.isnan(found.y), np.inf, found.noise), keepdims=True)
            atoms.append(found.rows(calmest)._replace(log_w=as_floats([log_mass])))
            continue
        usable = np.isfinite(found.y) & np.isfinite(found.log_w) & (np.abs(found.y) < 1e280)
        usable &= (found.noise < 1e-10 * (1 + np.abs(found.y))) | (found.log_w > -1e4)
        x, found = x[usable], found.rows(usable)
        if not len(x):
            continue
        outer = found.rows(np.array([0, -1]))
        outer = outer._replace(log_w=law.log_between(as_floats([low, x[-1]]), as_floats([x[0], high])))
        # Past the last point, y is taken to move on as it did over the last factor of 8.
        behind = np.where(np.isfinite(ends), ends + 8 * (x[[0, -1]] - ends), x[[0, -1]] / 8)
        farther = 2 * outer.y - score.evaluate(np.clip(behind, x[0], x[-1]))[0]
        outer, runs_on = _blurred(outer, farther, np.isinf(ends) | (np.abs(farther - outer.y) > 1e-6))
        lumps.append(outer)
        open_ends |= runs_on
        middle = x[:-1] / 2 + x[1:] / 2
        anchor = np.where(middle - low < high - middle, low, high)
        edges.append((x[:-1], x[1:], np.where(np.isfinite(anchor), anchor, law.center)))
    mesh = panels(score, law, *map(np.concatenate, zip(*edges, strict=True)))
    return PointLayout(joined(*atoms), joined(*lumps), mesh, open_ends)
