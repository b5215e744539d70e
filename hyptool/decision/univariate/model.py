"""The model of one variable, observed once or many times."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.problem import Column, Model, Tail
from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import NO_NEAR_TIE, Rule, Solution
from hyptool.decision.univariate.constrained_threshold import constrained_rule
from hyptool.decision.univariate.fixed_threshold import log_eta, threshold_rule
from hyptool.decision.univariate.significance import BoundTest, ExactTest, check_tail
from hyptool.decision.univariate.zones import ALARM, QUIET, Zones, relative_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln, sqrt
from hyptool.probability.distribution import Distribution, Hypothesis, Moments
from hyptool.probability.families.normal import Normal
from hyptool.probability.llr.log_ratio import LogRatio, aligned, log_ratio, shared_in_places, shared_levels
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone
from hyptool.probability.region import Region, complement, half_open_intervals

if TYPE_CHECKING:
    from hyptool.decision.llr_sum.rules import SummedLlrRules
    from hyptool.probability.llr.shared_component import RescaledLogRatio

LARGEST_COUNT = 1e15
NEAR_A_LEVEL = 1e-6  # in log L: this close to a shared component's ratio, L is short of digits


class OneVariable(Model):
    def __init__(
        self, h0: Hypothesis, h1: Hypothesis | None = None, samples: Exact = Fraction(1), clt: bool = False
    ) -> None:
        if h1:
            h0, h1 = aligned(h0, h1)
        self.h0, self.h1, self.samples, self.clt = h0, h1, samples, clt
        self.hypotheses = [h0, h1] if h1 else [h0]
        self.laws = [law for law in self.hypotheses if isinstance(law, Distribution)]
        self.has_h1 = len(self.laws) == 2
        self.columns = (Column("x", h0.discrete and self._only_whole(), h0.labels),)
        self.single = bool(np.all(samples == 1))
        self.statistic = "x" if self.single else "sum" if h0.discrete else "mean"
        self._tests: dict[Tail, ExactTest | BoundTest] = {}
        self._pooled: dict[Distribution, Distribution] = {}
        self._magnified: dict[Fraction, RescaledLogRatio] = {}
        if clt:
            for law in self.hypotheses:
                if (variance := law.moments()[1]) is None or not np.all(
                    (variance > 0) & (as_floats(variance) < np.inf)
                ):
                    raise HyptoolError(
                        f"{law.text} has no finite variance above 0, so the CLT does not apply."
                    )
        elif isinstance(h1, Moments) or (isinstance(h0, Moments) and h1 and h1.discrete):
            raise HyptoolError(f"the power against {h1.text} cannot be found here. Add approximation: clt.")

    def __reduce__(self) -> tuple[type["OneVariable"], tuple[object, ...]]:
        """Pickled as its arguments, without the tests and laws of sums that it has worked out."""
        return OneVariable, (self.h0, self.h1, self.samples, self.clt)

    def with_samples(self, samples: Exact) -> "OneVariable":
        return OneVariable(self.h0, self.h1, samples, self.clt)

    def _only_whole(self) -> bool:
        listed = [part.atoms() for law in self.laws for _, part in law.components()]
        return all(atoms is None or not (atoms % 1).any() for atoms in listed)

    def facts(self) -> list[tuple[str, str]]:
        facts = [(f"H{index}", law.text) for index, law in enumerate(self.hypotheses)]
        if not self.single:
            facts.append(("Samples", f"{int(self.samples):,} independent observations for each decision"))
        return facts

    def statistics(self) -> Mapping[str, tuple[str, Exact]]:
        if self.single:
            return dict.fromkeys(("x", "mean", "sum"), ("x", Fraction(1)))
        other = ("mean", self.samples) if self.h0.discrete else ("sum", 1 / self.samples)
        names = {self.statistic: (self.statistic, Fraction(1)), other[0]: (self.statistic, other[1])}
        return names | ({"llr": ("llr", Fraction(1))} if self.has_h1 else {})

    @cached_property
    def convolves(self) -> bool:
        """Whether the statistic lacks a closed form under some hypothesis."""
        return not self.single and not all(law.sampling_distribution(self.samples) for law in self.laws)

    def sampling_distribution(self, law: Distribution) -> Distribution:
        """The law of the statistic."""
        if self.single:
            return law
        if law.labels:
            raise HyptoolError("labels have no sum. Use samples: 1, or give h1 and use a rule on L.")
        if law not in self._pooled:
            self._pooled[law] = law.sampling_distribution(self.samples) or self._convolved(law)
        pooled = self._pooled[law]
        if pooled.discrete and np.any(pooled.center > LARGEST_COUNT):
            raise HyptoolError(f"the sum of {law.text} would pass the limit of 1e15. Use fewer samples.")
        return pooled

    def _convolved(self, law: Distribution) -> Distribution:
        from hyptool.probability.sums.convolved_law import convolved_law

        return convolved_law(law, self.samples)

    def _checked(self, solution: Solution, laws: Sequence[Distribution | None]) -> Solution:
        """With the numerical errors of the statistic's laws under H0 and H1, if they have any."""
        if not self.convolves:
            return solution
        from hyptool.decision.univariate.convolution_errors import with_convolution_errors

        return with_convolution_errors(solution, laws)

    def sampling_moments(self, law: Hypothesis) -> tuple[Exact, Exact]:
        """The mean and sd of the statistic."""
        mean, variance = law.moments()
        assert mean is not None
        factor = self.samples if self.h0.discrete else 1
        return mean * factor, sqrt(variance / self.samples) * factor

    @cached_property
    def test_laws(self) -> list[Distribution]:
        """The statistic's laws in a significance test, under each hypothesis that has one."""
        if self.clt:
            return [Normal(*self.sampling_moments(law)) for law in self.hypotheses]
        return [self.sampling_distribution(law) for law in self.laws]

    def test(self, tail: Tail) -> ExactTest | BoundTest:
        if tail not in self._tests:
            if not self.clt:
                check_tail(self.h0, tail)
            if isinstance(self.h0, Moments) and not self.clt:
                h1 = self.test_laws[0] if self.h1 else None
                self._tests[tail] = BoundTest(
                    Moments(*self.sampling_moments(self.h0)), h1, tail, self.statistic
                )
            elif tail == Tail.TWO_LIKELIHOOD and len(self.test_laws[0].components()) > 1:
                from hyptool.decision.univariate.flat_background import likelihood_test

                self._tests[tail] = likelihood_test(self.test_laws, self.statistic)
            else:
                self._tests[tail] = ExactTest(self.test_laws, tail, self.statistic)
        return self._tests[tail]

    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        test = self.test(tail)
        if self.convolves and not self.clt and np.ndim(alpha):
            raise HyptoolError("a sum of many terms takes one alpha at a time.")
        solution = test.solve(alpha, randomize)
        if self.clt:
            return solution._replace(method="clt")
        return self._checked(solution, test.laws if isinstance(test, ExactTest) else [None, test.h1])

    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        test = self.test(tail)
        log_p = test.log_pvalue(values)
        if self.convolves and isinstance(test, ExactTest):
            from hyptool.decision.univariate.convolution_errors import check_convolved_pvalues

            check_convolved_pvalues(test, values, log_p)
        return log_p

    def given_rule(self, statistic: str, region: Region) -> Solution:
        if statistic == "llr":
            return self.summed.given_rule(region)
        approximate = len(self.laws) < len(self.hypotheses)
        if approximate and not self.clt:
            raise HyptoolError("moments serve only significance tests. Give h0's law, or approximation: clt.")
        laws = self.test_laws if approximate else [self.sampling_distribution(law) for law in self.laws]
        labels, discrete = laws[0].labels, laws[0].discrete
        inside, outside = (
            half_open_intervals(part, discrete, labels) for part in (region, complement(region, labels))
        )
        rates = Zones.of((inside, ALARM), (outside, QUIET)).rates(laws)
        error = relative_error(laws, rates, np.concatenate(inside))
        rule = Rule(statistic, region, labels=labels)
        solution = Solution(lambda: rule, rates, error, method="clt" if approximate else "exact")
        return self._checked(solution, laws)

    @property
    def sufficient(self) -> bool:
        """Whether L depends on the data only through the statistic."""
        return self.single or self.laws[0].sum_is_sufficient(self.laws[1]) or self._table_line is not None

    @cached_property
    def _table_line(self) -> tuple[Array, Array] | None:
        if self.single or not any(law.atoms() is not None and not law.labels for law in self.laws):
            return None
        from hyptool.probability.sums.categorical_sums import linear_ratio

        return linear_ratio(*self.laws)

    @cached_property
    def score(self) -> PiecewiseMonotone:
        """log L as a function of a sufficient statistic."""
        laws = [self.sampling_distribution(law) for law in self.laws]
        if line := self._table_line:
            return Line(laws, line[0], line[1] * as_floats(self.samples))
        return log_ratio(*laws)

    @cached_property
    def summed(self) -> "SummedLlrRules":
        """The rules on the summed log L, for where no statistic is sufficient."""
        from hyptool.decision.llr_sum.rules import SummedLlrRules
        from hyptool.probability.sums.llr_terms import Pair, require_single_problem

        require_single_problem(self.samples, *self.laws)
        return SummedLlrRules.of([Pair(self.laws[0], self.laws[1], int(self.samples))])

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        if not self.sufficient:
            return self.summed.threshold_rule(for_h0, for_h1)
        laws, threshold = [self.sampling_distribution(law) for law in self.laws], log_eta(for_h0, for_h1)
        exact = isinstance(for_h0, Fraction) and isinstance(for_h1, Fraction) and for_h1 > 0
        eta, levels = for_h0 / for_h1 if exact else None, shared_levels(*laws)
        settling = None if any(law.center.ndim or law.spread.ndim for law in laws) else eta
        if eta is not None and eta in levels:
            solution = threshold_rule(self._around(eta).score, as_floats([0]), settling, self.statistic)
            return self._doubted(solution._replace(log_threshold=threshold))
        solution = threshold_rule(self.score, threshold, settling, self.statistic)
        on_a_level = np.isclose(threshold[:, None], as_floats([*map(ln, levels)]), 0, 1e-12).any(axis=1)
        return self._doubted(solution, np.asarray(on_a_level))

    def _doubted(self, solution: Solution, lanes: Array = NO_NEAR_TIE) -> Solution:
        """With these lanes, and those that share a component of their own, left to be solved alone."""
        return solution._replace(near_tie=solution.near_tie | lanes | shared_in_places(*self.laws))

    def constrained_rule(self, goal: Constraint, randomize: bool) -> Solution:
        if not self.sufficient:
            return self.summed.constrained_rule(goal, randomize)
        if not (self.single and (levels := shared_levels(*self.laws))):
            return self._doubted(constrained_rule(self.score, goal, self.statistic, randomize))
        solution = self._balanced_around(levels[0], goal, randomize)
        distances = np.abs(as_floats(solution.log_threshold)[:, None] - as_floats([*map(ln, levels)]))
        nearest = levels[int(distances[0].argmin())]
        elsewhere = (distances.min(axis=1) < NEAR_A_LEVEL) & (distances.min(axis=1) < distances[:, 0])
        if len(elsewhere) == 1 and elsewhere.item():
            return self._balanced_around(nearest, goal, randomize)
        return self._doubted(solution, elsewhere)

    def _balanced_around(self, level: Fraction, goal: Constraint, randomize: bool) -> Solution:
        magnified = self._around(level)
        solution = constrained_rule(magnified.score, goal, self.statistic, randomize)
        threshold = magnified.log_ratio(as_floats(solution.log_threshold))
        without_coin = solution.without_coin and solution.without_coin._replace(log_threshold=threshold)
        return solution._replace(log_threshold=threshold, without_coin=without_coin)

    def _around(self, level: Fraction) -> "RescaledLogRatio":
        """For mixtures whose common component holds L near this level."""
        from hyptool.probability.llr.shared_component import RescaledLogRatio

        if level not in self._magnified:
            self._magnified[level] = RescaledLogRatio(
                self.sampling_distribution(self.laws[0]), self.sampling_distribution(self.laws[1]), level
            )
        return self._magnified[level]

    def roc(self) -> Curve:
        from hyptool.decision.roc.tracing import score_curve

        return score_curve(self.score) if self.sufficient else self.summed.roc()

    @cached_property
    def _log_ratio(self) -> LogRatio:
        return LogRatio(*self.laws)

    def log_ratio(self, observations: Mapping[str, Array]) -> Array | None:
        return self._log_ratio(observations["x"]) if self.has_h1 else None

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        law = self.h1 if hypothesis else self.h0
        if not isinstance(law, Distribution):
            raise HyptoolError(
                f"nothing can be drawn under H{hypothesis}. Give h{hypothesis} a distribution."
            )
        return {"x": law.draw(random, size)}
