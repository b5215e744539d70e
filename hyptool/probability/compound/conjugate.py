"""The compound laws of three conjugate pairs: Poisson-gamma, binomial-beta and gamma-gamma."""

from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln, precise
from hyptool.numerics.logspace import Tails, log_power, reconciled
from hyptool.numerics.noncentral_beta import Odds, log_odds_density, log_odds_tails
from hyptool.numerics.special import log_beta_tails, log_binomial_term
from hyptool.probability.compound.conditional import Conditional
from hyptool.probability.compound.numerical import Compound
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.beta import Beta
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone

MOST_LISTED_TRIALS = 20_000  # beyond this, an integral is quicker than a list of every mass


class PoissonGamma(Distribution):
    """The negative binomial law of a Poisson count whose rate is gamma(shape, scale)."""

    discrete = True
    support = as_floats(0), as_floats(np.inf)
    tail_error = 2e-13

    def __init__(self, shape: Exact, scale: Exact) -> None:
        self.shape, self.scale = self.parameters = shape, scale
        self.p, self.q = 1 / (1 + scale), scale / (1 + scale)
        mean, variance = self.moments()
        self.center, self.spread = as_floats(mean), np.sqrt(as_floats(variance) + 1)

    def _log_density(self, x: Array) -> Array:
        r = as_floats(self.shape)
        return as_floats(log_binomial_term(r, x, as_floats(self.p), as_floats(self.q)) - np.log1p(x / r))

    def _log_tails(self, x: Array) -> Tails:
        return log_beta_tails(as_floats(self.shape), x + 1, as_floats(self.p), as_floats(self.q))

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import binomial

        r, k = precise(self.shape), int(x)
        return binomial(k + r - 1, k) * precise(self.p) ** r * precise(self.q) ** k

    def moments(self) -> tuple[Exact, Exact]:
        return self.shape * self.scale, self.shape * self.scale * (1 + self.scale)

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(random.poisson(random.gamma(as_floats(self.shape), as_floats(self.scale), size)))

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return PoissonGamma(self.shape * samples, self.scale)

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, PoissonGamma) and bool(np.all(self.shape == other.shape))

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        if not (isinstance(other, PoissonGamma) and self.sum_is_sufficient(other)):
            return None
        return Line((self, other), ln(other.q / self.q), as_floats(self.shape) * ln(other.p / self.p))


class BetaBinomial(Compound):
    """Successes in n trials whose p is beta(a, b). Its masses have a formula, and a tail is their sum."""

    def __init__(self, n: Fraction, mixing_law: Beta, conditional: Conditional) -> None:
        super().__init__(mixing_law, conditional)
        self.n, self.a, self.b = n, mixing_law.a, mixing_law.b
        self.is_numerical = n > MOST_LISTED_TRIALS
        if not self.is_numerical:
            self.tail_error = 2e-13 + 2e-15 * int(n)  # the partial sums are rounded at each step

    def _log_density(self, x: Array) -> Array:
        """Return the log mass by Bayes' rule: likelihood times prior over posterior, at any one p."""
        n, a, b = map(as_floats, (self.n, self.a, self.b))
        successes, failures = a + x, b + (n - x)
        p, q = successes / (a + b + n), failures / (a + b + n)

        def log_beta_kernel(a: Array, b: Array) -> Array:  # log(p^a q^b / B(a, b))
            return as_floats(log_binomial_term(a, b, p, q) + np.log(a / (a + b) * b))

        log_likelihood = log_binomial_term(x, n - x, p, q)
        return as_floats(log_likelihood + log_beta_kernel(a, b) - log_beta_kernel(successes, failures))

    @cached_property
    def _listed_tails(self) -> Tails:
        masses = self.log_density(np.arange(int(self.n) + 1.0))
        return reconciled(np.logaddexp.accumulate(masses[:-1]), np.logaddexp.accumulate(masses[:0:-1])[::-1])

    def _log_tails(self, x: Array) -> Tails:
        if self.is_numerical:
            return super()._log_tails(x)
        lower, upper = self._listed_tails
        return lower[x.astype(np.intp)], upper[x.astype(np.intp)]

    def log_between(self, low: Array, high: Array) -> Array:
        method = Compound.log_between if self.is_numerical else Distribution.log_between
        return method(self, low, high)

    def density_error(self, log_density: Array) -> Array:
        return 4 * Distribution.density_error(self, log_density)

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import beta, binomial

        n, k, a, b = int(self.n), int(x), precise(self.a), precise(self.b)
        return binomial(n, k) * beta(a + k, b + n - k) / beta(a, b)

    def moments(self) -> tuple[Exact, Exact]:
        p, variance_of_p = Beta(self.a, self.b).moments()
        return self.n * p, self.n * p * (1 - p) + self.n * (self.n - 1) * variance_of_p


class BetaPrime(Distribution):
    """The law of a gamma variable of shape a, whose rate is gamma with the shape b and the rate `scale`.

    X / (X + scale) is beta(a, b).
    """

    support = as_floats(0), as_floats(np.inf)
    tail_error = 2e-13
    slow_tails = True

    def __init__(self, a: Exact, b: Exact, scale: Exact) -> None:
        self.a, self.b, self.scale = self.parameters = a, b, scale
        self.center = as_floats(scale * a / b)
        self.spread = self.center * np.minimum(np.sqrt(as_floats(1 / a + 1 / b)), 1)

    def _odds(self, x: Array) -> Odds:
        return Odds(x / as_floats(self.scale), np.log(x) - ln(self.scale))

    def _log_density(self, x: Array) -> Array:
        a, b = as_floats(self.a), as_floats(self.b)
        log_f = log_odds_density(a, b, self._odds(x)) - np.log(x)
        return np.where(x > 0, log_f, log_power(x, a - 1) + ln(self.b / self.scale))

    def _log_tails(self, x: Array) -> Tails:
        return log_odds_tails(as_floats(self.a), as_floats(self.b), self._odds(x))

    def density_error(self, log_density: Array) -> Array:
        return as_floats(super().density_error(log_density) + 2 * self.tail_error)  # logs up to 700 cancel

    def moments(self) -> tuple[Exact | None, Exact | None]:
        if not np.all(self.b > 1):
            return None, None
        mean = self.scale * self.a / (self.b - 1)
        return mean, mean * (mean + self.scale) / (self.b - 2) if np.all(self.b > 2) else None

    def draw(self, random: Random, size: Shape) -> Array:
        numerator, denominator = (random.gamma(as_floats(shape), size=size) for shape in (self.a, self.b))
        return as_floats(as_floats(self.scale) * numerator / denominator)
