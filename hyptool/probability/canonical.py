"""Coordinates in which the columns of two multivariate normals are independent under both."""

import math
from functools import reduce

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.probability.quadratic_form import Terms

MOST_EXACT = 100  # columns; the products of whole-number matrices of this size take a second or two
WORST_ERROR = 1e-5  # relative, in the coordinates' laws; every rate would be out by more
KEPT_BITS = 112  # of a matrix's smallest entry: the worst condition number then still leaves a double's 53
TOO_DIFFERENT = (
    "the two cov differ by too many orders of magnitude to compare. Leave out the columns "
    "that nearly follow from the others."
)


class Canonical:
    """z = `to_z` (x - H0's mean) is normal(0, 1) under H0. Under H1 it has the means `shifts` and the
    variances `ratios`, which are 1 + `growths`. All are known to the relative `error`.

    The axes are found in doubles. The variances along them are then worked out from the spec's own numbers,
    so that a small one keeps its digits, and what correlation is left measures the error.
    """

    @ignore_float_errors
    def __init__(self, h0: MvNormal, h1: MvNormal) -> None:
        covs = h0.cov, h1.cov, h1.cov - h0.cov
        try:
            rough = _axes(*(cov.astype(float) for cov in covs))
            # Close correlations cost digits. The rough axes have none, so a second pass wins them back.
            axes = _axes(*(_transformed(rough, cov)[0] for cov in covs)) @ rough
            under_h0, under_h1, change = (_transformed(axes, cov) for cov in covs)
            shifts = _times(axes, (h1.mean - h0.mean)[:, None])[:, 0]
        except (np.linalg.LinAlgError, OverflowError):
            raise HyptoolError(TOO_DIFFERENT) from None
        variances = np.diag(under_h0[0])
        self.ratios, growths = (np.diag(matrix) / variances for matrix, _ in (under_h1, change))
        self.to_z, shifts = axes / np.sqrt(variances)[:, None], shifts / np.sqrt(variances)

        self.error = sum(_departure(*each, np.diag(each[0])) for each in (under_h0, under_h1))
        if largest := np.abs(growths).max():
            self.error += _departure(*change, np.full(len(variances), largest))
        if not self.error < WORST_ERROR:
            raise HyptoolError(TOO_DIFFERENT)
        # A coordinate on which the two agree must not gain a term from rounding: log L could lose its bound.
        self.growths = np.where(np.abs(growths) > self.error * min(largest, 1), growths, 0)
        self.shifts = np.where(np.abs(shifts) > self.error * min(np.abs(shifts).max(), 1), shifts, 0)

    def log_ratio(self, deviations: Array) -> Array:
        """log L of observations, given as their differences from H0's mean."""
        z = deviations @ self.to_z.T
        near_one = ((self.growths * z + 2 * self.shifts) * z - self.shifts**2) / self.ratios
        each = np.where(self._far_from_one, z**2 - (z - self.shifts) ** 2 / self.ratios, near_one)
        return as_floats((each - self._log_ratios).sum(axis=-1) / 2)

    @property
    def _far_from_one(self) -> Array:
        return np.asarray(np.abs(self.growths) >= 0.5)

    @property
    def _log_ratios(self) -> Array:
        return np.where(self._far_from_one, np.log(self.ratios), np.log1p(np.maximum(self.growths, -0.5)))

    def terms(self, hypothesis: int, samples: int) -> Terms:
        """The summed log L under H0 or H1. Coordinates with one variance make one term, since they can be
        turned so that they share their shift evenly."""
        _, first, kinds, counts = np.unique(
            self._log_ratios, return_index=True, return_inverse=True, return_counts=True
        )
        shift = np.sqrt(np.bincount(kinds, self.shifts**2) / counts)
        ratio, growth, log_ratio = self.ratios[first], self.growths[first], self._log_ratios[first]
        if hypothesis:
            a, b, c = growth / 2, shift * np.sqrt(ratio), shift**2 / 2
        else:
            a, b, c = growth / (2 * ratio), shift / ratio, -(shift**2) / (2 * ratio)
        # Completing the square avoids cancellation, unless the vertex is far off, as for a flat parabola.
        square = self._far_from_one[first]
        divisor = np.where(square, growth, np.inf)
        return Terms(
            a=a,
            m=shift * (np.sqrt(ratio) if hypothesis else 1) / divisor,
            b=np.where(square, 0, b),
            c=np.where(square, -(shift**2) / (2 * divisor), c) - log_ratio / 2,
            copies=counts * float(samples),
        )


def _axes(cov0: Array, cov1: Array, change: Array) -> Array:
    """The rows are the generalised eigenvectors of the two covariances."""
    whitening = np.linalg.inv(np.linalg.cholesky(cov0))
    growths, axes = np.linalg.eigh(whitening @ change @ whitening.T)
    if np.abs(growths).max() >= 0.5:  # ratios may then be far apart, and their roots lose half as many digits
        axes = np.linalg.svd(whitening @ np.linalg.cholesky(cov1))[0]
    return as_floats(axes.T @ whitening)


def _whole(matrix: Array) -> tuple[Array, int]:
    """Python integers, and the power of two that they are to be divided by."""
    sizes = np.abs(matrix.astype(float))
    smallest = float(sizes[sizes > 0].min(initial=1))
    unit = 1 << (KEPT_BITS - math.frexp(smallest)[1])
    ratios = (value.as_integer_ratio() for value in matrix.ravel().tolist())
    return np.array([top * unit // bottom for top, bottom in ratios], object).reshape(matrix.shape), unit


def _times(*matrices: Array) -> Array:
    """The product of matrices of doubles or fractions, in whole numbers and rounded only at the end."""
    wholes, units = zip(*map(_whole, matrices), strict=True)
    return as_floats(reduce(np.matmul, wholes) / math.prod(units))


def _transformed(rows: Array, cov: Array) -> tuple[Array, Array]:
    """The covariances of these combinations of the columns, and the rounding error of each."""
    if len(cov) <= MOST_EXACT:
        exact = _times(rows, cov, rows.T)
        return exact, EPSILON * np.abs(exact)
    doubles = cov.astype(float)
    # Roundings are of either sign, so they add up as squares.
    return rows @ doubles @ rows.T, 4 * EPSILON * np.sqrt(rows**2 @ doubles**2 @ rows.T**2)


def _departure(matrix: Array, rounding: Array, variances: Array) -> float:
    """How far a matrix may be from its diagonal, relative to these variances (Frobenius's norm)."""
    doubt = np.abs(matrix - np.diag(np.diag(matrix))) + rounding
    return float(np.linalg.norm(doubt / np.outer(np.sqrt(variances), np.sqrt(variances))))
