"""The tail `two-likelihood` for peaks on a flat background.

Away from the peaks the density rounds to the background's level, though the values further out are still
the less likely. So they are ordered by what the peaks add to that level.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import FalseAlarmLevel
from hyptool.decision.problem import Tail
from hyptool.decision.rule import Solution
from hyptool.decision.univariate.constrained_threshold import ThresholdSearch
from hyptool.decision.univariate.significance import ExactTest
from hyptool.numerics.exact import EPSILON, Array, Exact, as_floats, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mixture import Mixture
from hyptool.probability.families.uniform import Uniform
from hyptool.probability.histogram import Histogram
from hyptool.probability.outcomes import Outcomes

SAME_LEVEL = 1e-13  # in the log


def likelihood_test(laws: Sequence[Distribution], statistic: str) -> ExactTest:
    parts = laws[0].components()
    flat = [part for part in parts if isinstance(part[1], Uniform | Histogram)]
    if len(flat) in (0, len(parts)):
        return ExactTest(laws, Tail.TWO_LIKELIHOOD, statistic)
    return _OnBackground(
        laws, statistic, Mixture(flat), Mixture([part for part in parts if part not in flat])
    )


class _OnBackground(ExactTest):
    """Hands each question to the test that keeps the digits around the nearest level."""

    def __init__(self, laws: Sequence[Distribution], statistic: str, flat: Mixture, peaks: Mixture) -> None:
        super().__init__(laws, Tail.TWO_LIKELIHOOD, statistic)
        self.flat, self.peaks = flat, peaks
        self._tests: dict[float, ExactTest] = {}

    @cached_property
    def _log_levels(self) -> Array:
        edges = np.unique(Outcomes([self.flat]).breaks())
        logs = self.flat.log_density((edges[:-1] + edges[1:]) / 2)
        return np.unique(logs[logs > -np.inf])

    def _nearest(self, log_f: Array) -> Array:
        levels = self._log_levels
        return as_floats(levels[np.searchsorted((levels[:-1] + levels[1:]) / 2, log_f)])

    def _around(self, log_level: float) -> ExactTest:
        if log_level not in self._tests:
            self._tests[log_level] = _AroundLevel(self, log_level)
        return self._tests[log_level]

    def log_pvalue(self, x: Array) -> Array:
        levels, log_p = self._nearest(self.h0.log_density(x)), np.empty(x.shape)
        for level in np.unique(levels).tolist():
            log_p[levels == level] = self._around(level).log_pvalue(x[levels == level])
        return log_p

    def solve(self, alpha: Exact, randomize: bool) -> Solution:
        surprise = ThresholdSearch(self.scores[0], FalseAlarmLevel(alpha)).solve().threshold
        if len(surprise) > 1 or self.h0.center.ndim:  # each lane may have a level of its own
            return super().solve(alpha, randomize)._replace(near_tie=np.ones(1, bool))
        return self._around(self._nearest(-surprise).item()).solve(alpha, randomize)


class _AroundLevel(ExactTest):
    def __init__(self, test: _OnBackground, log_level: float) -> None:
        super().__init__(test.laws, Tail.TWO_LIKELIHOOD, test.statistic)
        self.flat, self.peaks, self.log_level = test.flat, test.peaks, log_level

    @ignore_float_errors
    def _surprise(self, x: Array) -> tuple[Array, Array]:
        """With u = log |log(f / level)|, it is exp(asinh u), signed, as in `Magnified`."""
        log_flat, log_peaks = self.flat.log_density(x), self.peaks.log_density(x)
        log_f, log_share = np.logaddexp(log_flat, log_peaks), log_peaks - self.log_level
        on_level = np.abs(log_flat - self.log_level) < SAME_LEVEL
        log_rise = np.where(log_share < -40, log_share, np.log(np.logaddexp(0, log_share)))
        drop, noise = self.log_level - log_f, self.h0.density_noise(log_f)
        u = np.where(on_level, log_rise, np.log(np.abs(drop)))
        blur = np.where(on_level, self.peaks.density_noise(log_peaks), noise / np.abs(drop))
        size = np.exp(np.arcsinh(u))
        error = size * (blur / np.hypot(1, u) + EPSILON * (2 + np.abs(np.arcsinh(u))))
        return np.where(on_level, -1, np.sign(drop)) * size, np.nan_to_num(error, posinf=0)
