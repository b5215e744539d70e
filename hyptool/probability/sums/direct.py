"""The tails of a sum of two continuous terms, by the convolution integral.

P(Y1 + Y2 > t) = E[P(Y2 > t - Y1)] is integrated over the quadrature panels of Y1, which are split until
they resolve the integrand. No singularity troubles this, but every threshold costs an integral of its own.
"""

import math
from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.grid import MARGIN
from hyptool.probability.sums.inversion import QUADRATURE_ERROR, FourierInversion
from hyptool.probability.sums.local_tails import IntervalTails, TailsOffer
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, quadrature_errors, quartered
from hyptool.probability.sums.sum_tails import ROUGH, SumTails
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.weighted_points import flattened, joined

MOST_ROUNDS = 25  # of splitting panels, for one threshold
MOST_ADDED_PANELS = 400  # an integrand that needs more is dominated by rounding error
PANEL_TOLERANCE = 1e-11  # the error of one panel, as a share of the tail
INTEGRAND_ROUNDING = 1e-12  # relative
SAFETY_FACTOR = 30  # on the panels' estimated errors


class DirectIntegral(IntervalTails):
    """The integral for thresholds near `t`, where `inversion` failed. It still answers where it is accurate.

    `sign` names the smaller tail at t, which is the one integrated: 1 for the upper, -1 for the lower.
    """

    def __init__(self, terms: Sequence[Term], sign: int, t: float, inversion: FourierInversion) -> None:
        step = inversion.tilted_sum.period / inversion.size
        super().__init__(t, MARGIN * step)  # as far as a singularity disturbs the inversion
        self.first, self.second = terms[0], terms[-1]  # the same, for two copies of one term
        self.sign, self.inversion = sign, inversion
        self.mesh = self.first.mesh  # its refinements carry over to the next threshold

    @staticmethod
    def applies_to(terms: Sequence[Term]) -> bool:
        """Return whether the sum has two summands, each with a density, no atoms and no conditioning."""
        plain = all(term.whole and term.continuous and not len(term.atoms.y) for term in terms)
        return plain and sum(term.count for term in terms) == 2

    def offer(self, t: Array, rough: bool) -> TailsOffer:
        found = self.inversion.tails(t)
        settled = found.relative_error() <= ROUGH
        remaining = np.flatnonzero(~settled)
        integrated = super().offer(t[remaining], rough)
        found.improve(remaining, integrated.tails)
        settled[remaining] = integrated.settled
        return TailsOffer(found, settled)

    def log_density(self, t: Array) -> Array:
        """Return the inversion's log density, since the integral gives none."""
        logs = np.full(len(t), np.nan)
        known = self.covers(t) | (self.inversion.tails(t).relative_error() <= ROUGH)
        logs[known] = self.inversion.log_density(t[known])
        return logs

    @ignore_float_errors
    def tails(self, t: Array, rough: bool) -> SumTails:
        log_p, log_error = as_floats([self._integrate(float(each)) for each in t]).T
        return SumTails.of(self.sign, log_p, log_error)

    def _integrate(self, t: float) -> tuple[float, float]:
        """Return the logs of the tail at t and of its absolute error, by adaptive quadrature."""
        first = self.first
        for _ in range(MOST_ROUNDS):
            mesh = self.mesh
            y, log_w, _ = joined(flattened(mesh), first.remainders)
            log_integrand = log_w + self.second.log_smooth_tail(self.sign, self.sign * (t - y))
            log_p = float(log_sum(log_integrand))
            shares = np.exp(log_integrand[: mesh.y.size] - log_p).reshape(mesh.y.shape)
            errors = quadrature_errors(mesh, shares, as_floats(INTEGRAND_ROUNDING))
            to_split = (errors > PANEL_TOLERANCE) & (mesh.doubles() > FEWEST_DOUBLES)
            added = len(mesh.low) - len(first.mesh.low)
            if not to_split.any() or added > MOST_ADDED_PANELS or to_split.sum() > MOST_ADDED_PANELS // 4:
                break
            self.mesh = quartered(first.statistic, first.law, mesh, to_split)
        log_p -= first.log_finite
        if log_p > -math.inf:
            return log_p, log_p + math.log(SAFETY_FACTOR * errors.sum() + QUADRATURE_ERROR)
        return log_p, math.inf
