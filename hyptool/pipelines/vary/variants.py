"""One spec at many values of its keys, as `sweep`, `solve` and `size` need it.

1. Points are grouped into batches, and each batch is solved in one pass, in doubles.
2. The batch is solved again with its values moved by their rounding errors, to see whether those matter.
3. Each point where it does, or that has a near tie, is solved on its own in exact fractions.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hyptool.decision.accuracy import allowed_error
from hyptool.decision.criteria import check_inputs
from hyptool.decision.figures import is_inaccurate, log_figures
from hyptool.decision.problem import Model, Problem
from hyptool.decision.results import Axis
from hyptool.decision.vocabulary import StreamKeys
from hyptool.errors import HyptoolError, located, worded
from hyptool.numerics.exact import Array, as_batch, ignore_float_errors
from hyptool.numerics.rounding import rounded_batch
from hyptool.pipelines.vary.point_figures import DESIGNING, Figures, Reporter, blank_column
from hyptool.spec.names import keys_using
from hyptool.spec.overrides import let_name, with_settings
from hyptool.spec.reader import ParsedSpec, read_problem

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
    "recall",
    "precision",
    "capacity",
)
OUTSIDE_THE_MODEL += StreamKeys._fields
LARGEST_BATCH = 8192
SMALLEST_BATCH = 4  # fewer points are as quick one by one
MOST_GRID_POINTS = 400_000  # that the solver holds for a whole batch
BATCH_ERROR = 2e-10  # relative; a point that may be further off is done again with exact fractions


class Variants:
    def __init__(self, source: ParsedSpec, option: str) -> None:
        """`option` is the place that messages name for a bad value."""
        self.source, self.option = source, option
        self._last: tuple[dict[str, str], Model] | None = None
        self.left_out: dict[str, str] = {}  # the reason for each optional rule that was given up
        self._shaping_keys: dict[str, bool] = {}

    def shapes_model(self, key: str) -> bool:
        """Tell whether a key or a name changes the model, and not just what is asked of it."""
        if key not in self._shaping_keys:
            name = let_name(self.source.tree, key)
            keys = keys_using(self.source.tree, name) if name else {key.partition(".")[0].strip().lower()}
            self._shaping_keys[key] = not keys.issubset(OUTSIDE_THE_MODEL)
        return self._shaping_keys[key]

    def problem(self, settings: Mapping[str, Any]) -> Problem:
        """Neighbours that share a model read its file, or convolve its laws, only once."""
        source = self.source._replace(tree=with_settings(self.source.tree, settings, self.option))
        shaping = {key: value for key, value in settings.items() if self.reaches_model(key, settings)}
        if not all(isinstance(value, str) for value in shaping.values()):
            return read_problem(source)
        problem = read_problem(source, self._last[1] if self._last and self._last[0] == shaping else None)
        self._last = shaping, problem.model
        return problem

    def reaches_model(self, key: str, settings: Mapping[str, Any]) -> bool:
        """Tell whether a key shapes the model, also through another setting such as h1.mean=2*shift."""
        name = let_name(self.source.tree, key)
        is_mentioned = name and any(isinstance(text, str) and name in text for text in settings.values())
        return bool(is_mentioned) or self.shapes_model(key)

    def is_batched(self, rule: str, keys: Sequence[str], value: float) -> bool:
        """Tell whether many values of these keys, like this valid one, cost little more than one."""
        try:
            problem = self.problem(dict.fromkeys(keys, as_batch(np.full(SMALLEST_BATCH, value))))
            return batch_size(problem, [rule]) > 1
        except HyptoolError:  # some part of the spec, such as a numerical integral, takes one at a time
            return False

    def solve_along(
        self,
        rule: str,
        keys: Sequence[str],
        values: Array,
        texts: Callable[[int], str],
        advance: Callable[[float], None] = lambda points: None,
    ) -> Figures:
        """Return the rule's figures as all the keys take each value together. `texts` writes the k-th."""
        axes = [Axis(key, values, texts, np.zeros(len(values), bool)) for key in keys]
        (figures,) = self.solve([rule], axes, np.tile(np.arange(len(values)), (len(axes), 1)), advance)
        return figures

    def solve(
        self,
        rules: Sequence[str],
        axes: Sequence[Axis],
        places: Array,
        advance: Callable[[float], None] = lambda points: None,
        optional: bool = False,
        reporter: Reporter = DESIGNING,
    ) -> list[Figures]:
        """For each rule, its figures at each point. Point j has the value places[i, j] of axis i.

        If the rules are `optional`, one that is refused at any point moves to `left_out`, unless it is the
        only one left. The `reporter` says how the figures of one problem are found.
        """
        run = _Run(self, rules, axes, places, optional, reporter)
        words = places[[not axis.numeric for axis in axes]]
        shaping = [row for row, axis in zip(places, axes, strict=True) if self.shapes_model(axis.key)]
        order = np.lexsort([np.arange(places.shape[1]), *shaping[::-1], *words])
        changes = np.flatnonzero(np.diff(words[:, order]).any(axis=0)) + 1
        for group in np.split(order, changes):
            width = batch_size(self.problem(run.settings(group[0])), rules, reporter)
            for start in range(0, len(group), width):
                run.fill(chunk := group[start : start + width])
                advance(len(chunk))
        return [run.figures[index] for index in run.remaining]


class _Run:
    def __init__(
        self,
        variants: Variants,
        rules: Sequence[str],
        axes: Sequence[Axis],
        places: Array,
        optional: bool,
        reporter: Reporter,
    ) -> None:
        self.reporter = reporter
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
                kept[name] = blank_column(self.places.shape[1], values.dtype)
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
                    figures = self.reporter.exact_figures(problem, rule)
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
        # A batch holds rounded values. Moving each by its rounding error shows whether that matters.
        tries = [{key: as_batch(x) for key, x in values.items()}]
        if any((x % 1).any() or let_name(self.variants.source.tree, key) for key, x in values.items()):
            tries.append({key: rounded_batch(x) for key, x in values.items()})
        problems = [self.variants.problem(self.settings(points[0]) | each) for each in tries]
        redo = np.zeros((len(self.rules), len(points)), bool)
        for index in self.remaining:
            rule = self.rules[index]
            if not all(self.reporter.takes_batches(problem, rule) for problem in problems):
                redo[index] = True
                continue
            solution, *others = (self.reporter.solution(problem, rule) for problem in problems)
            if self.reporter.with_regions and solution.rules is None:
                redo[index] = True
                continue
            figures = self.reporter.figures(problems[0], rule, solution)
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


def batch_size(problem: Problem, rules: Sequence[str], reporter: Reporter = DESIGNING) -> int:
    """Return how many variants of the problem to solve at once."""
    if not all(reporter.takes_batches(problem, rule) for rule in rules):
        return 1
    kinds = {reporter.kind(rule) for rule in rules}
    points = max(problem.model.points_per_problem(problem, kind) for kind in kinds)
    return min(max(MOST_GRID_POINTS // points, SMALLEST_BATCH), LARGEST_BATCH)
