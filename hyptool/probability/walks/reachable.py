"""The chain of a walk that adds up discrete steps, on the very values that its sum can take.

- On a lattice, they are the multiples of its span, and the chain is exact.
- If the steps are offset + span * count, as is log L of most counts, they are listed by (steps, count).
- Otherwise they are found step by step from 0, and the least likely are left out.

Off a lattice the list never ends. A walk that leaves it goes on along an even grid, by linear interpolation.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct
from hyptool.probability.sums.atoms import ZERO, merged
from hyptool.probability.walks.chain import Chain
from hyptool.probability.walks.step import Step
from hyptool.probability.walks.walk import Walk

ON_LATTICE = 1e-12  # the relative rounding error that is allowed in a ratio of two values
MOST_DIVISIONS = 100_000  # of one value, in the search for a span
MOST_DENSE = 400  # states; a larger chain is solved faster as a sparse matrix
MOST_LAYERS = 4000  # steps that are followed one by one
LEAST_WEIGHT = 1e-14  # of a value that is worth listing


def common_span(values: Array) -> float | None:
    """Return the largest number of which all the values are multiples, or None if there is none."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    sizes = sizes[sizes > ON_LATTICE * sizes.max(initial=0)]
    if not len(sizes):
        return 1.0
    largest, parts = float(sizes.max()), 1
    while True:
        multiples = sizes / largest * parts
        misfits = multiples[np.abs(multiples - np.rint(multiples)) > ON_LATTICE * parts]
        if not len(misfits):
            return largest / parts
        divisions = Fraction(float(misfits[0])).limit_denominator(MOST_DIVISIONS // parts).denominator
        if divisions == 1:
            return None
        parts *= divisions


def lattice_span(steps: Sequence[Step]) -> float | None:
    """Return the span of the lattice that holds all these steps, or None if there is none."""
    return common_span(np.concatenate([step.values for step in steps]))


def lattice_states(walk: Walk, span: float) -> Array:
    """Return 0 and the other multiples of the span between the barriers, in order."""
    return distinct(0, span * np.arange(math.floor(walk.lower / span) + 1, math.ceil(walk.upper / span)))


def likely_states(walk: Walk, steps: Sequence[Step], most: int) -> Array:
    """Return 0 and about `most` of the sums that each step reaches first between the barriers, in order."""
    sums = distinct(*(_likely_sums(walk, step, most) for step in steps))
    tie = max(step.tie for step in steps)
    sums = sums[(sums > walk.lower) & (sums < walk.upper) & (np.abs(sums) > tie)]
    return distinct(0, sums[np.diff(sums, prepend=-np.inf) > tie])


def atoms_in_range(walk: Walk, step: Step) -> int:
    """Return about how many moves there are from one state to others."""
    return max(1, int(np.count_nonzero(np.abs(step.values) < walk.upper - walk.lower)))


def _likely_sums(walk: Walk, step: Step, most: int) -> Array:
    values = step.values[np.isfinite(step.values)]
    if not len(values):
        return values
    offset = float(values[np.abs(values).argmin()])
    span = common_span(values - offset)
    per_layer = math.ceil((walk.upper - walk.lower) / span) + 1 if span else math.inf
    if span is None or per_layer > 4 * len(values) + 100:  # such a grid is mostly out of reach
        return _sums_by_layers(walk, step, most)
    shifts = offset * np.arange(1, most // per_layer + 2)
    first = shifts + span * np.floor((walk.lower - shifts) / span)
    return as_floats(np.add.outer(first, span * np.arange(1, per_layer)).ravel())


def _sums_by_layers(walk: Walk, step: Step, most: int) -> Array:
    """Return the sums after 1, 2, ... steps, as long as they are likely enough and fewer than `most`."""
    near = np.abs(step.values) < walk.upper - walk.lower
    values, weights = step.values[near], step.weights[near]
    tilt = _conjugate_tilt(step)
    least = max(most**-2.0, LEAST_WEIGHT)
    found: list[Array] = []
    layer, count = ZERO, 0
    while len(layer.y) and count < most and len(found) < MOST_LAYERS:
        sums, chances = np.add.outer(layer.y, values).ravel(), np.outer(layer.w, weights).ravel()
        inside = (sums > walk.lower) & (sums < walk.upper)
        layer = merged(sums[inside], chances[inside], step.tie)
        importance = layer.w * np.exp(np.clip(tilt * layer.y, 0, 100))
        widest = max(most // 8, len(values))
        layer = layer.rows(importance > max(least, np.sort(importance)[:-widest].max(initial=0)))
        found.append(layer.y)
        count += len(layer.y)
    return np.concatenate(found)


def _conjugate_tilt(step: Step) -> float:
    """Return roughly the t != 0 with E exp(t Y) = 1.

    Against the drift, the chance of going on to the barrier grows as exp(t s), and so does a state's weight.
    """
    finite = np.isfinite(step.values)
    tilts = -np.sign(step.center) * np.geomspace(1e-3, 30, 60) / step.spread
    growth = np.exp(np.minimum(np.outer(tilts, step.values[finite]), 700)) @ step.weights[finite]
    return float(tilts[max(np.count_nonzero(growth <= 1) - 1, 0)])


def enumerated_chain(walk: Walk, step: Step, listed: Array, grid_size: int) -> Chain:
    """Return the chain on the `listed` sums, which are sorted and include 0, and on an even grid.

    The grid takes the moves to sums that are not listed. It has no points if the list is complete.
    """
    inset = step.tie / 2
    grid = np.linspace(walk.lower + inset, walk.upper - inset, grid_size)
    start = int(np.searchsorted(listed, 0))
    carried = np.concatenate([np.roll(listed, -start), grid])

    # The atoms that keep a state between the barriers are consecutive.
    first = np.searchsorted(step.values, walk.lower - carried, side="right")
    counts = np.searchsorted(step.values, walk.upper - carried, side="right") - first
    row = np.repeat(np.arange(len(carried)), counts)
    atom = np.arange(len(row)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    arrivals, chances = carried[row] + step.values[atom], step.weights[atom]

    nearest = np.searchsorted((listed[1:] + listed[:-1]) / 2, arrivals)
    is_listed = (np.abs(listed[nearest] - arrivals) <= 2 * step.tie) & (row < len(listed)) | (grid_size == 0)
    entries = [(row[is_listed], (nearest[is_listed] - start) % len(listed), chances[is_listed])]
    if grid_size:
        row, chances = row[~is_listed], chances[~is_listed]
        position = np.interp(arrivals[~is_listed], grid, np.arange(grid_size))
        left = np.minimum(position.astype(int), grid_size - 2)
        entries.append((row, len(listed) + left, chances * (left + 1 - position)))
        entries.append((row, len(listed) + left + 1, chances * (position - left)))

    above, below = step.above(walk.upper - carried), step.up_to(walk.lower - carried)
    if walk.restarts:
        restarting = np.flatnonzero(below)
        entries.append((restarting, np.zeros(len(restarting), int), below[restarting]))
        below = np.zeros(len(carried))
    rows, columns, moves = (np.concatenate(part) for part in zip(*entries, strict=True))
    return Chain(_matrix(rows, columns, moves, len(carried)), above, below, carried)


def _matrix(rows: Array, columns: Array, entries: Array, size: int) -> Any:
    """Return the square matrix in which entries at the same place add up: sparse if that is quicker."""
    if size <= MOST_DENSE:
        return as_floats(np.bincount(rows * size + columns, entries, size * size)).reshape(size, size)
    from scipy import sparse

    return sparse.csr_array((entries, (rows, columns)), shape=(size, size))
