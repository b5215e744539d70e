"""One spec at many values of its keys, as `sweep` and `size` need it.

1. Points are grouped into batches, and each batch is solved in one pass, in doubles.
2. The batch is solved again with its values rounded a little differently, to see whether rounding matters.
3. Each point where it does, or that has a near tie, is solved on its own in exact fractions.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hyptool.decision.accuracy import allowed_error
from hyptool.decision.base_design import BaseDesign
from hyptool.decision.criteria import CRITERIA, check_inputs, designer_of
from hyptool.decision.design import check_accuracy, is_inaccurate, log_figures, reported_rates
from hyptool.decision.problem import Model, Problem, StreamKeys
from hyptool.decision.results import Axis
from hyptool.decision.rule import Solution
from hyptool.errors import HyptoolError, located, worded
from hyptool.numerics.exact import EPSILON, Array, as_batch, as_floats, ignore_float_errors
from hyptool.numerics.numbers import Positive
from hyptool.spec.overrides import with_settings
from hyptool.spec.reader import ParsedSpec, read_problem

Figures = dict[str, Array]  # a design's method and figures, those of `IN_LOGS` as their logs

IN_LOGS = (
    "p_fa",
    "p_miss",
    "power",
    "p_err",
    "expected_cost",
    "p_alarm_and_h0",
    "p_h0_given_alarm",
    "p_h1_given_quiet",
    "seconds_between_false_alarms",
)

OUTSIDE_THE_MODEL: tuple[str, ...] = (
    "alpha",
    "priors",
    "costs",
    "rate",
    "randomize",
    "reject",
    "name",
    "beta",
    "effect",
)
OUTSIDE_THE_MODEL += StreamKeys._fields
LARGEST_BATCH = 8192
SMALLEST_BATCH = 4  # fewer points are as quick one by one
MOST_GRID_POINTS = 400_000  # that the solver holds for a whole batch
BATCH_ERROR = 2e-10  # relative; a point that may be further off is done again with exact fractions


def shapes_model(key: str) -> bool:
    """Tell whether a key changes the model, and not just what is asked of it."""
    return key.partition(".")[0].strip().lower() not in OUTSIDE_THE_MODEL


class Variants:
    def __init__(self, source: ParsedSpec, option: str) -> None:
        """`option` is the place that messages name for a bad value."""
        self.source, self.option = source, option
        self._last: tuple[dict[str, str], Model] | None = None
        self.left_out: dict[str, str] = {}  # the reason for each optional rule that was given up

    def problem(self, settings: Mapping[str, Any]) -> Problem:
        """Neighbours that share a model read its file, or convolve its laws, only once."""
        source = self.source._replace(tree=with_settings(self.source.tree, settings, self.option))
        shaping = {key: value for key, value in settings.items() if shapes_model(key)}
        if not all(isinstance(value, str) for value in shaping.values()):
            return read_problem(source)
        problem = read_problem(source, self._last[1] if self._last and self._last[0] == shaping else None)
        self._last = shaping, problem.model
        return problem

    def solve(
        self,
        rules: Sequence[str],
        axes: Sequence[Axis],
        places: Array,
        advance: Callable[[float], None] = lambda points: None,
        optional: bool = False,
    ) -> list[Figures]:
        """For each rule, its figures at each point. Point j has the value places[i, j] of axis i.

        If the rules are `optional`, one that is refused at any point moves to `left_out`, unless it is the
        only one left.
        """
        run = _Run(self, rules, axes, places, optional)
        words = places[[not axis.numeric for axis in axes]]
        shaping = [row for row, axis in zip(places, axes, strict=True) if shapes_model(axis.key)]
        order = np.lexsort([np.arange(places.shape[1]), *shaping[::-1], *words])
        changes = np.flatnonzero(np.diff(words[:, order]).any(axis=0)) + 1
        for group in np.split(order, changes):
            width = batch_size(self.problem(run.settings(group[0])), rules)
            for start in range(0, len(group), width):
                run.fill(chunk := group[start : start + width])
                advance(len(chunk))
        return [run.figures[index] for index in run.remaining]


class _Run:
    def __init__(
        self, variants: Variants, rules: Sequence[str], axes: Sequence[Axis], places: Array, optional: bool
    ) -> None:
        self.variants, self.rules, self.axes, self.places = variants, rules, axes, places
        self.figures: list[Figures] = [{} for _ in rules]
        self.optional = optional
        self.remaining = list(range(len(rules)))  # the places of the rules that are not left out

    def settings(self, point: int) -> dict[str, str]:
        return {
            axis.key: axis.text(int(row[point])) for axis, row in zip(self.axes, self.places, strict=True)
        }

    def fill(self, points: Array) -> None:
        redo = np.ones((len(self.rules), len(points)), bool)
        if len(points) >= SMALLEST_BATCH:
            try:
                redo = self._as_batch(points)
            except HyptoolError:  # some point is special, or wrong: its exact turn will say which
                for half in np.array_split(points, 2):
                    self.fill(half)
                return
        for column in np.flatnonzero(redo.any(axis=0)):
            self._exactly(points[column], np.flatnonzero(redo[:, column]))

    def _store(self, rule: int, points: Array | int, figures: Figures) -> None:
        kept = self.figures[rule]
        for name, values in figures.items():
            if name not in kept:
                kept[name] = np.full(self.places.shape[1], np.nan, object if name == "method" else float)
            kept[name][np.atleast_1d(points)] = values

    def _exactly(self, point: int, rules: Array) -> None:
        settings = self.settings(point)
        problem = self.variants.problem(settings)
        place = f"at {', '.join(f'{key}={text}' for key, text in settings.items())}"
        with located(f"{problem.source}, {place}"):
            for index in [index for index in self.remaining if index in rules]:
                rule = self.rules[index]
                check_inputs(problem, rule)
                try:
                    figures = _exact_figures(problem, rule)
                except HyptoolError as error:
                    if not self.optional or len(self.remaining) == 1:
                        raise
                    self.variants.left_out[rule] = worded("{}: {}", place, error.message)
                    self.remaining.remove(index)
                else:
                    self._store(index, point, figures)

    @ignore_float_errors
    def _as_batch(self, points: Array) -> Array:
        """Store every point's figures, and tell for each rule which points must be done again exactly."""
        columns = [(axis, row[points]) for axis, row in zip(self.axes, self.places, strict=True)]
        values = {axis.key: axis.values[row] for axis, row in columns if axis.numeric and np.ptp(row)}
        lost = np.any([axis.lost[row] for axis, row in columns], axis=0)
        # A batch holds rounded values. Rounding them a little differently shows whether that matters.
        nudged = {key: np.where(x % 1 == 0, x, x * (1 + 2 * EPSILON)) for key, x in values.items()}
        tries = [values, nudged] if any((nudged[key] != x).any() for key, x in values.items()) else [values]
        problems = [
            self.variants.problem(self.settings(points[0]) | {key: as_batch(x) for key, x in each.items()})
            for each in tries
        ]
        redo = np.zeros((len(self.rules), len(points)), bool)
        for index in self.remaining:
            rule = self.rules[index]
            if not all(_takes_batches(problem, rule) for problem in problems):
                redo[index] = True
                continue
            solution, *others = (CRITERIA[rule].solve(problem) for problem in problems)
            figures = _figures(problems[0], rule, solution)
            size = np.nan_to_num(-figures["p_fa"] - figures.get("p_miss", 0), posinf=0)
            tolerance = allowed_error(BATCH_ERROR, -size)
            redo[index] = (
                lost | solution.near_tie | is_inaccurate(solution) | (solution.relative_error > tolerance)
            )
            for other in others:
                for name, log in log_figures(problems[1], other.rates).items():
                    redo[index] |= np.abs(log - figures[name]) > tolerance
            self._store(index, points, figures)
        return redo


def _exact_figures(problem: Problem, rule: str) -> Figures:
    if designer := designer_of(problem, rule):
        return figures_of_design(designer(problem, rule))
    solution = CRITERIA[rule].solve(problem)
    check_accuracy(rule, solution)
    return _figures(problem, rule, solution)


@ignore_float_errors
def figures_of_design(design: BaseDesign) -> Figures:
    """Return the method and figures of a design of any kind."""
    figures = {"method": np.array(design.method, object)}
    for name, value in design.figures().items():
        if name in IN_LOGS:
            value = value.log if isinstance(value, Positive) else np.log(value)
        figures[name] = as_floats(value)
    return figures


def _figures(problem: Problem, rule: str, solution: Solution) -> Figures:
    figures = log_figures(problem, reported_rates(problem, rule, solution))
    figures["method"] = np.array(solution.method, object)
    thresholds = {"log_threshold": solution.log_threshold, "threshold": solution.threshold}
    return figures | {name: as_floats(value) for name, value in thresholds.items() if value is not None}


def _takes_batches(problem: Problem, rule: str) -> bool:
    criterion = CRITERIA[rule]
    if designer_of(problem, rule) or criterion.lacks(problem):
        return False
    return problem.model.takes_batches(problem, criterion.kind)


def batch_size(problem: Problem, rules: Sequence[str]) -> int:
    """Return how many variants of the problem to solve at once."""
    if not all(_takes_batches(problem, rule) for rule in rules):
        return 1
    kinds = {CRITERIA[rule].kind for rule in rules}
    points = max(problem.model.points_per_problem(problem, kind) for kind in kinds)
    return min(max(MOST_GRID_POINTS // points, SMALLEST_BATCH), LARGEST_BATCH)
