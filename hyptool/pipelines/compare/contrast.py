"""Runs the requested test on one treatment against the control, wherever their values came from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hyptool.comparison.anytime import anytime
from hyptool.comparison.conditional import binomial_log_pvalue
from hyptool.comparison.inference import Inference
from hyptool.comparison.mann_whitney import Ranks, mann_whitney
from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import infer
from hyptool.comparison.poisson import RateRows, guarded_poisson, poisson
from hyptool.comparison.results import Comparisons, Estimates
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, ignore_float_errors
from hyptool.pipelines.compare.request import Request

MOST_EVENTS = 1e15  # beyond it, doubles no longer count exactly


@dataclass(frozen=True)
class Contrast:
    """A treatment and the control, in each of several comparisons."""

    control: Moments
    treatment: Moments
    binary: Array  # whether the outcome is only ever 0 or 1
    exposures: tuple[Array, Array] | None = None  # of the control and the treatment; None for 1 a value
    ranks: Callable[[], Ranks] | None = None  # only called for the Mann-Whitney test
    rate_rows: tuple[RateRows, RateRows] | None = None  # only for the guard on Poisson's test

    def compared(self, request: Request, column: object, arms: list[str], treatment: int) -> Comparisons:
        """Returns the comparisons of the arm arms[treatment] with the control, which is arms[0]."""
        estimates, inference = self._tested(request)
        results = Comparisons.of(column, arms[0], arms[treatment], estimates, inference)
        if not request.split:
            return results
        share = request.split[treatment] / (request.split[0] + request.split[treatment])
        both = self.control.count + self.treatment.count
        log_p = binomial_log_pvalue(self.treatment.count, both, np.array(float(share)), "two")
        return replace(results, p_split=np.exp(log_p), log_p_split=log_p)

    def _tested(self, request: Request) -> tuple[Estimates, Inference]:
        if request.test == "poisson":
            return self._tested_as_rates(request)
        estimates = Estimates.of(self.control, self.treatment)
        if request.planned:
            uncommon = np.minimum(self.control.uncommon, self.treatment.uncommon)
            return estimates, anytime(self.control, self.treatment, request.level, request.planned, uncommon)
        if request.test == "mann-whitney":
            assert self.ranks is not None
            return estimates, mann_whitney(self.ranks(), request.level)
        return estimates, infer(request.test, self.control, self.treatment, self.binary, request.level)

    @ignore_float_errors
    def _tested_as_rates(self, request: Request) -> tuple[Estimates, Inference]:
        events = self.control.total, self.treatment.total
        if (events[0] + events[1] > MOST_EVENTS).any():
            raise HyptoolError(
                "found over 1e15 events, which is too many to count exactly. Check the column."
            )
        exposures = self.exposures or (self.control.count, self.treatment.count)
        control_rate, treatment_rate = (
            np.where(exposure > 0, count / exposure, np.nan)
            for count, exposure in zip(events, exposures, strict=True)
        )
        estimates = Estimates(
            self.control.count,
            self.treatment.count,
            control_rate,
            treatment_rate,
            treatment_rate - control_rate,
        )
        inference = poisson(events, exposures, request.level)
        if self.rate_rows:
            inference = guarded_poisson(inference, *self.rate_rows, request.level)
        return estimates, inference
