"""P(X = k) = C(successes, k) C(population - successes, draws - k) / C(population, draws)."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats
from hyptool.numerics.logspace import Tails, both_tails
from hyptool.numerics.special import log_binomial_term, log_series
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import COUNT, Family, Parameter

FEW = 16
LARGEST_SD = 20_000  # a tail is a sum of about ten times this many terms


class Hypergeometric(Distribution):
    discrete = True
    tail_error = 1e-12

    def __init__(self, population: Exact, successes: Exact, draws: Exact) -> None:
        if np.any((successes > population) | (draws > population) | (population < 1)):
            raise HyptoolError("population must be at least 1, and no smaller than successes or draws.")
        self.parameters = population, successes, draws
        self.good, self.bad, self.draws = (
            as_floats(successes),
            as_floats(population - successes),
            as_floats(draws),
        )
        self.support = np.maximum(0, self.draws - self.bad), np.minimum(self.good, self.draws)
        mean, variance = self.moments()
        self.center, self.spread = as_floats(mean), np.sqrt(as_floats(variance) + 1)
        if np.any(self.spread > LARGEST_SD):
            raise HyptoolError(f"its sd is over the limit of {LARGEST_SD:,}. Use binomial or normal.")

    def _log_density(self, x: Array) -> Array:
        """Two binomial counts with any common p, given their total."""
        left = self.good + self.bad - self.draws
        p, q = self.draws / (self.draws + left), left / (self.draws + left)
        good = log_binomial_term(x, self.good - x, p, q)
        bad = log_binomial_term(self.draws - x, self.bad - self.draws + x, p, q)
        return as_floats(good + bad - log_binomial_term(self.draws, left, p, q))

    def _log_tails(self, x: Array) -> Tails:
        lower = x + 0.5 < self.center
        first = np.where(lower, x, x + 1)
        # A step outward empties two cells of the 2 x 2 table and fills the other two.
        a, b, c, d = first, self.bad - self.draws + first, self.good - first, self.draws - first
        cells = np.broadcast_arrays(*(np.where(lower, *pair) for pair in ((a, c), (b, d), (c, a), (d, b))))
        tables = np.reshape(cells, (4, -1))
        if tables.shape[1] <= FEW:  # a search asks for the same few tails again and again
            outward = as_floats([_remembered(*table) for table in tables.T])
        else:
            different, index = np.unique(tables, axis=1, return_inverse=True)
            outward = log_series(_outward_ratio, *different)[index]
        outward = outward.reshape(cells[0].shape)
        return both_tails(self._log_density(first) + outward, lower)

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import binomial

        population, successes, draws = map(int, self.parameters)
        ways = binomial(successes, int(x)) * binomial(population - successes, draws - int(x))
        return ways / binomial(population, draws)

    def moments(self) -> tuple[Exact, Exact]:
        population, successes, draws = self.parameters
        p = successes / population
        return draws * p, draws * p * (1 - p) * (population - draws) / (population - 1 + (population == 1))

    def draw(self, random: Random, size: Shape) -> Array:
        if max(self.good, self.bad) >= 1e9:
            raise HyptoolError("cannot draw from a population with 1e9 or more of a kind. Use binomial.")
        return as_floats(random.hypergeometric(int(self.good), int(self.bad), int(self.draws), size))


@lru_cache(1000)
def _remembered(*table: float) -> float:
    return float(log_series(_outward_ratio, *as_floats(table)[:, None])[0])


def _outward_ratio(step: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
    return as_floats(np.maximum(a - step, 0) * (b - step) / ((c + step + 1) * (d + step + 1)))


FAMILY = Family(
    "successes among draws without replacement",
    (Parameter("population", COUNT), Parameter("successes", COUNT), Parameter("draws", COUNT)),
    Hypergeometric,
)
