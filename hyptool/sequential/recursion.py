"""A recursion, state = f(state, step), run on many segments of a stream at once.

Each segment is first run from 0, and then again from the end of the segment before it. A chart soon
forgets its start, so after a few passes no start changes. The states are then exactly those of a plain loop.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array

SEGMENT_LENGTH = 128  # steps
FEWEST_SEGMENTS = 40  # with fewer, a plain loop is quicker than a pass
MOST_PASSES = 12  # about as much work as the plain loop, which then does the rest
STEPS_PER_CHECK = 16


class Recursion(NamedTuple):
    """The function from a state and a step to the next state, for numbers and for arrays."""

    of_numbers: Callable[[float, float], float]
    of_arrays: Callable[[Array, Array], Array]


def states_after(recursion: Recursion, start: float, steps: Array) -> Array:
    """Return the state after each step."""
    count = len(steps) // SEGMENT_LENGTH
    if count < FEWEST_SEGMENTS:
        return _by_loop(recursion, start, steps)
    in_segments = _by_segments(
        recursion, start, steps[: count * SEGMENT_LENGTH].reshape(count, SEGMENT_LENGTH).T.copy()
    )
    rest = _by_loop(recursion, float(in_segments[-1, -1]), steps[count * SEGMENT_LENGTH :])
    return np.append(in_segments.T, rest)


def _by_loop(recursion: Recursion, start: float, steps: Array) -> Array:
    states = accumulate(steps.tolist(), recursion.of_numbers, initial=start)
    return np.fromiter(states, float, len(steps) + 1)[1:]


def _by_segments(recursion: Recursion, start: float, steps: Array) -> Array:
    """Return the states for steps that have one segment in each column."""
    states = np.full(steps.shape, np.nan)
    starts = np.append(start, np.zeros(steps.shape[1] - 1))
    _run_segments(recursion, starts, steps, states)
    for passes in range(1, MOST_PASSES + 1):
        ends_before = np.append(start, states[-1, :-1])
        wrong = np.flatnonzero(starts != ends_before)
        if len(wrong) < FEWEST_SEGMENTS or passes == MOST_PASSES:
            break
        starts = ends_before
        _run_segments(recursion, starts, steps, states)

    for segment in wrong.tolist():
        while segment < len(starts) and starts[segment] != states[-1, segment - 1]:
            starts[segment] = states[-1, segment - 1]
            states[:, segment] = _by_loop(recursion, float(starts[segment]), steps[:, segment])
            segment += 1
    return states


def _run_segments(recursion: Recursion, starts: Array, steps: Array, states: Array) -> None:
    """Overwrite `states`, until all the segments have rejoined the courses that are already there."""
    latest = starts
    for row, step in enumerate(steps):
        latest = recursion.of_arrays(latest, step)
        if row % STEPS_PER_CHECK == 0 and np.array_equal(latest, states[row]):
            return
        states[row] = latest
