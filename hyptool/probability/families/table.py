"""A law given outcome by outcome. The outcomes are numbers, or else labels."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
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
from hyptool.numerics.numbers import exact_log, format_number, parse_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import PMF, Family, Parameter

MOST_OUTCOMES = 10_000
ROUNDING = Fraction(1, 10**12)


def normalised(shares: Sequence[Fraction], what: str) -> list[Fraction]:
    """Shares that add up to exactly 1. Only the rounding of a script's doubles is forgiven."""
    total = Fraction(0)
    for share in shares:
        total += share
        if total.denominator.bit_length() > 50_000:
            raise HyptoolError(f"the {what} have too many digits between them. Write them as decimals.")
    if abs(total - 1) > ROUNDING:
        raise HyptoolError(f"the {what} add up to {format_number(total)}, not 1. Fractions such as 1/3 work.")
    return [share / total for share in shares]


class Categorical(Distribution):
    discrete = True

    def __init__(self, pmf: Mapping[str, Fraction], labels: tuple[str, ...] = ()) -> None:
        """With `labels`, each outcome stands at its place in that list."""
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
        self._by_double = dict(zip(self.outcomes.tolist(), self.masses.values(), strict=True))
        self._running = [Fraction(0), *accumulate(self.masses.values())]
        self._log_mass = np.array([*map(exact_log, self.masses.values())])
        self._log_up_to = np.array([*map(exact_log, self._running)])
        self._log_above = np.array([exact_log(1 - total) for total in self._running])

    def _count(self, x: Array) -> Array:
        return np.searchsorted(self.outcomes, x, side="right")

    def _log_density(self, x: Array) -> Array:
        index = self._count(x) - 1
        return as_floats(np.where(self.outcomes[index] == x, self._log_mass[index], -np.inf))

    def _log_tails(self, x: Array) -> Tails:
        count = self._count(x)
        return self._log_up_to[count], self._log_above[count]

    log_density, log_tails = _log_density, _log_tails  # right everywhere as they are

    @ignore_float_errors
    def log_between(self, low: Array, high: Array) -> Array:
        start, stop = np.broadcast_arrays(self._count(low), self._count(high))
        log_p, tail = log_within(self.log_tails(low), self.log_tails(high))
        log_p = np.where(stop - start == 1, self._log_mass[stop - 1], log_p)
        cancelled = (stop - start > 1) & (log_p - tail < math.log(1e-2))
        spans = zip(start[cancelled], stop[cancelled], strict=True)
        log_p[cancelled] = [exact_log(self._running[j] - self._running[i]) for i, j in spans]
        return log_p

    def precise_mass(self, x: Fraction) -> Any:
        return precise(self._by_double.get(float(x), Fraction(0)))

    def moments(self) -> tuple[Exact | None, Exact | None]:
        if self.labels:
            return None, None
        mean = sum(x * p for x, p in self.masses.items())
        return mean, sum(x * x * p for x, p in self.masses.items()) - mean * mean

    def draw(self, random: Random, size: Shape) -> Array:
        return random.choice(self.outcomes, size, p=[float(p) for p in self.masses.values()])

    def _is_flag(self) -> bool:
        return not self.labels and set(self.masses) <= {0, 1}

    def sampling_distribution(self, samples: Exact) -> Distribution | None:
        if not self._is_flag():
            return None
        from hyptool.probability.families.binomial import Binomial

        return Binomial(samples, self.masses.get(Fraction(1), Fraction(0)))

    def sum_is_sufficient(self, other: Distribution) -> bool:
        return isinstance(other, Categorical) and self._is_flag() and other._is_flag()

    def atoms(self) -> Array:
        return self.outcomes

    def density_noise(self, log_density: Array) -> Array:
        return as_floats(2 * EPSILON * magnitude(log_density))


def table(pmf: Mapping[str, Fraction]) -> Categorical:
    pmf = dict(zip(pmf, normalised(list(pmf.values()), "probabilities"), strict=True))
    numeric = False
    with suppress(HyptoolError):
        numeric = bool([parse_number(outcome) for outcome in pmf])
    return Categorical(pmf, () if numeric else tuple(pmf))


FAMILY = Family("outcomes (numbers or labels) and their probabilities", (Parameter("pmf", PMF),), table)
