"""The row evaluator that gives each row the action with the lowest expected cost, on that row's own costs."""

import textwrap
from collections.abc import Mapping
from typing import NoReturn

import numpy as np

from hyptool.decision.choices.table import priors_of
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem, log_likelihoods_from_ratio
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
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import log_sum
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.pipelines.extra_columns import ExtraColumns
from hyptool.pipelines.observations import IMPOSSIBLE, Observations
from hyptool.report.row_facts import LONGEST_REGION


def decides_on_own_costs(problem: Problem, rule: str) -> bool:
    """Tell whether the rule needs each row's P(H1 | row) and costs, rather than one region for all rows."""
    model = problem.model
    if not CRITERIA[rule].minimises_cost:
        return False
    return model.gives_probability or (bool(varying(problem.action_costs)) and not model.has_rows)


class OwnCostsEvaluator(RowEvaluator):
    verdict = "decided h1"

    def __init__(self, problem: Problem, rows: str | None, grouped: bool) -> None:
        super().__init__(problem, rows, grouped)
        if self.raw:
            raise HyptoolError(
                worded("each row has its own costs, so rows cannot form samples. Use `rows='statistic'`.")
            )
        if len(self.model.hypothesis_names) > 2 and self.model.samples != 1:
            raise HyptoolError("with costs from columns and over two hypotheses, samples must be 1.")
        if self.problem.actions:
            self.decisions = self.problem.actions.names
            self.verdict = f"decided other than {self.decisions[0]}"
        self.costs = self.problem.action_costs
        self.varying = varying(self.costs)
        if self.varying:
            self.extra = ExtraColumns(columns_of(self.varying), self.varying[0].key, keep_missing=True)

    @property
    def statistic(self) -> str:
        statistic = self.model.sufficient_statistic
        return statistic.name if statistic else "x"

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

        llr = self._checked_llr(observations)
        logs = (
            self.model.log_likelihoods(observations.values)
            if llr is None
            else log_likelihoods_from_ratio(llr)
        )
        joint = logs + as_floats([ln(prior) for prior in priors_of(self.problem)])[:, None]
        joint -= joint.max(axis=0)
        log_posteriors = joint - log_sum(joint)
        observations.refuse(np.isnan(log_posteriors[0]), IMPOSSIBLE)
        results = {"decision": cheapest_actions(self.costs, list(np.exp(log_posteriors)), amounts)}
        if llr is not None and not self.model.only_rules:
            results["llr"] = llr
        for name, log in zip(self.model.hypothesis_names, log_posteriors, strict=True):
            if self.problem.actions or name == "h1":
                results |= {f"posterior_{name}": np.exp(log), f"log_posterior_{name}": log}
        return results

    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        raise NotImplementedError("rows never form samples here")

    def facts(self) -> list[tuple[str, str]]:
        problem = self.problem
        facts = [("Rule", "min-cost: for each row, the lowest expected cost on its own costs")]
        if costs := problem.costs or problem.row_costs:
            facts.append(
                ("Costs", f"false alarm {cost_text(costs.false_alarm)}, miss {cost_text(costs.miss)}")
            )
        if self.model.gives_probability:
            return [*facts, ("Score", "taken as P(H1 | row)")]
        priors = zip(self.model.hypothesis_names, priors_of(problem), strict=True)
        text = ", ".join(f"{name} {format_number(prior, 12)}" for name, prior in priors)
        return [*facts, ("Priors", textwrap.shorten(text, LONGEST_REGION, placeholder=" and more"))]
