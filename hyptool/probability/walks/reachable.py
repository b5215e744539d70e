"""The values that the atoms of a step can lead a walk to from its start.

- On a lattice, they are the multiples of its span, and the list is complete.
- If the walk adds up steps of the form offset + span * count, as log L of most counts is, they are listed
  by the number of steps and the total count.
- Otherwise they are found step by step, and the least likely are left out.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct
from hyptool.probability.sums.atoms import ZERO, merged
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.walk import Walk

ON_LATTICE = 1e-12  # the relative rounding error that is allowed in a ratio of two values
MOST_DIVISIONS = 100_000  # of one value, in the search for a span
MOST_FOLLOWED = 4000  # steps, one by one
FEWEST_FOLLOWED = 6  # steps among which a list is shared, however many values the first steps reach
MOST_PAIRS = 2_000_000  # of a state and an atom in one step; past it, only the likeliest atoms count
LEAST_WEIGHT = 1e-14  # of a value that is worth listing
LARGEST_LOG_TILT = 100  # so that no weight overflows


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


def lattice_span(steps: Sequence[StepLaw]) -> float | None:
    """Return the span of the lattice that holds all these steps, or None if there is none."""
    return common_span(np.concatenate([step.values for step in steps]))


class OffsetAndSpan(NamedTuple):
    offset: float
    span: float


def offset_and_span(steps: Sequence[StepLaw]) -> OffsetAndSpan | None:
    """Return the form offset + span * count of all the finite atoms, with the offset nearest to 0, if any."""
    values = np.concatenate([step.finite_atoms()[0] for step in steps])
    if not len(values):
        return None
    smallest = float(values[np.abs(values).argmin()])
    span = common_span(values - smallest)
    return OffsetAndSpan(math.remainder(smallest, span), span) if span else None


def lattice_states(walk: Walk, span: float) -> Array:
    """Return the multiples of the span between the barriers."""
    return as_floats(span * np.arange(math.floor(walk.lower / span) + 1, math.ceil(walk.upper / span)))


def likely_states(walk: Walk, steps: Sequence[StepLaw], most: int) -> Array:
    """Return 0 and about `most` of the states that each step's atoms reach first, sorted."""
    states = first_states(walk, steps, most)
    return distinct(0, states[np.abs(states) > max(step.tie for step in steps)])


def first_states(walk: Walk, steps: Sequence[StepLaw], most: int) -> Array:
    """Return about `most` of the states that each step's atoms reach first, in the order of reaching them."""
    found = [_reached(walk, step, most) for step in steps]
    states, times = (np.concatenate(part) for part in zip(*found, strict=True))
    states = states[np.argsort(times, kind="stable")]
    states = states[(states > walk.lower) & (states < walk.upper)]
    if not len(states):
        return states
    order = np.argsort(states)
    differs = np.diff(states[order], prepend=-np.inf) > max(step.tie for step in steps)
    return as_floats(states[np.sort(np.minimum.reduceat(order, np.flatnonzero(differs)))])


def atoms_in_range(walk: Walk, step: StepLaw) -> int:
    """Return about how many moves there are from one state to others."""
    return max(1, int(np.count_nonzero(np.abs(step.values) < walk.width)))


def _reached(walk: Walk, step: StepLaw, most: int) -> tuple[Array, Array]:
    """Return likely states, some of which may repeat, and the number of steps that leads to each."""
    values, _ = step.finite_atoms()
    if not len(values):
        return values, values
    offset = float(values[np.abs(values).argmin()])
    span = common_span(values - offset)
    per_layer = math.ceil(walk.width / span) + 1 if span else math.inf
    mostly_out_of_reach = per_layer > min(4 * len(values) + 100, most)
    if span is None or mostly_out_of_reach or not walk.adds_steps:
        return _reached_step_by_step(walk, step, most)
    times = np.arange(1, most // per_layer + 1)
    shifts = offset * times
    first = shifts + span * np.floor((walk.lower - shifts) / span)
    return np.add.outer(first, span * np.arange(1, per_layer)).ravel(), np.repeat(times, int(per_layer) - 1)


def _reached_step_by_step(walk: Walk, step: StepLaw, most: int) -> tuple[Array, Array]:
    """Return what `_reached` does, by following the walk until it has `most` states or no likely ones."""
    values, weights = step.finite_atoms()
    tilt = step.conjugate_tilt if walk.adds_steps else 0.0

    def tilting(sums: Array) -> Array:
        """Return how much more each sum matters for lying against the drift, nearer to the rare barrier."""
        return as_floats(np.exp(np.clip(tilt * sums, 0, LARGEST_LOG_TILT)))

    order = np.argsort(-weights * tilting(values))
    least = max(most**-2.0, LEAST_WEIGHT)
    widest = max(most // FEWEST_FOLLOWED, 1)
    found: list[Array] = []
    layer, count = ZERO, 0
    while len(layer.y) and count < most and len(found) < MOST_FOLLOWED:
        used = np.sort(order[: MOST_PAIRS // len(layer.y)])
        sums, chances = np.add.outer(layer.y, values[used]).ravel(), np.outer(layer.w, weights[used]).ravel()
        inside = (sums > walk.lower) & (sums < walk.upper)
        layer = merged(sums[inside], chances[inside], step.tie)
        importance = layer.w * tilting(layer.y)
        kept = np.argsort(-importance)[:widest]
        layer = layer.rows(kept[importance[kept] > max(least, importance.max(initial=0) / most)])
        found.append(layer.y)
        count += len(layer.y)
        layer = layer._replace(y=walk.carried(layer.y))
    return np.concatenate(found), np.repeat(np.arange(len(found)), [len(states) for states in found])
