"""P(X > x) = exp(-x^2 / (2 sigma^2)), for x >= 0."""

from fractions import Fraction

from hyptool.numerics.exact import Exact, sqrt
from hyptool.probability.families.weibull import Weibull
from hyptool.probability.family import POSITIVE, Family, Parameter


def rayleigh(sigma: Exact) -> Weibull:
    return Weibull(Fraction(2), sigma * sqrt(2))


FAMILY = Family("the envelope of noise alone", (Parameter("sigma", POSITIVE),), rayleigh)
