"""The row evaluator that gives each score the action of its band."""

import textwrap

from hyptool.decision.empirical.band_design import band_cuts, band_of, band_regions
from hyptool.decision.problem import Problem
from hyptool.decision.totals import Totals
from hyptool.decision.vocabulary import Facts
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array, as_floats
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.probability.region import region_text
from hyptool.report.row_facts import LONGEST_REGION


class BandEvaluator(RowEvaluator):
    """The verdict is the place of the action. Any but the first counts as an alarm."""

    def __init__(self, problem: Problem, rows: str | None, grouped: bool) -> None:
        super().__init__(problem, rows, grouped)
        problem = self.problem
        assert problem.actions
        with located(problem.source):
            if self.raw:
                raise HyptoolError(
                    "with data, each decision rests on one score, so rows cannot form samples."
                )
            self.cuts = band_cuts(problem)
        self.decisions = problem.actions.names
        self.verdict = f"decided other than {self.decisions[0]}"

    @property
    def statistic(self) -> str:
        return self.model.statistic.name

    def evaluate(
        self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places
    ) -> Results:
        return {"decision": band_of(as_floats(values), self.cuts, problem.tail)}

    def facts(self) -> Facts:
        regions = zip(self.decisions, band_regions(self.cuts, self.problem.tail), strict=True)
        text = "; ".join(f"{name}: {region_text(region, self.statistic)}" for name, region in regions)
        facts = [
            ("Rule", "min-cost: a band of the score for each action"),
            ("Choices", textwrap.shorten(text, LONGEST_REGION, placeholder=" and more")),
        ]
        return facts + [("Note", note) for note in self.model.notes(self.problem, [])]
