"""The tail `two-likelihood` when H0 is a mixture of peaks and a flat (uniform or histogram) background.

That test orders the values by their density f. Away from the peaks f rounds to the background's level,
though the values further out are still the less likely. So here they are ordered by log(f / level), which
is computed from what the peaks add to the level, and so keeps its digits.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import FalseAlarmLevel
from hyptool.decision.rule import Solution
from hyptool.decision.univariate.significance import ExactTest
from hyptool.decision.univariate.threshold_search import ThresholdSearch
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import EPSILON, Array, Exact, as_floats, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.mixture import Mixture
from hyptool.probability.families.uniform import Uniform
from hyptool.probability.histogram import Histogram
from hyptool.probability.outcomes import Outcomes

SAME_LOG_LEVEL = 1e-13  # two log densities of the background that are closer differ only by rounding
LOG_TINY_RATIO = -40  # for r below exp(-40), log(1 + r) equals r to double precision


def likelihood_test(laws: Sequence[Distribution], variable: str) -> ExactTest:
    """Returns the two-likelihood test that suits H0. The arguments are those of `ExactTest`."""
    flat: list[tuple[Exact, Distribution]] = []
    peaks: list[tuple[Exact, Distribution]] = []
    for weight, law in laws[0].components():
        group = flat if isinstance(law, Uniform | Histogram) else peaks
        group.append((weight, law))
    if flat and peaks:
        return _BackgroundTest(laws, variable, Mixture(flat), Mixture(peaks))
    return ExactTest(laws, Tail.TWO_LIKELIHOOD, variable)


class _BackgroundTest(ExactTest):
    """Passes each question to the `_LevelTest` of the nearest level, as a background may have several."""

    def __init__(
        self, laws: Sequence[Distribution], variable: str, background: Mixture, peaks: Mixture
    ) -> None:
        super().__init__(laws, Tail.TWO_LIKELIHOOD, variable)
        self.background, self.peaks = background, peaks
        self._level_tests: dict[float, ExactTest] = {}

    @cached_property
    def _log_levels(self) -> Array:
        """The distinct finite values of the background's log density, in rising order."""
        edges = np.unique(Outcomes([self.background]).breaks())
        log_levels = self.background.log_density((edges[:-1] + edges[1:]) / 2)
        return np.unique(log_levels[log_levels > -np.inf])

    def _nearest_log_level(self, log_f: Array) -> Array:
        levels = self._log_levels
        midpoints = (levels[:-1] + levels[1:]) / 2
        return as_floats(levels[np.searchsorted(midpoints, log_f)])

    def _test_at(self, log_level: float) -> ExactTest:
        if log_level not in self._level_tests:
            self._level_tests[log_level] = _LevelTest(self, log_level)
        return self._level_tests[log_level]

    def log_pvalue(self, x: Array) -> Array:
        nearest = self._nearest_log_level(self.h0.log_density(x))
        log_p = np.empty(x.shape)
        for log_level in np.unique(nearest).tolist():
            chosen = nearest == log_level
            log_p[chosen] = self._test_at(log_level).log_pvalue(x[chosen])
        return log_p

    def solve(self, alpha: Exact, randomize: bool) -> Solution:
        # The plain test, on -log f, is accurate enough to tell near which level the boundary lies.
        (minus_log_f,) = self.statistics
        log_f = -ThresholdSearch(minus_log_f, FalseAlarmLevel(alpha)).solve().threshold
        is_batch = len(log_f) > 1 or self.h0.center.ndim > 0
        if is_batch:  # each problem may have its own level, so all are marked to be solved again singly
            return super().solve(alpha, randomize)._replace(near_tie=np.ones(1, bool))
        return self._test_at(self._nearest_log_level(log_f).item()).solve(alpha, randomize)


class _LevelTest(ExactTest):
    """The two-likelihood test, on a statistic that keeps its digits where f is close to one level."""

    def __init__(self, test: _BackgroundTest, log_level: float) -> None:
        super().__init__(test.laws, Tail.TWO_LIKELIHOOD, test.variable)
        self.background, self.peaks, self.log_level = test.background, test.peaks, log_level

    @ignore_float_errors
    def _unlikeliness(self, x: Array) -> tuple[Array, Array]:
        """Returns a function of x that rises as f(x) falls, and a bound on its rounding error.

        The gap log(level / f) may be far below the smallest double, so only u = log |gap| is computed.
        The function is sign(gap) * exp(asinh u), which has the order of the gap and does not underflow.
        """
        log_background, log_peaks = self.background.log_density(x), self.peaks.log_density(x)
        log_f = np.logaddexp(log_background, log_peaks)
        gap = self.log_level - log_f

        # Where the background is on this level, gap = -log(1 + r), with r = peaks / level.
        on_level = np.abs(log_background - self.log_level) < SAME_LOG_LEVEL
        log_r = log_peaks - self.log_level
        u_on_level = np.where(log_r < LOG_TINY_RATIO, log_r, np.log(np.logaddexp(0, log_r)))
        u = np.where(on_level, u_on_level, np.log(np.abs(gap)))
        u_error = np.where(
            on_level, self.peaks.density_error(log_peaks), self.h0.density_error(log_f) / np.abs(gap)
        )

        sign = np.where(on_level, -1, np.sign(gap))
        size = np.exp(np.arcsinh(u))
        # The error of u is carried through the derivative; asinh and exp then add their own rounding.
        error = size * (u_error / np.hypot(1, u) + EPSILON * (2 + np.abs(np.arcsinh(u))))
        return sign * size, np.nan_to_num(error, posinf=0)
