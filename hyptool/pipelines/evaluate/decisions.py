"""The row evaluator that applies a rule: H0 or H1 for each row, or for each sample of rows."""

import os
from collections.abc import Iterator, Mapping

import numpy as np

from hyptool.decision.criteria import CRITERIA, DESIGN_CHOICES, designer_of
from hyptool.decision.detector import Detector
from hyptool.decision.problem import Problem
from hyptool.decision.rule_selection import chosen_rules
from hyptool.decision.totals import Totals
from hyptool.errors import HyptoolError, argument, located, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_count
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.pipelines.evaluate.own_costs import OwnCostsEvaluator, decides_on_own_costs
from hyptool.pipelines.observations import IMPOSSIBLE
from hyptool.report.row_facts import decision_facts
from hyptool.spec.reader import ParsedSpec, read_problem


class DecisionEvaluator(RowEvaluator):
    verdict = "decided h1"

    def __init__(self, problem: Problem, rows: str | None, grouped: bool, seed: int | str | None) -> None:
        super().__init__(problem, rows, grouped)
        with located(argument("seed")):
            self.seed = int.from_bytes(os.urandom(6)) if seed is None else parse_count(seed)
        self._detectors: dict[int, Detector] = {}
        with located(problem.source):
            if self.model.planned_rows is not None:
                from hyptool.decision.arms.model import refuse_arms

                refuse_arms()
            self.rule, *others = chosen_rules(self.problem)
            if others:
                raise HyptoolError(
                    worded("several rules apply. Choose with `rule`: {}.", ", ".join([self.rule, *others]))
                )
            if not self.raw:
                self._detector(self.problem)

    def _detector(self, problem: Problem) -> Detector:
        samples = int(problem.model.samples)
        if samples not in self._detectors:
            self._detectors[samples] = Detector(problem, self.rule)
        return self._detectors[samples]

    @property
    def statistic(self) -> str:
        return self._detector(self.problem).statistic.name

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        if self.raw or not self.reads_statistic:
            return self.model.log_ratio(observations)
        of_statistic = self._detector(self.problem).statistic.log_ratio_of
        return of_statistic(observations[self.statistic]) if of_statistic else None

    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        detector = self._detector(problem)
        if not isinstance(values, np.ndarray):
            values = detector.statistic.value(values)
            if not problem.model.independent:  # the observations' log L do not add up to the sample's
                of_statistic = detector.statistic.log_ratio_of
                llr = of_statistic(values) if of_statistic else None
        decided = detector.decide(values, llr, lambda _: self._coins(places()))
        results = {"decision": decided.alarms.view(np.int8)}
        if llr is not None:
            results["llr"] = llr
        if (log_posterior := decided.log_posterior) is not None:
            results |= {"posterior_h1": np.exp(log_posterior), "log_posterior_h1": log_posterior}
        return results

    def _coins(self, places: Array) -> Array:
        """Place k always gets the seed's k-th number, however the rows fall into batches."""
        if not len(places):
            return np.empty(0)
        stream = np.random.PCG64(self.seed)
        stream.advance(int(places[0]))
        coins: Array = np.random.Generator(stream).random(places[-1] - places[0] + 1)[places - places[0]]
        return coins

    def faults(self, results: Results) -> Iterator[tuple[Array, str]]:
        if "llr" in results:
            yield np.isnan(results["llr"]), IMPOSSIBLE

    def with_samples(self, samples: int) -> Problem:
        if CRITERIA[self.rule].is_given and samples != self.model.samples:
            raise HyptoolError(
                worded(
                    "the region in reject is for samples of {:,}, and its errors would differ here. "
                    "If it is meant for this size, add {}.",
                    int(self.model.samples),
                    argument("set", f"samples={samples}"),
                )
            )
        return super().with_samples(samples)

    def used_seed(self) -> int | None:
        return self.seed if any(detector.rule.randomize for detector in self._detectors.values()) else None

    def facts(self) -> list[tuple[str, str]]:
        return decision_facts(self.problem, self._detectors, self.used_seed())


def decision_evaluator(
    source: ParsedSpec, rows: str | None, grouped: bool, seed: int | str | None
) -> RowEvaluator:
    """Return the evaluator that suits the spec's rule."""
    problem = read_problem(source)
    with located(problem.source):
        rule, *others = chosen_rules(problem)
    if not others and decides_on_own_costs(problem, rule):
        return OwnCostsEvaluator(problem, rows, grouped)
    if not others and problem.actions and problem.model.has_rows and CRITERIA[rule].minimises_cost:
        from hyptool.pipelines.evaluate.bands import BandEvaluator

        return BandEvaluator(problem, rows, grouped)
    if not others and designer_of(problem, rule) is DESIGN_CHOICES:
        from hyptool.pipelines.evaluate.choices import ChoiceEvaluator

        return ChoiceEvaluator(problem, rows, grouped, rule)
    return DecisionEvaluator(problem, rows, grouped, seed)
