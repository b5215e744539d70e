"""f(x) = rate exp(-rate x), for x >= 0."""

from fractions import Fraction

from hyptool.numerics.exact import Array, Exact, as_floats
from hyptool.numerics.logspace import Tails, log_complement
from hyptool.probability.families.gamma import Gamma
from hyptool.probability.family import POSITIVE, Family, Parameter


class Exponential(Gamma):
    tail_error = 1e-14
    slow_tails = False

    def __init__(self, rate: Exact) -> None:
        super().__init__(Fraction(1), rate)

    def with_parameters(self, *parameters: Exact) -> Gamma:
        """Returns the law with these parameters, which are the gamma's: the shape, always 1, and the rate."""
        _, rate = parameters
        return Exponential(rate)

    def _log_tails(self, x: Array) -> Tails:
        log_above = -as_floats(self.rate) * x
        return log_complement(log_above), log_above


FAMILY = Family(
    "the wait for a random event",
    (Parameter("rate", POSITIVE, alternatives={"mean": lambda mean: 1 / mean}),),
    Exponential,
)
