"""The row evaluator that chooses among hypotheses or actions, for each row or each sample of rows."""

import textwrap
from collections.abc import Iterator, Mapping

import numpy as np

from hyptool.decision.choices.chooser import Chooser
from hyptool.decision.choices.table import priors_of
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem, log_likelihoods_from_ratio
from hyptool.decision.totals import Totals
from hyptool.decision.vocabulary import Facts
from hyptool.errors import HyptoolError, located, worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.pipelines.observations import Observations
from hyptool.probability.region import region_text
from hyptool.report.row_facts import LONGEST_REGION

IMPOSSIBLE = "which no hypothesis with a prior above 0 can produce. Check the units, or widen a law."


class ChoiceEvaluator(RowEvaluator):
    """The verdict is the place of the choice. Any but the first counts as an alarm."""

    def __init__(self, problem: Problem, rows: str | None, grouped: bool, rule: str) -> None:
        super().__init__(problem, rows, grouped)
        self.rule = rule
        self._choosers: dict[int, Chooser] = {}
        with located(problem.source):
            self.chooser = self._chooser(self.problem)
            if not (self.chooser.statistic or self.raw or self.model.samples == 1):
                raise HyptoolError(worded("no one number sums up a sample of these laws. Use `rows='raw'`."))
        self.decisions = self.chooser.table.choices
        self.verdict = f"decided other than {self.decisions[0]}"

    def _chooser(self, problem: Problem) -> Chooser:
        samples = int(problem.model.samples)
        if samples not in self._choosers:
            self._choosers[samples] = Chooser(problem, self.rule)
        return self._choosers[samples]

    @property
    def statistic(self) -> str:
        return self.chooser.statistic.name if self.chooser.statistic else "x"

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        return None if self.reads_statistic else self.model.log_ratio(observations)

    def evaluate_rows(self, observations: Observations, places: Places) -> Results:
        if self.chooser.statistic:
            return super().evaluate_rows(observations, places)
        logs = self.model.log_likelihoods(observations.values)
        return self._results(self.chooser, self.chooser.cheapest(logs).choice, logs)

    def totals(self, observations: Observations, groups: Array, count: int) -> Totals:
        """Add each hypothesis's log likelihood to the usual totals, unless their ratio says it all."""
        totals = dict(super().totals(observations, groups, count))
        if len(self.model.hypothesis_names) > 2:
            logs = self.model.log_likelihoods(observations.values)
            observations.refuse(logs.max(axis=0) == -np.inf, IMPOSSIBLE)
            for place, terms in enumerate(logs):
                totals[f"log_f{place}"] = np.bincount(groups[observations.present], terms, count)
        return totals

    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        chooser = self._chooser(problem)
        if not (chooser.statistic and chooser.partition):
            sums = np.stack([values[f"log_f{place}"] for place in range(len(chooser.log_priors))])
            return self._results(chooser, chooser.cheapest(sums).choice, sums)
        if not isinstance(values, np.ndarray):
            values = chooser.statistic.value(values)
        if llr is not None and problem.model.independent:
            logs: Array | None = log_likelihoods_from_ratio(llr)
        else:
            logs = chooser.log_likelihoods_at(values)
        return self._results(chooser, chooser.partition.choose(values), logs)

    def _results(self, chooser: Chooser, choice: Array, log_likelihoods: Array | None) -> Results:
        results = {"decision": choice}
        if log_likelihoods is not None:
            if not self.model.only_rules:  # as for any other rule on h0 and h1
                results["llr"] = log_likelihoods[1] - log_likelihoods[0]
            posteriors = zip(
                self.model.hypothesis_names, chooser.log_posteriors(log_likelihoods), strict=True
            )
            for name, logs in posteriors:
                results |= {f"posterior_{name}": np.exp(logs), f"log_posterior_{name}": logs}
        return results

    def faults(self, results: Results) -> Iterator[tuple[Array, str]]:
        if (first := results.get(f"posterior_{self.model.hypothesis_names[0]}")) is not None:
            yield np.isnan(first), IMPOSSIBLE

    def facts(self) -> Facts:
        problem, partition = self.problem, self.chooser.partition
        facts = [("Rule", f"{self.rule}: {CRITERIA[self.rule].among_choices}")]
        if self.raw:
            facts.append(("Samples", "each under the rule for its size"))
        elif partition and partition.regions:
            regions = zip(self.decisions, partition.regions, strict=True)
            text = "; ".join(f"{name}: {region_text(region, self.statistic)}" for name, region in regions)
            facts.append(("Choices", textwrap.shorten(text, LONGEST_REGION, placeholder=" and more")))
        if problem.priors or problem.hypothesis_priors:
            priors = zip(self.model.hypothesis_names, priors_of(problem), strict=True)
            text = ", ".join(f"{name} {format_number(prior, 12)}" for name, prior in priors)
            facts.append(("Priors", textwrap.shorten(text, LONGEST_REGION, placeholder=" and more")))
        else:
            facts.append(("Priors", "none given, so the posteriors assume equal priors"))
        return facts + [("Note", text) for text in self.model.notes(problem, [])]
