"""Any law of scipy.stats as a `Distribution`.

SciPy often computes a far tail as 1 minus the other side, or as 0, so small tails are computed again from
the density.
"""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import (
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
from hyptool.probability.distribution import TOO_SMALL, Distribution
from hyptool.probability.scipy_laws.far_tails import FarTails

# SciPy's tails are used down to these logs. One that is 1 minus a sum of masses loses its digits sooner.
LOWEST_TRUSTED, LOWEST_TRUSTED_IF_SUMMED = np.log(1e-4), np.log(0.05)
NORMAL_IQR = 1.35  # the interquartile range of a normal law, in standard deviations
# In spreads from the median: SciPy is not asked about points further out, where it may overflow or hang.
FARTHEST, FARTHEST_COUNT = 1e150, 1e9
# In spreads from the median: the `sf` of a count may sum every mass up to x, and is not asked further out.
LONGEST_SUM, LONGEST_SUM_IF_BOUNDED = 1e3, 1e6
SUBNORMAL_RANGE = 40  # in the log: so far below the smallest full double, a density has lost digits
UNDERFLOW_RANGE = 60  # in the log: a density that stops so near the smallest double has only underflowed
SLOWEST_DECAY = 0.1  # the power of x by which a moment's remainder must fall, for quadrature to reach its end
# The search for narrow peaks starts from these points, in spreads from the median.
FIRST_EDGES = np.sinh(np.linspace(-8, 8, 201))
PARTS_OF_A_CELL, MOST_DIVISIONS, MOST_CELLS = 4, 16, 16  # the last, in each division
LEAST_PEAK = 1e-6  # a probability, well above the error of a cdf that SciPy has to integrate
# The counts whose upper tail SciPy has a formula for. For others it is 1 minus a sum of masses.
WITH_UPPER_TAIL = {
    *("bernoulli", "binom", "geom", "hypergeom", "logser"),
    *("nbinom", "planck", "poisson", "yulesimon", "zipfian"),
}


class ScipyLaw(Distribution):
    """A law computed through the methods of a frozen SciPy law.

    `name` is that of SciPy's own family, or None for a user's. Two laws are the same if their `identity` is
    equal.
    """

    tail_error = 1e-10
    slow_tails = True

    def __init__(self, frozen: Any, discrete: bool, identity: Any, name: str | None = None) -> None:
        self.frozen, self.discrete, self.name = frozen, discrete, name
        self.parameters = ((identity,),)
        self.symmetric = name == "gennorm"  # its top may be too flat for the densities to order it
        low, high = self._call("support")
        if low.ndim or not low <= high:
            page = f"scipy.stats.{name}" if name else "scipy.stats"
            raise HyptoolError(f"SciPy does not allow these parameters. See {page}.")
        self.support = low, high
        first_quartile, self.center, third_quartile = map(as_floats, self._call("ppf", [0.25, 0.5, 0.75]))
        self.spread = as_floats((third_quartile - first_quartile) / NORMAL_IQR + (1 if discrete else 0))
        if not (np.isfinite(self.center) and 0 < self.spread < np.inf):
            raise HyptoolError("SciPy cannot give its quartiles. Use less extreme parameters.")
        if self.discrete and self.center % 1:
            raise HyptoolError("its outcomes are not whole numbers. Use a whole loc, or a table.")

        self._lowest_trusted = LOWEST_TRUSTED
        if self.discrete and name not in WITH_UPPER_TAIL:
            self._lowest_trusted = LOWEST_TRUSTED_IF_SUMMED
            self.tail_error = max(1e-9, 1e-12 * float(self.spread))  # a longer sum has more rounding error
        self._farthest = (FARTHEST_COUNT if self.discrete else FARTHEST) * self.spread
        if self.discrete:
            far_out = np.floor(self.center + self._farthest / 2)
            if self._scipy_log_density(far_out) > LOG_SMALLEST_DOUBLE:  # a power law has mass even there
                self._farthest = FARTHEST * self.spread
        if np.isnan(self._scipy_log_density(first_quartile)):
            raise HyptoolError("SciPy cannot give its density. Use less extreme parameters.")
        if not self.discrete and name in ("pearson3", None):  # these may claim too wide a support
            self.support = self._true_end(low, -1), self._true_end(high, 1)

    @ignore_float_errors
    def _true_end(self, claimed: Array, outward: int) -> Array:
        """Returns the lower (`outward` -1) or upper (1) end of the support: where the density becomes 0."""
        far = self.center + outward * 1e3 * self.spread
        inner = self._body[1] if outward > 0 else self._body[0]
        if np.isfinite(claimed) or self._scipy_log_density(far) != -np.inf:
            return claimed

        def past_the_end(mirrored_x: Array) -> Array:
            """Is -1 inside the support and 1 outside it. With x mirrored, it rises at either end."""
            return np.where(self._scipy_log_density(outward * mirrored_x) > -np.inf, -1.0, 1.0)

        found = find_root(past_the_end, Bracket(*as_floats([[outward * inner], [outward * far], [-1], [1]])))
        end = as_floats(outward * found.low[0])
        underflows = np.abs(self._scipy_log_density(end) - LOG_SMALLEST_DOUBLE) < UNDERFLOW_RANGE
        return claimed if underflows else end

    @ignore_float_errors
    def _call(self, method: str, *arguments: Any) -> Any:
        """Returns the answer of a method of the frozen law as floats, with its warnings silenced."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            answer = getattr(self.frozen, method)(*arguments)
        return tuple(map(as_floats, answer)) if isinstance(answer, tuple) else as_floats(answer)

    def corners(self) -> list[Array]:
        """Returns the ends of the support, and those of a trapezoid's flat top, whose values must tie."""
        if self.name != "trapezoid":
            return super().corners()
        shapes = dict(zip(("c", "d"), self.frozen.args, strict=False)) | self.frozen.kwds
        low, high = self.support
        return [low, *(as_floats(low + shapes[name] * (high - low)) for name in ("c", "d")), high]

    def narrow_features(self) -> Array:
        """Returns points on any narrow peak of a user's own density."""
        return super().narrow_features() if self.name or self.discrete else self._on_hidden_peaks

    @cached_property
    @ignore_float_errors
    def _on_hidden_peaks(self) -> Array:
        """The points that divide, ever more finely, each cell whose mass Simpson's rule gets wrong."""
        edges = np.unique(np.clip(self.center + self.spread * FIRST_EDGES, *self.support))[None, :]
        found = [np.empty(0)]
        for _ in range(MOST_DIVISIONS):
            low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
            densities = np.exp(self._scipy_log_density(np.stack([low, (low + high) / 2, high])))
            simpson = (high - low) * np.average(densities, axis=0, weights=[1, 4, 1])
            error = np.nan_to_num(np.abs(np.diff(self._call("cdf", edges)).ravel() - simpson), posinf=0)
            worst = np.argsort(-error)[:MOST_CELLS]
            worst = worst[error[worst] > LEAST_PEAK]
            if not len(worst):
                break
            edges = np.linspace(low[worst], high[worst], PARTS_OF_A_CELL + 1, axis=1)
            found.append(edges.ravel())
        return np.concatenate(found)

    def _scipy_log_density(self, x: Array) -> Array:
        """Returns SciPy's log density or log mass, and NaN where x is too far out to ask."""
        near = np.abs(x - self.center) < self._farthest
        answer = self._call("logpmf" if self.discrete else "logpdf", np.where(near, x, self.center))
        return as_floats(np.where(near, answer, np.nan))

    @cached_property
    def _body(self) -> Array:
        """Two quantiles between which a density of 0 is real, and no underflow.

        For a count they are the quartiles, since its far quantiles can take SciPy very long.
        """
        return as_floats(self._call("ppf", [0.25, 0.75] if self.discrete else [0.01, 0.99]))

    def _log_density(self, x: Array) -> Array:
        """Returns SciPy's log density, and NaN where that may have underflowed."""
        log_f = self._scipy_log_density(x)
        vanished = (log_f == -np.inf) & (x != self.support[0]) & (x != self.support[1])
        if vanished.any():
            vanished &= (x < self._body[0]) | (x > self._body[1])
        underflowing = (log_f < LOG_SMALLEST_DOUBLE) & (log_f > LOG_SMALLEST_DOUBLE - SUBNORMAL_RANGE)
        return np.where(vanished | underflowing, np.nan, log_f)

    def _log_tails(self, x: Array) -> Tails:
        """Returns both log tails, from the smaller one: SciPy's if it is large enough, and else our own."""
        lower = x < self.center
        ask_sf = ~lower
        if self.discrete:
            longest = LONGEST_SUM if self.support[1] == np.inf else LONGEST_SUM_IF_BOUNDED
            ask_sf = ask_sf & (x - self.center < longest * self.spread)
        # Not logcdf and logsf, which may search for the median again at every point.
        small = recomputed_where(np.full(x.shape, np.nan), lower, lambda x: self._call("cdf", x), x)
        small = recomputed_where(small, ask_sf, lambda x: self._call("sf", x), x)
        log_small = np.log(small)
        untrusted = ~(log_small > self._lowest_trusted)  # NaN too
        outward = np.where(lower, -1, 1)
        log_small = recomputed_where(log_small, untrusted, self._log_far_tail, x, outward, log_small)
        return both_tails(log_small, lower)

    def _log_far_tail(self, x: Array, outward: Array, from_scipy: Array) -> Array:
        """Returns the log tail computed from the density. Where that fails, it is SciPy's, or TOO_SMALL."""
        tails = FarTails(self._scipy_log_density, self.center, self.support)
        log_tail = tails.summed(x, outward) if self.discrete else tails.integrated(x, outward)
        fallback = np.where(from_scipy > LOG_SMALLEST_DOUBLE, from_scipy, TOO_SMALL)
        return np.where(np.isfinite(log_tail), log_tail, fallback)

    def moments(self) -> tuple[Exact | None, Exact | None]:
        def if_it_exists(moment: Array, order: int) -> Array | None:
            exists = np.isfinite(moment) and (self.name or self._has_moment(order))
            return moment if exists else None

        mean, variance = self._call("stats")
        return if_it_exists(mean, 1), if_it_exists(variance, 2)

    @ignore_float_errors
    def _has_moment(self, order: int) -> bool:
        """Returns whether both tails fall fast enough for this moment, judged at two very far points.

        For a user's law SciPy finds moments by quadrature, which gives a number even if there is none.
        """
        distances = np.floor((np.abs(self.center) + self.spread + 1) * as_floats([1e20, 1e40]))
        nearer, further = self._scipy_log_density(np.multiply.outer(distances, [-1, 1]))
        power = (nearer - further) / np.log(1e20)  # the density falls as |x|^-power
        return not (power < order + 1 + SLOWEST_DECAY).any()

    def draw(self, random: Random, size: Shape) -> Array:
        return as_floats(self.frozen.rvs(size=size, random_state=random))

    def density_error(self, log_density: Array) -> Array:
        return as_floats(8 * super().density_error(log_density) + 2e-12)
