"""Models of several columns at once: independent features, and correlated normals. The statistic is log L."""

import copy
import math
from abc import abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from hyptool.decision.constraints import Constraint, FalseAlarmLevel
from hyptool.decision.formula import Formula, WeightedTerm, formula_of
from hyptool.decision.llr_sum.other_laws import rules_under
from hyptool.decision.llr_sum.rules import SummedLlrRules
from hyptool.decision.llr_sum.summed_llr import SummedLlr
from hyptool.decision.problem import Model, Problem
from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import Solution
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.vocabulary import Column, Facts, RuleKind, Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors
from hyptool.probability.canonical import Canonical
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.probability.families.normal import Normal
from hyptool.probability.quadratic_form import QuadraticForm
from hyptool.probability.region import Region
from hyptool.probability.sums.llr_terms import Pair, require_single_problem
from hyptool.probability.terms import Term

if TYPE_CHECKING:
    from hyptool.probability.walks.step import StepLaw

MOST_COMPONENTS = 10_000  # in the laws of all features together
MOST_LISTED = 20  # features that a report spells out
ROUNDED_WEIGHT = 1e-12  # a column with this share of the largest effect on log L has it only by rounding


class Joint(Model):
    """A model of several columns. Every rule, test and p-value is on the summed log L."""

    has_h1 = True
    model_error = 0.0  # relative, in the parameters of the laws of log L

    @abstractmethod
    def _find_rules(self) -> SummedLlrRules:
        """Work out the laws of a whole sample's log L."""

    @abstractmethod
    def _rules_under(self, truth: Self) -> SummedLlrRules:
        """Work out those laws for observations that follow another model of the same columns."""

    @cached_property
    def statistic(self) -> SummedLlr:
        return SummedLlr(self.log_ratio, self._find_rules)

    def with_samples(self, samples: Exact) -> "Joint":
        model = copy.copy(self)  # which, like pickling, leaves out the cached laws
        model.samples = samples
        return model

    def region_names(self) -> Mapping[str, tuple[str, Exact]]:
        return {"llr": ("llr", Fraction(1))}

    def _with_model_error(self, solution: Solution) -> Solution:
        """Add the error of the parameters, which weighs more in a rate the further out in a tail it lies."""
        depth = max(-float(log.item()) for log in solution.rates if log is not None and log > -np.inf)
        return solution._replace(relative_error=solution.relative_error + self.model_error * (1 + depth))

    def given_rule(self, statistic: str, region: Region) -> Solution:
        return self._with_model_error(self.statistic.rules.given_rule(region))

    def given_llr_rule(self, truth: Model, region: Region) -> Solution:
        names, true_names = ([column.name for column in model.columns] for model in (self, truth))
        if not isinstance(truth, type(self)) or names != true_names:
            return super().given_llr_rule(truth, region)
        return self._with_model_error(self._rules_under(truth).given_rule(region))

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        return self._with_model_error(self.statistic.rules.threshold_rule(for_h0, for_h1))

    def constrained_rule(self, constraint: Constraint, randomize: bool) -> Solution:
        return self._with_model_error(self.statistic.rules.constrained_rule(constraint, randomize))

    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        check_llr_tail(tail)
        return self.constrained_rule(FalseAlarmLevel(alpha), randomize)._replace(without_coin=None)

    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        check_llr_tail(tail)
        return self.statistic.rules.log_pvalue(values)

    @property
    def pvalues_are_numerical(self) -> bool:
        return True

    def check_tail(self, tail: Tail) -> None:
        check_llr_tail(tail)

    def roc(self) -> Curve:
        return self.statistic.rules.roc()

    def takes_batches(self, problem: Problem, kind: RuleKind) -> bool:
        return False


def check_llr_tail(tail: Tail) -> None:
    """Refuse any tail of the summed log L but the right one."""
    if tail != Tail.RIGHT:
        raise HyptoolError(
            f"found '{tail}', but with several columns the statistic is llr, and only high values of it "
            "speak for H1. Use right, or leave tail out."
        )


class Features(Joint):
    """Columns that are independent under each hypothesis, so that their log L add up (naive Bayes)."""

    def __init__(self, features: Mapping[str, OneVariable], samples: Exact) -> None:
        laws = [law for feature in features.values() for law in feature.laws]
        require_single_problem(samples, *laws)
        components = sum(len(law.components()) for law in laws)
        if components > MOST_COMPONENTS:
            raise HyptoolError(
                f"their laws have {components:,} components in all, and the limit is {MOST_COMPONENTS:,}."
            )
        self.features, self.samples = features, samples
        self.feature_laws = [feature.laws for feature in features.values()]
        self.discrete = all(feature.discrete for feature in features.values())
        self.columns = tuple(feature.columns[0]._replace(name=name) for name, feature in features.items())

    def _pairs(self) -> list[Pair]:
        return [Pair(each.laws[0], each.laws[1], int(self.samples)) for each in self.features.values()]

    def _find_rules(self) -> SummedLlrRules:
        return SummedLlrRules.of(self._pairs())

    def _rules_under(self, truth: Self) -> SummedLlrRules:
        return rules_under(self._pairs(), truth._pairs())

    def log_ratio_step(self, hypothesis: int, truth: Model | None = None) -> "StepLaw":
        from hyptool.probability.walks.step_laws import log_ratio_step

        if truth is None or truth is self:
            return log_ratio_step(self._pairs(), hypothesis)
        assert isinstance(truth, Features)
        return log_ratio_step(self._pairs(), [each.laws[hypothesis] for each in truth.features.values()])

    def log_ratio_formula(self) -> Formula | None:
        pairs = zip(self.features, self.feature_laws, strict=True)
        return Formula.sum_of(formula_of(h0, h1, name) for name, (h0, h1) in pairs)

    def facts(self) -> Facts:
        listed = [
            (f"Feature {place}", f"{name}: H0 {feature.laws[0].text}, H1 {feature.laws[1].text}")
            for place, (name, feature) in enumerate(self.features.items(), 1)
        ]
        count = f"{len(listed):,}, independent of each other under each hypothesis"
        more = f"; the first {MOST_LISTED} follow" if len(listed) > MOST_LISTED else ""
        return [("Features", count + more), *listed[:MOST_LISTED], *super().facts()]

    @ignore_float_errors
    def log_ratio(self, observations: Mapping[str, Array]) -> Array:
        return as_floats(
            sum(as_floats(each.log_ratio({"x": observations[name]})) for name, each in self.features.items())
        )

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        return {name: each.laws[hypothesis].draw(random, size) for name, each in self.features.items()}


class Correlated(Joint):
    """Columns that are jointly normal under each hypothesis."""

    def __init__(self, h0: MvNormal, h1: MvNormal, samples: Exact) -> None:
        require_single_problem(samples)
        size = len(h0.mean)
        if len(h1.mean) != size:
            raise HyptoolError(
                f"its mean has {len(h1.mean)} entries, but h0's has {size}. Give both as many."
            )
        if h0.names and h1.names and h0.names != h1.names:
            raise HyptoolError(
                "its names differ from h0's. Give the same, in the same order, or give them once."
            )
        self.normals = (h0, h1)
        self.samples = samples
        self.columns = tuple(map(Column, h0.names or h1.names or [f"x{k}" for k in range(1, size + 1)]))
        self.canonical = Canonical(h0, h1)
        self.model_error = self.canonical.error

    def _find_rules(self) -> SummedLlrRules:
        """log L is normal if the covariances are equal, and otherwise a generalised chi-square."""
        canonical, samples = self.canonical, int(self.samples)
        if canonical.growths.any():
            laws = [QuadraticForm(canonical.terms(each, samples), canonical.error) for each in (0, 1)]
            return SummedLlrRules(laws)
        return SummedLlrRules.of([self._along_shift()])

    def _rules_under(self, truth: Self) -> SummedLlrRules:
        origin, samples = self.normals[0].mean, int(truth.samples)
        return SummedLlrRules(
            [
                QuadraticForm(*self.canonical.terms_under(law.mean - origin, law.cov, samples))
                for law in truth.normals
            ]
        )

    def _along_shift(self) -> Pair:
        """Return the laws of the one coordinate that matters if the covariances are equal."""
        distance, one = Fraction(math.hypot(*self.canonical.shifts)), Fraction(1)
        return Pair(Normal(Fraction(0), one), Normal(distance, one), int(self.samples))

    def log_ratio_step(self, hypothesis: int, truth: Model | None = None) -> "StepLaw":
        from hyptool.probability.walks.step_laws import log_ratio_step, quadratic_step

        if truth is not None and truth is not self:
            raise HyptoolError("log L of mvnormal has a known law only under its own h0 and h1.")
        canonical = self.canonical
        if canonical.growths.any():
            terms = canonical.terms(hypothesis, int(self.samples))
            return quadratic_step(QuadraticForm(terms, canonical.error))
        return log_ratio_step([self._along_shift()], hypothesis)

    def log_ratio_formula(self) -> Formula | None:
        """With one covariance, log L is Fisher's linear discriminant, and is 0 midway between the means."""
        if self.canonical.growths.any():
            return None
        h0, h1 = self.normals
        weights = self.canonical.shifts @ self.canonical.to_z
        middle, sds = ((h0.mean + h1.mean) / 2).astype(float), np.sqrt(np.diag(h0.cov).astype(float))
        effects = np.abs(weights) * sds
        weights = np.where(effects > ROUNDED_WEIGHT * effects.max(), weights, 0)
        sizes = np.abs(middle) + sds
        parts = (
            WeightedTerm(column.name, Term(), weight, size)
            for column, weight, size in zip(self.columns, weights.tolist(), sizes.tolist(), strict=True)
        )
        return Formula(tuple(part for part in parts if part.weight), -float(weights @ middle))

    def facts(self) -> Facts:
        return [*((f"H{index}", law.text) for index, law in enumerate(self.normals)), *super().facts()]

    @ignore_float_errors
    def log_ratio(self, observations: Mapping[str, Array]) -> Array:
        x = np.stack([observations[column.name] for column in self.columns], axis=-1)
        llr = self.canonical.log_ratio(x - self.normals[0].mean.astype(float))
        return as_floats(np.where(np.isfinite(x).all(axis=-1), llr, np.nan))

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        x = self.normals[hypothesis].draw(random, (size,) if isinstance(size, int) else size)
        return {column.name: x[..., place] for place, column in enumerate(self.columns)}
