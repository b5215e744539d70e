"""Looks for a crossing of the target before a known solution, where the figure is a saw-tooth.

The power of a test on counts is one: it jumps whenever the critical value moves, and so comes closest to a
target just beside a jump. Random values are tried in ever shorter intervals that end at the solution, until
they are dense enough to show each jump. Then every jump is located.
"""

import numpy as np

from hyptool.decision.solving.equation import Equation
from hyptool.numerics.exact import Array, as_floats

SEED = 0  # an even grid could keep step with the jumps, and miss them all
POINTS = 400  # in each interval
MOST_JUMPS = 25  # that so many values can tell apart
SHRINK = 4  # from one interval to the next, which then still has several jumps
MOST_INTERVALS = 15
WHOLE_RUN = 4000  # whole numbers that are all tried, since their jumps are too irregular to follow
BRANCHES, ROUNDS = 8, 10  # of the search for a jump, which gains 9 digits
ROUNDING = 1e-9  # a smaller excess, or change of it, is taken for 0


def nearer_crossing(equation: Equation, solution: float, sign_at_start: float) -> float | None:
    """Return a value between the start and the solution that is across the target, if one is found."""
    random, length = np.random.default_rng(SEED), equation.start - solution

    def across(values: Array, excess: Array) -> list[float]:
        is_across = (excess * sign_at_start < -ROUNDING) & (values != solution)
        return [float(value) for value in values[is_across]]

    found: list[float] = []
    if equation.whole:
        values = solution + np.sign(length) * np.arange(min(WHOLE_RUN, abs(length)) + 1)
        found += across(values, equation.excess(values))
    for _ in range(MOST_INTERVALS):
        if equation.whole and abs(length) <= WHOLE_RUN:
            break
        values = _rounded_if_whole(equation, solution + length * np.sort(random.random(POINTS)))
        excess = equation.excess(values)
        found += across(values, excess)
        rises, falls = np.diff(excess) > ROUNDING, np.diff(excess) < -ROUNDING
        jumps = np.flatnonzero(min(rises, falls, key=np.count_nonzero))  # they go against the slope
        if len(jumps) <= MOST_JUMPS:
            if len(jumps):
                found += across(*_sides_of_jumps(equation, values[jumps], values[jumps + 1]))
            break
        length /= SHRINK
    return min(found, key=lambda value: abs(value - equation.start), default=None)


def _rounded_if_whole(equation: Equation, values: Array) -> Array:
    return np.rint(values) if equation.whole else values


def _sides_of_jumps(equation: Equation, first: Array, last: Array) -> tuple[Array, Array]:
    """Return the values just beside the jump between each first and last value, and the excess at each."""
    each = np.arange(len(first))
    for _ in range(ROUNDS):
        values = _rounded_if_whole(equation, as_floats(np.linspace(first, last, BRANCHES + 1)))
        excess = equation.excess(values.ravel()).reshape(values.shape)
        largest = np.abs(np.diff(excess, axis=0)).argmax(axis=0)
        first, last = values[largest, each], values[largest + 1, each]
    return values.ravel(), excess.ravel()
