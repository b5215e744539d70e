"""Tail probabilities computed from the density alone, for where SciPy's own `cdf` and `sf` lose their digits.

In every method, `outward` is -1 for a lower tail and 1 for an upper one, and the arrays are flat. Sums and
integrals are taken relative to the density at the start of the tail, so that nothing underflows. A result
is NaN where the method did not converge.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate

from hyptool.numerics.exact import EPSILON, Array, as_floats, recomputed_where
from hyptool.numerics.special import log_series

END_TERMS = 512  # a tail that so many terms do not exhaust is smooth enough to integrate
MOST_TAILS_AT_ONCE = 1000  # bounds the memory, since each takes END_TERMS terms
PROBE_SHARE = 1e-3  # of the distance to the centre or the end: the step over which the decay is measured
LONGEST_FINITE_RANGE = 1e4  # decay lengths; a longer range is integrated as if it were infinite
SUM_TOLERANCE, INTEGRAL_TOLERANCE = 1e-9, 1e-11  # on the relative error that quadrature reports


@dataclass(frozen=True)
class FarTails:
    """The tails of the law with this log density (or log mass), median and support."""

    log_f: Callable[[Array], Array]
    center: Array
    support: tuple[Array, Array]

    def integrated(self, x: Array, outward: Array) -> Array:
        """Returns the log probability beyond x of a continuous law, by tanh-sinh quadrature.

        The variable of integration counts decay lengths: distances over which log f changes by about 1.
        """
        low, high = self.support
        to_end = np.where(outward > 0, high - x, x - low)
        probe = PROBE_SHARE * np.minimum(np.abs(x - self.center), to_end)
        log_start = self.log_f(x)
        change = np.abs(self.log_f(x + outward * probe) - log_start)
        decay_length = np.minimum(probe / change, probe * (1 / PROBE_SHARE))

        def relative_density(u: Array, x: Array, step: Array, log_start: Array) -> Array:
            return as_floats(np.nan_to_num(np.exp(self.log_f(x + step * u) - log_start), posinf=0))

        limit = np.where(to_end < LONGEST_FINITE_RANGE * decay_length, to_end / decay_length, np.inf)
        area = _quadrature(relative_density, limit, x, outward * decay_length, log_start)
        # Close to an end of the support, the spacing of the doubles limits the accuracy.
        tolerance = INTEGRAL_TOLERANCE + EPSILON * np.abs(x) / decay_length
        converged = area.error < tolerance * area.integral
        return as_floats(np.where(converged, log_start + np.log(area.integral * decay_length), np.nan))

    def summed(self, x: Array, outward: Array) -> Array:
        """Returns log P(X <= x) or log P(X > x) of a law on the integers, by summing its masses.

        If END_TERMS terms are not enough, a short tail is summed to its end, and a long one integrated.
        """
        low, high = self.support
        first = x + (outward > 0)
        last = np.where(outward > 0, high, low)
        log_tail = self._series(first, outward, END_TERMS)
        long = np.abs(last - first) > 4 * END_TERMS
        log_tail = recomputed_where(log_tail, np.isnan(log_tail) & ~long, self._series, first, outward)
        unfinished = np.isnan(log_tail) & long
        return recomputed_where(log_tail, unfinished, self._euler_maclaurin, first, last, outward)

    def _series(self, first: Array, outward: Array, most_terms: int = 8 * END_TERMS) -> Array:
        """Returns the log of the sum of the masses from `first` outward, added term by term."""

        def ratio(step: Array, first: Array, outward: Array) -> Array:
            k = first + outward * step
            return as_floats(np.exp(self.log_f(k + outward) - self.log_f(k)))

        return as_floats(self.log_f(first) + log_series(ratio, first, outward, most_terms=most_terms))

    def _euler_maclaurin(self, first: Array, last: Array, outward: Array) -> Array:
        """Returns the log of the sum of the masses from `first` to `last`, which may be infinite.

        END_TERMS terms at each end are added one by one. Those between them come from the midpoint form of
        the Euler-Maclaurin formula: the integral of f, corrected by f' / 24.
        """
        if len(first) > MOST_TAILS_AT_ONCE:
            halves = zip(*(np.array_split(array, 2) for array in (first, last, outward)), strict=True)
            return np.concatenate([self._euler_maclaurin(*half) for half in halves])
        log_first = self.log_f(first)
        steps = outward * np.arange(END_TERMS + 1)[:, None]  # the extra term serves only for f'
        terms = np.exp(self.log_f(first + steps) - log_first)
        terms += np.nan_to_num(np.exp(self.log_f(last - steps) - log_first))

        start = first + outward * (END_TERMS - 0.5)
        length = np.abs(last - first) + 1 - 2 * END_TERMS
        probe = np.ceil(PROBE_SHARE * np.minimum(np.abs(start - self.center), length))
        change = np.abs(self.log_f(first + outward * probe) - log_first)
        decay_length = probe / np.maximum(change, 1e-6)  # the floor keeps it finite where the law is flat

        def integrand(v: Array, start: Array, step: Array, log_first: Array) -> Array:
            """Substituting x = start + step (e^v - 1) makes a power law decay exponentially in v."""
            log_f = self._interpolated(start + step * np.expm1(v))
            return as_floats(np.nan_to_num(np.exp(log_f - log_first + v), posinf=0))

        area = _quadrature(
            integrand, np.log1p(length / decay_length), start, outward * decay_length, log_first
        )
        total = terms[:-1].sum(axis=0) + area.integral * decay_length + (terms[-1] - terms[-2]) / 24
        converged = area.error * decay_length < SUM_TOLERANCE * total
        return as_floats(np.where(converged, log_first + np.log(total), np.nan))

    def _interpolated(self, x: Array) -> Array:
        """Returns the log mass at any real x, from the cubic through the four nearest integers."""
        k = np.floor(x)
        t = x - k
        before, at, after, last = self.log_f(np.stack([k - 1, k, k + 1, k + 2]))
        second_differences = (2 - t) * (before - 2 * at + after) + (1 + t) * (at - 2 * after + last)
        return as_floats(at + t * (after - at) - t * (1 - t) * second_differences / 6)


def _quadrature(integrand: Callable[..., Array], limit: Array, *arguments: Array) -> Any:
    """Returns SciPy's result, with its `integral` and `error`, for the integrals from 0 to `limit`."""
    return integrate.tanhsinh(integrand, 0, limit, args=arguments, minlevel=4, maxlevel=6)
