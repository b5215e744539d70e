"""The model of a `data` spec: nothing is known but a sample of scores."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.empirical import notes as words
from hyptool.decision.empirical.bands import PricedClass, cheapest_bands
from hyptool.decision.empirical.cuts import as_scores, regions_beyond, scores_from
from hyptool.decision.empirical.money import money_of_rule, own_choices, priced_classes
from hyptool.decision.empirical.ranking import Corners, Ranking, ScoreSample, above, at_least
from hyptool.decision.model import Column, Facts, Model, RuleKind, Tail
from hyptool.decision.problem import Priors, Problem
from hyptool.decision.roc.curve import Curve
from hyptool.decision.row_costs import SAVING
from hyptool.decision.rule import NO_NEAR_TIE, ErrorCounts, Rates, Rule, Solution
from hyptool.decision.statistic import Statistic
from hyptool.decision.totals import Totals, sum_or_mean, sum_terms
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors
from hyptool.numerics.numbers import format_number
from hyptool.probability.region import Interval, Region

STATISTIC = "score"
TAILS = (Tail.RIGHT, Tail.LEFT, Tail.TWO)
ROUNDING = 5e-13  # a rate is a ratio of counts, which passes through its log


class ObservedScore(Statistic):
    """A row's score, whose law is known only through a `ranking` of earlier ones."""

    name = STATISTIC

    def __init__(self, column: str, ranking: Ranking | None) -> None:
        self.column = column
        self.ranking = ranking

    def of_each(self, observations: Mapping[str, Array]) -> Array:
        return observations[self.column]

    def terms(self, each: Array) -> dict[str, Array]:
        return sum_terms(each)

    def value(self, totals: Totals) -> Array:
        return sum_or_mean(self.name, totals)

    @property
    def observed(self) -> Sequence[Array]:
        classes = (self.ranking.h0, self.ranking.h1) if self.ranking else ()
        return [scores for scores in classes if len(scores)]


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
        return words.facts(self) if self._sample else []

    def notes(self, problem: Problem, rules: Sequence[str]) -> list[str]:
        if self._sample is None:
            return []
        notes = words.warnings(self)
        if rules:
            notes += self.guarantees(problem, rules) + words.conventions(self, problem, rules)
        return notes

    def guarantees(self, problem: Problem, rules: Sequence[str]) -> list[str]:
        return words.guarantee(self, problem, rules)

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
        rule = Rule(statistic, region)
        alarms = (np.array([np.count_nonzero(rule.rejects(self.scores(index)))]) for index in (0, 1))
        return self._solution(lambda: [region], *alarms)

    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        """Cut at the order statistic of H0's scores that keeps the true P_FA within alpha (see umbrella)."""
        from hyptool.decision.empirical.umbrella import safe_rank

        sides = _sides(tail)
        total, near_tie = safe_rank(self.sizes[0], alpha, self.confidence)
        rank = total // len(sides)
        if not rank.all():
            raise words.too_few(self, "alpha", alpha, 0, len(sides), int(rank.argmin()))
        rays: list[tuple[Array, Tail]] = []
        false_alarms, hits = np.zeros(1, int), np.zeros(1, int)
        for side in sides:
            ranking = self._ranking(side)
            cuts = ranking.h0[-rank]
            false_alarms, hits = false_alarms + above(ranking.h0, cuts), hits + above(ranking.h1, cuts)
            rays.append((cuts, side))
        solution = self._solution(lambda: regions_beyond(rays), false_alarms, hits, near_tie)
        return solution if tail == Tail.TWO else solution._replace(threshold=as_scores(cuts, tail))

    def guaranteed_level(self, alpha: Exact) -> Solution:
        return self.significance_rule(self.tail, alpha, randomize=False)

    def guaranteed_recall(self, recall: Exact) -> Solution:
        """Cut at the order statistic of H1's scores that keeps the true P_Miss within 1 - recall.

        The rule alarms at that score too, so that ties can only lower P_Miss.
        """
        from hyptool.decision.empirical.umbrella import safe_rank

        rank, near_tie = safe_rank(self.sizes[1], 1 - recall, self.confidence)
        if not rank.all():
            raise words.too_few(self, "recall", recall, 1, 1, int(rank.argmin()))
        ranking = self.ranking
        cuts = ranking.h1[rank - 1]
        solution = self._solution(
            lambda: [scores_from(cut, self.tail) for cut in cuts.tolist()],
            at_least(ranking.h0, cuts),
            at_least(ranking.h1, cuts),
            near_tie,
        )
        return solution._replace(threshold=as_scores(cuts, self.tail))

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        return self.rule_at_corner(*self.ranking.cheapest(for_h0, for_h1))

    def priced_classes(self, problem: Problem, as_ranked: bool = True) -> list[PricedClass]:
        """Return the rows of each class with their weights: as in `ranking`, or with the scores as given."""
        ranking = self.ranking if as_ranked else self.sample.ranking
        if not (self.has_h1 and problem.priors):
            raise HyptoolError(f"the cost of a rule is counted on rows with labels. {self.how_to_get_h1}")
        return priced_classes(ranking, problem.priors)

    def cheapest_rule(self, problem: Problem) -> Solution:
        if not (problem.row_costs or self.gives_probability):
            return super().cheapest_rule(problem)
        classes = self.priced_classes(problem)
        if not self.gives_probability:
            quiet = cheapest_bands(classes, problem.action_costs)[:, [1]]
            return self.rule_at_corner(Corners(*(np.array(self.sizes)[:, None] - quiet)), NO_NEAR_TIE)
        if costs := problem.costs:
            cut = float(costs.false_alarm / (costs.false_alarm + costs.miss))
            return self.given_rule(STATISTIC, (Interval(cut, None),))._replace(threshold=as_floats([cut]))
        alarms = (own_choices(rows, problem.action_costs).sum(keepdims=True) for rows in classes)
        rule = Rule(SAVING, (Interval(0.0, None),))
        return self._solution(list, *alarms)._replace(rule=lambda: rule, rules=None)

    def money(self, problem: Problem, solution: Solution) -> dict[str, Array]:
        if not (self.has_h1 and problem.priors):
            return {}
        return money_of_rule(self.sample.ranking, problem, solution)

    def always_is_cheaper(self, for_h0: Exact, for_h1: Exact) -> bool:
        """Tell whether an alarm on every row, which is no cut on the score, would beat the best cut."""
        (false_alarms, hits), _ = self.ranking.cheapest(for_h0, for_h1)
        h0, h1 = self.sizes
        return bool(for_h1 * Fraction(h1 - hits.item(), h1) > for_h0 * Fraction(h0 - false_alarms.item(), h0))

    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        return constraint.rule_from_scores(self)

    def rule_at_corner(self, corner: Corners, near_tie: Array) -> Solution:
        """Return the cut that has these counts, for each problem of a batch."""
        cuts = self.ranking.cuts(corner)
        solution = self._solution(lambda: regions_beyond([(cuts, self.tail)]), *corner, near_tie)
        return solution._replace(threshold=as_scores(cuts, self.tail))

    @ignore_float_errors
    def _solution(
        self,
        regions: Callable[[], Sequence[Region]],
        false_alarms: Array,
        hits: Array,
        near_tie: Array = NO_NEAR_TIE,
    ) -> Solution:
        """Return the rates from the counts of alarms. `regions` builds each problem's region."""
        h0, h1 = self.sizes
        under_h1 = (_log_share(h1 - hits, h1), _log_share(hits, h1)) if h1 else ()
        rates = Rates(_log_share(false_alarms, h0), _log_share(h0 - false_alarms, h0), *under_h1)
        error = np.full(len(hits), ROUNDING)
        solution = Solution.of_batch(
            lambda: [Rule(STATISTIC, region) for region in regions()],
            rates,
            error,
            method="empirical",
            near_tie=near_tie,
        )
        if len(hits) > 1 or not isinstance(self.confidence, Fraction):
            return solution
        from hyptool.estimation.posterior import clopper_pearson

        alarms, caught = int(false_alarms[0]), int(hits[0])
        return solution._replace(
            counts=ErrorCounts(alarms, h1 - caught if h1 else None, h0, h1),
            p_fa_interval=clopper_pearson(alarms, h0 - alarms, self.confidence),
            p_miss_interval=clopper_pearson(h1 - caught, caught, self.confidence) if h1 else None,
        )

    def roc(self) -> Curve:
        ranking = self._ranking(self.tail)
        self.check_has_roc()
        curve = ranking.curve()
        return curve._replace(threshold=as_scores(curve.threshold, self.tail))

    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        """Return the conformal (1 + H0 scores at least as extreme) / (n + 1), doubled for two tails."""
        order = np.argsort(values)  # searches in order stay in the processor's cache
        ordered, h0, ranks = values[order], self.scores(0), np.empty(len(values))
        sides = [
            at_least(h0, ordered) if side == Tail.RIGHT else len(h0) - above(h0, ordered)
            for side in _sides(tail)
        ]
        ranks[order] = np.minimum(len(sides) * (1 + np.min(sides, axis=0)), len(h0) + 1)
        return np.where(np.isnan(values), np.nan, _log_share(ranks, len(h0) + 1))

    def pvalue_facts(self, tail: Tail, raw: bool) -> Facts:
        least, rows = len(_sides(tail)), self.sizes[0]
        note = (
            f"Conformal p-values against {words.rows(rows)} of H0. None can be below {least}/{rows + 1} = "
            f"{format_number(least / (rows + 1), 4)}, which can stop bh from finding anything."
        )
        return [*super().pvalue_facts(tail, raw), ("Note", note)]

    def log_ratio(self, observations: Mapping[str, Array]) -> None:
        return None

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        raise HyptoolError(
            "nothing can be drawn from a spec with data. design counts the errors on its rows; to draw, give "
            "h0 and h1 as distributions."
        )


def _sides(tail: Tail) -> tuple[Tail, ...]:
    return (Tail.LEFT, Tail.RIGHT) if tail == Tail.TWO else (tail,)


@ignore_float_errors
def _log_share(count: Array, total: int) -> Array:
    """Return log(count / total), accurate also near 1."""
    return as_floats(np.where(2 * count > total, np.log1p((count - total) / total), np.log(count / total)))
