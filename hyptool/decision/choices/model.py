"""The model of a spec's `hypotheses`: any number of named laws, of one variable or all `mvnormal`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NoReturn

import numpy as np

from hyptool.decision.choices.cheapest import log_densities
from hyptool.decision.criteria import DESIGN_CHOICES
from hyptool.decision.problem import Designer, Model, Problem
from hyptool.decision.rule import Solution
from hyptool.decision.statistic import Statistic
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.univariate.sample_sum import SampleSum
from hyptool.decision.vocabulary import Column, Facts, RuleKind
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.probability.llr.log_ratio import LogRatio
from hyptool.probability.region import Region

MOST_LISTED = 12  # hypotheses that a report spells out


def _refuse(*_: object, **__: object) -> NoReturn:
    raise HyptoolError(
        "pvalue, roc and monitor need one h0, and this spec has hypotheses. Write two of them as h0 and h1, "
        "or use design, decide, simulate, sample, sweep, solve or size."
    )


class ManyHypotheses(Model):
    """`samples` independent observations from one of the named laws. Only choices among them apply."""

    has_h1 = True
    only_rules = ("ml", "map", "min-cost")
    choice_solver = "hyptool.decision.choices.many_hypotheses:solve"

    region_names = log_ratio_step = given_rule = significance_rule = threshold_rule = _refuse
    constrained_rule = roc = check_has_roc = check_has_h0 = check_tail = log_pvalue = _refuse

    @property
    def statistic(self) -> Statistic:
        return self.sufficient_statistic or _refuse()

    def statistic_named(self, name: str) -> Statistic:
        return self.as_binary.statistic_named(name) if self.as_binary else self.statistic

    def log_ratio(self, observations: Mapping[str, Array]) -> Array | None:
        return self.as_binary.log_ratio(observations) if self.as_binary else None

    @property
    def sufficient_statistic(self) -> Statistic | None:
        """The one number on which every choice rests, if there is one."""
        return self.as_binary.ratio_statistic if self.as_binary else None

    @cached_property
    def as_binary(self) -> Model | None:
        """The same laws as an H0 and an H1, if there are just two."""
        return self._first_two() if len(self.hypothesis_names) == 2 else None

    @abstractmethod
    def _first_two(self) -> Model:
        """Return the first law as an H0, and the second as an H1."""

    @cached_property
    def whitened_means(self) -> Array | None:
        """The means of normals with one covariance, in coordinates where that is the identity."""
        return None

    def given_llr_rule(self, truth: Model, region: Region) -> Solution:
        if self.as_binary and isinstance(truth, ManyHypotheses) and truth.as_binary:
            return self.as_binary.given_llr_rule(truth.as_binary, region)
        return super().given_llr_rule(truth, region)

    def designer(self, rule: str) -> Designer:
        return DESIGN_CHOICES

    def takes_batches(self, problem: Problem, kind: RuleKind) -> bool:
        return False

    def facts(self) -> Facts:
        texts = [law.text for law in self.laws] or [law.text for law in self.normals]
        shared = []
        if len(covariances := {text.partition(", cov=")[2] for text in texts}) == 1 and self.normals:
            texts = [f"{text.partition(', cov=')[0]})" for text in texts]
            shared = [("Covariance", f"{covariances.pop().removesuffix(')')}, under each")]
        listed = [f"{name}: {text}" for name, text in zip(self.hypothesis_names, texts, strict=True)]
        if len(listed) > MOST_LISTED:
            listed[MOST_LISTED:] = [f"and {len(listed) - MOST_LISTED} more"]
        return [("Hypotheses", "\n".join(listed)), *shared, *super().facts()]


class ManyLaws(ManyHypotheses):
    """Laws of one variable: all continuous, all of counts, or all over one list of labels."""

    def __init__(self, laws: Mapping[str, Distribution], samples: Exact) -> None:
        self.hypothesis_names = tuple(laws)
        self.hypotheses = self.laws = list(laws.values())
        self.samples = samples
        self.discrete = self.laws[0].discrete
        whole = all(OneVariable(law).columns[0].whole for law in self.laws)
        self.columns = (Column("x", whole, self.laws[0].labels),)

    def with_samples(self, samples: Exact) -> "ManyLaws":
        return ManyLaws(dict(zip(self.hypothesis_names, self.laws, strict=True)), samples)

    def _first_two(self) -> Model:
        return OneVariable(self.laws[0], self.laws[1], self.samples)

    @cached_property
    def sufficient_statistic(self) -> Statistic | None:
        first, *others = self.laws
        total = SampleSum(self.laws, self.samples, self.columns[0].whole)
        if total.single or (all(map(first.sum_is_sufficient, others)) and total.has_closed_form):
            return total
        return super().sufficient_statistic

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        return {"x": self.laws[hypothesis].draw(random, size)}

    def log_likelihoods(self, observations: Mapping[str, Array]) -> Array:
        return log_likelihoods(self.laws, observations["x"])


@ignore_float_errors
def log_likelihoods(laws: Sequence[Distribution], x: Array) -> Array:
    """Return the log densities at x, stacked by law, up to a common term.

    Ratios to the first law are taken where they have formulas, since those keep their digits at outliers.
    """
    ratios = [LogRatio(laws[0], law) for law in laws]
    if not all(ratio.closed_form for ratio in ratios):
        return log_densities(laws, x)
    logs = np.stack([ratio(x) for ratio in ratios])
    is_finite = np.isfinite(logs).all(axis=0)
    return as_floats(logs if is_finite.all() else np.where(is_finite, logs, log_densities(laws, x)))


class ManyNormals(ManyHypotheses):
    """Columns that are jointly normal under each hypothesis."""

    def __init__(self, normals: Mapping[str, MvNormal], samples: Exact) -> None:
        self.hypothesis_names = tuple(normals)
        self.normals = list(normals.values())
        self.samples = samples
        numbered = [f"x{place + 1}" for place in range(len(self.normals[0].mean))]
        self.columns = tuple(map(Column, next((law.names for law in self.normals if law.names), numbered)))

    def with_samples(self, samples: Exact) -> "ManyNormals":
        return ManyNormals(dict(zip(self.hypothesis_names, self.normals, strict=True)), samples)

    def _first_two(self) -> Model:
        from hyptool.decision.llr_sum.model import Correlated

        return Correlated(self.normals[0], self.normals[1], self.samples)

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        x = self.normals[hypothesis].draw(random, (size,) if isinstance(size, int) else size)
        return {column.name: x[..., place] for place, column in enumerate(self.columns)}

    @cached_property
    def _whiteners(self) -> list[Array]:
        return [np.linalg.inv(law.root) for law in self.normals]

    @ignore_float_errors
    def log_likelihoods(self, observations: Mapping[str, Array]) -> Array:
        x = np.stack([observations[column.name] for column in self.columns], axis=-1)
        if (means := self.whitened_means) is not None:  # the term in x^2 is common to all
            z = (x - self.normals[0].mean.astype(float)) @ self._whiteners[0].T
            linear = np.moveaxis(z @ means.T - (means**2).sum(axis=1) / 2, -1, 0)
            return np.where(np.isfinite(linear).all(axis=0), linear, -np.inf)
        logs = []
        for law, whitener in zip(self.normals, self._whiteners, strict=True):
            z = (x - law.mean.astype(float)) @ whitener.T
            logs.append(np.log(np.diag(whitener)).sum() - np.einsum("...i,...i", z, z) / 2)
        return as_floats(np.nan_to_num(logs, nan=-np.inf, neginf=-np.inf))

    @cached_property
    def whitened_means(self) -> Array | None:
        """The means, less the first, in coordinates where the common covariance is the identity, if any."""
        first = self.normals[0]
        if any((law.cov != first.cov).any() for law in self.normals):
            return None
        shifts = as_floats([law.mean - first.mean for law in self.normals])
        return as_floats(shifts @ self._whiteners[0].T)
