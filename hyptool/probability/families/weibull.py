"""P(X > x) = exp(-(x / scale)^shape), for x >= 0."""

import sys
from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import Tails, log_complement, log_power
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.exponential import Exponential
from hyptool.probability.family import POSITIVE, SHAPE, Family, Parameter
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone
from hyptool.probability.terms import Term, Weights


class Weibull(Distribution):
    support = as_floats(0), as_floats(np.inf)

    def __init__(self, shape: Exact, scale: Exact) -> None:
        self.shape, self.scale = self.parameters = shape, scale
        self.center, self.spread = as_floats(scale), as_floats(scale) / np.maximum(as_floats(shape), 1)

    def _log_density(self, x: Array) -> Array:
        k, z = as_floats(self.shape), x / self.center
        return as_floats(
            np.where(z < np.inf, ln(self.shape / self.scale) + log_power(z, k - 1) - z**k, -np.inf)
        )

    def _log_tails(self, x: Array) -> Tails:
        k, z = as_floats(self.shape), x / self.center
        cumulative_hazard = z**k
        # Near 0, P(X <= x) equals z^k, whose log is known even where it underflows.
        lower = np.where(cumulative_hazard > 1e-200, log_complement(-cumulative_hazard), k * np.log(z))
        return lower, -cumulative_hazard

    @ignore_float_errors
    def moments(self) -> tuple[Exact, Exact]:
        from scipy.special import gammaln

        log_first, log_second = (gammaln(1 + order / as_floats(self.shape)) for order in (1, 2))
        mean = self.center * np.exp(log_first)
        return mean, mean**2 * np.expm1(log_second - 2 * log_first)

    @ignore_float_errors
    def log_density_terms(self) -> Weights | None:
        rate = (self.center ** -as_floats(self.shape)).item()
        if not sys.float_info.min < rate < np.inf:
            return None
        return {Term(power=self.shape): -Fraction(rate), Term("log x"): self.shape - 1}

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(self.center * random.weibull(as_floats(self.shape), size))

    def log_ratio_to(self, other: Distribution) -> PiecewiseMonotone | None:
        """Returns log L for two laws of one shape, as a straight line in (x / scale)^shape."""
        if not (isinstance(other, Weibull) and np.all(self.shape == other.shape)):
            return None
        at_zero = as_floats(self.shape) * ln(self.scale / other.scale)
        if (np.abs(at_zero) > 300).any():  # the slope is exponential in it
            return None
        return Line((self, other), -np.expm1(at_zero), at_zero, self.center, as_floats(self.shape))


def weibull(shape: Exact, scale: Exact) -> Distribution:
    return Exponential(1 / scale) if np.all(shape == 1) else Weibull(shape, scale)


FAMILY = Family("lifetimes", (Parameter("shape", SHAPE), Parameter("scale", POSITIVE)), weibull)
