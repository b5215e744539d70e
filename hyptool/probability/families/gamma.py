"""f(x) = rate^shape x^(shape - 1) exp(-rate x) / Gamma(shape), for x > 0."""

import numpy as np

from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import Array, Exact, Random, Shape, ln, real
from hyptool.probability.family import POSITIVE, SHAPE, Family, Parameter
from hyptool.probability.logspace import Tails, log_gamma, log_power
from hyptool.probability.score import Line, Score
from hyptool.probability.special import log_gamma_tails, log_poisson_term


class Gamma(Distribution):
    support = real(0), real(np.inf)
    tail_error = 2e-13
    slow_tails = True

    def __init__(self, shape: Exact, rate: Exact) -> None:
        self.shape, self.rate = self.parameters = shape, rate
        self.center, self.spread = real(shape / rate), np.sqrt(real(shape)) / real(rate)

    def _log_density(self, x: Array) -> Array:
        a, z = real(self.shape), real(self.rate) * x
        plain = log_power(z, a - 1) - z - log_gamma(a)
        if (a > 3).any():  # there the plain terms grow and cancel
            plain = np.where(a > 3, log_poisson_term(a - 1, z), plain)
        return real(np.where(z < np.inf, plain + ln(self.rate), -np.inf))

    def _log_tails(self, x: Array) -> Tails:
        return log_gamma_tails(real(self.shape), real(self.rate) * x)

    def moments(self) -> tuple[Exact, Exact]:
        return self.shape / self.rate, self.shape / self.rate / self.rate

    def draw(self, random: Random, size: Shape) -> Array:
        return random.gamma(real(self.shape), real(1 / self.rate), size)

    def pooled(self, samples: Exact) -> Distribution:
        return Gamma(self.shape * samples, self.rate * samples)

    def pools_with(self, other: Distribution) -> bool:
        return isinstance(other, Gamma) and bool(np.all(self.shape == other.shape))

    def log_ratio_to(self, other: Distribution) -> Score | None:
        if not (isinstance(other, Gamma) and self.pools_with(other)):
            return None
        return Line(
            (self, other), real(self.rate - other.rate), real(self.shape) * ln(other.rate / self.rate)
        )


FAMILY = Family(
    "waiting times and energies",
    (Parameter("shape", SHAPE), Parameter("rate", POSITIVE, alternatives={"scale": lambda scale: 1 / scale})),
    Gamma,
)
