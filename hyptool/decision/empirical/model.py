"""The model of a `data` spec: nothing is known but a sample of scores."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import cast

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.empirical import notes
from hyptool.decision.empirical.bands import ClassRows, cheapest_bands
from hyptool.decision.empirical.conformal import conformal_log_pvalue
from hyptool.decision.empirical.counted import counted_solution
from hyptool.decision.empirical.cuts import as_scores, rules_at_or_beyond, rules_beyond, sides_of
from hyptool.decision.empirical.money import bayes_actions, class_rows, money_of_rule
from hyptool.decision.empirical.ranking import Corners, Ranking, ScoreSample, above, at_least
from hyptool.decision.empirical.statistic import STATISTIC, ObservedScore
from hyptool.decision.problem import Model, Problem
from hyptool.decision.roc.curve import Curve
from hyptool.decision.row_costs import SAVING
from hyptool.decision.rule import NO_NEAR_TIE, Rule, Solution
from hyptool.decision.vocabulary import Column, Facts, Priors, RuleKind, Tail
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.probability.region import Interval, Region

TAILS = (Tail.RIGHT, Tail.LEFT, Tail.TWO)


class Empirical(Model):
    """Rules are cuts on the score, and their errors are counted on the `sample`.

    `tail` says which scores speak for H1, and `confidence` how sure the true P_FA is to be within alpha.
    Without a sample, as in a saved rule, the model only names the `column` that a given region applies to.
    `cuts` are the edges of the bands of a spec's actions, if they are given and not to be found.
    """

    samples = Fraction(1)
    has_rows = True
    actions_designer = "hyptool.decision.empirical.band_design:design_bands"
    pvalue_agrees_with_rule = False  # a conformal p-value is less strict than the guaranteed rule

    def __init__(
        self,
        column: str,
        sample: ScoreSample | None,
        tail: Tail,
        confidence: Exact,
        gives_probability: bool = False,
        cuts: tuple[float, ...] | None = None,
    ) -> None:
        self.gives_probability, self.cuts = gives_probability, cuts
        self.columns, self._sample = (Column(column),), sample
        self.score_files = frozenset([sample.origin] if sample and sample.origin else [])
        self.tail = self.default_tail = tail
        self.confidence = confidence
        self.has_h1 = bool(sample and sample.classes) and tail != Tail.TWO
        self.how_to_get_h1 = (
            "A cut needs one direction: set tail to right or left."
            if sample and sample.classes
            else "Name the column of labels and its value for H1 rows, in data.label and data.h1."
        )
        if sample and sample.classes:
            self.default_priors = Priors(*(Fraction(size, sum(self.sizes)) for size in self.sizes))

    @property
    def decides_without_laws(self) -> bool:
        return self.gives_probability or self.cuts is not None

    @property
    def statistic(self) -> ObservedScore:
        return ObservedScore(self.columns[0].name, self._sample.ranking if self._sample else None)

    def with_samples(self, samples: Exact) -> Model:
        raise HyptoolError("with data, each decision rests on one score, so rows cannot form samples.")

    def check_has_sample_size(self) -> None:
        raise HyptoolError("size needs distributions: a rule from data decides on one score. Use design.")

    def takes_batches(self, problem: Problem, kind: RuleKind) -> bool:
        has_exact_constraint = problem.precision is not None or problem.capacity is not None
        return not (has_exact_constraint or problem.row_costs or self.gives_probability)

    def check_tail(self, tail: Tail) -> None:
        if tail not in TAILS:
            raise HyptoolError(f"{tail} needs a distribution. With data use right, left or two.")

    @property
    def sample(self) -> ScoreSample:
        if self._sample is None:
            raise HyptoolError(
                worded(
                    "this rule has no scores, so only decide can use it. To measure it on a file, add "
                    "`set='data.file=FILE'`."
                )
            )
        return self._sample

    def scores(self, hypothesis: int) -> Array:
        """Return the scores under H0 (0) or H1 (1), in rising order."""
        return self.sample.ranking.h1 if hypothesis else self.sample.ranking.h0

    @property
    def sizes(self) -> tuple[int, int]:
        """The numbers of rows under H0 and under H1."""
        return len(self.scores(0)), len(self.scores(1))

    def _ranking(self, tail: Tail) -> Ranking:
        """Return the scores, negated for the left tail so that high ones are always the extreme ones."""
        return self.sample.ranking.mirrored if tail == Tail.LEFT else self.sample.ranking

    @property
    def ranking(self) -> Ranking:
        """The scores, turned so that high ones speak for H1."""
        return self._ranking(self.tail)

    @property
    def auc(self) -> Fraction:
        auc = self.sample.ranking.auc
        return 1 - auc if self.tail == Tail.LEFT else auc

    def facts(self) -> Facts:
        return notes.facts(self) if self._sample else []

    def notes(self, problem: Problem, rules: Sequence[str]) -> list[str]:
        if self._sample is None:
            return []
        if not rules:
            return notes.warnings(self)
        return (
            notes.warnings(self) + self.guarantees(problem, rules) + notes.conventions(self, problem, rules)
        )

    def guarantees(self, problem: Problem, rules: Sequence[str]) -> list[str]:
        return notes.guarantees(self, problem, rules)

    def saved_data(self) -> dict[str, str | None]:
        keys: dict[str, str | None] = {"score": self.columns[0].name}
        if self.gives_probability:
            keys["probability"] = "true"
        sample = self.sample
        if sample.origin and sample.classes:  # so that the rule can be measured on a later file
            keys |= {"label": sample.label, "h1": sample.classes[1]}
        return keys

    def region_names(self) -> Mapping[str, tuple[str, Exact]]:
        return dict.fromkeys((STATISTIC, "x", self.columns[0].name.lower()), (STATISTIC, Fraction(1)))

    def given_rule(self, statistic: str, region: Region) -> Solution:
        rule = Rule(STATISTIC, region)
        alarms = (np.array([np.count_nonzero(rule.rejects(self.scores(index)))]) for index in (0, 1))
        return self._counted(lambda: [rule], *alarms)

    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        """Cut at the order statistic of H0's scores that keeps the true P_FA within alpha (see umbrella)."""
        from hyptool.decision.empirical.umbrella import safe_rank

        sides = sides_of(tail)
        total, near_tie = safe_rank(self.sizes[0], alpha, self.confidence)
        rank = total // len(sides)
        if not rank.all():
            raise notes.too_few_rows(self, "alpha", alpha, int(rank.argmin()), sides=len(sides))
        cuts_by_side = {}
        false_alarms, hits = np.zeros(1, int), np.zeros(1, int)
        for side in sides:
            ranking = self._ranking(side)
            cuts = cuts_by_side[side] = ranking.h0[-rank]
            false_alarms, hits = false_alarms + above(ranking.h0, cuts), hits + above(ranking.h1, cuts)
        solution = self._counted(lambda: rules_beyond(cuts_by_side), false_alarms, hits)
        threshold = None if tail == Tail.TWO else as_scores(cuts, tail)
        return solution._replace(threshold=threshold, near_tie=near_tie)

    def guaranteed_level(self, alpha: Exact) -> Solution:
        return self.significance_rule(self.tail, alpha, randomize=False)

    def guaranteed_recall(self, recall: Exact) -> Solution:
        """Cut at the order statistic of H1's scores that keeps the true P_Miss within 1 - recall.

        The rule alarms at that score too, so that ties can only lower P_Miss.
        """
        from hyptool.decision.empirical.umbrella import safe_rank

        rank, near_tie = safe_rank(self.sizes[1], 1 - recall, self.confidence)
        if not rank.all():
            raise notes.too_few_rows(self, "recall", recall, int(rank.argmin()))
        ranking = self.ranking
        cuts = ranking.h1[rank - 1]
        false_alarms, hits = at_least(ranking.h0, cuts), at_least(ranking.h1, cuts)
        solution = self._counted(lambda: rules_at_or_beyond(cuts, self.tail), false_alarms, hits)
        return solution._replace(threshold=as_scores(cuts, self.tail), near_tie=near_tie)

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        return self.rule_at_corner(*self.ranking.cheapest(for_h0, for_h1))

    def class_rows(self, problem: Problem, as_ranked: bool = True) -> list[ClassRows]:
        """Return the rows of each class with their weights: as in `ranking`, or with the scores as given."""
        ranking = self.ranking if as_ranked else self.sample.ranking
        if not (self.has_h1 and problem.priors):
            raise HyptoolError(f"the cost of a rule is counted on rows with labels. {self.how_to_get_h1}")
        return class_rows(ranking, problem.priors)

    def cheapest_rule(self, problem: Problem) -> Solution:
        if self.gives_probability:
            return self._rule_on_probability(problem)
        if not problem.row_costs:
            return super().cheapest_rule(problem)
        quiet = cheapest_bands(self.class_rows(problem), problem.action_costs)[:, [1]]
        alarms = np.array(self.sizes)[:, None] - quiet
        return self.rule_at_corner(Corners(*alarms), NO_NEAR_TIE)

    def _rule_on_probability(self, problem: Problem) -> Solution:
        """Return the Bayes rule for a score that is P(H1 | row). It is a cut only if the costs are fixed."""
        classes = self.class_rows(problem)
        if costs := problem.costs:
            cut = float(costs.false_alarm / (costs.false_alarm + costs.miss))
            return self.given_rule(STATISTIC, (Interval(cut, None),))._replace(threshold=as_floats([cut]))
        alarms = (bayes_actions(rows, problem.action_costs).sum(keepdims=True) for rows in classes)
        rule = Rule(SAVING, (Interval(0.0, None),))
        return self._counted(lambda: [rule], *alarms)._replace(rules=None)

    def money(self, problem: Problem, solution: Solution) -> dict[str, Array]:
        if not (self.has_h1 and problem.priors):
            return {}
        return money_of_rule(self.sample.ranking, problem, solution)

    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        return constraint.rule_from_scores(self)

    def rule_at_corner(self, corner: Corners, near_tie: Array) -> Solution:
        """Return the cut that has these counts, for each problem of a batch."""
        cuts = self.ranking.cuts(corner)
        solution = self._counted(lambda: rules_beyond({self.tail: cuts}), *corner)
        return solution._replace(threshold=as_scores(cuts, self.tail), near_tie=near_tie)

    def _counted(self, rules: Callable[[], Sequence[Rule]], false_alarms: Array, hits: Array) -> Solution:
        return counted_solution(rules, false_alarms, hits, self.sizes, self.confidence)

    def roc(self) -> Curve:
        ranking = self.ranking  # a saved rule is refused for its lack of scores, not of an H1
        self.check_has_roc()
        curve = ranking.curve()
        return curve._replace(threshold=as_scores(curve.threshold, self.tail))

    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        return conformal_log_pvalue(self.scores(0), tail, values)

    def pvalue_facts(self, tail: Tail, raw: bool) -> Facts:
        return [*super().pvalue_facts(tail, raw), ("Note", notes.smallest_pvalue(self.sizes[0], tail))]

    def log_ratio(self, observations: Mapping[str, Array]) -> None:
        return None

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        raise HyptoolError(
            "nothing can be drawn from a spec with data. design counts the errors on its rows; to draw, give "
            "h0 and h1 as distributions."
        )


def empirical_of(problem: Problem) -> Empirical:
    """Return the model of a problem that is known to have data."""
    return cast(Empirical, problem.model)
