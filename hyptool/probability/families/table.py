"""A law given outcome by outcome. The outcomes are numbers, or else labels."""

import math
from collections.abc import Mapping
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import (
    EPSILON,
    Array,
    Exact,
    Random,
    Shape,
    as_floats,
    ignore_float_errors,
    precise,
)
from hyptool.numerics.logspace import Tails, log_within, magnitude
from hyptool.numerics.numbers import exact_log, parse_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import PMF, Family, Parameter
from hyptool.probability.shares import normalised

MOST_OUTCOMES = 10_000
CANCELLING_SHARE = 1e-2  # an interval with less than this share of its tail is summed exactly


class Categorical(Distribution):
    """A law with finitely many outcomes, whose probabilities are exact fractions.

    The keys of `pmf` are the text of numbers. With `labels` they are words instead, and each stands for the
    number of its place in `labels`.
    """

    discrete = True

    def __init__(self, pmf: Mapping[str, Fraction], labels: tuple[str, ...] = ()) -> None:
        self.pmf, self.labels = dict(pmf), labels
        place = {label: Fraction(index) for index, label in enumerate(labels)}
        outcomes = [place[outcome] if labels else parse_number(outcome) for outcome in pmf]
        if len(set(map(float, outcomes))) < len(outcomes):
            raise HyptoolError("two outcomes are the same number. Give each once.")
        self.masses = dict(sorted((x, p) for x, p in zip(outcomes, pmf.values(), strict=True) if p))
        self.parameters = (self.masses,)
        self.outcomes = np.array([float(x) for x in self.masses])
        self.support = as_floats(self.outcomes[0]), as_floats(self.outcomes[-1])
        self.center, self.spread = as_floats(self.outcomes[len(self.outcomes) // 2]), as_floats(1)
        self._mass_by_double = dict(zip(self.outcomes.tolist(), self.masses.values(), strict=True))
        # Item k of the cumulative arrays is about the first k outcomes.
        self._cumulative = [Fraction(0), *accumulate(self.masses.values())]
        self._log_mass = np.array([*map(exact_log, self.masses.values())])
        self._log_up_to = np.array([*map(exact_log, self._cumulative)])
        self._log_above = np.array([exact_log(1 - total) for total in self._cumulative])

    def _outcomes_up_to(self, x: Array) -> Array:
        return np.searchsorted(self.outcomes, x, side="right")

    def _log_density(self, x: Array) -> Array:
        index = self._outcomes_up_to(x) - 1
        return as_floats(np.where(self.outcomes[index] == x, self._log_mass[index], -np.inf))

    def _log_tails(self, x: Array) -> Tails:
        count = self._outcomes_up_to(x)
        return self._log_up_to[count], self._log_above[count]

    log_density, log_tails = _log_density, _log_tails  # these hold outside the support too

    @ignore_float_errors
    def log_between(self, low: Array, high: Array) -> Array:
        """Returns log P(low < X <= high): a difference of tails, or of exact sums where that would cancel."""
        start, stop = np.broadcast_arrays(self._outcomes_up_to(low), self._outcomes_up_to(high))
        log_p, tail = log_within(self.log_tails(low), self.log_tails(high))
        log_p = np.where(stop - start == 1, self._log_mass[stop - 1], log_p)
        cancelled = (stop - start > 1) & (log_p - tail < math.log(CANCELLING_SHARE))
        spans = zip(start[cancelled], stop[cancelled], strict=True)
        log_p[cancelled] = [exact_log(self._cumulative[j] - self._cumulative[i]) for i, j in spans]
        return log_p

    def precise_mass(self, x: Fraction) -> Any:
        return precise(self._mass_by_double.get(float(x), Fraction(0)))

    def moments(self) -> tuple[Exact | None, Exact | None]:
        if self.labels:
            return None, None
        mean = sum(x * p for x, p in self.masses.items())
        return mean, sum(x * x * p for x, p in self.masses.items()) - mean * mean

    def draw(self, random: Random, size: Shape) -> Array:
        return random.choice(self.outcomes, size, p=[float(p) for p in self.masses.values()])

    def _is_bernoulli(self) -> bool:
        return not self.labels and set(self.masses) <= {0, 1}

    def sampling_distribution(self, samples: Exact) -> Distribution | None:
        if not self._is_bernoulli():
            return None
        from hyptool.probability.families.binomial import Binomial

        return Binomial(samples, self.masses.get(Fraction(1), Fraction(0)))

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, Categorical) and self._is_bernoulli() and other._is_bernoulli()

    def atoms(self) -> Array:
        return self.outcomes

    def density_error(self, log_density: Array) -> Array:
        return as_floats(2 * EPSILON * magnitude(log_density))


def table(pmf: Mapping[str, Fraction]) -> Categorical:
    """Returns the law with these probabilities. Unless every outcome is a number, all are labels."""
    pmf = dict(zip(pmf, normalised(list(pmf.values()), "probabilities"), strict=True))
    try:
        for outcome in pmf:
            parse_number(outcome)
    except HyptoolError:
        labels = tuple(pmf)
    else:
        labels = ()
    return Categorical(pmf, labels)


FAMILY = Family("outcomes (numbers or labels) and their probabilities", (Parameter("pmf", PMF),), table)
