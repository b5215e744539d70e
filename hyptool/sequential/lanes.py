"""A recursion, state = f(state, step), run on many stretches of a stream at once.

Each stretch, or *lane*, is first run from 0, and then again from the end of the lane before it. A chart soon
forgets its start, so after a few passes no start changes. The states are then exactly those of a plain loop.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array

LANE = 128  # steps
FEWEST_LANES = 40  # with fewer, a plain loop is quicker than a pass
MOST_PASSES = 12  # about as much work as the plain loop, which then does the rest
STEPS_PER_CHECK = 16


class Recursion(NamedTuple):
    """The function from a state and a step to the next state, for numbers and for arrays."""

    of_numbers: Callable[[float, float], float]
    of_arrays: Callable[[Array, Array], Array]


def states_after(recursion: Recursion, start: float, steps: Array) -> Array:
    """Return the state after each step."""
    count = len(steps) // LANE
    if count < FEWEST_LANES:
        return _by_loop(recursion, start, steps)
    in_lanes = _by_lanes(recursion, start, steps[: count * LANE].reshape(count, LANE).T.copy())
    rest = _by_loop(recursion, float(in_lanes[-1, -1]), steps[count * LANE :])
    return np.append(in_lanes.T, rest)


def _by_loop(recursion: Recursion, start: float, steps: Array) -> Array:
    states = accumulate(steps.tolist(), recursion.of_numbers, initial=start)
    return np.fromiter(states, float, len(steps) + 1)[1:]


def _by_lanes(recursion: Recursion, start: float, steps: Array) -> Array:
    """Return the states for steps that have one lane in each column."""
    states = np.full(steps.shape, np.nan)
    starts = np.append(start, np.zeros(steps.shape[1] - 1))
    _run_lanes(recursion, starts, steps, states)
    for passes in range(1, MOST_PASSES + 1):
        ends_before = np.append(start, states[-1, :-1])
        wrong = np.flatnonzero(starts != ends_before)
        if len(wrong) < FEWEST_LANES or passes == MOST_PASSES:
            break
        starts = ends_before
        _run_lanes(recursion, starts, steps, states)

    for lane in wrong.tolist():
        while lane < len(starts) and starts[lane] != states[-1, lane - 1]:
            starts[lane] = states[-1, lane - 1]
            states[:, lane] = _by_loop(recursion, float(starts[lane]), steps[:, lane])
            lane += 1
    return states


def _run_lanes(recursion: Recursion, starts: Array, steps: Array, states: Array) -> None:
    """Overwrite `states`, until all the lanes have rejoined the courses that are already there."""
    latest = starts
    for row, step in enumerate(steps):
        latest = recursion.of_arrays(latest, step)
        if row % STEPS_PER_CHECK == 0 and np.array_equal(latest, states[row]):
            return
        states[row] = latest
