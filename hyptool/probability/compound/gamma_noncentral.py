"""A noncentral chi-square variable whose nc is gamma: the energy from each of Swerling's radar targets.

In units of twice its scale it is gamma with the shape a + J and the rate 1, where J is negative binomial.
With d_j the Poisson term z^(a + j) exp(-z) / (a + j)!, and Q the upper tail of the central law,

    f(z) = the sum of d_j P(J = j) (a + j) / z,
    P(Z <= z) = the sum of d_j P(J <= j),
    P(Z > z) = Q(a, z) + the sum of d_j P(J > j).

No term is negative, so nothing cancels, and a long sum is taken from its interpolants.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import Array, Exact, Random, Shape, as_floats, ln, recomputed_where
from hyptool.numerics.interpolation import Interpolant
from hyptool.numerics.logspace import Tails, both_tails, log_power
from hyptool.numerics.quadrature import WholePanels, log_integrals
from hyptool.numerics.special import log_beta_tails, log_binomial_term, log_gamma_tails, log_poisson_term
from hyptool.probability.distribution import TOO_SMALL, Distribution

FARTHEST = 1e15  # in z: doubles cannot count the terms of a sum much further out
AT_ONCE = 1024  # sums, which limits the size of the arrays of terms
_EDGES = as_floats([-9, -4.5, 0, 4.5, 9])  # of the first panels, in sds from the largest term
LOG_MOSTLY = np.log(0.9)  # the complement of a larger tail would be short of digits
INTERPOLATION_ERROR = 2e-12  # in a log

LogWeight = Callable[[Array, Array, Array, Array], Array]  # of d_j, from j, a, shape and odds


class GammaNoncentral(Distribution):
    """The law of `scale` times chi2(df, nc), where nc is gamma with this `shape` and the scale `nc_scale`."""

    support = as_floats(0), as_floats(np.inf)
    tail_error = 1e-10

    def __init__(self, df: Exact, shape: Exact, nc_scale: Exact, scale: Exact) -> None:
        self.df, self.shape, self.nc_scale, self.scale = self.parameters = df, shape, nc_scale, scale
        mean, variance = self.moments()
        self.center, self.spread = as_floats(mean), np.sqrt(as_floats(variance))

    def _in_gamma_units(self, x: Array) -> list[Array]:
        """Return z, a, and J's shape and odds (its mean over its shape), broadcast together."""
        values = x / as_floats(2 * self.scale), self.df / 2, self.shape, self.nc_scale / 2
        return list(np.broadcast_arrays(*map(as_floats, values)))

    def _log_density(self, x: Array) -> Array:
        return self._summed_log_density(x) if self.center.ndim else self._density(x)

    @cached_property
    def _density(self) -> Interpolant:
        center, spread = float(self.center), float(self.spread)
        return Interpolant(
            self._summed_log_density, center, spread, as_floats(self.support), INTERPOLATION_ERROR
        )

    def _summed_log_density(self, x: Array) -> Array:
        z, a, shape, odds = self._in_gamma_units(x)
        log_f = np.where(z > 0, np.nan, log_power(z, a - 1) - shape * np.log1p(odds))
        sums = recomputed_where(log_f, (z > 0) & (z <= FARTHEST), _log_density_sum, z, a, shape, odds)
        return as_floats(sums - ln(2 * self.scale))

    def _log_tails(self, x: Array) -> Tails:
        z, *parameters = self._in_gamma_units(x)
        is_lower = np.broadcast_to(x < self.center, z.shape)
        logs = recomputed_where(
            np.full(z.shape, TOO_SMALL), z <= FARTHEST, _log_tail, is_lower, z, *parameters
        )
        too_large = logs > LOG_MOSTLY
        is_lower = (is_lower ^ too_large) & (z <= FARTHEST)
        return both_tails(recomputed_where(logs, too_large, _log_tail, is_lower, z, *parameters), is_lower)

    def density_error(self, log_density: Array) -> Array:
        return super().density_error(log_density) + self.tail_error / 10

    def moments(self) -> tuple[Exact, Exact]:
        nc = self.shape * self.nc_scale
        return (self.df + nc) * self.scale, (2 * self.df + (4 + self.nc_scale) * nc) * self.scale**2

    def draw(self, random: Random, size: Shape) -> Array:
        nc = random.gamma(as_floats(self.shape), as_floats(self.nc_scale), size)
        return as_floats(random.noncentral_chisquare(as_floats(self.df), nc, size) * as_floats(self.scale))

    def sampling_distribution(self, samples: Exact) -> Distribution:
        return GammaNoncentral(self.df * samples, self.shape * samples, self.nc_scale, self.scale / samples)


def _log_density_sum(z: Array, a: Array, shape: Array, odds: Array) -> Array:
    def log_weight(j: Array, a: Array, shape: Array, odds: Array) -> Array:
        log_mass = log_binomial_term(shape, j, 1 / (1 + odds), odds / (1 + odds)) - np.log1p(j / shape)
        return as_floats(log_mass + np.log(a + j))

    return as_floats(_log_series(log_weight, z, a, shape, odds) - np.log(z))


def _log_tail(is_lower: Array, z: Array, a: Array, shape: Array, odds: Array) -> Array:
    """Return the log of the lower tail where `is_lower`, and elsewhere that of the upper."""
    logs = np.empty(z.shape)
    for side, chosen in enumerate([is_lower, ~is_lower]):

        def log_weight(j: Array, _: Array, shape: Array, odds: Array, side: int = side) -> Array:
            return log_beta_tails(shape, j + 1, 1 / (1 + odds), odds / (1 + odds))[side]

        logs[chosen] = _log_series(log_weight, z[chosen], a[chosen], shape[chosen], odds[chosen])
    _, log_central_upper = log_gamma_tails(a, z)
    return np.where(is_lower, logs, np.logaddexp(logs, log_central_upper))


def _log_series(log_weight: LogWeight, *arguments: Array) -> Array:
    """Return the log of the sum over j of d_j times its weight, for each z, a, shape and odds."""
    starts = range(0, len(arguments[0]), AT_ONCE)
    blocks = ([each[start : start + AT_ONCE] for each in arguments] for start in starts)
    return np.concatenate([[], *(_log_block(log_weight, *block) for block in blocks)])


def _log_block(log_weight: LogWeight, z: Array, a: Array, shape: Array, odds: Array) -> Array:
    # The density's largest term solves j (j + a) = pull (j + shape). A tail's lies between it and z - a.
    pull = z * odds / (1 + odds)
    peak = (pull - a + np.hypot(pull - a, 2 * np.sqrt(pull * shape))) / 2
    farthest = np.maximum(peak, z - a)
    last = farthest + 12 * np.sqrt(farthest + a) + 50  # from here on, d_j is negligible
    around_peak = peak[:, None] + np.sqrt(peak + a + 25)[:, None] * _EDGES
    edges = np.ceil(np.column_stack([0 * z, np.clip(around_peak, 0, last[:, None]), last]))
    low, high = edges[:, :-1].ravel(), edges[:, 1:].ravel()
    owners = np.repeat(np.arange(len(z)), edges.shape[1] - 1)
    panels = WholePanels(owners, low, high, origin=2 * low - high, power=0 * low).taken(low < high)

    def log_term(owner: Array, j: Array) -> Array:
        log_d = log_poisson_term(a[owner] + j, z[owner])
        return as_floats(log_d + log_weight(j, a[owner], shape[owner], odds[owner]))

    log_sums, _ = log_integrals(log_term, panels, np.full(len(z), -np.inf))
    return log_sums
