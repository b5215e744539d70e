"""P-values where each row has its own null, whose parameters come from columns, as in `t(df)`.

1. The rows are tested together, as a batch of laws.
2. A batch that is refused, for an invalid row or a law that takes no batches, is halved.
3. Rows that share their parameters are tested as one ordinary null, in exact fractions. So is any row whose
   p-value ties with alpha, or is 0.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import islice, product

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.pvalues import Tester
from hyptool.decision.vocabulary import RuleKind, Tail
from hyptool.errors import HyptoolError, argument, worded
from hyptool.numerics.exact import Array, Exact, as_batch, ignore_float_errors
from hyptool.numerics.numbers import exact_log
from hyptool.pipelines.evaluate.evaluator import Places, Results
from hyptool.pipelines.evaluate.pvalues import PValueEvaluator
from hyptool.pipelines.extra_columns import ExtraColumns
from hyptool.pipelines.observations import Observations
from hyptool.pipelines.vary.variants import MOST_GRID_POINTS
from hyptool.spec.law_forms import as_mapping, is_law
from hyptool.spec.laws import read_law
from hyptool.spec.names import definitions, with_names
from hyptool.spec.reader import ParsedSpec, read_problem
from hyptool.spec.tree import Node

# Before any row is read, some mix of these stands in for the columns, to learn what kind of law the null is.
STAND_INS = (Fraction(100), Fraction(1, 2), Fraction(1), Fraction(10**6))
MOST_STAND_INS = 1024
NEAR_ALPHA = 1e-8  # in log p: beyond the error of a batch
_PLACE_OF_NULL = re.compile(r"^null(?:, h0)?[.:] ?")


def evaluator_of(
    source: ParsedSpec, rows: str | None, grouped: bool, digits: int, names_are_columns: bool
) -> PValueEvaluator:
    """Return the evaluator for one null or, if it has names that are columns, for a null in each row."""
    try:
        return PValueEvaluator(read_problem(source), rows, grouped, digits)
    except HyptoolError:
        names = columns_of_null(source) if names_are_columns else []
        if not names:
            raise
    return RowNullEvaluator(source, names, rows, grouped, digits)


def columns_of_null(source: ParsedSpec) -> list[str]:
    """Return the names in the null's parameters that have no value."""
    with suppress(HyptoolError):
        read_law(_null(source, {}))
        return []
    known = [*definitions(source.tree), "inf", "infinity"]
    return [name for name in dict.fromkeys(_names_in(_null(source, {}))) if name not in known]


def _with_values(source: ParsedSpec, values: Mapping[str, Exact]) -> ParsedSpec:
    return source._replace(tree=source.tree._replace(names=values))


def _null(source: ParsedSpec, values: Mapping[str, Exact]) -> Node:
    return with_names(_with_values(source, values).tree).entries("")["h0"]


def _names_in(node: Node) -> list[str]:
    if is_law(node):
        with suppress(HyptoolError):  # it is an expression such as sqrt(v)
            node = as_mapping(node)
    if isinstance(node.value, dict):
        parts = [part for key, part in node.value.items() if key.lower() != "dist"]
    elif isinstance(node.value, list):
        parts = node.value
    elif node.key == "h0":  # no law at all, which reading it will explain
        return []
    else:
        with suppress(HyptoolError):
            return node.names_used()
        return []
    return [name for part in parts for name in _names_in(part)]


def _with_stand_ins(source: ParsedSpec, names: Sequence[str]) -> ParsedSpec:
    """Return the spec with values of the columns at which its null is valid, or else with the first tried."""
    mixes = islice(product(STAND_INS, repeat=len(names)), MOST_STAND_INS)
    tries = [dict(zip(names, mix, strict=True)) for mix in mixes]
    for values in tries:
        with suppress(HyptoolError):
            read_law(_null(source, values))
            return _with_values(source, values)
    return _with_values(source, tries[0])


class RowNullEvaluator(PValueEvaluator):
    def __init__(
        self, source: ParsedSpec, names: Sequence[str], rows: str | None, grouped: bool, digits: int
    ) -> None:
        super().__init__(read_problem(_with_stand_ins(source, names)), rows, grouped, digits)
        self.source, self.parameters = source, names
        self.extra = ExtraColumns(names, argument("null"))
        if self.raw:
            raise HyptoolError(
                worded("`null` takes {} from each row, so rows cannot be pooled into samples.", names[0])
            )
        self._batch_size = MOST_GRID_POINTS // self.model.points_per_problem(
            self.problem, RuleKind.SIGNIFICANCE
        )

    def facts(self) -> list[tuple[str, str]]:
        written = _null(self.source, {}).value
        law = written if isinstance(written, str) else "the null"
        null = f"{law}, with each row's own {', '.join(self.parameters)}"
        return [(label, null if label == "H0" else text) for label, text in super().facts()]

    @ignore_float_errors
    def evaluate_rows(self, observations: Observations, places: Places) -> Results:
        x = observations.values[self.columns()[0].name]
        parameters = np.array([observations.values[key] for key in self.extra.keys])
        log_p = np.full(len(x), np.nan)
        for start in range(0, len(x), self._batch_size):
            rows = slice(start, start + self._batch_size)
            log_p[rows] = self._in_batches(x[rows], parameters[:, rows])
        results = {"pvalue": np.exp(log_p), "log_pvalue": log_p}
        unsettled = ~np.isfinite(log_p)
        if self.problem.alpha is not None:
            log_alpha = exact_log(self.problem.alpha)
            results["significant"] = (log_p <= log_alpha).view(np.int8)
            unsettled |= np.abs(log_p - log_alpha) < NEAR_ALPHA

        for alike in _alike(parameters, np.flatnonzero(unsettled)):
            try:
                found = self._exactly(x[alike], parameters[:, alike[0]].tolist())
            except HyptoolError as error:
                reason = _PLACE_OF_NULL.sub("", str(error))
                observations.refuse(np.arange(len(x)) == alike[0], f"for which the null fails. {reason}")
            for name, values in found.items():
                results[name][alike] = values
        return results

    def _problem(self, values: Sequence[Exact]) -> Problem:
        return read_problem(_with_values(self.source, dict(zip(self.parameters, values, strict=True))))

    def _in_batches(self, x: Array, parameters: Array) -> Array:
        """Return log p for each row, or NaN where it must be tested exactly."""
        with suppress(HyptoolError):
            return self._as_batch(x, parameters)
        # Only the first half is searched for the cause. If it holds one, the run most likely ends there.
        half = len(x) // 2
        log_p = np.full(len(x), np.nan)
        if half:
            log_p[:half] = self._in_batches(x[:half], parameters[:, :half])
            if not np.isnan(log_p[:half]).any():
                log_p[half:] = self._in_batches(x[half:], parameters[:, half:])
        return log_p

    def _as_batch(self, x: Array, parameters: Array) -> Array:
        problem = self._problem([as_batch(column) for column in parameters])
        model = problem.model
        is_one_sided_or_doubled = self.tail in (Tail.LEFT, Tail.RIGHT, Tail.TWO)
        # The other two tails order the outcomes, and know a batch by its centres.
        is_ordered = all(
            law.symmetric or (law.center.ndim and len(law.components()) == 1) for law in model.laws
        )
        if not (
            model.takes_batches(problem, RuleKind.SIGNIFICANCE) and (is_one_sided_or_doubled or is_ordered)
        ):
            return np.full(len(x), np.nan)
        return model.log_pvalue(self.tail, x)

    def _exactly(self, x: Array, values: list[float]) -> Results:
        if not np.isfinite(values).all():
            raise HyptoolError("A parameter must be finite.")
        problem = self._problem([Fraction(repr(value)) for value in values])
        self._numerical |= problem.model.pvalues_are_numerical
        return self.results_of(Tester(problem, self.tail, self.digits).test(x))


def _alike(parameters: Array, rows: Array) -> list[Array]:
    """Return the rows in groups that have the same parameters, in the order of their first rows."""
    groups: dict[tuple[float, ...], list[int]] = {}
    for row, values in zip(rows.tolist(), parameters[:, rows].T.tolist(), strict=True):
        groups.setdefault(tuple(values), []).append(row)
    return [np.array(group) for group in groups.values()]
