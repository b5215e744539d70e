"""The tails of a sum, from one window or put together from the tails of simpler sums."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hyptool.probability.exact import Array, quietly, real
from hyptool.probability.logspace import both_tails, log_complement, log_sum
from hyptool.probability.sums.search import GOOD
from hyptool.probability.sums.window import Window

if TYPE_CHECKING:
    from hyptool.probability.sums.total import Total


class SumTails(NamedTuple):
    """The logs of P(S <= t), of P(S > t) and of the absolute error of both."""

    lower: Array
    upper: Array
    log_error: Array
    exact: Array

    @quietly
    def relative_error(self) -> Array:
        """Of the smaller tail."""
        ratio = np.exp(self.log_error - np.minimum(self.lower, self.upper))
        return real(np.where(self.log_error == -np.inf, 0, np.nan_to_num(ratio, nan=np.inf, posinf=np.inf)))

    def improve(self, places: Array, other: "SumTails") -> None:
        better = (other.log_error <= self.log_error[places]) & (other.log_error < 0)
        for mine, theirs in zip(self, other, strict=True):
            mine[places[better]] = theirs[better]


def answers(window: Window, t: Array) -> SumTails:
    sign = window.focus.sign
    log_p, log_error = window.tail(sign * t)
    lower, upper = (log_complement(log_p), log_p)[::sign]
    return SumTails(lower, upper, log_error, np.full(len(t), window.exact))


class Cliff(NamedTuple):
    """Within `radius` of `at`, the law is better found as a mixture of cases."""

    at: float
    radius: float
    cases: list[tuple[float, "Total"]]

    @quietly
    def tails(self, t: Array, rough: bool) -> SumTails:
        """Only a case whose error tells is worked out in earnest."""
        weights = real([[log_chance] for log_chance, _ in self.cases])
        each = real([total.tails(t, rough=True)[:3] for _, total in self.cases])
        mixed = log_sum(each + weights[:, None])
        for index, (log_chance, total) in enumerate(self.cases):
            tells = log_chance + np.minimum(each[index, 2], 0) > np.minimum(*mixed[:2]) + math.log(GOOD / 20)
            if not rough and tells.any():
                each[index][:, tells] = total.tails(t[tells])[:3]
        each[:, 2] = np.minimum(each[:, 2], 0)
        lower, upper, log_error = log_sum(each + weights[:, None])
        return SumTails(
            *both_tails(np.minimum(lower, upper), lower < upper), log_error, np.zeros(len(t), bool)
        )


class Zoom(NamedTuple):
    """Within `radius` of `at`: the `core`, in which no term strays far, has a finer grid of its own.
    The `rest` is smooth there."""

    at: float
    radius: float
    rest: Window
    log_share: float
    core: "Total"

    @quietly
    def tails(self, t: Array, rough: bool) -> SumTails:
        sign, core = self.rest.focus.sign, self.core.tails(t, rough)
        log_rest, log_error = self.rest.tail(sign * t)
        log_p = np.minimum(
            np.logaddexp(log_rest, self.log_share + (core.upper if sign > 0 else core.lower)), 0
        )
        lower, upper = (log_complement(log_p), log_p)[::sign]
        return SumTails(lower, upper, np.logaddexp(log_error, core.log_error), np.zeros(len(t), bool))

    @quietly
    def log_density(self, t: Array) -> Array:
        rest = self.rest.log_density(self.rest.focus.sign * t)
        return real(np.logaddexp(rest, self.log_share + self.core.log_density(t)))
