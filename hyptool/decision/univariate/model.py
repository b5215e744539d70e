"""The model of one variable, observed once or many times."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from hyptool.decision.constraints import Constraint
from hyptool.decision.llr_sum.summed_llr import SummedLlr
from hyptool.decision.problem import Model, Problem
from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import Solution
from hyptool.decision.statistic import Statistic
from hyptool.decision.univariate.bulk_pvalues import bulk_log_pvalue
from hyptool.decision.univariate.given_region import region_errors
from hyptool.decision.univariate.likelihood_ratio import RatioRules
from hyptool.decision.univariate.repeated_values import on_distinct
from hyptool.decision.univariate.sample_sum import SampleSum
from hyptool.decision.univariate.significance import BoundTest, ExactTest, check_tail, pvalue_definition
from hyptool.decision.vocabulary import Column, Facts, RuleKind, Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.probability.distribution import Distribution, Hypothesis, MomentsOnly
from hyptool.probability.families.normal import Normal
from hyptool.probability.llr.log_ratio import LogRatio, aligned
from hyptool.probability.llr.piecewise import ClosedForm, closed_form_log_ratio
from hyptool.probability.outcomes import Outcomes
from hyptool.probability.region import Region

if TYPE_CHECKING:
    from hyptool.decision.formula import Formula
    from hyptool.decision.llr_sum.rules import SummedLlrRules
    from hyptool.probability.sums.llr_terms import Pair
    from hyptool.probability.walks.step import StepLaw


class OneVariable(Model):
    """`samples` independent observations of a variable that follows `h0` or `h1`.

    Significance tests use their sum or mean, which with `clt` is treated as normal. Likelihood-ratio rules
    use it too if it is sufficient, and otherwise the sum of the observations' log L.
    """

    def __init__(
        self, h0: Hypothesis, h1: Hypothesis | None = None, samples: Exact = Fraction(1), clt: bool = False
    ) -> None:
        if h1:
            h0, h1 = aligned(h0, h1)
        self.h0, self.h1 = h0, h1
        self.samples = samples
        self.clt = clt
        self.hypotheses = [h0, h1] if h1 else [h0]
        self.laws = [law for law in self.hypotheses if isinstance(law, Distribution)]
        self.has_h1 = len(self.laws) == 2
        self.discrete = h0.discrete
        whole = h0.discrete and all(map(_has_whole_outcomes, self.laws))
        self.columns = (Column("x", whole, h0.labels),)
        self._sample_sum = SampleSum(self.hypotheses, samples, whole)
        self._tests: dict[Tail, ExactTest | BoundTest] = {}
        if clt:
            for hypothesis in self.hypotheses:
                _check_clt_applies(hypothesis)
        elif isinstance(h1, MomentsOnly) or (isinstance(h0, MomentsOnly) and h1 and h1.discrete):
            raise HyptoolError(f"the power against {h1.text} cannot be found here. Add approximation: clt.")

    def __reduce__(self) -> tuple[type["OneVariable"], tuple[object, ...]]:
        """Pickle the arguments alone, without the tests and laws of sums that have been worked out."""
        return OneVariable, (self.h0, self.h1, self.samples, self.clt)

    def with_samples(self, samples: Exact) -> "OneVariable":
        return OneVariable(self.h0, self.h1, samples, self.clt)

    def facts(self) -> Facts:
        facts = [(f"H{index}", law.text) for index, law in enumerate(self.hypotheses)]
        return facts + super().facts()

    def log_ratio_formula(self) -> "Formula | None":
        from hyptool.decision.formula import formula_of

        return formula_of(self.laws[0], self.laws[1], "x") if self.has_h1 and self.independent else None

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        law = self.h1 if hypothesis else self.h0
        if not isinstance(law, Distribution):
            raise HyptoolError(
                f"nothing can be drawn under H{hypothesis}. Give h{hypothesis} a distribution."
            )
        return {"x": law.draw(random, size)}

    # Statistics

    @property
    def statistic(self) -> SampleSum:
        return self._sample_sum

    @cached_property
    def summed_llr(self) -> SummedLlr:
        return SummedLlr(self.log_ratio, self._summed_llr_rules)

    def _summed_llr_rules(self) -> "SummedLlrRules":
        from hyptool.decision.llr_sum.rules import SummedLlrRules

        return SummedLlrRules.of([self._pair()])

    def _pair(self) -> "Pair":
        from hyptool.probability.sums.llr_terms import Pair, require_single_problem

        require_single_problem(self.samples, *self.laws)
        return Pair(self.laws[0], self.laws[1], int(self.samples))

    def given_llr_rule(self, truth: Model, region: Region) -> Solution:
        from hyptool.decision.llr_sum.other_laws import rules_under

        if not (isinstance(truth, OneVariable) and truth.has_h1 and truth.independent):
            return super().given_llr_rule(truth, region)
        return rules_under([self._pair()], [truth._pair()]).given_rule(region)

    def statistic_named(self, name: str) -> Statistic:
        return self.summed_llr if name == SummedLlr.name else self.statistic

    @property
    def ratio_statistic(self) -> Statistic:
        return self.statistic if self.statistic.sufficient else self.summed_llr

    def region_names(self) -> Mapping[str, tuple[str, Exact]]:
        one = Fraction(1)
        if self.statistic.single:
            return dict.fromkeys(("x", "mean", "sum"), ("x", one))
        if self.statistic.continuous:
            names = {"mean": ("mean", one), "sum": ("mean", 1 / self.samples)}
        else:
            names = {"sum": ("sum", one), "mean": ("sum", self.samples)}
        if self.has_h1:
            names["llr"] = ("llr", one)
        return names

    def log_ratio(self, observations: Mapping[str, Array]) -> Array | None:
        if not self.has_h1:
            return None
        x = observations["x"]
        return on_distinct(self._log_ratio, x.ravel(), self.columns[0].whole).reshape(x.shape)

    @cached_property
    def _log_ratio(self) -> LogRatio:
        return LogRatio(*self.laws)

    def log_ratio_step(self, hypothesis: int, truth: Model | None = None) -> "StepLaw":
        from hyptool.probability.walks.step_laws import log_ratio_step

        if truth is None or truth is self:
            return log_ratio_step([self._pair()], hypothesis)
        return log_ratio_step([self._pair()], [truth.laws[hypothesis]])

    # Likelihood-ratio rules

    @cached_property
    def _ratio_rules(self) -> "RatioRules | SummedLlrRules":
        return RatioRules(self.statistic) if self.statistic.sufficient else self.summed_llr.rules

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        return self._with_method(self._ratio_rules.threshold_rule(for_h0, for_h1))

    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        return self._with_method(self._ratio_rules.constrained_rule(constraint, randomize))

    def roc(self) -> Curve:
        self.check_has_roc()
        return self._ratio_rules.roc()

    # Significance tests and given regions

    @cached_property
    def test_laws(self) -> Sequence[Distribution]:
        if self.clt:
            return [self._normal_approximation(hypothesis) for hypothesis in self.hypotheses]
        return self.statistic.laws

    def _normal_approximation(self, hypothesis: Hypothesis) -> Distribution:
        return Normal(*self.statistic.moments_under(hypothesis))

    def check_tail(self, tail: Tail) -> None:
        if not self.clt:
            check_tail(self.h0, tail)

    def _test(self, tail: Tail) -> ExactTest | BoundTest:
        if tail not in self._tests:
            self.check_tail(tail)
            self._tests[tail] = self._new_test(tail)
        return self._tests[tail]

    def _new_test(self, tail: Tail) -> ExactTest | BoundTest:
        name = self.statistic.name
        if isinstance(self.h0, MomentsOnly) and not self.clt:
            under_h1 = self.test_laws[0] if self.h1 else None  # H0 has no law, so H1's comes first
            return BoundTest(MomentsOnly(*self.statistic.moments_under(self.h0)), under_h1, tail, name)
        if tail == Tail.TWO_LIKELIHOOD and len(self.test_laws[0].components()) > 1:
            from hyptool.decision.univariate.flat_background import likelihood_test

            return likelihood_test(self.test_laws, name)
        return ExactTest(self.test_laws, tail, name)

    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        test = self._test(tail)
        if self.clt:
            return test.solve(alpha, randomize)._replace(method="clt")
        if np.ndim(alpha) and not self.statistic.has_closed_form:
            raise HyptoolError("a sum of many terms takes one alpha at a time.")
        laws = test.laws if isinstance(test, ExactTest) else [None, test.h1]
        return self._with_convolution_errors(test.solve(alpha, randomize), laws)

    def given_rule(self, statistic: str, region: Region) -> Solution:
        if statistic == SummedLlr.name:
            return self.summed_llr.rules.given_rule(region)
        only_moments = len(self.laws) < len(self.hypotheses)
        if only_moments and not self.clt:
            raise HyptoolError("moments serve only significance tests. Give h0's law, or approximation: clt.")
        return self._region_errors(statistic, region, approximate=only_moments)

    def given_test(self, statistic: str, region: Region) -> Solution:
        if self.clt:
            return self._region_errors(statistic, region, approximate=True)
        if isinstance(self.h0, MomentsOnly):
            raise HyptoolError(
                "a held rule needs h0's law, not just moments. Give it, or approximation: clt."
            )
        return self.given_rule(statistic, region)

    def _region_errors(self, statistic: str, region: Region, approximate: bool) -> Solution:
        """Return the errors of a region of the sum or mean, from its laws or their normal approximations."""
        laws = self.test_laws if approximate else self.statistic.laws
        solution = region_errors(laws, statistic, region)._replace(method="clt" if approximate else "exact")
        return self._with_convolution_errors(solution, laws)

    def _with_convolution_errors(self, solution: Solution, laws: Sequence[Distribution | None]) -> Solution:
        """Add the numerical errors of the statistic's `laws` under H0 and H1, if they have any."""
        if self.statistic.has_closed_form:
            return self._with_method(solution)
        from hyptool.decision.univariate.convolution_errors import with_convolution_errors

        return with_convolution_errors(solution, laws)

    def _with_method(self, solution: Solution) -> Solution:
        """Call the solution numerical if it rests on an integral over a random parameter."""
        laws = self.statistic.laws if self.statistic.has_closed_form else self.laws
        integrated = any(part.is_numerical for law in laws for _, part in law.components())
        if solution.method != "exact" or not integrated:
            return solution
        without_coin = solution.without_coin and self._with_method(solution.without_coin)
        return solution._replace(method="numerical", without_coin=without_coin)

    # P-values

    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        test = self._test(tail)
        log_p = test.log_pvalue(values)
        if isinstance(test, ExactTest) and not self.statistic.has_closed_form:
            from hyptool.decision.univariate.convolution_errors import check_convolved_pvalues

            check_convolved_pvalues(test, values, log_p)
        return log_p

    def bulk_log_pvalue(self, tail: Tail) -> Callable[[Array], Array]:
        direct = super().bulk_log_pvalue(tail)
        return bulk_log_pvalue(direct, self._test(tail), self.statistic, tail, self.pvalues_are_numerical)

    @property
    def pvalues_are_numerical(self) -> bool:
        if self.clt or isinstance(self.h0, MomentsOnly):
            return False
        return not self.statistic.has_closed_form_under(self.h0)

    def pvalue_facts(self, tail: Tail, raw: bool) -> Facts:
        definition = pvalue_definition(self.h0, tail, self.clt)
        facts = [("H0", self.h0.text), ("Tail", f"{tail}: {definition}")]
        if not raw and not self.statistic.single:
            each_value = f"each value is the {self.statistic.name} of {int(self.samples):,} observations"
            facts.append(("Samples", each_value))
        return facts

    # Batches

    def takes_batches(self, problem: Problem, kind: RuleKind) -> bool:
        """Formulas take a batch of parameters. A numerical convolution takes one value at a time."""
        statistic = self.statistic
        if statistic.single or (self.clt and kind == RuleKind.SIGNIFICANCE):
            return True
        if kind == RuleKind.GIVEN and problem.reject and problem.reject.statistic == SummedLlr.name:
            return False
        return statistic.has_closed_form and (kind != RuleKind.LIKELIHOOD_RATIO or statistic.sufficient)

    def points_per_problem(self, problem: Problem, kind: RuleKind) -> int:
        if kind == RuleKind.LIKELIHOOD_RATIO:
            on_a_grid = not isinstance(closed_form_log_ratio(*self.laws), ClosedForm)
        else:
            by_density = kind == RuleKind.SIGNIFICANCE and problem.tail == Tail.TWO_LIKELIHOOD
            on_a_grid = by_density and bool(self.laws)
        return len(Outcomes(self.laws).fine_grid()) if on_a_grid else 1


def _has_whole_outcomes(law: Distribution) -> bool:
    listed = [component.atoms() for _, component in law.components()]
    return all(atoms is None or not (atoms % 1).any() for atoms in listed)


def _check_clt_applies(hypothesis: Hypothesis) -> None:
    _, variance = hypothesis.moments()
    if variance is None or not np.all((variance > 0) & (as_floats(variance) < np.inf)):
        raise HyptoolError(f"{hypothesis.text} has no finite variance above 0, so the CLT does not apply.")
