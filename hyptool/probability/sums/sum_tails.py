"""The tails of a sum, with their errors."""

from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement

EXACT, GOOD, ROUGH = 1e-11, 1e-6, 1e-5  # relative errors to aim for


class SumTails(NamedTuple):
    """The logs of P(S <= t), of P(S > t) and of the absolute error of both."""

    lower: Array
    upper: Array
    log_error: Array
    exact: Array

    @classmethod
    def of(cls, sign: int, log_p: Array, log_error: Array, exact: bool = False) -> "SumTails":
        """From the upper tail of sign * S."""
        lower, upper = (log_complement(log_p), log_p)[::sign]
        return cls(lower, upper, log_error, np.full(len(log_p), exact))

    def side(self, sign: int) -> Array:
        return self.upper if sign > 0 else self.lower

    @ignore_float_errors
    def relative_error(self) -> Array:
        """Of the smaller tail."""
        ratio = np.exp(self.log_error - np.minimum(self.lower, self.upper))
        return as_floats(
            np.where(self.log_error == -np.inf, 0, np.nan_to_num(ratio, nan=np.inf, posinf=np.inf))
        )

    def improve(self, places: Array, other: "SumTails") -> None:
        better = (other.log_error <= self.log_error[places]) & (other.log_error < 0)
        for mine, theirs in zip(self, other, strict=True):
            mine[places[better]] = theirs[better]
