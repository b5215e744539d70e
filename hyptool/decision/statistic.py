"""A test statistic: the one number to which a sample is reduced, and on which a rule decides."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from hyptool.decision.totals import Totals, totals_by_row
from hyptool.numerics.exact import Array, Exact, as_floats, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone


class Statistic(ABC):
    """A statistic owns its running totals, its value, and its law under each hypothesis.

    Its value must follow from totals, to which each observation adds a term. So a sample can be read in
    parts and in any order. What a statistic cannot tell about its law is empty, or None.
    """

    name: str  # as regions and reports write it
    continuous = False  # it takes no single value with a probability above 0
    single = False  # it is one observation itself

    @abstractmethod
    def of_each(self, observations: Mapping[str, Array]) -> Array:
        """Return the statistic of each observation alone. `observations` has an array for each column."""

    @abstractmethod
    def terms(self, each: Array) -> dict[str, Array]:
        """Return what each observation adds to the totals, given its value from `of_each`."""

    @abstractmethod
    def value(self, totals: Totals) -> Array:
        """Return the statistic of each sample, from its totals."""

    @ignore_float_errors
    def of_samples(self, observations: Mapping[str, Array]) -> Array:
        """Return the statistic of each sample. Each array has one sample to a row."""
        return self.of_rows(self.of_each(observations))

    @ignore_float_errors
    def of_rows(self, each: Array) -> Array:
        """Return the statistic of each sample, from a row of its observations' values from `of_each`."""
        if each.shape[1] == 1:
            return each[:, 0]
        return self.value(totals_by_row(self.terms(each)))

    @property
    def laws(self) -> Sequence[Distribution]:
        """Its sampling distribution under H0 and under H1, as far as they can be had as distributions."""
        return ()

    @property
    def observed(self) -> Sequence[Array]:
        """Its sorted values under H0 and under H1, where a file of them is all that is known of its law."""
        return ()

    @property
    def has_closed_form(self) -> bool:
        """Whether formulas give `laws`, with no numerical convolution."""
        return False

    @property
    def tie(self) -> float:
        """The distance within which only rounding keeps a value off a boundary."""
        return 0.0

    @property
    def log_ratio_of(self) -> Callable[[Array], Array] | None:
        """log L as a function of the statistic, if the statistic is sufficient."""
        return None

    @property
    def log_ratio_pieces(self) -> PiecewiseMonotone | None:
        """The same function cut into monotone pieces, if the statistic is sufficient and has `laws`."""
        return None

    @ignore_float_errors
    def share_between(self, low: float, high: float) -> float:
        """Return P(low < value <= high) over the smaller tail there, under the law for which that is most.

        It is 0 if no value lies between, and infinite if an observed one does, or if nothing is known.
        """
        ends = as_floats([low, high])
        if self.observed:
            counts = [np.diff(np.searchsorted(values, ends, side="right")) for values in self.observed]
            return math.inf if np.any(counts) else 0.0
        shares = []
        for law in self.laws:
            log_between = law.log_between(ends[:1], ends[1:])
            log_tail = np.minimum(*law.log_tails(ends)).max()
            shares.append(0.0 if log_between == -np.inf else np.exp(log_between - log_tail).item())
        return max(shares, default=math.inf)

    def null_moments(self) -> tuple[Exact, Exact] | None:
        """Return its expectation and standard error under H0, if both are known."""
        return None
