"""The sum (discrete) or mean (continuous) of many observations of a law that has no closed form for it."""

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
from hyptool.probability.sums.llr_terms import moved, require_single_problem
from hyptool.probability.sums.sum_distribution import SumDistribution
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term

LOG_DEEPEST_DENSITY = -90.0  # the density is not sought past tails this small


def convolved_law(law: Distribution, samples: Exact) -> Distribution:
    require_single_problem(law, samples)
    if law.discrete and (table := table_of_sums(law, int(samples))):
        return table
    if any(np.any(atoms % 1) for _, part in law.components() if (atoms := part.atoms()) is not None):
        raise HyptoolError(
            f"the sum of {int(samples):,} draws from {law.text} has too many outcomes that are not whole "
            "numbers. Scale the outcomes to whole numbers, or use approximation: clt."
        )
    return ConvolvedLaw(law, int(samples))


class ConvolvedLaw(Distribution):
    def __init__(self, law: Distribution, samples: int) -> None:
        self.law, self.samples = law, samples
        self.parameters = ((law, samples),)
        self.discrete, self.symmetric, self.text = law.discrete, law.symmetric, law.text
        self.tail_error = 1e-12 if law.discrete else 1e-10  # to search by; `log_errors` has the real one
        self.factor = 1 if law.discrete else samples  # from this statistic to the sum
        self.origin = Origin(law.location if isinstance(law, LocationScale) else Fraction(0))
        one = moved(law, law.location) if isinstance(law, LocationScale) else law
        self.total = SumDistribution([Term(Line([one], as_floats(1), as_floats(0)), one, samples)])
        low, high = (end * (samples // self.factor) for end in law.support)
        self.support = low, high
        low, high = np.clip(as_floats(self.total.body) / self.factor, low, high)
        self.center = self.origin.position(low / 2 + high / 2)
        self.spread = as_floats((high - low) / 4 + law.discrete)

    def _sums(self, x: Array) -> Array:
        return as_floats(np.floor(x) + 0.5 if self.discrete else self.origin.offset(x) * self.samples)

    def _log_tails(self, x: Array) -> Tails:
        found = self.total.tails(self._sums(x).ravel())
        return found.lower.reshape(x.shape), found.upper.reshape(x.shape)

    @cached_property
    def _reach(self) -> Array:
        if self.discrete and np.isfinite(as_floats(self.support)).all():
            return as_floats(self.support)
        return as_floats([self.total.reach(sign, LOG_DEEPEST_DENSITY) for sign in (-1, 1)])

    def within_reach(self, x: Array) -> Array:
        """Where the density is known."""
        sums = self.origin.offset(x) * self.factor
        return np.asarray((sums >= self._reach[0]) & (sums <= self._reach[1]))

    def _log_density(self, x: Array) -> Array:
        logs, near = np.full(x.shape, np.nan), self.within_reach(x)
        if self.discrete:
            logs[near], _ = log_within(self.log_tails(x[near] - 1), self.log_tails(x[near]))
        else:
            logs[near] = self.total.log_density(self._sums(x[near])) + math.log(self.samples)
        return logs

    def density_noise(self, log_density: Array) -> Array:
        return np.full_like(log_density, 1e-10 if self.discrete else 1e-8)

    def at(self, x: float) -> SumTails:
        """The tails at x, with their error."""
        return self.total.at(float(self._sums(as_floats(x))))

    def log_errors(self, x: Array) -> Array:
        """Absolute, of the tails at each x."""
        inside = (x >= self.support[0]) & (x < self.support[1])
        return self.total.tails(self._sums(np.where(inside, x, -np.inf))).log_error

    def ceiling(self, x: float) -> float:
        return self.total.ceiling(float(self._sums(as_floats(x))))

    def stiffness(self) -> Array:
        return as_floats(0)  # `at` accounts for rounding

    def moments(self) -> tuple[Exact | None, Exact | None]:
        mean, variance = self.law.moments()
        times = Fraction(self.samples, self.factor)
        return (
            None if mean is None else mean * times,
            None if variance is None else variance * times / self.factor,
        )

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(sum(self.law.draw(random, size) for _ in range(self.samples)) / self.factor)
