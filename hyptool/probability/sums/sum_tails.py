"""The result of every method for a sum S: both tails at some thresholds, with a bound on their error."""

from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_complement

# Relative errors to aim for.
EXACT = 1e-11  # of an enumeration, which has only rounding error
GOOD = 1e-6  # of an ordinary answer
ROUGH = 1e-5  # of an answer that only steers a search, or that needs the finest grid
USELESS = 0.9  # a relative error above this leaves no digit of the tail


class SumTails(NamedTuple):
    """Each array has one entry for each threshold t."""

    lower: Array  # log P(S <= t)
    upper: Array  # log P(S > t)
    log_error: Array  # log of the absolute error, which is the same for both tails
    exact: Array  # whether the method has no error but rounding

    @classmethod
    def of(cls, sign: int, log_p: Array, log_error: Array, exact: bool = False) -> "SumTails":
        """Return both tails, given the upper one if `sign` is 1, or the lower one if it is -1."""
        other = log_complement(log_p)
        lower, upper = (other, log_p) if sign > 0 else (log_p, other)
        return cls(lower, upper, log_error, np.full(len(log_p), exact))

    @classmethod
    def unknown(cls, size: int) -> "SumTails":
        """Return placeholders with an infinite error, which any real answer improves on."""
        return cls.of(1, np.zeros(size), np.full(size, np.inf))

    def side(self, sign: int) -> Array:
        """Return the log of the upper tail if `sign` is 1, or of the lower tail if it is -1."""
        return self.upper if sign > 0 else self.lower

    @ignore_float_errors
    def relative_error(self) -> Array:
        """Return the error divided by the smaller tail."""
        ratio = np.exp(self.log_error - np.minimum(self.lower, self.upper))
        ratio = np.nan_to_num(ratio, nan=np.inf, posinf=np.inf)
        return as_floats(np.where(self.log_error == -np.inf, 0, ratio))

    def improve(self, places: Array, other: "SumTails") -> None:
        """Overwrite the entries at the indices `places` with those of `other`, where its error is no larger.

        `other` has one entry for each index. An entry whose error is 1 or more is ignored.
        """
        better = (other.log_error <= self.log_error[places]) & (other.log_error < 0)
        for mine, theirs in zip(self, other, strict=True):
            mine[places[better]] = theirs[better]
