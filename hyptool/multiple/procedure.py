"""A correction made ready for given families: its weights in floating point, and its test in fractions."""

from dataclasses import dataclass
from decimal import MIN_EMIN, Context
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from hyptool.multiple.corrections import Correction
from hyptool.multiple.ordering import Integers
from hyptool.multiple.scales import Floats, Scale

LONGEST_EXACT_SUM = 2000


@dataclass(frozen=True)
class Procedure:
    correction: Correction
    scale: Scale
    alpha: Fraction
    starts: Integers  # of each family, and of the end, once all pairs are in order
    sizes: Floats
    harmonics: Floats
    nulls: Floats
    estimated: Any  # whether each family's nulls are estimated

    @classmethod
    def of(
        cls,
        correction: Correction,
        scale: Scale,
        alpha: Fraction,
        listed: Integers,
        above_half: Integers,
        tests: int | None = None,
    ) -> Self:
        sizes = listed.astype(float)
        if tests is not None:  # among several, a family without a p is only an unused number
            sizes[(listed > 0) | (len(listed) == 1)] = tests
        estimated = (above_half > 0) & (correction.adaptive and tests is None)
        nulls = np.where(estimated, 2.0 * (above_half + 1), sizes)  # Storey, Taylor and Siegmund (2004)
        starts = np.append(0, np.cumsum(listed))
        return cls(correction, scale, alpha, starts, sizes, _harmonic(sizes), nulls, estimated)

    def weighted(self, keys: Floats, family: Any, ranks: Floats) -> Floats:
        """Each p as it is set against alpha at its rank."""
        correction, scale = self.correction, self.scale
        weight = self._weight(ranks, family)
        weighted = scale.sidak(keys, weight) if correction.sidak else scale.times(keys, weight)
        if correction.adaptive:
            weighted[(keys > scale.half) & self.estimated[family]] = scale.one
        return np.minimum(weighted, scale.one, out=weighted)

    def limits(self, ranks: Floats) -> Floats:
        """The largest p that passes at each rank of the largest family."""
        family = self.sizes.argmax()
        weight, alpha = np.broadcast_to(self._weight(ranks, family), ranks.shape), float(self.alpha)
        limits = -np.expm1(np.log1p(-alpha) / weight) if self.correction.sidak else alpha / weight
        return np.asarray(limits).clip(max=0.5 if self.estimated[family] else 1)

    def _weight(self, ranks: Floats, family: Any) -> Any:
        known = _RoundedFamily(self.sizes[family], self.nulls[family], self.harmonics[family])
        return self.correction.weight(ranks, known)

    def passes(self, p: Fraction, family: int, rank: int) -> bool:
        """Whether a p passes at its rank, in exact arithmetic."""
        if self.estimated[family] and 2 * p > 1:
            return False
        exact = _ExactFamily(Fraction(self.sizes[family]), Fraction(self.nulls[family]))
        weight = self.correction.weight(Fraction(rank), exact)
        if self.correction.sidak:
            return _power_at_least(1 - p, int(weight), 1 - self.alpha)
        return bool(weight * p <= self.alpha)


class _RoundedFamily(NamedTuple):
    m: Floats
    nulls: Floats
    harmonic: Floats


class _ExactFamily(NamedTuple):
    m: Fraction
    nulls: Fraction

    @property
    def harmonic(self) -> Fraction:
        return _exact_harmonic(int(self.m))


def _harmonic(m: Floats) -> Floats:
    """Summed up to 100, and then by the Euler-Maclaurin series, whose next term is below 1e-18."""
    sums = np.append(0, np.cumsum(1 / np.arange(1, 101)))
    n = np.maximum(m, 100)
    series = (
        np.log(n) + np.euler_gamma + (1 / (2 * n) - 1 / (12 * n**2) + 1 / (120 * n**4) - 1 / (252 * n**6))
    )
    harmonics: Floats = np.where(m <= 100, sums[np.minimum(m, 100).astype(int)], series)
    return harmonics


@cache
def _exact_harmonic(m: int) -> Fraction:
    """A longer sum has too many digits to tie with any cell, so 800 of them decide."""
    if m <= LONGEST_EXACT_SUM:
        return sum((Fraction(1, k) for k in range(1, m + 1)), Fraction())
    import mpmath

    with mpmath.workdps(800):
        return Fraction(str(mpmath.harmonic(m)))


def _power_at_least(base: Fraction, n: int, bound: Fraction) -> bool:
    """Whether base^n >= bound. They can be equal only while the power's denominator is no longer."""
    if n <= bound.denominator.bit_length():
        return base**n >= bound
    context = Context(
        prec=100 + base.denominator.bit_length() + bound.denominator.bit_length(), Emin=MIN_EMIN
    )
    return context.power(context.divide(base.numerator, base.denominator), n) >= bound
