"""Coordinates in which the columns of two multivariate normals are independent under both hypotheses.

This is the simultaneous diagonalisation of the two covariance matrices. In these canonical coordinates
log L is a sum of independent quadratics, one for each coordinate.

1. Find the axes, the generalised eigenvectors of the two covariances, in doubles.
2. Transform the covariances to those axes, and find the axes again. Strong correlations cost digits in
   step 1, and almost none are left for this second pass.
3. Work out the variances along the axes from the spec's own numbers, with long integers, so that a small
   variance keeps its digits.
4. Take the correlation that is still left as the measure of the error, and refuse if it is too large.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.probability.families.mvnormal import MvNormal
from hyptool.probability.quadratic_tail import QuadraticTerms

MOST_EXACT_COLUMNS = 100  # products of integer matrices of this size take a second or two; larger use doubles
KEPT_BITS = 112  # of a matrix's smallest entry: the worst condition number then still leaves a double's 53
WORST_ERROR = 1e-5  # relative, in the coordinates' laws; every rate would be out by more
FAR_FROM_ONE = 0.5  # a variance ratio this far from 1 is used as it is; a nearer one through ratio - 1
TOO_DIFFERENT = (
    "the two cov differ by too many orders of magnitude to compare. Leave out the columns "
    "that nearly follow from the others."
)


class _Covariance(NamedTuple):
    """A covariance matrix in new coordinates, and the absolute rounding error of each entry."""

    matrix: Array
    rounding_error: Array

    @property
    def variances(self) -> Array:
        return np.diag(self.matrix)

    def distance_from_diagonal(self, scales: Array) -> float:
        """Return the Frobenius norm of the off-diagonal entries and rounding errors, as correlations.

        `scales` are the variances by which the entries are standardised.
        """
        errors = np.abs(self.matrix - np.diag(self.variances)) + self.rounding_error
        return float(np.linalg.norm(errors / np.outer(np.sqrt(scales), np.sqrt(scales))))


class Canonical:
    """The canonical coordinates z = `to_z` (x - H0's mean), which are standard normals under H0.

    Under H1 they have the means `shifts` and the variances `ratios`. `growths` is `ratios` - 1, computed
    separately so that it keeps its digits near 0. Each of the three has an entry for each coordinate, and
    is known to the relative `error`.
    """

    @ignore_float_errors
    def __init__(self, h0: MvNormal, h1: MvNormal) -> None:
        covs: tuple[Array, ...] = h0.cov, h1.cov, h1.cov - h0.cov
        try:
            doubles = [cov.astype(float) for cov in covs]
            first_axes = _axes(*doubles)
            if len(h0.cov) > MOST_EXACT_COLUMNS:
                covs = tuple(doubles)
            axes = _axes(*(_transformed(first_axes, cov).matrix for cov in covs)) @ first_axes
            under_h0, under_h1, difference = (_transformed(axes, cov) for cov in covs)
            mean_difference = _precise_product(axes, (h1.mean - h0.mean)[:, None])[:, 0]
        except (np.linalg.LinAlgError, OverflowError):
            raise HyptoolError(TOO_DIFFERENT) from None

        sds = np.sqrt(under_h0.variances)
        self.to_z = axes / sds[:, None]
        self.ratios = under_h1.variances / under_h0.variances
        growths = difference.variances / under_h0.variances
        shifts = mean_difference / sds

        self.error = sum(cov.distance_from_diagonal(cov.variances) for cov in (under_h0, under_h1))
        largest_growth = np.abs(growths).max()
        if largest_growth:
            self.error += difference.distance_from_diagonal(np.full(len(growths), largest_growth))
        if not self.error < WORST_ERROR:
            raise HyptoolError(TOO_DIFFERENT)
        # Where the hypotheses agree, rounding must not leave a term: it could make a bounded log L unbounded.
        self.growths = _zero_within_error(growths, self.error)
        self.shifts = _zero_within_error(shifts, self.error)

    @property
    def _far_from_one(self) -> Array:
        return np.asarray(np.abs(self.growths) >= FAR_FROM_ONE)

    @property
    def _log_variance_ratios(self) -> Array:
        near_one = np.log1p(np.maximum(self.growths, -FAR_FROM_ONE))
        return np.where(self._far_from_one, np.log(self.ratios), near_one)

    def log_ratio(self, deviations: Array) -> Array:
        """Return log L of each observation. `deviations` is x - H0's mean, with columns on the last axis."""
        z = deviations @ self.to_z.T
        direct = z**2 - (z - self.shifts) ** 2 / self.ratios
        # The same multiplied out, so that the squares do not cancel where the ratio is near 1.
        expanded = ((self.growths * z + 2 * self.shifts) * z - self.shifts**2) / self.ratios
        quadratics = np.where(self._far_from_one, direct, expanded)
        return as_floats((quadratics - self._log_variance_ratios).sum(axis=-1) / 2)

    def terms(self, hypothesis: int, samples: int) -> QuadraticTerms:
        """Return log L of `samples` observations, under H0 or H1, as a quadratic in standard normals.

        Coordinates with the same variance make one term, since a rotation gives them all the same shift.
        """
        log_ratios = self._log_variance_ratios
        _, firsts, term_of_coordinate, counts = np.unique(
            log_ratios, return_index=True, return_inverse=True, return_counts=True
        )
        shift = np.sqrt(np.bincount(term_of_coordinate, self.shifts**2) / counts)
        ratio, growth = self.ratios[firsts], self.growths[firsts]

        # For a standard normal w, a coordinate adds a w^2 + b w + c - log(ratio) / 2 to log L.
        if hypothesis:  # z = shift + sqrt(ratio) w
            a = growth / 2
            b = shift * np.sqrt(ratio)
            c = shift**2 / 2
        else:  # z = w
            a = growth / (2 * ratio)
            b = shift / ratio
            c = -(shift**2) / (2 * ratio)

        # Completing the square avoids cancellation, unless the parabola is flat and its vertex far off.
        complete_square = self._far_from_one[firsts]
        divisor = np.where(complete_square, growth, np.inf)  # which makes m = 0 for the others
        return QuadraticTerms(
            a=a,
            m=(b if hypothesis else shift) / divisor,  # b / (2 a)
            b=np.where(complete_square, 0, b),
            c=np.where(complete_square, -(shift**2) / (2 * divisor), c) - log_ratios[firsts] / 2,
            copies=counts * float(samples),
        )

    def terms_under(self, deviation: Array, cov: Array, samples: int) -> tuple[QuadraticTerms, float]:
        """Return log L of `samples` observations from any normal, and the relative error of its terms.

        That normal has the covariance `cov`, and H0's mean plus `deviation`; both hold fractions. Then
        z = centre + root w for standard normals w, and a rotation of w makes the quadratic in w diagonal.
        """
        centre = _precise_product(self.to_z, deviation[:, None])[:, 0]
        cov_of_z = _transformed(self.to_z, cov).matrix
        error = self.error + EPSILON * float(np.linalg.cond(cov_of_z))
        if not error < WORST_ERROR:
            raise HyptoolError(TOO_DIFFERENT)
        root = np.linalg.cholesky(cov_of_z)
        curvatures = self.growths / (2 * self.ratios)
        slopes = 2 * curvatures * centre + self.shifts / self.ratios  # of log L at the centre
        a, rotation = np.linalg.eigh(root.T @ (curvatures[:, None] * root))
        b = slopes @ root @ rotation
        if not a.any():  # log L is normal, which is one term
            a, b = np.zeros(1), as_floats([np.linalg.norm(b)])
        c = np.full(len(a), self.log_ratio(deviation.astype(float)) / len(a))
        copies = np.full(len(a), float(samples))
        return QuadraticTerms(_zero_within_error(a, error), np.zeros(len(a)), b, c, copies), error


def _zero_within_error(values: Array, error: float) -> Array:
    """Return the values with 0 for those within `error` of it, relative to the largest or to 1 if less."""
    sizes = np.abs(values)
    return np.where(sizes > error * min(sizes.max(), 1), values, 0)


def _axes(cov0: Array, cov1: Array, difference: Array) -> Array:
    """Return the generalised eigenvectors of two covariances, as rows. `difference` is cov1 - cov0."""
    whitening = np.linalg.inv(np.linalg.cholesky(cov0))
    growths, axes = np.linalg.eigh(whitening @ difference @ whitening.T)
    if np.abs(growths).max() >= FAR_FROM_ONE:
        # The ratios may be far apart. The SVD works with their square roots, and loses half as many digits.
        axes = np.linalg.svd(whitening @ np.linalg.cholesky(cov1)).U
    return as_floats(axes.T @ whitening)


def _transformed(axes: Array, cov: Array) -> _Covariance:
    """Return the covariance along these axes: axes @ cov @ axes.T."""
    if len(cov) <= MOST_EXACT_COLUMNS:
        matrix = _precise_product(axes, cov, axes.T)
        return _Covariance(matrix, EPSILON * np.abs(matrix))
    doubles = cov.astype(float)
    # Rounding errors are of either sign, so they add up as squares.
    rounding_error = 4 * EPSILON * np.sqrt(axes**2 @ doubles**2 @ axes.T**2)
    return _Covariance(axes @ doubles @ axes.T, rounding_error)


def _precise_product(*matrices: Array) -> Array:
    """Return the product of matrices of doubles or fractions, multiplied as long integers, then rounded."""
    integers, denominators = zip(*map(_as_integers, matrices), strict=True)
    return as_floats(reduce(np.matmul, integers) / math.prod(denominators))


def _as_integers(matrix: Array) -> tuple[Array, int]:
    """Return the matrix in fixed point: Python integers, and the power of two to divide them by."""
    sizes = np.abs(matrix.astype(float))
    _, smallest_exponent = math.frexp(float(sizes[sizes > 0].min(initial=1)))
    scale = 1 << (KEPT_BITS - smallest_exponent)
    fractions = (value.as_integer_ratio() for value in matrix.ravel().tolist())
    integers = [numerator * scale // denominator for numerator, denominator in fractions]
    return np.array(integers, object).reshape(matrix.shape), scale
