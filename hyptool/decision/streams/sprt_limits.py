"""The limits of the SPRT with the fewest samples, among those whose true errors are within alpha and beta.

Moving a limit away from 0 lowers its own error, raises the other one, and never shortens a test. So among
the limits that keep both errors, one pair is nearest to 0 on both sides, and it has the least mean sample
under every law. To find it, start both limits at 0, and in turn move each out just far enough for its own
error, until neither has to move. No move can pass that pair.
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.probability.walks.limits import DIGITS_AT_JUMP, OVERSHOOT, RootEstimate, just_above, secant_root
from hyptool.probability.walks.reachable import lattice_span, lattice_states, likely_states
from hyptool.probability.walks.refinement import refined, require_accurate
from hyptool.probability.walks.sprt import figures_on_grid, sprt_figures, sprt_grids
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.walk import Walk

# These apply to the log of an error. Its *slack* is log(bound / error).
TOLERANCE = 1e-9  # how far it may miss its target
ROUNDING = 1e-12  # how much it may exceed its bound through rounding alone
UNLISTED_CHANGE = 1e-4  # if it changes more between two listed sums, others must lie between them
GRID_ERRORS = (1e-5, 1e-5, 1e-5, 1e-3)  # that the search accepts, as the grids get finer and slower
SURE_SLACK = 1e-4  # a larger slack needs no check on finer grids
LEAST_EXCESS, LARGEST_EXCESS = 2e-6, 1e-2  # a slack that matters, and that a coarse grid can cause
RETREAT = 4  # multiples of that slack by which the limits move back towards 0, to be sought again
NEAREST = 1e-6  # to 0, as a share of the spread of a step
FARTHEST = 16  # past log(1 / bound), where a limit causes under 1e-7 of its error
ROUGH_ROUNDS, MOST_ROUNDS = 10, 200
SHORTFALL = 0.003  # how far short of its guess a limit is tried in a rough round
MOST_LISTED = 4000  # sums, among which a limit for counts is sought
NARROWEST_GAP = 1e-6  # relative; sums that are closer are not told apart
LOG_ZERO = -1000.0  # stands for the log of an error of 0

Slack = Callable[[float], float]  # log(bound / error), as a function of a limit's distance from 0


def tightest_limits(
    h0: StepLaw, h1: StepLaw, alpha: float, beta: float, max_samples: int | None
) -> tuple[float, float] | None:
    """Return (lower, upper) for steps with these laws, or None if `max_samples` is too few for any."""
    upper, lower = _Limit(h0, 1, alpha, max_samples), _Limit(h1, -1, beta, max_samples)
    turns = (upper, lower), (lower, upper)
    for limit, other in turns:
        limit.choose_grid(other)
    for _ in range(ROUGH_ROUNDS):
        before = upper.distance + lower.distance
        for limit, other in turns:
            limit.approach(other)
        both_have_moved = upper.distance > upper.nearest and lower.distance > lower.nearest
        if both_have_moved and upper.distance + lower.distance < before + SHORTFALL:
            break
    limits = _settled(upper, lower)
    if limits and not h0.discrete and (excess := upper.grid_excess(lower) + lower.grid_excess(upper)):
        for limit in (upper, lower):
            limit.move_in(RETREAT * excess)
        return _settled(upper, lower) or limits
    return limits


def _settled(upper: "_Limit", lower: "_Limit") -> tuple[float, float] | None:
    """Return (lower, upper) once neither has to move further out, or None if that never happens."""
    turns = (upper, lower), (lower, upper)
    for _ in range(MOST_ROUNDS):
        before = lower.distance, upper.distance
        if not all(limit.move_out(other) for limit, other in turns):
            return None
        if (lower.distance, upper.distance) == before and all(limit.confirm(other) for limit, other in turns):
            return -lower.distance, upper.distance
    return None


class _Limit:
    """One limit, on the side `sign` of 0. Steps with the law `step` must reach it at most `bound` often."""

    def __init__(self, step: StepLaw, sign: int, bound: float, max_samples: int | None) -> None:
        self.step, self.sign, self.bound, self.max_samples = step, sign, bound, max_samples
        self.farthest = FARTHEST - math.log(bound) if max_samples else None
        self.guess = max(-math.log(bound) - OVERSHOOT * step.spread, -math.log(bound) / 4)
        self.distance = self.nearest = float(f"{NEAREST * min(step.spread, 1):.0e}")
        self.is_placed = False
        self.level: int | None = None
        self.margin = 0.0
        self._slacks: dict[tuple[int | None, float, float], float] = {}

    def _barriers(self, other_distance: float, distance: float) -> Walk:
        lower, upper = sorted((self.sign * distance, -self.sign * other_distance))
        return Walk(lower, upper, restarts=False)

    def _slack(self, other_distance: float, distance: float) -> float:
        """Return log(bound / error), less `margin`: on the grid of `level`, or without one accurately."""
        key = self.level, other_distance, distance
        if key not in self._slacks:
            walk = self._barriers(other_distance, distance)
            test = self.step, walk.lower, walk.upper, self.max_samples
            if self.level is None:
                p_upper, p_lower, _, _ = sprt_figures(*test)
            else:
                grid = sprt_grids(*test).at(self.level)
                p_upper, p_lower, _ = figures_on_grid(self.step, self.max_samples, grid)
            error = p_upper if self.sign > 0 else p_lower
            self._slacks[key] = math.log(self.bound) - (math.log(error) if error > 0 else LOG_ZERO)
        return self._slacks[key] - self.margin

    def choose_grid(self, other: "_Limit") -> None:
        """Take the coarsest grid that will do near the guesses, since finer ones would take most of the time.

        If its error is large, the search keeps that much clear of the bound.
        """
        walk = self._barriers(other.guess, self.guess)
        grids = sprt_grids(self.step, walk.lower, walk.upper, self.max_samples)
        found = refined(grids, partial(figures_on_grid, self.step, self.max_samples), GRID_ERRORS)
        require_accurate(found.relative_error, "the errors of the SPRT")
        self.level = found.level
        self.margin = found.relative_error if found.relative_error > GRID_ERRORS[0] else 0.0

    def approach(self, other: "_Limit") -> None:
        """Try one place that should be just too near, move there if it is, and improve the guess.

        This spares the exact searches of the first rounds, which the later ones would only undo.
        """
        place = max(self.guess - SHORTFALL, self.distance)
        slack = self._slack(other.distance, place)
        if slack < -ROUNDING:
            self.distance = place
        self.guess = place - min(max(slack, -1), 1)  # the slack's slope is about 1

    def confirm(self, other: "_Limit") -> bool:
        """Tell whether the error is within its bound, also on finer grids if that is in doubt."""
        if not self.margin and self._slack(other.distance, self.distance) < SURE_SLACK:
            self.level = None
        return self._slack(other.distance, self.distance) >= -ROUNDING

    def grid_excess(self, other: "_Limit") -> float:
        """Return the slack that finer grids reveal, if the coarse one put the limit too far out, or 0."""
        slack = self._slack(other.distance, self.distance)
        return slack if self.level is None and LEAST_EXCESS < slack < LARGEST_EXCESS else 0.0

    def move_in(self, amount: float) -> None:
        """Move towards 0, so that the next `move_out` searches afresh."""
        self.guess, self.distance = self.distance, max(self.distance - amount, self.nearest)
        self.is_placed = False

    def move_out(self, other: "_Limit") -> bool:
        """Move to the nearest place at which the error is within its bound, and tell whether there is one."""
        slack = partial(self._slack, other.distance)
        if self.is_placed and slack(self.distance) >= -ROUNDING:
            return True
        if self.farthest and slack(self.farthest) < 0:
            return False
        start = self.distance if self.is_placed else max(self.guess, self.distance)
        if self.step.discrete:
            self.distance = self._among_sums(slack, start, other.distance)
        else:
            self.distance = self._by_secants(slack, start)
        self.is_placed = True
        return True

    def _by_secants(self, slack: Slack, start: float) -> float:
        """Return the distance at which the slack just reaches 0, by the secant method."""
        tolerance = max(TOLERANCE, self.margin / 10)
        found = secant_root(
            lambda at: slack(at) - tolerance, RootEstimate(start, 1.0), self.distance, tolerance
        )
        return just_above(found.point, DIGITS_AT_JUMP) if found.jumps else found.point

    def _among_sums(self, slack: Slack, start: float, other_distance: float) -> float:
        """Return a short decimal just past the sum at which the error falls within its bound.

        The error changes only at sums that can be reached.
        """

        def is_enough(distance: float) -> bool:
            return slack(distance) >= -ROUNDING

        near = far = start
        stride = 1.5 * min(abs(slack(start)), 2) + min(self.step.spread / 100, SHORTFALL)
        while not is_enough(far):
            near, far, stride = far, far + stride, 2 * stride
        while near > self.distance and is_enough(near):
            far, near, stride = near, max(near - stride, self.distance), 2 * stride

        sums = [0.0, *self._reachable(far + self.step.spread, other_distance).tolist()]
        sums.append(max(far, sums[-1]) + self.step.spread / 2)
        first = max(bisect_left(sums, near), 1)
        place = bisect_left(sums, True, first, max(bisect_left(sums, far), first), key=is_enough)
        near, far = sums[place - 1], sums[place]
        while far - near > NARROWEST_GAP * far:  # once, unless sums that were not listed lie between the two
            middle = _short_decimal(near, far)
            if not is_enough(middle):
                near = middle
            elif slack(far) - slack(middle) < max(UNLISTED_CHANGE, self.margin):
                return middle
            else:
                far = middle
        return _short_decimal(far, far * (1 + NARROWEST_GAP))

    def _reachable(self, distance: float, other_distance: float) -> Array:
        """Return, in order, the distances from 0 of the likely sums on this side, up to `distance`."""
        walk = self._barriers(other_distance, distance)
        sums = _all_sums(walk, self.step, self.max_samples) if self.max_samples else None
        if sums is None:
            span = lattice_span([self.step])
            if span and walk.width / span <= MOST_LISTED:
                sums = lattice_states(walk, span)
            else:
                sums = likely_states(walk, [self.step], MOST_LISTED)
        distances = (self.sign * sums)[:: self.sign]
        return distances[distances > self.step.tie]


def _all_sums(walk: Walk, step: StepLaw, most_steps: int) -> Array | None:
    """Return in order every sum that so many steps reach between the barriers, or None if they are many."""

    def without_repeats(sums: Array) -> Array:
        sums = np.sort(sums[(sums > walk.lower) & (sums < walk.upper)])
        return sums[np.diff(sums, prepend=-np.inf) > step.tie]

    layers, count = [np.zeros(1)], 0
    for _ in range(most_steps):
        count += max(len(layers[-1]), 1)
        if count > MOST_LISTED or len(step.values) > MOST_LISTED:
            return None
        layers.append(without_repeats(np.add.outer(layers[-1], step.values)))
    return without_repeats(np.concatenate(layers))


def _short_decimal(low: float, high: float) -> float:
    """Return the number with the fewest digits in the middle half of the interval."""
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(number for number in rounded if abs(number - middle) <= (high - low) / 4)
