"""Control charts as they run on a stream: CUSUM, Shiryaev-Roberts, EWMA and Shewhart.

Each works on many steps at once, and gives the same bits however the steps are cut into batches.
"""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.sequential.recursion import Recursion, states_after
from hyptool.sequential.stream_rule import Stop, StreamRule

LIMIT_ROUNDING = 1e-9  # a statistic within this share of its limit has reached it
BLOCK = 1 << 18  # steps
# With fewer steps between alarms, going step by step is quicker than starting afresh after each alarm.
SHORT_RUN = 1300
SHORT_RUN_WITH_LONG_MEMORY = 170  # segments then take many passes
SHORT_MEMORY = 0.25  # the least share of steps that wipe out much of the past
FIRST_WINDOW = 512  # steps computed at once after an alarm; it doubles for as long as no alarm follows
LONGEST_WINDOW = 1 << 14
CUSUM_BITS = 48  # of a step, so that the sum of a window fits a 64-bit integer
CUSUM_DIGITS = 12  # of the limit, to which S is reported
LARGEST_LOG_RATIO = 700.0  # so that L is a double


class RunningChart(StreamRule):
    """A chart's statistic, which goes on from 0 after each alarm. Without `restart` it stops at the first."""

    def __init__(self, restart: bool) -> None:
        super().__init__()
        self.restart = restart

    @abstractmethod
    def alarms(self, states: Array) -> Array:
        """Tell which of these values of the statistic raise the alarm."""

    def change_points(self, positions: Array) -> Array:
        """Return the step at which a change is estimated to have begun, or NaN if the chart cannot tell.

        There is one for each of these positions among the steps last observed.
        """
        return np.full(len(positions), np.nan)

    def reported(self, states: Array) -> Array:
        """Return these values of the statistic without the digits that are only rounding."""
        return states

    def first_stop(self, states: Array) -> Stop | None:
        if self.restart:
            return None
        alarms = self.alarms(states)
        return Stop(int(alarms.argmax()), "h1") if alarms.any() else None


class RunningShewhart(RunningChart):
    """The statistic is the latest step, and `rejects` tells which values alarm."""

    def __init__(self, rejects: Callable[[Array], Array], restart: bool) -> None:
        super().__init__(restart)
        self._rejects = rejects

    def update(self, steps: Array) -> Array:
        return steps

    def alarms(self, states: Array) -> Array:
        return self._rejects(states)


class RecursiveChart(RunningChart):
    """A statistic that follows from its last value and one step.

    The stream is cut into blocks of fixed length. A block is computed in windows, each of which ends at an
    alarm, or step by step if the block before it had many alarms. The two ways may round differently, but
    the choice between them depends only on the data.
    """

    def __init__(self, limit: float, restart: bool) -> None:
        super().__init__(restart)
        self.threshold = limit * (1 - LIMIT_ROUNDING)
        self._last = 0.0  # from which the next step goes on
        self._step_by_step = True
        self._alarms_in_block = 0
        self._forgetting_in_block = 0
        self._window = FIRST_WINDOW

    @abstractmethod
    def _recursion(self) -> Recursion:
        """Return the function from a state and a step to the next state. It goes on from 0 after an alarm."""

    @abstractmethod
    def _without_restarts(self, start: float, steps: Array) -> Array:
        """Return the state after each step. Only those up to the first alarm need be right."""

    @abstractmethod
    def _count_forgetting(self, steps: Array) -> int:
        """Return how many of these steps wipe out much of the past. It only guides the choice of method."""

    def alarms(self, states: Array) -> Array:
        return states >= self.threshold

    def update(self, steps: Array) -> Array:
        states = np.empty(len(steps))
        done = 0
        while done < len(steps):
            left_in_block = BLOCK - (self.samples + done) % BLOCK
            compute = self._by_recursion if self._step_by_step else self._by_window
            part = compute(steps[done : done + left_in_block])
            states[done : done + len(part)] = part
            self._forgetting_in_block += self._count_forgetting(steps[done : done + len(part)])
            done += len(part)
            if len(part) == left_in_block:
                has_short_memory = self._forgetting_in_block > SHORT_MEMORY * BLOCK
                short_run = SHORT_RUN if has_short_memory else SHORT_RUN_WITH_LONG_MEMORY
                self._step_by_step = self._alarms_in_block * short_run > BLOCK
                self._alarms_in_block = self._forgetting_in_block = 0
        return states

    @ignore_float_errors
    def _by_recursion(self, steps: Array) -> Array:
        states = states_after(self._recursion(), self._last, steps)
        alarms = self.alarms(states)
        self._alarms_in_block += int(np.count_nonzero(alarms))
        self._last = 0.0 if alarms[-1] else float(states[-1])
        return states

    def _by_window(self, steps: Array) -> Array:
        """Return the states for some of the first steps, up to an alarm at most."""
        states = self._without_restarts(self._last, steps[: self._window])
        alarms = self.alarms(states)
        first = int(alarms.argmax())
        if not alarms[first]:
            self._last = float(states[-1])
            self._window = min(2 * self._window, LONGEST_WINDOW)
            return states
        self._alarms_in_block += 1
        self._last = 0.0
        self._window = FIRST_WINDOW
        return states[: first + 1]


class RunningCusum(RecursiveChart):
    """S = max(0, S + step), which is the running sum less its lowest value so far (Page).

    A step beyond the limit is cut to it, which changes no alarm, and every step is rounded to a multiple of
    a tiny unit. The sums are then exact, so neither a wild reading nor a long stream costs digits.
    """

    def __init__(self, limit: float, restart: bool) -> None:
        super().__init__(limit, restart)
        self._limit = limit
        self._unit = math.ldexp(1.0, math.frexp(limit)[1] - CUSUM_BITS)
        self._rounding = limit * LIMIT_ROUNDING
        self._fresh_starts = np.zeros(1, int)  # numbers of the steps after which S was 0, or restarted
        self._samples_before = 0

    def update(self, steps: Array) -> Array:
        units = np.clip(steps, -self._limit, self._limit)
        units /= self._unit
        states = super().update(np.rint(units, out=units) * self._unit)
        beyond = np.flatnonzero(steps > self._limit)
        states[beyond] += steps[beyond] - self._limit
        fresh = np.flatnonzero((states <= self._rounding) | self.alarms(states))
        self._fresh_starts = np.append(self._fresh_starts[-1], self.samples + 1 + fresh)
        self._samples_before = self.samples
        return states

    def reported(self, states: Array) -> Array:
        rounded = np.round(states, CUSUM_DIGITS - math.ceil(math.log10(self._limit)))
        return np.where(np.isfinite(rounded), rounded, states)

    def change_points(self, positions: Array) -> Array:
        latest = np.searchsorted(self._fresh_starts, self._samples_before + positions, side="right") - 1
        return as_floats(self._fresh_starts[latest] + 1)

    def _recursion(self) -> Recursion:
        threshold = self.threshold

        def next_state(state: float, step: float) -> float:
            total = state + step if state < threshold else step
            return total if total > 0 else 0.0

        def next_states(states: Array, steps: Array) -> Array:
            return as_floats(np.maximum(states * (states < threshold) + steps, 0.0))

        return Recursion(next_state, next_states)

    def _count_forgetting(self, steps: Array) -> int:
        return int(np.count_nonzero(steps < -self._limit / 10))

    def _without_restarts(self, start: float, steps: Array) -> Array:
        sums = (steps / self._unit).astype(np.int64).cumsum()
        sums -= np.minimum(np.minimum.accumulate(sums), -int(start / self._unit))
        return as_floats(sums * self._unit)


class RunningTwoSidedCusum(RunningChart):
    """Two CUSUMs, whose steps are the two columns. The statistic is the larger, and negative for the second.

    The two steps never add up to more than 0. So one side is at 0 whenever the other alarms, and each can
    restart on its own.
    """

    def __init__(self, limit: float, restart: bool) -> None:
        super().__init__(restart)
        self._upward, self._downward = RunningCusum(limit, True), RunningCusum(limit, True)
        self._is_upward = np.empty(0, bool)

    def update(self, steps: Array) -> Array:
        upward, downward = self._upward.observe(steps[:, 0]), self._downward.observe(steps[:, 1])
        self._is_upward = upward >= downward
        return np.where(self._is_upward, upward, -downward)

    def alarms(self, states: Array) -> Array:
        return self._upward.alarms(np.abs(states))

    def reported(self, states: Array) -> Array:
        return self._upward.reported(states)

    def change_points(self, positions: Array) -> Array:
        upward, downward = self._upward.change_points(positions), self._downward.change_points(positions)
        return np.where(self._is_upward[positions], upward, downward)


class RunningShiryaevRoberts(RecursiveChart):
    """R = (1 + R) L, where a step is log L."""

    def update(self, steps: Array) -> Array:
        states = super().update(np.exp(np.minimum(steps, LARGEST_LOG_RATIO)))
        states[steps > LARGEST_LOG_RATIO] = np.inf
        return states

    def _recursion(self) -> Recursion:
        threshold = self.threshold

        def next_state(state: float, ratio: float) -> float:
            return (1.0 + state) * ratio if state < threshold else ratio

        def next_states(states: Array, ratios: Array) -> Array:
            carried = states + 1.0
            carried[states >= threshold] = 1.0
            return as_floats(carried * ratios)

        return Recursion(next_state, next_states)

    def _count_forgetting(self, steps: Array) -> int:
        return int(np.count_nonzero(steps < 0.5))

    def _without_restarts(self, start: float, steps: Array) -> Array:
        return _linear_recursion(start, steps, steps)


class RunningEwma(RecursiveChart):
    """z = (1 - weight) z + step, where a step is already weighted, and in long-run sds of z.

    `side` is 1 or -1 if only high or only low values alarm, and 0 for both.
    """

    def __init__(self, limit: float, weight: float, side: int, restart: bool) -> None:
        super().__init__(limit, restart)
        self._memory, self._side = 1 - weight, side
        self._high = self.threshold if side >= 0 else math.inf
        self._low = -self.threshold if side <= 0 else -math.inf

    def alarms(self, states: Array) -> Array:
        if self._side == 0:
            return np.abs(states) >= self.threshold
        return states >= self._high if self._side > 0 else states <= self._low

    def _recursion(self) -> Recursion:
        low, high, memory = self._low, self._high, self._memory

        def next_state(state: float, step: float) -> float:
            return memory * state + step if low < state < high else step

        def next_states(states: Array, steps: Array) -> Array:
            carried = memory * states
            carried[self.alarms(states)] = 0.0
            return as_floats(carried + steps)

        return Recursion(next_state, next_states)

    def _count_forgetting(self, steps: Array) -> int:
        return len(steps) if self._memory <= 0.9 else 0

    def _without_restarts(self, start: float, steps: Array) -> Array:
        return _linear_recursion(start, self._memory, steps)


def _linear_recursion(start: float, factors: Array | float, terms: Array) -> Array:
    """Return y[n] = factors[n] * y[n - 1] + terms[n], by forward substitution in a bidiagonal system."""
    from scipy.linalg.blas import dtbsv

    bands = np.zeros((2, len(terms) + 1), order="F")  # the diagonal, which is taken as 1, and the one below
    bands[1, :-1] = -factors
    return as_floats(dtbsv(1, bands, np.concatenate([[start], terms]), lower=1, diag=1, overwrite_x=1)[1:])
