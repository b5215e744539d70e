"""`hyptool.pvalue`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.decision.accuracy import SMALLEST_LOG
from hyptool.decision.detector import log_ratios
from hyptool.decision.problem import Problem, Tail
from hyptool.decision.pvalues import Tester
from hyptool.decision.samples import Totals, statistic_of
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.pipelines.observations import is_table
from hyptool.report.applied import pvalue_facts
from hyptool.spec.overrides import Settings, with_settings
from hyptool.spec.reader import ParsedSpec, Spec, open_spec
from hyptool.spec.tree import Node
from hyptool.tables.bytes.cells import Floats
from hyptool.tables.read.options import ReadOptions, Where


@dataclass(frozen=True, eq=False)
class PValues:
    """Arrays in the shape of the input or, for raw rows, with an entry for each sample."""

    pvalue: Floats  # NaN if missing; 0 below the smallest double, where log_pvalue holds the value
    significant: NDArray[np.bool_] | None  # p <= alpha, if there is an alpha
    log_pvalue: Floats = field(repr=False)
    understood: dict[str, str] = field(repr=False)  # the test and its conventions, in words
    groups: list[Any] | None = None
    samples: NDArray[np.int64] | None = None
    mean: Floats | None = None
    sum: Floats | None = None


def pvalue(
    values: Any,
    null: Any = None,
    *,
    spec: Spec | None = None,
    tail: str | None = None,
    alpha: float | str | None = None,
    samples: int | str | None = None,
    rows: str | None = None,
    by: Any = None,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    where: Where = None,
    set: Settings = (),
) -> PValues:
    """P-values under a `null`, such as "normal(0, 1)" or a frozen SciPy law, or under the H0 of a `spec`.

    `values` is a number, list, array, data frame or column of one, or a table's path. They are values of
    the statistic: with several `samples`, the mean or the sum of counts, for which a table needs
    rows="statistic". With rows="raw" they are one sample instead, or one for each label in `by`, which may
    be a list of columns. Of a table, only the rows that meet `where`, such as "status=OK", count.
    """
    source = null_source(null, spec, set, tail=tail, alpha=alpha, samples=samples)
    if rows is None and by is None and not (is_table(values) or isinstance(values, str | os.PathLike)):
        rows = "statistic"
    testing = Testing(source, rows, by is not None, digits=15)
    groups, results = testing.in_memory(values, column, by, ReadOptions(sheet, decimal, where))
    significant = results.pop("significant") == 1 if "significant" in results else None
    return PValues(significant=significant, understood=dict(testing.facts()), groups=groups, **results)


def null_source(null: Any, spec: Spec | None, settings: Settings, **options: Any) -> ParsedSpec:
    """The spec, or one made of the null, with the options as its keys."""
    if (null is None) == (spec is None):
        raise HyptoolError("give either --null, as in --null 'normal(0, 1)', or --spec FILE.")
    if spec is None:
        tree = with_settings(Node({}, "--null"), {"h0": null}, "--null")
        source = ParsedSpec(with_settings(tree, settings), "--null", Path(), {})
    else:
        source = open_spec(spec, settings)
    for key, value in options.items():
        if value is not None:
            source = source._replace(tree=with_settings(source.tree, {key: value}, f"--{key}"))
    return source


class Testing(RowEvaluator):
    def __init__(self, source: ParsedSpec, rows: str | None, grouped: bool, digits: int) -> None:
        super().__init__(source, rows, grouped)
        self.digits, self.verdict = digits, None if self.problem.alpha is None else "significant"
        if self.problem.tail is None:
            raise HyptoolError(
                f"--tail is needed, since a wrong one is silently wrong. Use one of: {', '.join(Tail)}."
            )
        self.tail: Tail = self.problem.tail
        self._tester = Tester(self.problem, self.tail, digits)
        self._numerical = self._tester.numerical
        if not self.raw:
            with located(source.name):  # a model without p-values says so before any row is read
                self.model.log_pvalue(self.tail, np.zeros(1))

    @property
    def statistic(self) -> str:
        return _statistic(self.problem)

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        needed = self.statistic == "llr" and not self.reads_statistic
        return log_ratios(self.model, observations) if needed else None

    def judge(self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places) -> Results:
        tester = self._tester if problem is self.problem else Tester(problem, self.tail, self.digits)
        self._numerical |= tester.numerical
        tested = tester.test(
            values if isinstance(values, np.ndarray) else statistic_of(_statistic(problem), values)
        )
        results = {"pvalue": tested.p, "log_pvalue": tested.log_p}
        if tested.significant is not None:
            results["significant"] = tested.significant.view(np.int8)
        return results

    def faults(self, results: Results) -> Iterator[tuple[Array, str]]:
        log_p = results["log_pvalue"]
        unknown = ~(log_p > SMALLEST_LOG) & (log_p != -np.inf)
        if self.tail == Tail.TWO_LIKELIHOOD and not self.model.columns[0].whole:
            yield (
                np.isnan(log_p),
                "where the density is too small to compute, or level to within rounding. "
                "Check the units, or use another tail.",
            )
        yield unknown, "whose p-value is too small to compute. Check the units."

    def facts(self) -> list[tuple[str, str]]:
        return pvalue_facts(self.problem, self.tail, None if self.raw else self.statistic, self._numerical)


def _statistic(problem: Problem) -> str:
    statistic, _ = next(iter(problem.model.statistics().values()))
    return statistic
