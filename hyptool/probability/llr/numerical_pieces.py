"""A score with no closed form: its pieces are found on the landmarks of the laws, and then refined."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, distinct, ignore_float_errors
from hyptool.numerics.roots import Bracket, find_root, pick, stacked
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import Intervals, PiecewiseMonotone

Function = Callable[[Array], tuple[Array, Array]]  # values, NaN where unknown, and their rounding errors
_SECTIONS = np.linspace(0, 1, 17)[:, None, None]


class Survey(NamedTuple):
    """The function on sorted points. Stretch k, between two breaks, holds points start[k] to end[k]."""

    breaks: Array
    start: Array
    end: Array
    x: Array
    value: Array
    noise: Array
    slope: Array  # from each point to the next: 1, -1, or 0 where rounding could explain the change


class NumericalPieces(PiecewiseMonotone):
    @ignore_float_errors
    def __init__(
        self, laws: Sequence[Distribution], function: Function, breaks: Sequence[Array] = ()
    ) -> None:
        super().__init__(laws)
        self.function = function
        points = self.outcomes.landmarks()
        survey = self._survey(points, stacked([self.outcomes.breaks(), *breaks]))
        if len(turns := self._turning_points(survey)):
            survey = self._survey(points, stacked([survey.breaks[:-1], turns]))
        self.survey = survey
        self._lay_out(survey)

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return self.function(x)

    def _survey(self, points: Array, breaks: Array) -> Survey:
        outcomes = self.outcomes
        breaks = np.sort(stacked([breaks, as_floats(np.inf)], points.shape[1]), axis=0)
        if outcomes.discrete:
            beside = [outcomes.floor(breaks), outcomes.after(breaks)]
        else:
            step = np.maximum(np.abs(np.spacing(breaks)), 1e-290 * outcomes.parts[0].spread)
            beside = [np.where(np.isfinite(breaks), breaks + side * step, breaks) for side in (-1, 1)]
        unsorted = stacked([points, *beside, breaks])
        order = np.argsort(unsorted, axis=0, kind="stable")  # a break follows the points equal to it
        x, is_break = pick(unsorted, order), order >= len(unsorted) - len(breaks)
        end = np.nonzero(is_break.T)[1].reshape(-1, len(breaks)).T
        start = np.concatenate([np.zeros_like(end[:1]), end[:-1] + 1])
        value, noise = np.broadcast_arrays(*self.function(x))
        if outcomes.discrete:
            usable = outcomes.floor(x) == x
        else:  # at a break itself, a density may belong to either side
            usable = x != pick(breaks, np.cumsum(is_break, axis=0) - is_break)
        usable &= np.isfinite(x) & ~np.isnan(value)
        # A point without a value repeats the one before it in its stretch.
        source = _latest(usable | np.roll(is_break, 1, axis=0))
        value = pick(np.where(usable, value, np.nan), source)
        x, noise = pick(x, source), pick(np.where(np.isfinite(noise), noise, 0), source)
        change = np.diff(value, axis=0, append=np.nan)
        real_change = (np.abs(change) > noise + np.roll(noise, -1, axis=0)) & ~is_break
        return Survey(breaks, start, end, x, value, noise, np.where(real_change, np.sign(change), 0))

    def _turning_points(self, survey: Survey) -> Array:
        opens = np.zeros(survey.x.shape, bool)
        np.put_along_axis(opens, survey.start, True, axis=0)
        before = np.roll(_latest((survey.slope != 0) | opens), 1, axis=0)
        turns = (survey.slope * pick(survey.slope, before) < 0) & ~opens
        index = np.argsort(~turns, axis=0, kind="stable")[: turns.sum(axis=0).max()]
        if not len(index):
            return index
        low = pick(survey.x, pick(before, index))
        high = pick(survey.x, np.minimum(index + 1, len(turns) - 1))
        direction = pick(survey.slope, index)  # rising afterwards: a minimum
        step = 1e-4 * (high - low)
        for _ in range(15):
            x = low + _SECTIONS * (high - low)
            x = np.where((high / low > 4) | (low / high > 4), low * (high / low) ** _SECTIONS, x)
            x = np.where(np.isfinite(x), x, low + _SECTIONS * (high - low))
            x = np.rint(x) if self.outcomes.discrete else x
            heights = np.nan_to_num(direction * self.function(x)[0], nan=np.inf)
            best = np.take_along_axis(x, heights.argmin(axis=0)[None], axis=0)[0]
            low, high = np.where(x < best, x, low).max(axis=0), np.where(x > best, x, high).min(axis=0)
        best = best if self.outcomes.discrete else self._vertex(best, step, direction)
        return np.where(pick(turns, index), best, np.inf)

    def _vertex(self, x: Array, step: Array, direction: Array) -> Array:
        """Heights place a smooth peak to only 8 digits; a parabola through three points does better."""
        (before, at, after), (_, noise, _) = np.broadcast_arrays(
            *self.function(np.stack([x - step, x, x + step]))
        )
        vertex = x + step * (before - after) / (2 * (before - 2 * at + after))
        vertex = np.where(np.abs(vertex - x) < step / 10, vertex, x)
        return np.where(direction * (self.function(vertex)[0] - at) <= noise, vertex, x)

    def _lay_out(self, survey: Survey) -> None:
        known, moves = ~np.isnan(survey.value), survey.slope != 0
        outer_first, outer_last = pick(_earliest(known), survey.start), survey.end
        used = (outer_first <= survey.end).any(axis=1)
        # Only where the score really moves is searched. Beyond that it is level, or lost in rounding.
        first, last = pick(_earliest(moves), survey.start), pick(_latest(moves), survey.end) + 1
        flat = first >= survey.end
        calmest = _least_noisy(np.where(known, survey.noise, np.inf), survey.start)
        first, last = np.where(flat, calmest, first), np.where(flat, calmest, last)
        rightward = self.laws[-1].center >= self.laws[0].center
        rising = np.where(flat, rightward, pick(survey.value, last) > pick(survey.value, first))
        left = stacked([as_floats(-np.inf), survey.breaks[:-1]])
        self.left, self.right, self.rising, self.flat = (
            left[used],
            survey.breaks[used],
            rising[used],
            flat[used],
        )
        self._first, self._last = first[used], last[used]
        self.anchor = pick(survey.x, self._first)
        self._reach = [
            pick(survey.x, np.minimum(index, survey.end))[used] for index in (outer_first, outer_last)
        ]

    @ignore_float_errors
    def cuts(self, threshold: Array, lean: float = 1) -> Array:
        survey, discrete = self.survey, self.outcomes.discrete
        direction = np.where(self.rising, 1.0, -1.0)

        def excess(value: Array, noise: Array, lean: Array | float) -> Array:
            """Above 0 exactly where the score has passed the threshold."""
            margin = np.where(value == threshold, 0, value - threshold) - lean * noise
            return np.where(margin == 0, -np.sign(lean) * 1e-300, np.nan_to_num(margin, nan=-np.inf))

        def on_survey(index: Array, lean: Array | float = lean) -> Array:
            return as_floats(direction * excess(pick(survey.value, index), pick(survey.noise, index), lean))

        def anywhere(x: Array) -> Array:
            value, noise = self.function(x)
            margin = direction * excess(value, noise, aim)
            return margin if discrete else np.where(np.abs(margin) < noise / np.where(aim, 2, 50), 0, margin)

        at_first, at_last = on_survey(self._first), on_survey(self._last)
        at_left, at_right = at_first > 0, at_last <= 0
        if not discrete:  # a piece that only starts from the threshold, or tends to it, is all above it
            inside = ~at_left & ~at_right
            at_left |= inside & self.rising & (on_survey(self._first, -1) > 0)
            at_right |= inside & ~self.rising & (on_survey(self._last, -1) <= 0)
        settled = at_left | at_right
        whole = Bracket(self._first, np.where(settled, self._first, self._last), at_first, at_last)
        cell = find_root(on_survey, whole, whole=True, stop_at_zero=False)
        # A plain crossing has no tie to lean away from.
        plain = (on_survey(cell.low, -lean) < 0) & (on_survey(cell.high, -lean) > 0)
        aim = np.where(plain & (lean == 1 and not discrete), 0, lean)
        start = Bracket(
            *(pick(survey.x, end) for end in cell[:2]), *(on_survey(end, aim) for end in cell[:2])
        )
        found = find_root(anywhere, start, whole=discrete, stop_at_zero=not discrete).low
        return np.where(at_left, self.left, np.where(at_right, self.right, found))

    def stationary_points(self) -> Array:
        """For one lane, where the score turns, and wherever rounding hides its change to the next point."""
        survey = self.survey
        return distinct(survey.x[(survey.slope == 0) & np.isfinite(survey.value)])

    def blind_spots(self, cuts: Array) -> Intervals | None:
        if self.outcomes.discrete:
            return None
        at_left, at_right = (cuts == self.left) & ~self.flat, (cuts == self.right) & ~self.flat
        return np.where(at_right, self._reach[1], self.left), np.where(
            at_left, self._reach[0], np.where(at_right, self.right, self.left)
        )


def _latest(marks: Array) -> Array:
    """For each row, the last marked row up to it, or 0."""
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks))[:, None], 0), axis=0)


def _earliest(marks: Array) -> Array:
    """For each row, the first marked row from it on, or the number of rows."""
    rows = np.where(marks, np.arange(len(marks))[:, None], len(marks))
    return np.minimum.accumulate(rows[::-1], axis=0)[::-1]


def _least_noisy(noise: Array, start: Array) -> Array:
    """The row with about the least noise in each stretch."""
    rows, lanes = noise.shape
    rank = np.clip(2 * np.log2(noise), -4000, 4000).astype(np.int64) * rows + np.arange(rows)[:, None]
    least = np.minimum.reduceat(rank.T.ravel(), (start + rows * np.arange(lanes)).T.ravel())
    return np.asarray(least.reshape(lanes, -1).T % rows)
