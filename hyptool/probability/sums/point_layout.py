"""Discretise the law of y = g(X), where g is a piecewise monotone statistic such as log L.

The probability of X goes to three kinds of weighted points:

- Atoms: the likely outcomes of a discrete X, or the intervals of a continuous X on which g is constant.
- Quadrature panels, over the intervals on which X has a density and g varies.
- Remainders: one point for each stretch of x that is left over, such as a far tail. It has the stretch's
  whole probability, and the value of g at the stretch's inner end.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.sums.mesh import NODES, Panels, panels
from hyptool.probability.sums.weighted_points import NOTHING, WeightedPoints, joined

MOST_OUTCOMES = 1 << 21  # listed for one discrete law
# Pairs of the log of the tail probability left unlisted, and the most outcomes that this depth is worth.
LISTING_DEPTHS = ((-3000, 1 << 12), (-700, 1 << 15), (-120, 1 << 18), (-60, MOST_OUTCOMES))
FEWEST_SPREADS_LISTED = 50  # a law is refused if the longest list covers fewer multiples of its spread
DRIFT_FACTOR = 8  # sets how far from the outermost point g is evaluated, to tell whether it still changes
SIGNIFICANT_DRIFT = 100  # a change in g of more than this many rounding errors is real
DRIFT_AT_FINITE_END = 1e-6  # a larger change this close to a finite end means that g is unbounded there
LARGEST_VALUE = 1e280  # of |y| at a panel's edge; leaves room for a sum of many terms
NEAREST_TO_END = 1e-290  # in spreads of the law; keeps the edges near 0 clear of underflow

NO_PANELS = Panels(NOTHING, NOTHING, NOTHING, np.empty((0, len(NODES))), np.empty((0, len(NODES))), NOTHING)


class PointLayout(NamedTuple):
    atoms: WeightedPoints
    remainders: WeightedPoints
    mesh: Panels
    open_ends: set[int]  # holds 1 if y goes on rising past all the points, and -1 if it goes on falling


@ignore_float_errors
def point_layout(statistic: PiecewiseMonotone, law: Distribution) -> PointLayout:
    """Return the points for g = `statistic` and X with this `law`. The panels are not yet refined."""
    outcomes = statistic.outcomes if law in statistic.laws else Outcomes([*statistic.laws, law])
    layout = _discrete_layout if law.discrete else _continuous_layout
    return layout(statistic, law, outcomes)


def _evaluated(statistic: PiecewiseMonotone, x: Array, log_w: Array) -> WeightedPoints:
    y, error = np.broadcast_arrays(*statistic.evaluate(x))
    return WeightedPoints(y, log_w, np.where(np.isfinite(y), error + EPSILON * np.abs(y), 0))


def _with_drift(
    remainders: WeightedPoints, y_farther_out: Array, may_be_open: Array
) -> tuple[WeightedPoints, set[int]]:
    """Return the remainders with the change of y farther out added to their error, and the open ends.

    An end is open if its remainder `may_be_open` (a mask), has any probability, and y still changes there.
    """
    drift = np.nan_to_num(y_farther_out - remainders.y, nan=0.0, posinf=0.0, neginf=0.0)
    still_changes = np.abs(drift) > SIGNIFICANT_DRIFT * remainders.rounding_error
    is_open = may_be_open & still_changes & (remainders.log_w > -np.inf)
    open_ends = {int(sign) for sign in np.sign(drift[is_open])}
    return remainders._replace(rounding_error=remainders.rounding_error + np.abs(drift)), open_ends


def _discrete_layout(statistic: PiecewiseMonotone, law: Distribution, outcomes: Outcomes) -> PointLayout:
    """Return an atom for each likely outcome, and a remainder for each run of unlisted outcomes."""
    x = distinct(outcomes.atoms, *map(_likely_outcomes, outcomes.ranges))
    atoms = _evaluated(statistic, x, law.log_density(x))
    low, high = np.append(-np.inf, x), np.append(x, np.inf)
    has_unlisted = outcomes.after(low) < high
    if not has_unlisted.any():
        return PointLayout(atoms, WeightedPoints(), NO_PANELS, set())

    low, high = low[has_unlisted], high[has_unlisted]
    nearest_unlisted = np.where(low > -np.inf, outcomes.after(low), high - 1)
    outwards = np.where(low > -np.inf, 1, -1)
    remainders = _evaluated(statistic, nearest_unlisted, law.log_between(low, np.nextafter(high, -np.inf)))
    farther_out = nearest_unlisted + outwards * np.ceil(np.abs(nearest_unlisted) / DRIFT_FACTOR)
    y_farther_out, _ = statistic.evaluate(farther_out)
    remainders, open_ends = _with_drift(remainders, y_farther_out, np.isinf(high - low))
    return PointLayout(atoms, remainders, NO_PANELS, open_ends)


def _likely_outcomes(law: Distribution) -> Array:
    """Return the whole numbers around the law's center, out to the first of LISTING_DEPTHS that fits."""
    center = np.floor(law.center)
    distances = distinct(np.floor(np.geomspace(1, MOST_OUTCOMES, 150)))
    log_below, _ = law.log_tails(center - distances - 1)
    _, log_above = law.log_tails(center + distances)

    def distance_to(log_tails: Array, depth: float) -> float:
        """Return the first distance with a log tail below `depth`, or else the last distance."""
        return float(distances[np.append(log_tails[:-1] < depth, True).argmax()])

    for depth, most in LISTING_DEPTHS:
        down, up = distance_to(log_below, depth), distance_to(log_above, depth)
        if down + up <= most:
            break
    else:
        if law.spread * FEWEST_SPREADS_LISTED > MOST_OUTCOMES:
            raise HyptoolError(
                f"{law.text or 'the law'} has too many likely outcomes to sum over. "
                "Use a continuous law in its place, such as normal or exponential."
            )
        down, up = min(down, MOST_OUTCOMES // 2), min(up, MOST_OUTCOMES // 2)
    first, last = np.clip(as_floats([center - down, center + up]), *law.support)
    return np.arange(float(first), float(last) + 1)


def _continuous_layout(statistic: PiecewiseMonotone, law: Distribution, outcomes: Outcomes) -> PointLayout:
    """Return the points for each interval between two break points of the densities or of g.

    On such an interval g is either constant, which gives an atom, or smooth, which gives panels and a
    remainder at each end.
    """
    breaks = distinct(outcomes.breaks(), statistic.left, statistic.right)
    typical_x = distinct(outcomes.fine_grid())
    atoms, remainders = [], []
    panel_bounds = [(NOTHING, NOTHING, NOTHING)]  # the low ends, high ends and anchors in each interval
    open_ends: set[int] = set()
    log_masses = law.log_between(breaks[:-1], breaks[1:])
    for (low, high), log_mass in zip(pairwise(breaks), log_masses, strict=True):
        if log_mass == -np.inf:
            continue
        x = _panel_edges(law, low, high, typical_x)
        points = _evaluated(statistic, x, law.log_density(x))
        piece = min(np.searchsorted(statistic.right[:, 0], high), len(statistic.flat) - 1)
        if statistic.flat[piece, 0]:
            errors = np.where(np.isnan(points.y), np.inf, points.rounding_error)
            most_accurate = np.argmin(errors, keepdims=True)
            atoms.append(points.rows(most_accurate)._replace(log_w=as_floats([log_mass])))
            continue
        usable = _usable(points)
        if not usable.any():
            continue
        x, points = x[usable], points.rows(usable)
        at_ends, open_here = _end_remainders(statistic, law, low, high, x, points)
        remainders.append(at_ends)
        open_ends |= open_here
        middle = x[:-1] / 2 + x[1:] / 2
        nearer_end = np.where(middle - low < high - middle, low, high)
        panel_bounds.append((x[:-1], x[1:], np.where(np.isfinite(nearer_end), nearer_end, law.center)))
    mesh = panels(statistic, law, *map(np.concatenate, zip(*panel_bounds, strict=True)))
    return PointLayout(joined(*atoms), joined(*remainders), mesh, open_ends)


def _panel_edges(law: Distribution, low: float, high: float, typical_x: Array) -> Array:
    """Return, in order, some of the typical x in an interval, and a point just inside each finite end."""
    ends = as_floats([low, high])
    inset = np.maximum(np.abs(np.spacing(ends)), NEAREST_TO_END * law.spread)
    just_inside = ends + as_floats([1, -1]) * inset
    first, last = just_inside if np.isfinite(just_inside).all() else ends
    x = typical_x[(typical_x > first) & (typical_x < last)]
    stride = 1 + min(3, len(x) // 8)  # a few will do, since the panels are refined later
    return distinct(x[::stride], just_inside[np.isfinite(just_inside)])


def _usable(points: WeightedPoints) -> Array:
    """Return a mask of the points with a finite value and density, less the very unlikely inaccurate ones."""
    finite = np.isfinite(points.y) & np.isfinite(points.log_w) & (np.abs(points.y) < LARGEST_VALUE)
    accurate = points.rounding_error < 1e-10 * (1 + np.abs(points.y))
    very_unlikely = points.log_w <= -1e4
    return np.asarray(finite & (accurate | ~very_unlikely))


def _end_remainders(
    statistic: PiecewiseMonotone, law: Distribution, low: float, high: float, x: Array, points: WeightedPoints
) -> tuple[WeightedPoints, set[int]]:
    """Return the two remainders between an interval's ends and its outermost panels, and the open ends.

    `x` are the panels' edges in order, and `points` holds g at each.
    """
    ends, outermost_x = as_floats([low, high]), x[[0, -1]]
    log_masses = law.log_between(as_floats([low, x[-1]]), as_floats([x[0], high]))
    remainders = points.rows(np.array([0, -1]))._replace(log_w=log_masses)
    # Past the outermost edge, y is taken to change as much again as it did on the way there.
    farther_in = np.where(
        np.isfinite(ends), ends + DRIFT_FACTOR * (outermost_x - ends), outermost_x / DRIFT_FACTOR
    )
    y_farther_in, _ = statistic.evaluate(np.clip(farther_in, x[0], x[-1]))
    y_farther_out = 2 * remainders.y - y_farther_in
    may_be_open = np.isinf(ends) | (np.abs(y_farther_out - remainders.y) > DRIFT_AT_FINITE_END)
    return _with_drift(remainders, y_farther_out, may_be_open)
