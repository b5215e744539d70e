"""A statistic that orders x as L does, for two mixtures that have a component in common.

Where that component is far denser than the rest, L = f1 / f0 rounds to the ratio of its two weights,
called the level here. Different values of L then look like ties. But the component cancels exactly in
f1 - level f0, so L / level - 1 = (f1 - level f0) / (level f0) can be computed with all its digits.
"""

from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import log_complement
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mixture import Mixture, merged
from hyptool.probability.llr.symmetric_pieces import find_pieces

FAR_OUT = -1e6  # log densities below this may agree only for want of digits, which is no tie
NEGLIGIBLE_LOG = -100  # for a c with a smaller log than this, log(1 + c) / c is 1


class RescaledLogRatio:
    """`score` is the piecewise monotone statistic s = sign(L - level) exp(asinh(log |log(L / level)|)).

    s rises with L, and is 0 where L equals the level. Unlike L - level, it does not underflow:
    where L / level - 1 is exp(-1000), s is about 1 / 2000.
    """

    def __init__(self, h0: Distribution, h1: Distribution, level: Fraction) -> None:
        self.h0, self.h1 = h0, h1
        self.log_level = ln(level)
        # f1 - level f0 is the positive part minus the negative part. Either may be missing.
        signed = merged([*h1.components(), *((-level * weight, law) for weight, law in h0.components())])
        positive = [(weight, law) for weight, law in signed if weight > 0]
        negative = [(-weight, law) for weight, law in signed if weight < 0]
        self.parts = [Mixture(part) if part else None for part in (positive, negative)]
        self.score = find_pieces((h0, h1), self._evaluate)

    @ignore_float_errors
    def _evaluate(self, x: Array) -> tuple[Array, Array]:
        """s at x (NaN where unknown), and a bound on its rounding error."""
        log_f0, log_f1 = self.h0.log_density(x), self.h1.log_density(x)
        log_positive, log_negative = (law.log_density(x) if law else as_floats(-np.inf) for law in self.parts)
        log_larger = np.maximum(log_positive, log_negative)
        gap = np.abs(log_positive - log_negative)
        error0 = self.h0.density_error(np.minimum(log_f0, log_larger))
        error1 = self.h1.density_error(np.minimum(log_f1, log_larger))
        log_error = error0 + error1
        sign = np.where(gap > log_error, np.sign(log_positive - log_negative), 0)

        # u = log |log(L / level)|. Near the level it comes from c = L / level - 1, elsewhere directly.
        log_c = log_larger + log_complement(-gap) - log_f0 - self.log_level  # of |c|
        c = sign * np.exp(np.clip(log_c, NEGLIGIBLE_LOG, 0))
        near_level = log_c + log_error < -1
        direct = np.abs(log_f1 - log_f0 - self.log_level)
        u = np.where(near_level, log_c + np.log(np.log1p(c) / c), np.log(direct))
        size = np.where(sign == 0, 0, np.exp(np.arcsinh(u)))

        within_rounding = (sign == 0) | (~near_level & (direct <= log_error))
        far_out = (log_larger > -np.inf) & (log_larger < FAR_OUT)
        unknown = np.isnan(log_f1 - log_f0) | (within_rounding & far_out)
        derivative = size / np.hypot(1, u)  # of |s| with respect to u
        error = derivative * log_error / np.where(near_level, -np.expm1(-gap), direct)
        return np.where(unknown, np.nan, sign * size), np.nan_to_num(error, posinf=0)

    @ignore_float_errors
    def log_ratio(self, value: Array) -> Array:
        """log L where s has this value."""
        return as_floats(self.log_level + np.sign(value) * np.exp(np.sinh(np.log(np.abs(value)))))
