"""Models of several columns at once: independent features, and correlated normals. The statistic is log L."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from fractions import Fraction
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import Constraint, FalseAlarmLevel
from hyptool.decision.llr_sum.rules import SummedLlrRules
from hyptool.decision.problem import Column, Model, Tail
from hyptool.decision.roc.curve import Curve
from hyptool.decision.rule import Solution
from hyptool.decision.univariate.model import OneVariable
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors
from hyptool.probability.canonical import Canonical
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.probability.families.normal import Normal
from hyptool.probability.quadratic_form import QuadraticForm
from hyptool.probability.region import Region
from hyptool.probability.sums.llr_terms import Pair, require_single_problem

MOST_PARTS = 10_000
MOST_LISTED = 20  # features that a report spells out


class Joint(Model):
    has_h1 = True
    statistic = "llr"
    model_error = 0.0  # relative, in the parameters of the laws of log L

    @abstractmethod
    def _summed(self) -> SummedLlrRules:
        """The laws of the log L of a whole sample."""

    @cached_property
    def summed(self) -> SummedLlrRules:
        return self._summed()

    def facts(self) -> list[tuple[str, str]]:
        many = f"{int(self.samples):,} independent observations for each decision"
        return [("Samples", many)] if self.samples > 1 else []

    def statistics(self) -> Mapping[str, tuple[str, Exact]]:
        return {"llr": ("llr", Fraction(1))}

    def _with_model_error(self, solution: Solution) -> Solution:
        depth = max(-float(log.item()) for log in solution.rates if log is not None and log > -np.inf)
        return solution._replace(relative_error=solution.relative_error + self.model_error * (1 + depth))

    def given_rule(self, statistic: str, region: Region) -> Solution:
        return self._with_model_error(self.summed.given_rule(region))

    def threshold_rule(self, for_h0: Exact, for_h1: Exact) -> Solution:
        return self._with_model_error(self.summed.threshold_rule(for_h0, for_h1))

    def constrained_rule(self, goal: Constraint, randomize: bool) -> Solution:
        return self._with_model_error(self.summed.constrained_rule(goal, randomize))

    def significance_rule(self, tail: Tail, alpha: Exact, randomize: bool) -> Solution:
        check_llr_tail(tail)
        return self.constrained_rule(FalseAlarmLevel(alpha), randomize)._replace(without_coin=None)

    def log_pvalue(self, tail: Tail, values: Array) -> Array:
        check_llr_tail(tail)
        return self.summed.log_pvalue(values)

    def roc(self) -> Curve:
        return self.summed.roc()


def check_llr_tail(tail: Tail) -> None:
    if tail != Tail.RIGHT:
        raise HyptoolError(
            f"found '{tail}', but with several columns the statistic is llr, and only high values of it "
            "speak for H1. Use right, or leave tail out."
        )


class Features(Joint):
    def __init__(self, features: Mapping[str, OneVariable], samples: Exact) -> None:
        require_single_problem(samples, *(law for feature in features.values() for law in feature.laws))
        if (
            parts := sum(len(law.components()) for each in features.values() for law in each.laws)
        ) > MOST_PARTS:
            raise HyptoolError(
                f"their laws have {parts:,} components in all, and the limit is {MOST_PARTS:,}."
            )
        self.features, self.samples = features, samples
        self.columns = tuple(feature.columns[0]._replace(name=name) for name, feature in features.items())

    def _summed(self) -> SummedLlrRules:
        samples = int(self.samples)
        return SummedLlrRules.of(
            [Pair(each.laws[0], each.laws[1], samples) for each in self.features.values()]
        )

    def facts(self) -> list[tuple[str, str]]:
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
        self.laws, self.samples = (h0, h1), samples
        self.columns = tuple(map(Column, h0.names or h1.names or [f"x{k}" for k in range(1, size + 1)]))
        self.canonical = Canonical(h0, h1)
        self.model_error = self.canonical.error

    def _summed(self) -> SummedLlrRules:
        """log L is normal if the covariances are equal, and otherwise a generalised chi-square."""
        canonical, samples = self.canonical, int(self.samples)
        if canonical.growths.any():
            laws = [QuadraticForm(canonical.terms(each, samples), canonical.error) for each in (0, 1)]
            return SummedLlrRules(laws)
        distance, one = Fraction(math.hypot(*canonical.shifts)), Fraction(1)
        return SummedLlrRules.of([Pair(Normal(Fraction(0), one), Normal(distance, one), samples)])

    def facts(self) -> list[tuple[str, str]]:
        return [*((f"H{index}", law.text) for index, law in enumerate(self.laws)), *super().facts()]

    @ignore_float_errors
    def log_ratio(self, observations: Mapping[str, Array]) -> Array:
        x = np.stack([observations[column.name] for column in self.columns], axis=-1)
        llr = self.canonical.log_ratio(x - self.laws[0].mean.astype(float))
        return as_floats(np.where(np.isfinite(x).all(axis=-1), llr, np.nan))

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        x = self.laws[hypothesis].draw(random, (size,) if isinstance(size, int) else size)
        return {column.name: x[..., place] for place, column in enumerate(self.columns)}
