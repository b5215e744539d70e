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

MOST_CACHED_TAILS = 16  # in one call; a search asks for the same few tails again and again
LARGEST_SD = 20_000  # a tail is a sum of about ten times this many terms


class Hypergeometric(Distribution):
    discrete = True
    tail_error = 1e-12

    def __init__(self, population: Exact, successes: Exact, draws: Exact) -> None:
        if np.any((successes > population) | (draws > population) | (population < 1)):
            raise HyptoolError("population must be at least 1, and no smaller than successes or draws.")
        self.parameters = population, successes, draws
        self.successes = as_floats(successes)
        self.failures = as_floats(population - successes)
        self.draws = as_floats(draws)
        self.support = np.maximum(0, self.draws - self.failures), np.minimum(self.successes, self.draws)
        mean, variance = self.moments()
        self.center, self.spread = as_floats(mean), np.sqrt(as_floats(variance) + 1)
        if np.any(self.spread > LARGEST_SD):
            raise HyptoolError(f"its sd is over the limit of {LARGEST_SD:,}. Use binomial or normal.")

    def _log_density(self, x: Array) -> Array:
        """Returns log P(X = x), as that of one of two binomial counts given their total.

        The counts are the successes drawn and the failures drawn. Any common p gives the same answer.
        """
        undrawn = self.successes + self.failures - self.draws
        p, q = self.draws / (self.draws + undrawn), undrawn / (self.draws + undrawn)
        log_successes = log_binomial_term(x, self.successes - x, p, q)
        log_failures = log_binomial_term(self.draws - x, self.failures - self.draws + x, p, q)
        return as_floats(log_successes + log_failures - log_binomial_term(self.draws, undrawn, p, q))

    def _log_tails(self, x: Array) -> Tails:
        """Returns both log tails, by summing the masses of the one that leads away from the mean."""
        lower = x + 0.5 < self.center
        first = np.where(lower, x, x + 1)
        # The 2 x 2 table of (success, failure) by (drawn, undrawn) at the tail's first outcome. A step
        # outward takes 1 from each cell of one diagonal, and adds 1 to each cell of the other.
        diagonal = first, self.failures - self.draws + first
        antidiagonal = self.successes - first, self.draws - first
        pairs = zip(diagonal + antidiagonal, antidiagonal + diagonal, strict=True)
        cells = np.broadcast_arrays(*(np.where(lower, if_lower, if_upper) for if_lower, if_upper in pairs))
        tables = np.reshape(cells, (4, -1))  # the two cells that fall, then the two that rise
        if tables.shape[1] <= MOST_CACHED_TAILS:
            log_sums = as_floats([_log_tail_over_first_mass(*table) for table in tables.T])
        else:
            different, index = np.unique(tables, axis=1, return_inverse=True)
            log_sums = log_series(_outward_ratio, *different)[index]
        return both_tails(self._log_density(first) + log_sums.reshape(cells[0].shape), lower)

    def precise_mass(self, x: Fraction) -> Any:
        from mpmath import binomial

        population, successes, draws = map(int, self.parameters)
        ways = binomial(successes, int(x)) * binomial(population - successes, draws - int(x))
        return ways / binomial(population, draws)

    def moments(self) -> tuple[Exact, Exact]:
        population, successes, draws = self.parameters
        p = successes / population
        others = population - 1 + (population == 1)  # never 0; a population of one has no variance anyway
        return draws * p, draws * p * (1 - p) * (population - draws) / others

    def draw(self, random: Random, size: Shape) -> Array:
        if np.maximum(self.successes, self.failures).max() >= 1e9:  # NumPy's limit
            raise HyptoolError("cannot draw from a population with 1e9 or more of a kind. Use binomial.")
        good, bad, draws = (count.astype(np.int64) for count in (self.successes, self.failures, self.draws))
        return as_floats(random.hypergeometric(good, bad, draws, size))


@lru_cache(1000)
def _log_tail_over_first_mass(*table: float) -> float:
    return float(log_series(_outward_ratio, *as_floats(table)[:, None])[0])


def _outward_ratio(step: Array, a: Array, b: Array, c: Array, d: Array) -> Array:
    """Returns the ratio of each mass to the one before it, as the cells a and b fall and c and d rise."""
    return as_floats(np.maximum(a - step, 0) * (b - step) / ((c + step + 1) * (d + step + 1)))


FAMILY = Family(
    "successes among draws without replacement",
    (Parameter("population", COUNT), Parameter("successes", COUNT), Parameter("draws", COUNT)),
    Hypergeometric,
)
