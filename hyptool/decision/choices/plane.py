"""The confusion matrix of normal hypotheses with one covariance, whose means lie in a plane.

In whitened coordinates each law is a standard normal about its mean. If each choice is right under one
hypothesis, as for `ml` and `map`, the regions are convex polygons. Seen from a mean, each edge spans an
angle, and the probability beyond the edge within that angle is a difference of Owen's T function. A
polygon's probability is what lies beyond its near edges, less what lies beyond its far edges.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.decision.choices.curved import curved_partition
from hyptool.decision.choices.table import CostTable, Partition
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_difference, log_sum, magnitude
from hyptool.numerics.numbers import exact_log

OFF_PLANE = 1e-14  # relative to the means' extent; a third dimension this thin is only rounding
FRAME = 1e3  # a square this many times the size of the figure closes the unbounded regions
NODES = 48  # of Gauss-Legendre quadrature, which give 15 digits along an edge
DECAY = 80.0  # an edge is followed until its squared distance has grown by this, and the density fell e^40
NEAR = 1.0  # in standard deviations; closer than this, probabilities are not small and need no logs


class _Edges(NamedTuple):
    """Edge k is the points z with normal[k] . z = offset[k], from start[k] to end[k] along that line.

    The normal points out of the polygon, and the line runs a quarter turn anticlockwise from it.
    """

    normal: Array
    offset: Array
    start: Array
    end: Array


@ignore_float_errors
def plane_partition(means: Array, table: CostTable) -> Partition | None:
    """Return the confusion matrix, or None if the whitened means leave the plane or it takes too long."""
    _, extents, axes = np.linalg.svd(means, full_matrices=False)
    if len(extents) > 2 and extents[2] > OFF_PLANE * extents[0]:
        return None
    points = means if means.shape[1] <= 2 else means @ axes[:2].T
    points = np.pad(points, [(0, 0), (0, 2 - points.shape[1])])
    gains = _gains(table, points)
    if gains is None:
        return curved_partition(points, table)
    logs = np.full((len(points), len(table.choices)), -np.inf)
    errors = np.zeros(logs.shape)
    centers = points[[hypothesis for hypothesis, _ in gains.values()]]
    log_gains = as_floats([exact_log(gain) for _, gain in gains.values()])
    for place, choice in enumerate(gains):
        edges = _polygon(centers, log_gains, place, np.abs(points).max())
        if len(edges.offset):
            logs[:, choice], errors[:, choice] = _log_probabilities(edges, points - centers[place])
    return Partition(logs, float(errors[logs > -np.inf].max()))


def _gains(table: CostTable, points: Array) -> dict[int, tuple[int, Fraction]] | None:
    """Return, by choice, the one hypothesis under which it saves cost, and that saving times its weight.

    Of the choices whose hypotheses have the same mean, only the best is kept. None if a choice saves cost
    under several hypotheses, which bends its boundaries.
    """
    highest = [max(column) for column in zip(*table.costs, strict=True)]
    best: dict[tuple[float, ...], tuple[Fraction, int, int]] = {}
    for choice, row in enumerate(table.costs):
        # Most costs of a large table are one object, and `is` spares comparing those as fractions.
        saves = [
            h
            for h, cost in enumerate(row)
            if cost is not highest[h] and cost < highest[h] and table.weights[h]
        ]
        if len(saves) > 1:
            return None
        for h in saves:
            gain, mean = table.weights[h] * (highest[h] - row[h]), tuple(points[h])
            if mean not in best or gain > best[mean][0]:
                best[mean] = gain, choice, h
    return {choice: (h, gain) for gain, choice, h in best.values()} or {0: (0, Fraction(1))}


def _polygon(centers: Array, log_gains: Array, own: int, extent: float) -> _Edges:
    """Return the edges of the region in which the choice `own` gains most, measured from its own centre."""
    towards = np.delete(centers, own, axis=0) - centers[own]
    distance = np.hypot(*towards.T)
    offset = distance / 2 + (log_gains[own] - np.delete(log_gains, own)) / distance
    frame = FRAME * (1 + extent + np.abs(offset).max(initial=0))
    normal = np.vstack([towards / distance[:, None], np.eye(2), -np.eye(2)])
    offset = np.append(offset, [frame] * 4)
    # On line k, at the position t, the half-plane j asks that slope[k, j] * t <= slack[k, j].
    slope = np.outer(normal[:, 0], normal[:, 1]) - np.outer(normal[:, 1], normal[:, 0])
    slack = offset - offset[:, None] * (normal @ normal.T)
    np.fill_diagonal(slack, 0)
    start = np.where(slope < 0, slack / slope, -np.inf).max(axis=1)
    end = np.where(slope > 0, slack / slope, np.inf).min(axis=1)
    is_edge = (start < end) & ~((slope == 0) & (slack < 0)).any(axis=1)
    return _Edges(normal[is_edge], offset[is_edge], start[is_edge], end[is_edge])


def _log_probabilities(edges: _Edges, means: Array) -> tuple[Array, Array]:
    """Return the polygon's log probability about each mean, and its relative error."""
    # These have a row for each edge and a column for each mean. The height is positive on the inner side.
    height = edges.offset[:, None] - edges.normal @ means.T
    foot = np.outer(edges.normal[:, 0], means[:, 1]) - np.outer(edges.normal[:, 1], means[:, 0])
    start, end = edges.start[:, None] - foot, edges.end[:, None] - foot
    distance = np.abs(height)
    log_beyond = np.logaddexp(_log_beyond(distance, start, end), _log_beyond(distance, -end, -start))
    log_near = log_sum(np.where(height < 0, log_beyond, -np.inf))
    log_far = log_sum(np.where(height > 0, log_beyond, -np.inf))

    # Within or beside the polygon, add up the triangles between the mean and each edge.
    angle = np.arctan2(end, distance) - np.arctan2(start, distance)
    triangles = (np.sign(height) * (angle / (2 * math.pi) - np.exp(log_beyond))).sum(axis=0)
    is_near = (height >= 0).all(axis=0) | (np.hypot(height, np.clip(0, start, end)).min(axis=0) < NEAR)
    log_p = np.where(is_near, np.log(np.maximum(triangles, 0)), log_difference(log_near, log_far))

    cancellation = np.exp(np.where(is_near, 0, log_near) - log_p)
    size = magnitude(log_p) + 1
    return log_p, 8 * EPSILON * cancellation * (8 + size + np.sqrt(size) * np.abs(means).max())


def _log_beyond(height: Array, start: Array, end: Array) -> Array:
    """Return the log probability beyond the part t > 0 of each edge, within the angle that this part spans.

    That is the integral of height / r^2 * exp(-r^2 / 2) / (2 pi) over t, where r^2 = height^2 + t^2.
    """
    from scipy.special import owens_t

    logs = np.full(height.shape, -np.inf)
    used = (end > np.maximum(start, 0)) & (height > 0)
    h, first, last = height[used], np.maximum(start[used], 0), end[used]
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    length = np.minimum(last - first, DECAY / (np.sqrt(first**2 + DECAY) + first))
    step = (nodes[:, None] + 1) / 2 * length
    nearest, growth = h**2 + first**2, step * (2 * first + step)
    integral = weights @ (np.exp(-growth / 2) / (nearest + growth)) * length / 2
    found = np.log(integral * h / (2 * math.pi)) - nearest / 2
    near = nearest < NEAR**2  # where the integrand has a narrow peak
    by_owen = owens_t(h[near], last[near] / h[near]) - owens_t(h[near], first[near] / h[near])
    found[near] = np.log(np.maximum(by_owen, 0))
    logs[used] = found
    return logs
