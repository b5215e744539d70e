"""Any distribution of scipy.stats. Its far tails, often 1 minus the other side or 0, are worked out anew."""

import warnings
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import integrate, stats

from hyptool.errors import HyptoolError, choose_from, quoted
from hyptool.numbers import LOG_SMALLEST_DOUBLE
from hyptool.probability.distribution import Distribution
from hyptool.probability.exact import EPSILON, Array, Exact, Random, Shape, patched, quietly, real
from hyptool.probability.family import ANY, POSITIVE, Parameter
from hyptool.probability.logspace import Tails, both_tails
from hyptool.probability.special import log_series

FAR = np.log(1e-4)


def _family(name: str) -> Any:
    kinds = stats.rv_continuous | stats.rv_discrete
    known = {key.lower(): value for key, value in vars(stats).items() if isinstance(value, kinds)}
    if name not in known:
        raise HyptoolError(f"scipy.stats has no distribution {quoted(name)}. {choose_from(name, known)}")
    return known[name]


def scipy_parameters(name: str) -> tuple[Parameter, ...]:
    """In SciPy's order. Some, such as hypergeom's n and N, differ only in case."""
    family = _family(name)
    shapes = [Parameter(shape, ANY) for shape in (family.shapes or "").replace(",", " ").split()]
    scale = [] if isinstance(family, stats.rv_discrete) else [Parameter("scale", POSITIVE, Fraction(1))]
    return *shapes, Parameter("loc", ANY, Fraction(0)), *scale


def freeze(name: str, values: Mapping[str, Fraction]) -> Any:
    plain = {
        key: int(value) if value % 1 == 0 and abs(value) < 1e15 else float(value)
        for key, value in values.items()
    }
    return _family(name)(**plain)


class ScipyLaw(Distribution):
    tail_error = 1e-10
    slow_tails = True

    def __init__(self, frozen: Any) -> None:
        if frozen.dist.name == "vonmises":  # its density repeats along the whole line; take one period
            frozen = stats.vonmises_line(*frozen.args, **frozen.kwds)
        self.frozen, self.discrete = frozen, isinstance(frozen.dist, stats.rv_discrete)
        self.parameters = ((type(frozen.dist), frozen.args, frozen.kwds),)
        low, high = self._ask("support")
        if low.ndim or not low <= high:
            raise HyptoolError(f"SciPy does not allow these parameters. See scipy.stats.{frozen.dist.name}.")
        self.support = low, high
        first, self.center, third = map(real, self._ask("ppf", [0.25, 0.5, 0.75]))
        self.spread = real((third - first) / 1.35 + self.discrete)
        if not (np.isfinite(self.center) and 0 < self.spread < np.inf):
            raise HyptoolError("SciPy cannot give its quartiles. Use less extreme parameters.")
        if self.discrete and self.center % 1:
            raise HyptoolError("its outcomes are not whole numbers. Use a whole loc, or a table.")

    @quietly
    def _ask(self, method: str, *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            answer = getattr(self.frozen, method)(*arguments)
        return tuple(map(real, answer)) if isinstance(answer, tuple) else real(answer)

    def _log_height(self, x: Array) -> Array:
        """Nothing is asked of SciPy so far out that it could overflow or take for ever."""
        near = np.abs(x - self.center) < (1e9 if self.discrete else 1e150) * self.spread
        answer = self._ask("logpmf" if self.discrete else "logpdf", np.where(near, x, self.center))
        return real(np.where(near, answer, np.nan))

    def _log_density(self, x: Array) -> Array:
        """NaN where SciPy's answer may be an underflow."""
        log_f = self._log_height(x)
        vanished = (log_f == -np.inf) & (x != self.support[0]) & (x != self.support[1])
        underflowing = (log_f < LOG_SMALLEST_DOUBLE) & (log_f > LOG_SMALLEST_DOUBLE - 40)
        return np.where(vanished | underflowing, np.nan, log_f)

    def _log_tails(self, x: Array) -> Tails:
        lower = x < self.center
        log_small = patched(np.zeros(x.shape), lower, lambda x: self._ask("logcdf", x), x)
        cheap = ~lower & (x - self.center < 1e6 * self.spread if self.discrete else True)  # some sum up to x
        log_small = patched(np.where(lower, log_small, np.nan), cheap, lambda x: self._ask("logsf", x), x)
        log_small = patched(
            log_small, ~(log_small > FAR), self._far_tail, x, np.where(lower, -1, 1), log_small
        )
        return both_tails(log_small, lower)

    def _far_tail(self, x: Array, outward: Array, claimed: Array) -> Array:
        log_tail = self._summed(x, outward) if self.discrete else self._integrated(x, outward)
        return np.where(
            np.isfinite(log_tail), log_tail, np.where(claimed > LOG_SMALLEST_DOUBLE, claimed, -np.inf)
        )

    def _summed(self, x: Array, outward: Array) -> Array:
        def ratio(step: Array, first: Array, outward: Array) -> Array:
            k = first + outward * step
            return real(np.exp(self._log_height(k + outward) - self._log_height(k)))

        first = x + (outward > 0)
        return real(self._log_height(first) + log_series(ratio, first, outward, most_terms=1 << 15))

    def _integrated(self, x: Array, outward: Array) -> Array:
        room = np.where(outward > 0, self.support[1] - x, x - self.support[0])
        probe = 1e-3 * np.minimum(np.abs(x - self.center), room)
        height = self._log_height(x)
        unit = np.minimum(probe / np.abs(self._log_height(x + outward * probe) - height), 1e3 * probe)

        def relative_height(u: Array, x: Array, step: Array, height: Array) -> Array:
            return real(np.nan_to_num(np.exp(self._log_height(x + step * u) - height), posinf=0))

        reach = np.where(room < 1e4 * unit, room / unit, np.inf)
        area = integrate.tanhsinh(
            relative_height, 0, reach, args=(x, outward * unit, height), minlevel=4, maxlevel=6
        )
        tolerance = 1e-11 + EPSILON * np.abs(x) / unit  # close to an end, the doubles are sparse
        return np.where(area.error < tolerance * area.integral, height + np.log(area.integral * unit), np.nan)

    def moments(self) -> tuple[Exact | None, Exact | None]:
        mean, variance = (value if np.isfinite(value) else None for value in self._ask("stats"))
        return mean, variance

    def draw(self, random: Random, size: Shape) -> Array:
        return real(self.frozen.rvs(size=size, random_state=random))

    def density_noise(self, log_density: Array) -> Array:
        return real(8 * super().density_noise(log_density) + 2e-12)
