"""Mixtures with a component in common. Where it dwarfs the rest, L rounds to the ratio of its weights."""

from fractions import Fraction

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import log_complement
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mixture import Mixture, merged
from hyptool.probability.llr.symmetric_pieces import find_pieces

FAR_OUT = -1e6  # log densities below this may agree only for want of digits, which is no tie


class RescaledLogRatio:
    """A score in the same order as L, which keeps the digits of L - level, and is 0 where they are equal.

    The common component cancels in f1 - level f0. With u = log |log(L / level)|, the score is
    exp(asinh u) with that difference's sign, which stays a double however near L comes to the level.
    """

    def __init__(self, h0: Distribution, h1: Distribution, level: Fraction) -> None:
        self.h0, self.h1, self.log_level = h0, h1, ln(level)
        signed = merged([*h1.components(), *((-level * weight, law) for weight, law in h0.components())])
        sides = [[(side * weight, law) for weight, law in signed if side * weight > 0] for side in (1, -1)]
        self.mixtures = [Mixture(parts) if parts else None for parts in sides]
        self.score = find_pieces((h0, h1), self._evaluate)

    @ignore_float_errors
    def _evaluate(self, x: Array) -> tuple[Array, Array]:
        log_f0, log_f1 = self.h0.log_density(x), self.h1.log_density(x)
        favouring, against = (law.log_density(x) if law else as_floats(-np.inf) for law in self.mixtures)
        larger, apart = np.maximum(favouring, against), np.abs(favouring - against)
        noise = self.h0.density_noise(np.minimum(log_f0, larger)) + self.h1.density_noise(
            np.minimum(log_f1, larger)
        )
        sign = np.where(apart > noise, np.sign(favouring - against), 0)
        log_change = larger + log_complement(-apart) - log_f0 - self.log_level  # of |L / level - 1|
        change = sign * np.exp(np.clip(log_change, -100, 0))
        near, plain = log_change + noise < -1, np.abs(log_f1 - log_f0 - self.log_level)
        u = np.where(near, log_change + np.log(np.log1p(change) / change), np.log(plain))
        size = np.where(sign == 0, 0, np.exp(np.arcsinh(u)))
        blurred = (sign == 0) | (~near & (plain <= noise))
        lost = np.isnan(log_f1 - log_f0) | (blurred & (larger > -np.inf) & (larger < FAR_OUT))
        noise = size / np.hypot(1, u) * noise / np.where(near, -np.expm1(-apart), plain)
        return np.where(lost, np.nan, sign * size), np.nan_to_num(noise, posinf=0)

    @ignore_float_errors
    def log_ratio(self, value: Array) -> Array:
        """log L at a value of the score."""
        return as_floats(self.log_level + np.sign(value) * np.exp(np.sinh(np.log(np.abs(value)))))
