"""Panels between a walk's barriers, on each of which its expectations are close to a polynomial.

An expectation, as a function of the state, is not smooth where an atom or a singular value of the step leads
exactly to a barrier, nor where one leads to such a state, and so on. Panels end on the strongest of those
*breaks*, and shrink towards the barriers and the first breaks.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct
from hyptool.probability.sums.atoms import merged
from hyptool.probability.walks.step import Step
from hyptool.probability.walks.walk import Walk

SINGULAR_STRENGTH = 0.3  # a singular value weakens a break about as much as an atom of this probability
MOST_SOURCES = 60  # of breaks: the heaviest atoms, and singular values
MOST_GENERATIONS = 60
GRADING = 0.25  # each panel towards a break is this share of the last
CLOSEST_EDGES = 1e-8  # as a share of the body's width


class Resolution(NamedTuple):
    """How fine a grid is."""

    nodes: int  # in each panel
    panels: int  # of equal width, before any is split
    breaks: int
    layers: int  # of shrinking panels on each side of a first break


def panel_edges(walk: Walk, steps: Sequence[Step], resolution: Resolution) -> Array:
    """Return the sorted ends of panels that serve the walk under each of these laws of its step."""
    body = walk.lower if walk.body is None else max(walk.body, walk.lower)
    width = (walk.upper - body) / resolution.panels
    spread = min(step.spread for step in steps)
    growing = 2.0 ** np.arange(200)
    beside_barrier = spread * growing[spread * growing < width]
    points = [np.linspace(body, walk.upper, resolution.panels + 1), walk.upper - beside_barrier]
    points.append(body - width * growing if body > walk.lower else body + beside_barrier)

    ends = as_floats([walk.upper, walk.lower, *([] if walk.final_cut is None else [walk.final_cut])])
    singular = distinct(*(step.singular for step in steps))
    first_breaks = walk.carried_from(np.subtract.outer(ends, singular).ravel())
    if len(singular):
        offsets = min(width, spread) * GRADING ** np.arange(1, resolution.layers + 1)
        graded = np.append(
            first_breaks[np.abs(first_breaks - walk.upper) <= walk.upper - body][: resolution.breaks], []
        )
        points.append(np.add.outer(graded, np.append(offsets, -offsets)).ravel())

    closest = CLOSEST_EDGES * (walk.upper - body)
    breaks = _strongest_breaks(walk, steps, ends, resolution.breaks, closest)
    fixed = distinct(walk.lower, breaks, walk.upper)
    others = distinct(*points)
    others = others[(others > walk.lower) & (others < walk.upper)]
    place = np.searchsorted(fixed, others)
    clear = np.minimum(others - fixed[place - 1], fixed[place] - others) > closest
    return distinct(fixed, others[clear & (np.diff(others, prepend=-np.inf) > closest)])


def _strongest_breaks(walk: Walk, steps: Sequence[Step], ends: Array, most: int, closest: float) -> Array:
    """Return the states from which a run of atoms and singular values most likely leads to one of `ends`."""
    values = np.concatenate([part for step in steps for part in (step.values, step.singular)])
    weights = np.concatenate(
        [part for step in steps for part in (step.weights, np.full(len(step.singular), SINGULAR_STRENGTH))]
    )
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
