"""f(x) = rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape), for x > 0."""

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln
from hyptool.numerics.logspace import Tails, log_gamma, log_power
from hyptool.numerics.special import log_gamma_tails, log_poisson_term
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import POSITIVE, SHAPE, Family, Parameter
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone
from hyptool.probability.terms import Term, Weights

LARGEST_DIRECT_SHAPE = 3  # above it, the terms of the log density grow and cancel; a Poisson term does not


class Gamma(Distribution):
    support = as_floats(0), as_floats(np.inf)
    tail_error = 2e-13
    slow_tails = True

    def __init__(self, shape: Exact, rate: Exact) -> None:
        self.shape, self.rate = self.parameters = shape, rate
        self.center, self.spread = as_floats(shape / rate), np.sqrt(as_floats(shape)) / as_floats(rate)

    def _log_density(self, x: Array) -> Array:
        a, z = as_floats(self.shape), as_floats(self.rate) * x
        log_f = log_power(z, a - 1) - z - log_gamma(a)
        large = a > LARGEST_DIRECT_SHAPE
        if large.any():
            log_f = np.where(large, log_poisson_term(a - 1, z), log_f)
        return as_floats(np.where(z < np.inf, log_f + ln(self.rate), -np.inf))

    def _log_tails(self, x: Array) -> Tails:
        return log_gamma_tails(as_floats(self.shape), as_floats(self.rate) * x)

    def log_density_terms(self) -> Weights:
        return {Term(): -self.rate, Term("log x"): self.shape - 1}

    def moments(self) -> tuple[Exact, Exact]:
        return self.shape / self.rate, self.shape / self.rate / self.rate

    def draw(self, random: Random, size: Shape) -> Array:
        return random.gamma(as_floats(self.shape), as_floats(1 / self.rate), size)

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return Gamma(self.shape * samples, self.rate * samples)

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, Gamma) and bool(np.all(self.shape == other.shape))

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        if not (isinstance(other, Gamma) and self.sum_is_sufficient(other)):
            return None
        return Line(
            (self, other),
            as_floats(self.rate - other.rate),
            as_floats(self.shape) * ln(other.rate / self.rate),
        )


FAMILY = Family(
    "waiting times and energies",
    (Parameter("shape", SHAPE), Parameter("rate", POSITIVE, alternatives={"scale": lambda scale: 1 / scale})),
    Gamma,
)
