"""The sampling distribution of many independent observations, for a law that has no closed form for it.

The statistic is the sum of the observations if they are discrete, and their mean if they are continuous.
"""

import math
from fractions import Fraction
from functools import cached_property

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Origin, Random, Shape, as_floats
from hyptool.numerics.logspace import Tails, log_within
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.llr.piecewise import Line
from hyptool.probability.sums.categorical_sums import table_of_sums
from hyptool.probability.sums.llr_terms import measured_from, require_single_problem
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term

LOG_DEEPEST_DENSITY = -90.0  # the density is not computed where the log of the tail is below this


def convolved_law(law: Distribution, samples: Exact) -> Distribution:
    """Return the law of the sum or mean of the observations, as an exact table where that is quick."""
    require_single_problem(law, samples)
    if law.discrete and (table := table_of_sums(law, int(samples))):
        return table
    listed_outcomes = [component.atoms() for _, component in law.components()]
    if any(np.any(outcomes % 1) for outcomes in listed_outcomes if outcomes is not None):
        raise HyptoolError(
            f"the sum of {int(samples):,} draws from {law.text} has too many outcomes that are not whole "
            "numbers. Scale the outcomes to whole numbers, or use approximation: clt."
        )
    return ConvolvedLaw(law, int(samples))


class ConvolvedLaw(Distribution):
    """The law of the sum of whole-number observations, or of the mean of continuous ones.

    A `SumDistribution` computes the tails numerically. It is given the observations less their location, so
    that a far location costs no digits. Below, x is a value of the statistic.
    """

    def __init__(self, law: Distribution, samples: int) -> None:
        self.law, self.samples = law, samples
        self.parameters = ((law, samples),)
        self.discrete, self.symmetric, self.text = law.discrete, law.symmetric, law.text
        # A typical figure, for root searches to stop at. `log_errors` gives the actual error.
        self.tail_error = 1e-12 if law.discrete else 1e-10
        self._divisor = 1 if law.discrete else samples  # the statistic is the sum over this
        if isinstance(law, LocationScale):
            self.origin = Origin(law.location)
            centered: Distribution = measured_from(law, law.location)
        else:
            self.origin = Origin(Fraction(0))
            centered = law
        identity = Line([centered], as_floats(1), as_floats(0))
        self._sum = SumDistribution([Term(identity, centered, samples)])
        low, high = (end * (samples // self._divisor) for end in law.support)
        self.support = low, high
        body_low, body_high = np.clip(as_floats(self._sum.body) / self._divisor, low, high)
        self.center = self.origin.position(body_low / 2 + body_high / 2)
        self.spread = as_floats((body_high - body_low) / 4 + (1 if law.discrete else 0))

    def _as_sum(self, x: Array) -> Array:
        """Return the threshold on the sum for each x. If discrete, it lies halfway to the next outcome."""
        return as_floats(np.floor(x) + 0.5 if self.discrete else self.origin.offset(x) * self.samples)

    def _log_tails(self, x: Array) -> Tails:
        tails = self._sum.tails(self._as_sum(x).ravel())
        return tails.lower.reshape(x.shape), tails.upper.reshape(x.shape)

    @cached_property
    def _density_range(self) -> Array:
        """The least and the greatest sum at which the density is computed."""
        if self.discrete and np.isfinite(as_floats(self.support)).all():
            return as_floats(self.support)
        return as_floats([self._sum.reach(sign, LOG_DEEPEST_DENSITY) for sign in (-1, 1)])

    def within_reach(self, x: Array) -> Array:
        """Return whether the density is computed at each x. Farther out in a tail it is NaN."""
        sums = self.origin.offset(x) * self._divisor
        low, high = self._density_range
        return np.asarray((sums >= low) & (sums <= high))

    def _log_density(self, x: Array) -> Array:
        logs = np.full(x.shape, np.nan)
        known = self.within_reach(x)
        if self.discrete:
            logs[known], _ = log_within(self.log_tails(x[known] - 1), self.log_tails(x[known]))
        else:
            logs[known] = self._sum.log_density(self._as_sum(x[known])) + math.log(self.samples)
        return logs

    def density_error(self, log_density: Array) -> Array:
        return np.full_like(log_density, 1e-10 if self.discrete else 1e-8)

    def at(self, x: float) -> SumTails:
        """Return the tails at one x, with an error that includes the rounding of the observations."""
        return self._sum.at(float(self._as_sum(as_floats(x))))

    def log_errors(self, x: Array) -> Array:
        """Return the log of the absolute error of the tails at each x."""
        inside = (x >= self.support[0]) & (x < self.support[1])
        return self._sum.tails(self._as_sum(np.where(inside, x, -np.inf))).log_error

    def ceiling(self, x: float) -> float:
        """Return a round upper bound on the smaller tail at x, for where the tail cannot be computed."""
        return self._sum.ceiling(float(self._as_sum(as_floats(x))))

    def condition_number(self) -> Array:
        return as_floats(0)  # `at` accounts for rounding

    def moments(self) -> tuple[Exact | None, Exact | None]:
        mean, variance = self.law.moments()
        multiple = Fraction(self.samples, self._divisor)
        return (
            None if mean is None else mean * multiple,
            None if variance is None else variance * multiple / self._divisor,
        )

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(sum(self.law.draw(random, size) for _ in range(self.samples)) / self._divisor)
