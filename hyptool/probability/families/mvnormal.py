"""f(x) is proportional to exp(-(x - mean)' cov^-1 (x - mean) / 2), for a vector x."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from hyptool.errors import HyptoolError, quoted
from hyptool.numerics.exact import Array, Random, as_floats
from hyptool.numerics.numbers import format_number
from hyptool.probability.family import MATRIX, NUMBERS, WORDS, Family, Parameter

MOST_DIMENSIONS = 400
WORST_CONDITION = 1e9  # of the correlations: past this, too few digits survive their inverse
ROUNDING = 1e-12  # an asymmetry or a negative eigenvalue of the correlations is ignored up to this size


class MvNormal:
    """The multivariate normal law. It is not a `Distribution`, which is the law of one variable.

    `mean` and `cov` hold exact fractions. `root` is the Cholesky factor of `cov`, in doubles.
    """

    text = ""

    def __init__(
        self, mean: Sequence[Fraction], cov: Sequence[Sequence[Fraction]], names: Sequence[str]
    ) -> None:
        size = len(mean)
        if not 1 <= size <= MOST_DIMENSIONS:
            raise HyptoolError(f"mean has {size} entries, but it must have 1 to {MOST_DIMENSIONS}.")
        if len(cov) != size or any(len(row) != size for row in cov):
            raise HyptoolError(f"mean has {size} entries, so cov must have {size} rows of {size}.")
        if names and len(names) != size:
            raise HyptoolError(f"mean has {size} entries, but names has {len(names)}. Give one for each.")
        if twice := [name for place, name in enumerate(names) if name in names[:place]]:
            raise HyptoolError(f"names has {quoted(twice[0])} twice. Give each column its own.")
        if not all(isinstance(value, Fraction) for row in (mean, *cov) for value in row):
            raise HyptoolError("mvnormal takes one value of each parameter at a time.")
        self.mean, self.cov, self.names = np.array(mean, object), np.array(cov, object), tuple(names)
        self.root = _checked_root(self.cov.astype(float))

    def draw(self, random: Random, size: tuple[int, ...]) -> Array:
        return as_floats(
            self.mean.astype(float) + random.standard_normal((*size, len(self.mean))) @ self.root.T
        )


def _checked_root(cov: Array) -> Array:
    """Returns the Cholesky factor, after checking that `cov` is symmetric and safely positive definite."""
    variances = np.diag(cov)
    if not (variances >= 1e-150).all():
        raise HyptoolError(
            f"cov has the variance {format_number(variances.min())}, but each must be above 0."
        )
    correlations = cov / np.outer(np.sqrt(variances), np.sqrt(variances))
    asymmetric = np.argwhere(np.abs(correlations - correlations.T) > ROUNDING)
    if len(asymmetric):
        row, column = asymmetric[0]
        raise HyptoolError(
            f"cov has {format_number(cov[row, column])} in row {row + 1}, column {column + 1}, but "
            f"{format_number(cov[column, row])} in row {column + 1}, column {row + 1}. Make it symmetric."
        )
    least, greatest = np.linalg.eigvalsh(correlations)[[0, -1]]
    if least < -ROUNDING:
        raise HyptoolError(
            "cov is not a covariance matrix: some mix of the columns would have a negative variance. "
            "Check its entries; none may exceed the product of its two sds."
        )
    if least * WORST_CONDITION < greatest:
        raise HyptoolError("cov is singular, or nearly: a column follows from the others. Leave it out.")
    return as_floats(np.linalg.cholesky(cov))


FAMILY = Family(
    "correlated normal columns",
    (Parameter("mean", NUMBERS), Parameter("cov", MATRIX), Parameter("names", WORDS, [])),
    MvNormal,
)
