"""Any distribution of scipy.stats. Its far tails, often 1 minus the other side or 0, are worked out anew."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from scipy import integrate

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import (
    EPSILON,
    Array,
    Exact,
    Random,
    Shape,
    as_floats,
    ignore_float_errors,
    recomputed_where,
)
from hyptool.numerics.logspace import Tails, both_tails
from hyptool.numerics.numbers import LOG_SMALLEST_DOUBLE
from hyptool.numerics.roots import Bracket, find_root
from hyptool.numerics.special import log_series
from hyptool.probability.distribution import TOO_SMALL, Distribution

FAR, FAR_IF_SUMMED = np.log(1e-4), np.log(0.05)
HEAD = 512  # a tail that these terms do not exhaust is smooth enough to integrate
BLOCK = 1000
SLOWEST_DECAY = 0.1  # the power of x by which a moment's remainder must fall, for quadrature to reach its end
# The counts whose upper tail SciPy has a formula for. For others it is 1 minus a sum of masses.
WITH_UPPER_TAIL = {
    *("bernoulli", "binom", "geom", "hypergeom", "logser"),
    *("nbinom", "planck", "poisson", "yulesimon", "zipfian"),
}


class ScipyLaw(Distribution):
    """`name` is that of one of SciPy's own families. Two laws are the same if their `identity` is equal."""

    tail_error = 1e-10
    slow_tails = True

    def __init__(self, frozen: Any, discrete: bool, identity: Any, name: str | None = None) -> None:
        self.frozen, self.discrete, self.name, self.parameters = frozen, discrete, name, ((identity,),)
        self.symmetric = name == "gennorm"  # its top may be too flat for the densities to order it
        low, high = self._ask("support")
        if low.ndim or not low <= high:
            raise HyptoolError(
                f"SciPy does not allow these parameters. See scipy.stats{f'.{name}' if name else ''}."
            )
        self.support = low, high
        first, self.center, third = map(as_floats, self._ask("ppf", [0.25, 0.5, 0.75]))
        self.spread = as_floats((third - first) / 1.35 + self.discrete)
        if not (np.isfinite(self.center) and 0 < self.spread < np.inf):
            raise HyptoolError("SciPy cannot give its quartiles. Use less extreme parameters.")
        if self.discrete and self.center % 1:
            raise HyptoolError("its outcomes are not whole numbers. Use a whole loc, or a table.")
        self._far = FAR
        if self.discrete and name not in WITH_UPPER_TAIL:
            self._far, self.tail_error = FAR_IF_SUMMED, max(1e-9, 1e-12 * float(self.spread))
        self._reach = (1e9 if self.discrete else 1e150) * self.spread
        if self.discrete and self._log_height(np.floor(self.center + self._reach / 2)) > LOG_SMALLEST_DOUBLE:
            self._reach = 1e150 * self.spread  # a power law has mass even there
        if np.isnan(self._log_height(first)):
            raise HyptoolError("SciPy cannot give its density. Use less extreme parameters.")
        if not self.discrete and name in ("pearson3", None):
            self.support = self._true_end(low, -1), self._true_end(high, 1)

    @ignore_float_errors
    def _true_end(self, claimed: Array, outward: int) -> Array:
        """These laws may claim the whole line, though their density stops."""
        far = self.center + outward * 1e3 * self.spread
        inner = self._body[int(outward > 0)]
        if np.isfinite(claimed) or self._log_height(far) != -np.inf:
            return claimed

        def vanished(distance: Array) -> Array:
            return np.where(self._log_height(outward * distance) > -np.inf, -1.0, 1.0)

        found = find_root(vanished, Bracket(*as_floats([[outward * inner], [outward * far], [-1], [1]])))
        end = as_floats(outward * found.low[0])
        underflows = np.abs(self._log_height(end) - LOG_SMALLEST_DOUBLE) < 60
        return claimed if underflows else end

    @ignore_float_errors
    def _ask(self, method: str, *arguments: Any) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            answer = getattr(self.frozen, method)(*arguments)
        return tuple(map(as_floats, answer)) if isinstance(answer, tuple) else as_floats(answer)

    def corners(self) -> list[Array]:
        """A flat top must be a piece of its own, for its values to tie."""
        if self.name != "trapezoid":
            return super().corners()
        values, (low, high) = dict(zip("cd", self.frozen.args, strict=False)) | self.frozen.kwds, self.support
        return [low, *(as_floats(low + values[name] * (high - low)) for name in "cd"), high]

    def _log_height(self, x: Array) -> Array:
        """Nothing is asked of SciPy so far out that it could overflow or take for ever."""
        near = np.abs(x - self.center) < self._reach
        answer = self._ask("logpmf" if self.discrete else "logpdf", np.where(near, x, self.center))
        return as_floats(np.where(near, answer, np.nan))

    @cached_property
    def _body(self) -> Array:
        """Within these ends a density of 0 is a real one. Far quantiles of a count can take for ever."""
        return as_floats(self._ask("ppf", [0.25, 0.75] if self.discrete else [0.01, 0.99]))

    def _log_density(self, x: Array) -> Array:
        """NaN where SciPy's answer may be an underflow."""
        log_f = self._log_height(x)
        vanished = (log_f == -np.inf) & (x != self.support[0]) & (x != self.support[1])
        if vanished.any():
            vanished &= (x < self._body[0]) | (x > self._body[1])
        underflowing = (log_f < LOG_SMALLEST_DOUBLE) & (log_f > LOG_SMALLEST_DOUBLE - 40)
        return np.where(vanished | underflowing, np.nan, log_f)

    def _log_tails(self, x: Array) -> Tails:
        lower = x < self.center
        # SciPy's logcdf and logsf may search for the median again at every point.
        small = recomputed_where(np.full(x.shape, np.nan), lower, lambda x: self._ask("cdf", x), x)
        longest = (1e3 if self.support[1] == np.inf else 1e6) * self.spread  # some sum up to x
        cheap = ~lower & (x - self.center < longest if self.discrete else True)
        log_small = np.log(recomputed_where(small, cheap, lambda x: self._ask("sf", x), x))
        log_small = recomputed_where(
            log_small, ~(log_small > self._far), self._far_tail, x, np.where(lower, -1, 1), log_small
        )
        return both_tails(log_small, lower)

    def _far_tail(self, x: Array, outward: Array, claimed: Array) -> Array:
        log_tail = self._summed(x, outward) if self.discrete else self._integrated(x, outward)
        return np.where(
            np.isfinite(log_tail), log_tail, np.where(claimed > LOG_SMALLEST_DOUBLE, claimed, TOO_SMALL)
        )

    def _summed(self, x: Array, outward: Array) -> Array:
        def ratio(step: Array, first: Array, outward: Array) -> Array:
            k = first + outward * step
            return as_floats(np.exp(self._log_height(k + outward) - self._log_height(k)))

        def series(first: Array, outward: Array, most_terms: int = 8 * HEAD) -> Array:
            return as_floats(
                self._log_height(first) + log_series(ratio, first, outward, most_terms=most_terms)
            )

        first, last = x + (outward > 0), np.where(outward > 0, *self.support[::-1])
        log_tail, long = series(first, outward, HEAD), np.abs(last - first) > 4 * HEAD
        log_tail = recomputed_where(log_tail, np.isnan(log_tail) & ~long, series, first, outward)
        return recomputed_where(log_tail, np.isnan(log_tail) & long, self._slow_sum, first, last, outward)

    def _slow_sum(self, first: Array, last: Array, outward: Array) -> Array:
        """Some terms at each end, and between them Euler-Maclaurin: the integral of f, with f' / 24."""
        if len(first) > BLOCK:
            halves = map(self._slow_sum, *(np.array_split(part, 2) for part in (first, last, outward)))
            return np.concatenate(list(halves))
        height, steps = self._log_height(first), outward * np.arange(HEAD + 1)[:, None]
        terms = np.exp(self._log_height(first + steps) - height)
        terms += np.nan_to_num(np.exp(self._log_height(last - steps) - height))
        start, room = first + outward * (HEAD - 0.5), np.abs(last - first) + 1 - 2 * HEAD
        probe = np.ceil(1e-3 * np.minimum(np.abs(start - self.center), room))
        unit = probe / np.maximum(np.abs(self._log_height(first + outward * probe) - height), 1e-6)

        def relative_height(v: Array, start: Array, step: Array, height: Array) -> Array:
            log_f = self._between_counts(start + step * np.expm1(v))
            return as_floats(np.nan_to_num(np.exp(log_f - height + v), posinf=0))

        reach = np.log1p(room / unit)
        area = integrate.tanhsinh(
            relative_height, 0, reach, args=(start, outward * unit, height), minlevel=4, maxlevel=6
        )
        total = terms[:-1].sum(axis=0) + area.integral * unit + (terms[-1] - terms[-2]) / 24
        return as_floats(np.where(area.error * unit < 1e-9 * total, height + np.log(total), np.nan))

    def _between_counts(self, x: Array) -> Array:
        """The log mass, by a cubic through the four nearest counts."""
        k, t = np.floor(x), x - np.floor(x)
        before, at, after, last = self._log_height(np.stack([k - 1, k, k + 1, k + 2]))
        bends = (2 - t) * (before - 2 * at + after) + (1 + t) * (at - 2 * after + last)
        return as_floats(at + t * (after - at) - t * (1 - t) * bends / 6)

    def _integrated(self, x: Array, outward: Array) -> Array:
        room = np.where(outward > 0, self.support[1] - x, x - self.support[0])
        probe = 1e-3 * np.minimum(np.abs(x - self.center), room)
        height = self._log_height(x)
        unit = np.minimum(probe / np.abs(self._log_height(x + outward * probe) - height), 1e3 * probe)

        def relative_height(u: Array, x: Array, step: Array, height: Array) -> Array:
            return as_floats(np.nan_to_num(np.exp(self._log_height(x + step * u) - height), posinf=0))

        reach = np.where(room < 1e4 * unit, room / unit, np.inf)
        area = integrate.tanhsinh(
            relative_height, 0, reach, args=(x, outward * unit, height), minlevel=4, maxlevel=6
        )
        tolerance = 1e-11 + EPSILON * np.abs(x) / unit  # close to an end, the doubles are sparse
        return as_floats(
            np.where(area.error < tolerance * area.integral, height + np.log(area.integral * unit), np.nan)
        )

    def moments(self) -> tuple[Exact | None, Exact | None]:
        mean, variance = (
            value if np.isfinite(value) and (self.name or self._has_moment(order)) else None
            for order, value in enumerate(self._ask("stats"), 1)
        )
        return mean, variance

    @ignore_float_errors
    def _has_moment(self, order: int) -> bool:
        """Whether both tails fall fast enough. SciPy's quadrature gives a number even where they do not."""
        distances = np.floor((np.abs(self.center) + self.spread + 1) * as_floats([1e20, 1e40]))
        nearer, further = self._log_height(np.multiply.outer(distances, [-1, 1]))
        power = (nearer - further) / np.log(1e20)
        return not (power < order + 1 + SLOWEST_DECAY).any()

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(self.frozen.rvs(size=size, random_state=random))

    def density_noise(self, log_density: Array) -> Array:
        return as_floats(8 * super().density_noise(log_density) + 2e-12)
