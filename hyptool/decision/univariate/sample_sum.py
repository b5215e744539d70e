"""The statistic of one variable: the observation x, the sum of many counts, or the mean of many readings."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial

import numpy as np

from hyptool.decision.statistic import Statistic
from hyptool.decision.totals import Totals, sum_or_mean, sum_terms
from hyptool.decision.univariate.repeated_values import on_distinct
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, as_floats, sqrt
from hyptool.probability.distribution import Distribution, Hypothesis
from hyptool.probability.llr.log_ratio import LogRatio, log_ratio
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone

LARGEST_COUNT = 1e15  # not far above it, doubles no longer hold every whole number


class SampleSum(Statistic):
    """The sum or mean of `samples` independent observations.

    `hypotheses` holds what is known of one observation under H0 and, if given, under H1. `whole` says that
    every outcome is a whole number.
    """

    def __init__(self, hypotheses: Sequence[Hypothesis], samples: Exact, whole: bool) -> None:
        self.hypotheses = hypotheses
        self.observation_laws = [law for law in hypotheses if isinstance(law, Distribution)]
        self.samples = samples
        self.whole = whole
        self.single = bool(np.all(samples == 1))
        self.continuous = not hypotheses[0].discrete
        if self.single:
            self.name = "x"
        else:
            self.name = "mean" if self.continuous else "sum"

    def of_each(self, observations: Mapping[str, Array]) -> Array:
        return observations["x"]

    def terms(self, each: Array) -> dict[str, Array]:
        return sum_terms(each)

    def value(self, totals: Totals) -> Array:
        return sum_or_mean(self.name, totals)

    @cached_property
    def laws(self) -> Sequence[Distribution]:
        return [self._sampling_distribution(law) for law in self.observation_laws]

    def _sampling_distribution(self, law: Distribution) -> Distribution:
        """Return the statistic's law if each observation follows `law`: by formula, or by convolution."""
        if self.single:
            return law
        if law.labels:
            raise HyptoolError("labels have no sum. Use samples: 1, or give h1 and use a rule on L.")
        found = self._closed_form(law)
        if found is None:
            from hyptool.probability.sums.convolved_law import convolved_law

            found = convolved_law(law, self.samples)
        if found.discrete and np.any(found.center > LARGEST_COUNT):
            raise HyptoolError(f"the sum of {law.text} would pass the limit of 1e15. Use fewer samples.")
        return found

    def _closed_form(self, law: Distribution) -> Distribution | None:
        return law.sampling_distribution(self.samples)

    @cached_property
    def has_closed_form(self) -> bool:
        return all(map(self.has_closed_form_under, self.observation_laws))

    def has_closed_form_under(self, law: Distribution) -> bool:
        """Tell whether a formula gives the statistic's law if each observation follows `law`."""
        return self.single or law.sampling_distribution(self.samples) is not None

    def moments_under(self, hypothesis: Hypothesis) -> tuple[Exact, Exact]:
        """Return the statistic's expectation and standard error. The hypothesis must have both moments."""
        mean, variance = hypothesis.moments()
        assert mean is not None
        factor = 1 if self.continuous else self.samples
        return mean * factor, sqrt(variance / self.samples) * factor

    def null_moments(self) -> tuple[Exact, Exact] | None:
        h0 = self.hypotheses[0]
        if any(moment is None for moment in h0.moments()):
            return None
        return self.moments_under(h0)

    @property
    def sufficient(self) -> bool:
        """Whether there is an L, and it depends on the sample only through this statistic."""
        if len(self.observation_laws) < 2:
            return False
        h0, h1 = self.observation_laws
        return self.single or h0.sum_is_sufficient(h1) or self._linear_log_ratio is not None

    @cached_property
    def _linear_log_ratio(self) -> tuple[Array, Array] | None:
        """The slope and intercept of one observation's log L, for tables of numbers on which it is a line."""
        tables_of_numbers = [law.atoms() is not None and not law.labels for law in self.observation_laws]
        if self.single or not any(tables_of_numbers):
            return None
        from hyptool.probability.sums.categorical_sums import linear_ratio

        return linear_ratio(*self.observation_laws)

    @cached_property
    def log_ratio_of(self) -> Callable[[Array], Array] | None:
        if not self.sufficient:
            return None
        return partial(on_distinct, LogRatio(*self.laws), whole=self.whole)

    @cached_property
    def log_ratio_pieces(self) -> PiecewiseMonotone | None:
        if not self.sufficient:
            return None
        if self._linear_log_ratio:
            slope, intercept = self._linear_log_ratio
            return Line(self.laws, slope, intercept * as_floats(self.samples))
        return log_ratio(*self.laws)
