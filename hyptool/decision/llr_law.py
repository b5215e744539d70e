"""The law of a summed log L under one hypothesis, infinite values included."""

import numpy as np

from hyptool.probability.exact import Array, real
from hyptool.probability.logspace import log_complement
from hyptool.probability.sums.answers import SumTails
from hyptool.probability.sums.total import Total


class Law:
    """Of log L under one hypothesis. Unless it is finite, it is -inf under H0 and inf under H1."""

    def __init__(self, total: Total | None, hypothesis: int) -> None:
        self.total, self.hypothesis = total, hypothesis
        self.log_finite = real(total.log_finite if total else -np.inf)

    def tails(self, t: Array, rough: bool = False) -> SumTails:
        return self._with_infinite(self.total.tails(t, rough)) if self.total else self._infinite(len(t))

    def at(self, t: float) -> SumTails:
        return self._with_infinite(self.total.at(t)) if self.total else self._infinite(1)

    def _infinite(self, count: int) -> SumTails:
        return self._with_infinite(
            SumTails(np.zeros(count), np.zeros(count), np.zeros(count), np.ones(count, bool))
        )

    def _with_infinite(self, found: SumTails) -> SumTails:
        lower, upper, log_error = (column + self.log_finite for column in found[:3])
        infinite = log_complement(self.log_finite)
        if self.hypothesis:
            return SumTails(lower, np.logaddexp(upper, infinite), log_error, found.exact)
        return SumTails(np.logaddexp(lower, infinite), upper, log_error, found.exact)
