"""The model of one variable whose law depends on an unknown, which is drawn once for each decision.

The observations of a sample are independent only given the unknown. So the statistic's law is its sampling
distribution given the unknown, averaged over the unknown's law. If the sum is sufficient whatever the
unknown is, the L of a sample is the ratio of the two averaged laws of its sum.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, NoReturn

import numpy as np

from hyptool.decision.problem import Problem
from hyptool.decision.statistic import Statistic
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.univariate.sample_sum import SampleSum
from hyptool.decision.vocabulary import Facts, RuleKind, Tail
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array, Exact, Random, Shape, sqrt
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.compound.marginal import marginal, representative_laws
from hyptool.probability.distribution import Distribution, Hypothesis


class Unknown(NamedTuple):
    name: str
    law: Distribution

    def averaged(self, conditional: Conditional) -> Distribution:
        """Return the conditional law, averaged over the unknown."""
        with located(f"with {self.name} from {self.law.text}, in {conditional.text}"):
            law = marginal(self.law, conditional)
        law.text = conditional.text
        return law


class SharedSum(SampleSum):
    """The sum or mean of observations that share the unknown.

    `written` has each hypothesis as the spec gives it, and `hypotheses` the law of one observation alone.
    """

    def __init__(
        self,
        unknown: Unknown,
        written: Sequence[Hypothesis | Conditional],
        hypotheses: Sequence[Hypothesis],
        samples: Exact,
        whole: bool,
    ) -> None:
        super().__init__(hypotheses, samples, whole)
        self.unknown = unknown
        pairs = zip(hypotheses, written, strict=True)
        self.conditionals = {law: given for law, given in pairs if isinstance(given, Conditional)}

    def _closed_form(self, law: Distribution) -> Distribution | None:
        if law not in self.conditionals:
            return super()._closed_form(law)
        return self.unknown.averaged(self.conditionals[law].of_samples(self.samples))

    def _given_unknown(self, law: Distribution) -> list[Distribution]:
        """Return an observation's law at several values of the unknown."""
        conditional = self.conditionals.get(law)
        return representative_laws(self.unknown.law, conditional) if conditional else [law]

    def has_closed_form_under(self, law: Distribution) -> bool:
        return super().has_closed_form_under(self._given_unknown(law)[0])

    @property
    def sufficient(self) -> bool:
        return self._sufficient

    @cached_property
    def _sufficient(self) -> bool:
        if len(self.observation_laws) < 2:
            return False
        if self.single:
            return True
        first, *others = (given for law in self.observation_laws for given in self._given_unknown(law))
        return all(first.sum_is_sufficient(other) for other in others)

    @cached_property
    def _linear_log_ratio(self) -> None:
        return None  # the observations' log L do not add up

    def null_moments(self) -> tuple[Exact, Exact] | None:
        if self.hypotheses[0] not in self.conditionals:
            return super().null_moments()
        mean, variance = self.laws[0].moments() if self.has_closed_form else (None, None)
        return None if variance is None else (mean, sqrt(variance))


class SharedUnknown(OneVariable):
    """`samples` observations from H0 or H1, at least one of which is conditional on the unknown."""

    independent = False

    def __init__(
        self, unknown: Unknown, written: Sequence[Hypothesis | Conditional], samples: Exact, clt: bool
    ) -> None:
        h0, *h1 = (unknown.averaged(law) if isinstance(law, Conditional) else law for law in written)
        super().__init__(h0, h1[0] if h1 else None, samples, clt)
        self.unknown, self.written = unknown, written
        self._sample_sum: SharedSum = SharedSum(
            unknown, written, self.hypotheses, samples, self.columns[0].whole
        )

    def __reduce__(self) -> tuple[type[OneVariable], tuple[object, ...]]:
        return SharedUnknown, (self.unknown, self.written, self.samples, self.clt)

    def with_samples(self, samples: Exact) -> "SharedUnknown":
        return SharedUnknown(self.unknown, self.written, samples, self.clt)

    def facts(self) -> Facts:
        facts = [(f"H{index}", law.text) for index, law in enumerate(self.hypotheses)]
        if self.statistic.single:
            return [*facts, self._unknown_fact("drawn once for each decision")]
        samples = f"{int(self.samples):,}"
        return [
            *facts,
            self._unknown_fact(f"drawn once for each decision and shared by all its {samples} observations"),
            ("Samples", f"{samples} observations for each decision, independent given {self.unknown.name}"),
        ]

    def _unknown_fact(self, when: str) -> tuple[str, str]:
        return (
            "Unknown",
            f"{self.unknown.name} ~ {self.unknown.law.text}, {when}; figures are averaged over it",
        )

    def pvalue_facts(self, tail: Tail, raw: bool) -> Facts:
        facts = super().pvalue_facts(tail, raw)
        if isinstance(self.written[0], Conditional):
            facts.insert(1, self._unknown_fact("drawn once for each p-value and shared by its observations"))
        return facts

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        """Return observations. If `size` has two axes, each row is a sample that shares one draw."""
        law = self.written[hypothesis] if hypothesis < len(self.written) else None
        if not isinstance(law, Conditional):
            return super().draw(hypothesis, random, size)
        shape = (size,) if isinstance(size, int) else size
        theta = self.unknown.law.draw(random, shape[0]).reshape(-1, *[1] * (len(shape) - 1))
        return {"x": law.draw(random, np.broadcast_to(theta, shape), self.unknown.law.discrete)}

    # Without independence there is no sum of log L.

    def _summed_llr_rules(self) -> NoReturn:
        raise HyptoolError(
            f"the {self.statistic.name} is not sufficient here, and rules on L need that when several "
            "samples share an unknown. Use the rule significance, with alpha and tail."
        )

    @property
    def ratio_statistic(self) -> Statistic:
        return self.statistic

    def region_names(self) -> Mapping[str, tuple[str, Exact]]:
        return {name: meaning for name, meaning in super().region_names().items() if name != "llr"}

    @cached_property
    def test_laws(self) -> Sequence[Distribution]:
        """With `clt`, the statistic is taken to be normal given the unknown, and that is averaged."""
        if not self.clt:
            return self.statistic.laws
        return [
            self.unknown.averaged(law.of_samples(self.samples, clt=True))
            if isinstance(law, Conditional)
            else self._normal_approximation(law)
            for law in self.written
        ]

    def takes_batches(self, problem: Problem, kind: RuleKind) -> bool:
        if not super().takes_batches(problem, kind):
            return False
        laws = self.test_laws if kind == RuleKind.SIGNIFICANCE else self.statistic.laws
        return self.statistic.single or all(
            part.takes_batches for law in laws for _, part in law.components()
        )
