"""Finds where a figure meets its target, nearest to a starting value.

The figure need not be monotone or continuous, nor exist at every value. The search keeps all the values that
it has tried, and always works on the task that lies nearest to the start:

1. Between two values on opposite sides of the target, it runs a root finder, which may end at a jump.
2. Around a value that is closer to the target than its neighbours, it looks for a pair of solutions.
3. Between a valid value and an invalid one, it bisects towards the end of the valid range.
4. Beyond the outermost value on either side, it takes a longer step.

It stops when no task is nearer than the best solution. A figure with a saw-tooth is then also
tried on an even grid, since it may cross the target between any two values, and then jump by jump.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hyptool.decision.solving.equation import Equation
from hyptool.decision.solving.narrowing import PLATEAU, InvalidValueError, narrowed
from hyptool.decision.solving.probes import MinimumAtJump, midway, minimum_at_jump, towards_minimum
from hyptool.decision.solving.saw_tooth import nearer_crossing
from hyptool.numerics.exact import Array, as_floats

TIE = 1e-12  # an excess this small is 0
JUMP = 1e-6  # a larger change of the excess between neighbouring doubles is more than rounding
DOUBLING_UP_TO = 8  # first steps; from this distance on, each step squares the distance
FAR = 1000  # first steps; further out, a side is given up if the figure has settled or is hopeless
HOPELESS = 50  # a figure is hopeless once its gap has grown this much since the start
DEPTH = 8  # a local minimum may lie below the best of three values by this many times their range
STEEP = 20  # a side of a minimum is taken to hold a jump if it is this many times steeper than the other
FEWEST_EDGE_STEPS = 9  # towards the end of the valid range, even if the figure is level
MOST_PROBES = 100  # in steps 2 and 3 together, since a saw-tooth has local minima without end
MOST_REFINEMENTS = 40  # of the closest approach to a target that seems out of reach
BATCHED_GRID, SLOW_GRID = 400, 16  # values on each side, for a saw-tooth
NEAR_SHARE = 0.1  # of the way to a solution: the last part, where a saw-tooth comes closest to the target


class Root(NamedTuple):
    value: float
    across: float | None = None  # if the figure jumps over the target: the nearest value on the other side


class _Task(NamedTuple):
    """One of the four steps, at one place."""

    distance: float  # from the start, of the nearest solution that it could give
    work: Callable[[], object]


class NearestSolution:
    """One search. The *excess* at a value is its figure less the target, and the *gap* is |excess|."""

    def __init__(self, equation: Equation) -> None:
        self.equation = equation
        self.tried: dict[float, float] = {}  # the excess at each value
        self._roots: list[Root] = []
        self._settled: set[float] = set()  # the far ends of the brackets that have given their roots
        self._spikes: list[float] = []  # single values, such as where H1 equals H0, that are no solutions
        self._probes_left = MOST_PROBES
        self._has_grid = False
        self._edge_steps: Counter[bool] = Counter()  # by whether they went up

    def find(self) -> Root | None:
        """Return the solution nearest to the start, or None if the target is out of reach."""
        equation = self.equation
        self.evaluate(equation.start)
        root = self._search()
        if self._needs_grid(root):
            self._try_grid(self._distance(root.value) if root else math.inf)
            self._has_grid, self._probes_left = True, MOST_PROBES
            root = self._search()
        if root is None:
            self._refine_closest()
            root = self._search()
        if root and equation.batched and equation.may_have_saw_tooth:
            return self._nearest_on_saw_tooth(root)
        return root

    def _nearest_on_saw_tooth(self, root: Root) -> Root:
        """Move the solution towards the start for as long as a nearer jump reaches the target."""
        sign_at_start = np.sign(self.tried[self.equation.start])
        while root.value != self.equation.start:
            edge = min(root.value, root.value if root.across is None else root.across, key=self._distance)
            value = nearer_crossing(self.equation, edge, sign_at_start)
            if value is None:
                break
            while (further := nearer_crossing(self.equation, value, sign_at_start)) is not None:
                value = further
            self.evaluate(value)
            nearer = self._search()
            if nearer is None or self._distance(nearer.value) >= self._distance(root.value):
                break
            root = nearer
        return root

    def closest(self) -> float:
        """Return the value tried whose figure is closest to the target: of near ties, the roundest."""
        valid = [value for value in self._values() if not self._is_invalid(value)]
        least = min(map(self._gap, valid))
        ties = [value for value in valid if self._gap(value) <= least + JUMP]
        return min(ties, key=lambda value: (len(f"{value:g}"), self._distance(value)))

    def unexplored(self) -> list[float]:
        """Return the values without a figure that could hide a solution, nearest to the start first.

        They lie between values with a figure, or next to one that is closest to the target.
        """
        values = self._values()
        valid = [value for value in values if not self._is_invalid(value)]
        least = min(map(self._gap, valid))
        found = [
            value
            for pair in pairwise(values)
            for value, beside in (pair, pair[::-1])
            if self._is_invalid(value) and (valid[0] < value < valid[-1] or self._gap(beside) <= least + JUMP)
        ]
        return sorted(found, key=self._distance)

    def _refine_closest(self) -> None:
        """Narrow the local minimum that comes closest to the target, however shallow it is."""
        for _ in range(MOST_REFINEMENTS):
            values = self._values()
            place = min(range(len(values)), key=lambda place: self._gap(values[place]))
            around = values[max(place - 1, 0)], values[place], values[min(place + 1, len(values) - 1)]
            excesses = as_floats([self.tried[value] for value in around])
            value = self._towards_minimum(around)
            has_one_sign = np.isfinite(excesses).all() and len(set(np.sign(excesses))) == 1
            if value is None or not has_one_sign or np.ptp(excesses) < JUMP:
                return
            self.evaluate(value)

    def evaluate(self, values: Array | float) -> Array:
        """Return the excess at each value, which is computed only once."""
        wanted = np.ravel(as_floats(values)).tolist()
        new = sorted(set(wanted) - self.tried.keys())
        if new:
            excess = self.equation.excess(as_floats(new))
            self.tried.update(zip(new, np.where(np.abs(excess) < TIE, 0, excess).tolist(), strict=True))
        return as_floats([self.tried[value] for value in wanted])

    def _values(self) -> list[float]:
        """Return the values tried, in order, without the spikes."""
        return sorted(
            value
            for value in self.tried
            if all(abs(value - spike) > self._spike_width(spike) for spike in self._spikes)
        )

    def _distance(self, value: float) -> float:
        return abs(value - self.equation.start)

    def _distance_to_range(self, low: float, high: float) -> float:
        return max(low - self.equation.start, self.equation.start - high, 0)

    def _is_invalid(self, value: float) -> bool:
        return math.isnan(self.tried[value])

    def _gap(self, value: float) -> float:
        return math.inf if self._is_invalid(value) else abs(self.tried[value])

    def _search(self) -> Root | None:
        """Return the nearest solution, after doing every task that could give a nearer one."""
        while True:
            roots = self._roots + [Root(value) for value, excess in self.tried.items() if excess == 0]
            # Of two that are equally near, the larger is taken.
            best = min(roots, key=lambda root: (self._distance(root.value), -root.value), default=None)
            reach = self._distance(best.value) if best else math.inf
            values = self._values()
            tasks = [
                *self._crossings(values),
                *self._steps_outward(values, reach),
                *self._local_minima(values),
                *self._edges(values),
            ]
            nearest = min(tasks, key=lambda task: task.distance, default=None)
            if nearest is None or nearest.distance >= reach * (1 - PLATEAU):
                return best
            nearest.work()

    # Step 1.

    def _crossings(self, values: list[float]) -> Iterator[_Task]:
        valid = [value for value in values if not self._is_invalid(value)]
        for pair in pairwise(valid):
            near, far = sorted(pair, key=self._distance)
            if np.sign(self.tried[near]) != np.sign(self.tried[far]) and far not in self._settled:
                yield _Task(self._distance_to_range(*pair), partial(self._narrow, near, far))

    def _narrow(self, near: float, far: float) -> None:
        """Find the root between two values. If invalid ones lie between them, take one step towards it."""
        low, high = sorted((near, far))
        invalid = sorted((value for value in self._values() if low < value < high), key=self._distance)
        if invalid:
            for middle in (
                midway(near, invalid[0], self.equation.whole),
                midway(invalid[-1], far, self.equation.whole),
            ):
                if middle is not None:
                    self.evaluate(middle)
                    return
            self._add_root(near, far)
            return
        with suppress(InvalidValueError):
            self._add_root(*narrowed(self.evaluate, near, far, self.equation.whole, self.equation.batched))

    def _add_root(self, near: float, far: float) -> None:
        """Record what a narrow bracket holds: a root, a spike, or a jump over the target."""
        self._settled.add(far)
        if self.tried[far] == 0:
            return
        if abs(self.tried[near] - self.tried[far]) < JUMP and not self.equation.whole:
            self._roots.append(Root(min(near, far, key=self._gap)))
        elif self._is_spike(near, far):
            self._spikes.append(far)
        elif (self.tried[far] > 0) == self.equation.at_least:
            self._roots.append(Root(far, near))
        else:
            self._roots.append(Root(near, far))

    def _spike_width(self, value: float) -> float:
        return PLATEAU * max(abs(value), self.equation.first_step)

    def _is_spike(self, near: float, far: float) -> bool:
        """Tell whether the figure jumps back at once, after its jump from `near` to `far`."""
        beyond = far + math.copysign(2 * self._spike_width(far), far - near)
        if self.equation.whole or not self.equation.low <= beyond <= self.equation.high:
            return False
        return bool(np.sign(self.evaluate(beyond)) == np.sign(self.tried[near]))

    # Steps 2 and 3.

    def _probe(self, value: float) -> None:
        self._probes_left -= 1
        self.evaluate(value)

    def _minimum_at_jump(self, around: tuple[float, float, float]) -> MinimumAtJump | None:
        if not self.equation.may_have_saw_tooth:
            return None
        # A grid is too fine to hide a smooth dip, so any minimum on it is at a jump.
        least_ratio = 1 if self._has_grid else STEEP
        return minimum_at_jump(around, [self._gap(value) for value in around], least_ratio)

    def _towards_minimum(self, around: tuple[float, float, float]) -> float | None:
        if found := self._minimum_at_jump(around):
            return midway(around[1], found.beyond_jump, self.equation.whole)
        return towards_minimum(around, [self._gap(value) for value in around], self.equation.whole)

    def _local_minima(self, values: list[float]) -> Iterator[_Task]:
        if not self._probes_left:
            return
        # An end of the allowed range is its own outer neighbour.
        padded = [value for value in values[:1] if value == self.equation.low] + values
        padded += [value for value in values[-1:] if value == self.equation.high]
        for left, middle, right in zip(padded, padded[1:], padded[2:], strict=False):
            if self._may_hide_solutions(left, middle, right):
                value = self._towards_minimum((left, middle, right))
                if value is not None:
                    yield _Task(self._distance_to_range(left, right), partial(self._probe, value))

    def _may_hide_solutions(self, left: float, middle: float, right: float) -> bool:
        """Tell whether the middle value is a local minimum of the gap, deep enough to reach the target."""
        sign = math.copysign(1, self.tried[middle])
        gap = self._gap(middle)
        neighbours = [sign * self.tried[value] for value in (left, right) if value != middle]
        if not all(other > gap + TIE for other in neighbours):
            return False
        found = self._minimum_at_jump((left, middle, right))
        return DEPTH * (found.descent if found else max(neighbours, default=0) - gap) > gap

    def _edges(self, values: list[float]) -> Iterator[_Task]:
        if not self._probes_left:
            return
        for upward in (True, False):
            ordered = values if upward else values[::-1]
            for place, (last, beyond) in enumerate(pairwise(ordered)):
                if self._is_invalid(last) or not self._is_invalid(beyond):
                    continue
                gain = (self._gap(ordered[place - 1]) if place else math.inf) - self._gap(last)
                is_level = not abs(gain) > JUMP
                is_promising = gain > JUMP or (is_level and self._edge_steps[upward] < FEWEST_EDGE_STEPS)
                if is_promising and (value := self._towards_edge(last, beyond, upward)) is not None:
                    distance = self._distance_to_range(*sorted((last, beyond)))
                    yield _Task(distance, partial(self._step_to_edge, value, upward))

    def _towards_edge(self, last: float, beyond: float, upward: bool) -> float | None:
        """The middle of the logs is about 1e-155 if the edge is 0, so the first step there only halves."""
        if beyond == 0 and not (self._edge_steps[upward] or self.equation.whole):
            return last / 2
        return midway(last, beyond, self.equation.whole)

    def _step_to_edge(self, value: float, upward: bool) -> None:
        self._edge_steps[upward] += 1
        self._probe(value)

    # Step 4, and the grid.

    def _steps_outward(self, values: list[float], reach: float) -> Iterator[_Task]:
        equation = self.equation
        for ordered, direction in ((values, 1), (values[::-1], -1)):
            last = ordered[-1]
            steps = self._distance(last) / equation.first_step
            if steps > FAR and self._is_hopeless(ordered[-2], last):
                continue
            growth = max(2, steps / DOUBLING_UP_TO)
            distance = min(max(growth * self._distance(last), equation.first_step), reach)
            value = equation.start + direction * (math.ceil(distance) if equation.whole else distance)
            value = min(max(value, equation.low), equation.high)
            if value * last < 0:  # 0 ends many valid ranges, and is often where two hypotheses agree
                value = 0.0
            if value not in self.tried:
                yield _Task(self._distance(last), partial(self.evaluate, value))

    def _is_hopeless(self, before: float, last: float) -> bool:
        """Tell whether the figure at the last two values has run away from its target, or reached a limit."""
        at_start = self._gap(self.equation.start)
        has_settled = abs(self._gap(last) - self._gap(before)) < JUMP < abs(self._gap(last) - at_start)
        return has_settled or self._gap(last) > at_start + HOPELESS

    def _needs_grid(self, root: Root | None) -> bool:
        """Tell whether to look for a saw-tooth. Where values are costly, only if there is a sign of one."""
        equation = self.equation
        if not (equation.whole or equation.may_have_saw_tooth):
            return False
        excesses = [self.tried[value] for value in self._values() if math.isfinite(self.tried[value])]
        changes = np.diff(excesses)
        turns = bool((changes > JUMP).any() and (changes < -JUMP).any())
        return equation.batched or turns or root is None or root.across is not None

    def _try_grid(self, reach: float) -> None:
        """Try an even grid on both sides of the start, and a finer one just inside `reach`."""
        equation = self.equation
        count = BATCHED_GRID if equation.batched else SLOW_GRID
        if reach == math.inf:
            reach = count * (1 if equation.whole else equation.first_step / SLOW_GRID)
        distances = np.linspace(0, reach, count + 1)
        if equation.whole:
            distances = np.rint([*distances, *np.arange(max(reach - count, 0), reach)])
        else:
            distances = np.append((1 - NEAR_SHARE) * distances[:-1], reach - NEAR_SHARE * distances)
        valid = [value for value in self.tried if not self._is_invalid(value)]
        for values in (equation.start - distances, equation.start + distances):
            self.evaluate(values[(values > min(valid, default=0)) & (values < max(valid, default=0))])
