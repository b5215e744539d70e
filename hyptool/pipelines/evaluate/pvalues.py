"""The row evaluator that gives a p-value for each row, or for each sample of rows."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG
from hyptool.decision.problem import Problem
from hyptool.decision.pvalues import Tested, Tester
from hyptool.decision.totals import Totals
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError, argument, located, worded
from hyptool.numerics.exact import Array
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.report.row_facts import pvalue_facts
from hyptool.spec.overrides import Settings, with_settings
from hyptool.spec.reader import ParsedSpec, Spec, open_spec
from hyptool.spec.tree import Node


def spec_of_null(null: Any, spec: Spec | None, settings: Settings, **options: Any) -> ParsedSpec:
    """The spec, or one made of the null, with the options as its keys."""
    if (null is None) == (spec is None):
        raise HyptoolError(worded("give either `null`, as in `null='normal(0, 1)'`, or `spec='FILE'`."))
    if spec is None:
        tree = with_settings(Node({}, argument("null")), {"h0": null}, argument("null"))
        source = ParsedSpec(with_settings(tree, settings), argument("null"), Path(), {})
    else:
        source = open_spec(spec, settings)
    for key, value in options.items():
        if value is not None:
            source = source._replace(tree=with_settings(source.tree, {key: value}, argument(key)))
    return source


class PValueEvaluator(RowEvaluator):
    def __init__(self, problem: Problem, rows: str | None, grouped: bool, digits: int) -> None:
        super().__init__(problem, rows, grouped)
        with located(problem.source):
            self.model.check_has_h0()
        self.digits, self.verdict = digits, None if self.problem.alpha is None else "significant"
        if self.problem.tail is None:
            raise HyptoolError(
                worded(
                    "`tail` is needed, since a wrong one is silently wrong. Use one of: {}.", ", ".join(Tail)
                )
            )
        self.tail: Tail = self.problem.tail
        self._tester = Tester(self.problem, self.tail, digits)
        self._numerical = self.model.pvalues_are_numerical
        if not self.raw:
            with located(problem.source):  # a model without p-values says so before any row is read
                self.model.log_pvalue(self.tail, np.zeros(1))

    @property
    def statistic(self) -> str:
        return self.model.statistic.name

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        needed = self.statistic == "llr" and not self.reads_statistic
        return self.model.log_ratio(observations) if needed else None

    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        tester = self._tester if problem is self.problem else Tester(problem, self.tail, self.digits)
        self._numerical |= problem.model.pvalues_are_numerical
        tested = tester.test(
            values if isinstance(values, np.ndarray) else problem.model.statistic.value(values)
        )
        return self.results_of(tested)

    @staticmethod
    def results_of(tested: Tested) -> Results:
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
        return pvalue_facts(self.problem, self.tail, self.raw, self._numerical)
