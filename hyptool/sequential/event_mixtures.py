"""The mixture tests for how often events occur: as successes, as counts, or by the waits between them."""

from fractions import Fraction

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import Tails
from hyptool.numerics.special import log_beta_tails, log_binomial_term, log_gamma_tails, log_poisson_term
from hyptool.probability.distribution import Hypothesis
from hyptool.probability.families.bernoulli import Bernoulli
from hyptool.probability.families.exponential import Exponential
from hyptool.probability.families.poisson import Poisson
from hyptool.sequential.mixtures import MixtureTest


class UniformChance(MixtureTest):
    """The average is 1 / ((n + 1) P0(total)), and the posterior is Beta(total + 1, n - total + 1)."""

    prior = "p is uniform"

    def __init__(self, null: Bernoulli, direction: int) -> None:
        if direction == {0: -1, 1: 1}.get(null.p):
            raise HyptoolError(f"no p lies beyond {null.text} on that side. Use the other tail.")
        super().__init__(Bernoulli(Fraction(1, 2)), direction if 0 < null.p < 1 else 0)
        self.mean, self.p, self.q = float(null.p), as_floats(null.p), as_floats(1 - null.p)

    def _log_average(self, n: Array, total: Array) -> Array:
        return as_floats(-np.log1p(n) - log_binomial_term(total, n - total, self.p, self.q))

    def _log_sides(self, n: Array, total: Array) -> Tails:
        return log_beta_tails(total + 1, n - total + 1, self.p, self.q)


class RateFactor(MixtureTest):
    """With k events where H0 expects m, L = r^k exp(m - r m), and r's posterior is gamma(k + 1, m + 1)."""

    prior = "the rate is multiplied by an exponential(1) factor"

    def __init__(self, null: Poisson | Exponential, direction: int) -> None:
        if not null.rate:
            raise HyptoolError(f"no factor changes the rate of {null.text}. Give an h1, or a rate above 0.")
        super().__init__(null, direction)
        self.rate, self.counts = float(null.rate), null.discrete
        self.mean = self.rate if self.counts else 1.0

    @ignore_float_errors
    def statistic(self, x: Array) -> Array:
        return x if self.counts else self.rate * x

    def _events_and_expected(self, n: Array, total: Array) -> tuple[Array, Array]:
        return (total, n * self.rate) if self.counts else (n, total)

    def _log_average(self, n: Array, total: Array) -> Array:
        k, m = self._events_and_expected(n, total)
        return as_floats(-1 - np.log1p(m) - log_poisson_term(k, m + 1))

    def _log_sides(self, n: Array, total: Array) -> Tails:
        k, m = self._events_and_expected(n, total)
        slower, faster = log_gamma_tails(k + 1, m + 1)
        return (slower, faster) if self.counts else (faster, slower)  # a faster rate means shorter waits


def event_test(null: Hypothesis, direction: int) -> MixtureTest:
    if isinstance(null, Bernoulli):
        return UniformChance(null, direction)
    if isinstance(null, Poisson | Exponential):
        return RateFactor(null, direction)
    raise HyptoolError(
        f"{null.text} has no mixture test that is valid at every look. "
        "Add an h1, or use a normal, bernoulli, poisson or exponential null."
    )
