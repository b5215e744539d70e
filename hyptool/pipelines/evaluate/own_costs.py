"""The row evaluator that gives each row the action with the lowest expected cost, on that row's own costs."""

from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem
from hyptool.decision.row_costs import (
    cheapest_actions,
    check_amounts,
    check_probabilities,
    columns_of,
    cost_text,
    varying,
)
from hyptool.decision.totals import Totals
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, ignore_float_errors, ln
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.pipelines.extra_columns import ExtraColumns
from hyptool.pipelines.observations import Observations
from hyptool.spec.reader import ParsedSpec


def decides_on_own_costs(problem: Problem, rule: str) -> bool:
    """Tell whether the rule needs each row's P(H1 | row) and costs, rather than one region for all rows."""
    model = problem.model
    if not CRITERIA[rule].minimises_cost:
        return False
    return model.gives_probability or (bool(varying(problem.action_costs)) and not model.has_rows)


class OwnCostsEvaluator(RowEvaluator):
    verdict = "decided h1"

    def __init__(self, source: ParsedSpec, rows: str | None, grouped: bool) -> None:
        super().__init__(source, rows, grouped)
        if self.raw:
            raise HyptoolError(
                worded("each row has its own costs, so rows cannot form samples. Use `rows='statistic'`.")
            )
        self.costs = self.problem.action_costs
        self.varying = varying(self.costs)
        if self.varying:
            self.extra = ExtraColumns(columns_of(self.varying), self.varying[0].key, keep_missing=True)

    @property
    def statistic(self) -> str:
        return self.model.ratio_statistic.name

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        if not self.reads_statistic:
            return self.model.log_ratio(observations)
        of_statistic = self.model.ratio_statistic.log_ratio_of
        return of_statistic(observations[self.statistic]) if of_statistic else None

    @ignore_float_errors
    def evaluate_rows(self, observations: Observations, places: Places) -> Results:
        def fail(row: int, reason: str) -> NoReturn:
            observations.fail(int(np.flatnonzero(observations.present)[row]), reason)

        first = next(iter(observations.values.values()))
        amounts = {
            name: observations.values[key]
            for name, key in zip(self.extra.names, self.extra.keys, strict=True)
        }
        check_amounts(
            self.varying, amounts, np.ones(len(first), bool), lambda row, _, reason: fail(row, reason)
        )
        if self.model.gives_probability:
            check_probabilities(first, fail)
            return {"decision": cheapest_actions(self.costs, (1 - first, first), amounts)}

        llr, priors = self._checked_llr(observations), self.problem.priors
        assert llr is not None
        assert priors is not None
        log_odds = llr + ln(priors.h1) - ln(priors.h0)
        log_h0, log_h1 = -np.logaddexp(0, log_odds), -np.logaddexp(0, -log_odds)
        posteriors = np.exp(log_h0), np.exp(log_h1)
        return {
            "decision": cheapest_actions(self.costs, posteriors, amounts),
            "llr": llr,
            "posterior_h1": posteriors[1],
            "log_posterior_h1": log_h1,
        }

    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        raise NotImplementedError("rows never form samples here")

    def used_seed(self) -> None:
        return None

    def facts(self) -> list[tuple[str, str]]:
        problem = self.problem
        facts = [("Rule", "min-cost: for each row, the lowest expected cost on its own costs")]
        if costs := problem.costs or problem.row_costs:
            facts.append(
                ("Costs", f"false alarm {cost_text(costs.false_alarm)}, miss {cost_text(costs.miss)}")
            )
        if self.model.gives_probability:
            return [*facts, ("Score", "taken as P(H1 | row)")]
        assert problem.priors
        return [*facts, ("Prior", f"P(H1) = {format_number(problem.priors.h1, 12)}")]
