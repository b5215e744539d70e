"""Panels between a walk's barriers, on each of which its expectations are close to a polynomial.

An expectation, as a function of the state, is not smooth where an atom or a singular value of the step leads
exactly to a barrier, nor where one leads to such a state, and so on. Panels end on the strongest of those
*breaks*, and shrink towards the barriers and the first breaks.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct
from hyptool.probability.sums.atoms import merged
from hyptool.probability.walks.resolutions import Resolution
from hyptool.probability.walks.step import LARGEST_EXPONENT, StepLaw
from hyptool.probability.walks.walk import Walk

SINGULAR_STRENGTH = 0.3  # a singular value weakens a break about as much as an atom of this probability
MOST_SOURCES = 60  # of breaks: the heaviest atoms, and singular values
MOST_GENERATIONS = 60
GRADING = 0.25  # each panel towards a break is this share of the last
# A panel's outer nodes lie this close to its ends. They see the next panel however small the steps are,
# and yet are on their own side of a jump.
INSET = 1e-8
CLOSEST_EDGES = 1e-8  # as a share of the body's width


@cache
def gauss_legendre(count: int) -> tuple[Array, Array]:
    """Return the nodes and weights on (0, 1), by Golub and Welsch's method: quicker than `leggauss`."""
    k = np.arange(1, count)
    nodes, vectors = np.linalg.eigh(np.diag(k / np.sqrt(4 * k * k - 1), -1))
    return (nodes + 1) / 2, vectors[0] ** 2


class PolynomialPanels:
    """Panels with these `edges`, each with `count` nodes, through whose values runs one polynomial.

    Within a panel, t runs from -1 to 1. Column j of `lagrange` has the coefficients, in powers of t, of the
    polynomial that is 1 at node j and 0 at the others.
    """

    def __init__(self, edges: Array, count: int) -> None:
        self.edges, self.count = edges, count
        self.size = (len(edges) - 1) * count
        self._nodes = -np.cos(np.linspace(0, np.pi, count)) * (1 - INSET)
        self.lagrange = np.linalg.inv(np.vander(self._nodes, increasing=True))
        points, weights = gauss_legendre(count)
        at_points = np.vander(2 * points - 1, count, increasing=True) @ self.lagrange
        self._dual = self.lagrange @ np.linalg.inv(at_points.T * weights @ at_points)

    def states(self) -> Array:
        """Return the nodes of all the panels, in order."""
        return as_floats(self.edges[:-1, None] + np.outer(np.diff(self.edges), (self._nodes + 1) / 2)).ravel()

    def panel_of(self, states: Array) -> Array:
        return np.searchsorted(self.edges[1:-1], states)

    def standardised(self, panel: Array, states: Array) -> Array:
        """Return t for each state, in the given panel."""
        return as_floats(np.clip(2 * (states - self.edges[panel]) / np.diff(self.edges)[panel] - 1, -1, 1))

    def interpolation(self, panel: Array, states: Array) -> Array:
        """Return the weights of the panel's nodes in the value at each state, along a new last axis."""
        return self._polynomials(self.lagrange, panel, states)

    def projection(self, panel: Array, states: Array) -> Array:
        """Return, likewise, w for which the panel's mean of w f is the least-squares fit of f at a node."""
        return self._polynomials(self._dual, panel, states)

    def _polynomials(self, coefficients: Array, panel: Array, states: Array) -> Array:
        t = self.standardised(panel, states).ravel()
        powers = np.ones((self.count, len(t)))  # as from `np.vander`, which is slow for so few powers
        for power in range(1, self.count):
            powers[power] = powers[power - 1] * t
        return as_floats(powers.T @ coefficients).reshape(*states.shape, self.count)


def panel_edges(walk: Walk, steps: Sequence[StepLaw], resolution: Resolution) -> Array:
    """Return the sorted ends of panels that serve the walk under each of these laws of its step."""
    body = walk.lower if walk.body is None else max(walk.body, walk.lower)
    width = (walk.upper - body) / resolution.panels
    spread = min(step.spread for step in steps)
    growing = 2.0 ** np.arange(200)
    beside_barrier = spread * growing[spread * growing < width]
    points = [np.linspace(body, walk.upper, resolution.panels + 1), walk.upper - beside_barrier]
    points.append(body - width * growing if body > walk.lower else body + beside_barrier)

    ends = as_floats([end for end in (walk.upper, walk.lower, walk.final_cut) if end is not None])
    singular = distinct(*(step.singular for step in steps))
    first_breaks = walk.carried_from(np.subtract.outer(ends, singular).ravel())
    if len(singular):
        offsets = min(width, spread) * GRADING ** np.arange(1, resolution.graded + 1)
        graded = first_breaks[(first_breaks >= body) & (first_breaks <= walk.upper)][: resolution.breaks]
        points.append(np.add.outer(graded, np.append(offsets, -offsets)).ravel())

    closest = CLOSEST_EDGES * (walk.upper - body)
    breaks = _strongest_breaks(walk, steps, ends, resolution.breaks, closest)
    fixed = distinct(walk.lower, breaks, walk.upper)
    others = distinct(*points)
    others = others[(others > walk.lower) & (others < walk.upper)]
    place = np.searchsorted(fixed, others)
    clear = np.minimum(others - fixed[place - 1], fixed[place] - others) > closest
    return distinct(fixed, others[clear & (np.diff(others, prepend=-np.inf) > closest)])


def _strongest_breaks(walk: Walk, steps: Sequence[StepLaw], ends: Array, most: int, closest: float) -> Array:
    """Return the states from which a run of atoms and singular values most likely leads to one of `ends`."""
    values = np.concatenate([part for step in steps for part in (step.values, step.singular)])
    weights = np.concatenate([_strengths(step) for step in steps])
    finite = np.isfinite(values)
    sources = merged(values[finite], weights[finite] / len(steps), closest)
    sources = sources.rows(np.argsort(-sources.w)[:MOST_SOURCES])
    newest = merged(ends, np.ones(len(ends)), closest)
    found = newest.rows(np.zeros(0, int))
    for _ in range(MOST_GENERATIONS):
        states = walk.carried_from(np.subtract.outer(newest.y, sources.y).ravel())
        strengths = np.outer(newest.w, sources.w).ravel()
        inside = (states > walk.lower + closest) & (states < walk.upper - closest)
        newest = merged(states[inside], strengths[inside], closest)
        newest = newest.rows(np.argsort(-newest.w)[:most])
        if len(found.y) == most:
            newest = newest.rows(newest.w > found.w.min())
        if not len(newest.y):
            break
        found = merged(np.append(found.y, newest.y), np.append(found.w, newest.w), closest)
        found = found.rows(np.argsort(-found.w)[:most])
    return found.y


def _strengths(step: StepLaw) -> Array:
    """Return the factor by which each atom, and then each singular value, weakens a break that it leads to.

    A break counts relative to the expectation there, which changes exponentially against the drift.
    """
    exponents = np.clip(step.conjugate_tilt * np.nan_to_num(step.values), -LARGEST_EXPONENT, LARGEST_EXPONENT)
    tilted = step.weights * np.exp(exponents)
    of_atoms = np.minimum((step.weights + tilted) / 2, 1)
    return np.append(of_atoms, np.full(len(step.singular), SINGULAR_STRENGTH))
