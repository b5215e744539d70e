"""A costly smooth function at very many points, from Chebyshev interpolants of it.

The sorted points are one run. If the polynomial through Chebyshev's nodes has converged over a run, it gives
the run's values. Otherwise the run is halved, until it is so short that the function itself is as quick.
"""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors

NODES = 32
SHORTEST_RUN = 3 * NODES  # a fit may fail, so it pays only for several times its own nodes
CHECKED_COEFFICIENTS = 6


@ignore_float_errors
def interpolated(function: Callable[[Array], Array], x: Array, tolerance: float, whole: bool = False) -> Array:
    """Return function(x) to within the absolute `tolerance`, for x that is sorted and has no repeats.

    With `whole`, the function is defined only at whole numbers, so the nodes are the nearest of those.
    """
    if len(x) < SHORTEST_RUN:
        return function(x)
    values = np.empty(len(x))
    fitted = np.zeros(len(x), bool)
    runs = [(0, len(x))]
    while runs:
        low, high = as_floats([(x[start], x[stop - 1]) for start, stop in runs]).T
        points = _nodes(low[:, None], high[:, None], whole)
        at_nodes = function(points.ravel()).reshape(points.shape)
        places = 2 * (points - low[:, None]) / (high - low)[:, None] - 1
        to_coefficients = np.linalg.pinv(chebyshev.chebvander(places, NODES - 1))
        coefficients = np.einsum("rcn,rn->rc", to_coefficients, at_nodes)
        allowed = tolerance + 8 * EPSILON * np.abs(at_nodes).min(axis=1)
        converged = np.abs(coefficients[:, -CHECKED_COEFFICIENTS:]).max(axis=1) < allowed
        halves = []
        for run, (start, stop) in enumerate(runs):
            if converged[run]:
                shares = (x[start:stop] - low[run]) / (high[run] - low[run])
                values[start:stop] = chebyshev.chebval(2 * shares - 1, coefficients[run])
                fitted[start:stop] = True
            elif stop - start >= 2 * SHORTEST_RUN:
                middle = (start + stop) // 2
                halves += [(start, middle), (middle, stop)]
        runs = halves
    if not fitted.all():
        values[~fitted] = function(x[~fitted])
    return values


def _nodes(low: Array, high: Array, whole: bool) -> Array:
    """Return Chebyshev's nodes, in a row for each run."""
    points = np.clip(low + (high - low) * (chebyshev.chebpts2(NODES) + 1) / 2, low, high)
    counts = np.arange(NODES)
    return as_floats(np.clip(np.rint(points), low + counts, high - counts[::-1]) if whole else points)
