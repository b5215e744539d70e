"""One figure of a spec's rule as a function of one of its numbers: the equation that `solve` solves."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from fractions import Fraction

import numpy as np

from hyptool.decision.criteria import CRITERIA, check_inputs
from hyptool.decision.problem import Problem
from hyptool.decision.solving.equation import Equation
from hyptool.errors import HyptoolError, argument, choose_from, located, quoted, worded
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.expressions import evaluate
from hyptool.numerics.logspace import log_complement
from hyptool.numerics.numbers import Positive, exact_log
from hyptool.pipelines.vary.point_figures import IN_LOGS, Figures
from hyptool.pipelines.vary.targets import (
    FOR,
    Wanted,
    check_has_neighbours,
    is_valid,
    rule_for,
    with_only_rule,
)
from hyptool.pipelines.vary.variants import SMALLEST_BATCH, Variants
from hyptool.spec.adjustable import DECIBELS, Adjustable
from hyptool.spec.reader import ParsedSpec

COMPLEMENTS = {"power": "p_miss", "p_miss": "power"}
# Where a figure jumps over its target, these are to be at least the target, and any other at most.
LARGER_IS_BETTER = ("power", "precision", "run_length", "seconds_between_false_alarms")

FIRST_GUESSES = (1.0, 0.05, 100.0)  # for a key that the spec leaves out; the first valid one is the start
FIRST_STEP = 0.5  # times the start
FIRST_STEP_IN_DECIBELS = 4.0
WIDEST, WIDEST_IN_DECIBELS = 1e150, 1500.0  # as for the parameters of a law
PLOT_RANGE = 3.0  # a plot widens until the figure is this far from its target, on the scale of the search
PLOT_WIDENINGS = 12  # at most, each of which doubles its range
NOT_WHOLE = 1 / math.pi  # a step that no multiplication in a spec makes whole
NUDGE = NOT_WHOLE / 1000  # relative: a step to a neighbouring value


def read_target(target: str | Mapping[str, object]) -> Wanted:
    """Return the figure and value of `p_fa=0.05` or `{"p_fa": 0.05}`."""
    pairs = [target.partition("=")[::2]] if isinstance(target, str) else list(target.items())
    with located(argument("target")):
        if len(pairs) != 1 or not all(str(part).strip() for part in pairs[0]):
            raise HyptoolError(f"found {quoted(target)}. Give one figure and its value, like p_fa=0.05.")
        ((figure, text),) = pairs
        figure, value = figure.strip().lower().replace("-", "_"), evaluate(str(text).strip(), {})
        if (figure == "power" or figure.startswith("p_")) and not 0 <= value <= 1:
            raise HyptoolError(f"found {quoted(text)}, but {figure} is a probability, from 0 to 1.")
        if figure in IN_LOGS and value < 0:
            raise HyptoolError(f"found {quoted(text)}, but {figure} is never below 0.")
    return Wanted(figure, value, argument("target"))


def read_between(between: str | tuple[object, object] | None, number: Adjustable) -> tuple[float, float]:
    """Return the ends of `0:10` or `(0, 10)` in the number's unit. An end that is left out is wide open."""
    widest = WIDEST_IN_DECIBELS if number.unit == DECIBELS else WIDEST
    ends = between.split(":") if isinstance(between, str) else list(between or ("", ""))
    texts = ["" if end is None else str(end).strip() for end in ends]
    with located(argument("between")):
        if len(texts) != 2:
            raise HyptoolError(f"found {quoted(between)}. Write it like 0:10, or 0: for any value from 0 up.")
        low = max(number.parse(texts[0]), -widest) if texts[0] not in ("", "-inf") else -widest
        high = min(number.parse(texts[1]), widest) if texts[1] not in ("", "inf") else widest
        if not low < high:
            raise HyptoolError(f"found {quoted(between)}, but the first end must be below the second.")
    return low, high


def own_value(source: ParsedSpec, number: Adjustable) -> tuple[float, Problem]:
    """Return the spec's own value, or some valid one if it has none, and the problem there."""
    variants = Variants(source, FOR)
    value = number.own
    if value is None:
        value = next((guess for guess in FIRST_GUESSES if is_valid(variants, number, guess)), 1.0)
        return value, variants.problem({number.key: number.text(value)})
    return value, variants.problem({})


class SpecEquation(Equation):
    """`wanted.figure` of the spec's rule against `number`, from `low` to `high`.

    `advance` is told how many values have been tried, for a progress bar.
    """

    def __init__(
        self,
        source: ParsedSpec,
        number: Adjustable,
        wanted: Wanted,
        between: tuple[float, float],
        advance: Callable[[float], None] = lambda values: None,
    ) -> None:
        self.number, self.wanted, self.advance = number, wanted, advance
        own, problem = own_value(source, number)
        self.rule = rule_for(problem, wanted.figure)
        with located(problem.source):
            check_inputs(problem, self.rule)
        self.variants = Variants(
            with_only_rule(source, problem, self.rule, coin=bool(problem.randomize)), FOR
        )
        self.figures: dict[float, float] = {}  # at each value that has one
        self.refusals: dict[float, HyptoolError] = {}  # at the others

        self.whole = own % 1 == 0 and not any(
            is_valid(self.variants, number, own + step) for step in (NOT_WHOLE, -NOT_WHOLE)
        )
        check_has_neighbours(self.variants, number, own, 1 if self.whole else NUDGE * abs(own or 1))
        self.low, self.high = between
        if self.whole:
            self.low, self.high = float(math.ceil(self.low)), float(math.floor(self.high))
            if self.low > self.high:
                raise HyptoolError(worded("`between` holds no whole number, as {} must be.", number.key))
        self.start = min(max(own, self.low), self.high)
        if number.unit == DECIBELS:
            self.first_step = FIRST_STEP_IN_DECIBELS
        else:
            self.first_step = FIRST_STEP * abs(self.start or own or 1)
        self.first_step = max(min(self.first_step, (self.high - self.low) / 8), float(self.whole))
        self.batched = number.is_plain and self.variants.is_batched(
            self.rule, [number.key], number.plain(own)
        )
        # A saw-tooth comes from a critical value that moves, which that of a given rule does not.
        self.may_have_saw_tooth = problem.model.discrete and not CRITERIA[self.rule].is_given
        self.at_least = wanted.figure in LARGER_IS_BETTER

    def problem(self, value: float) -> Problem:
        return self.variants.problem({self.number.key: self.number.text(value)})

    def excess(self, values: Array) -> Array:
        self.advance(len(values))
        if self.batched and len(values) >= SMALLEST_BATCH:
            with suppress(HyptoolError):  # some value is invalid
                return self._compare(values, self._solve(values))
            return np.concatenate([self.excess(half) for half in np.array_split(values, 2)])
        return as_floats([self._excess_at(value) for value in values.tolist()])

    def first_refused(self, values: Iterable[float]) -> float | None:
        """Return the first of these values at which the spec is valid, but its design was refused."""
        refused = (value for value in values if value in self.refusals)
        return next((value for value in refused if is_valid(self.variants, self.number, value)), None)

    def values_to_plot(self, solution: float, count: int) -> Array:
        """Return about `count` values around a solution, over which the figure changes visibly."""
        reach = 4 * FIRST_STEP_IN_DECIBELS if self.number.unit == DECIBELS else abs(solution) or 1
        steps = reach * 2.0 ** np.arange(1 - PLOT_WIDENINGS, 1)
        ends = []
        for direction in (-1, 1):
            tried = np.clip(
                solution + direction * (np.ceil(steps) if self.whole else steps), self.low, self.high
            )
            wide_enough = (value for value in tried.tolist() if abs(self._excess_at(value)) > PLOT_RANGE)
            ends.append(next(wide_enough, tried[-1]))
        values = np.linspace(ends[0], ends[1], count)
        return np.unique([solution, *(np.rint(values) if self.whole else values)])

    def _excess_at(self, value: float) -> float:
        values = as_floats([value])
        try:
            figures = self._solve(values)
        except HyptoolError as error:
            self.refusals[value] = error
            return math.nan
        return float(self._compare(values, figures).item())

    def _solve(self, values: Array) -> Figures:
        number = self.number
        texts = [number.text(value) for value in values.tolist()]
        numbers = as_floats(list(map(number.plain, values.tolist())))
        axis_values = numbers if number.is_plain else np.array(texts, object)
        return self.variants.solve_along(self.rule, [number.key], axis_values, texts.__getitem__)

    @ignore_float_errors
    def _compare(self, values: Array, figures: Figures) -> Array:
        """Record the figure at each value, and return its excess over the target."""
        name, target = self.wanted.figure, self.wanted.value
        known = [each for each, column in figures.items() if column.dtype == float]
        if name not in known:
            fix = (
                "Give the spec an h1."
                if name in COMPLEMENTS and known[:1] == ["p_fa"]
                else choose_from(name, known)
            )
            raise HyptoolError(
                worded(
                    "{}: the rule {} has no figure {} here. {}",
                    self.wanted.asked_by,
                    self.rule,
                    quoted(name),
                    fix,
                )
            )
        found = figures[name]
        shown = map(Positive.from_log, found.tolist()) if name in IN_LOGS else found.tolist()
        self.figures.update(zip(values.tolist(), shown, strict=True))
        if name not in IN_LOGS:  # like a log, but also through 0
            scale = abs(float(target)) / 10 or 1
            return as_floats(np.arcsinh(found / scale) - np.arcsinh(float(target) / scale))
        excess = _log_ratio(found, target)
        if name in COMPLEMENTS:  # as log odds, which keep their digits near 1 too
            excess -= _log_ratio(figures.get(COMPLEMENTS[name], log_complement(found)), 1 - target)
        return excess


def _log_ratio(logs: Array, target: Fraction) -> Array:
    """Return log(figure / target), which is 0 also where both are 0."""
    return np.where(logs == exact_log(target), 0, logs - exact_log(target))
