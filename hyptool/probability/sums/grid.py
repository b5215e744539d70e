"""The Fourier transform of weighted points, and its inverse, by the FFT on a periodic grid.

The points do not lie on the grid, so this is a non-uniform FFT: each point is spread over its nine nearest
cells by a B-spline, and the B-spline's transform is divided out after the FFT. That keeps the first eight
moments of the points, where plain binning would add variance with every term of a sum.

NumPy and SciPy have no non-uniform FFT.
"""

import math
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

ORDER = 9  # of the B-spline: the number of cells that it covers, and its degree plus 1
MARGIN = 256  # grid steps, within which the ringing of the low-pass filter dies away
FILTER_CUTOFF = 1.6  # the low-pass filter is exp(-(angle / FILTER_CUTOFF)^FILTER_POWER)
FILTER_POWER = 12
ERROR_SAFETY_FACTOR = 3  # times the observed change, in the estimate of the filter's error
MOST_DIRECT_POWER = 16  # up to this exponent, forming 1 + deviation loses too little to matter
LOG_NEGLIGIBLE = -60  # a transform whose log modulus is below this counts as 0

_OFFSETS = np.arange(ORDER) - ORDER // 2  # of the cells that a B-spline covers, from its own


def _spline_polynomials() -> Array:
    """Return the B-spline's polynomial pieces, from its formula as a sum of truncated powers.

    Row p, column k is the coefficient of u^p in the B-spline at _OFFSETS[k] - u, for |u| <= 1/2.
    """
    degree = ORDER - 1

    def coefficient(power: int, offset: int) -> float:
        total = 0
        for knot in range(ORDER + 1):
            twice_distance = 2 * offset + ORDER - 2 * knot  # doubled, so that all stays in whole numbers
            if twice_distance > 0:
                total += (-1) ** knot * math.comb(ORDER, knot) * twice_distance ** (degree - power)
        return float(total * math.comb(degree, power) * (-2) ** power / (math.factorial(degree) * 2**degree))

    return as_floats([[coefficient(power, int(offset)) for offset in _OFFSETS] for power in range(ORDER)])


_POLYNOMIALS = _spline_polynomials()


class FourierGrid:
    """`size` cells, `step` apart. Cell 0 is at y = 0, and y is taken modulo size * step.

    `size` must be a power of 2. A transform is an array with one value for each of `angles`, which are the
    frequencies times the step, from 0 to pi.
    """

    def __init__(self, size: int, step: float) -> None:
        self.size, self.step = size, step
        self.angles = np.arange(size // 2 + 1) * (2 * math.pi / size)

    @cached_property
    def _spline_transform(self) -> Array:
        """The transform of the B-spline's values at the cells: by symmetry, a cosine series."""
        at_cells = _POLYNOMIALS[0, ORDER // 2 :]
        series = at_cells * np.where(_OFFSETS[ORDER // 2 :] == 0, 1, 2)
        return as_floats(np.polynomial.chebyshev.chebval(np.cos(self.angles), series))

    def _covered_cells(self, cells: Array) -> Array:
        """Return the cells that a B-spline at each of these covers, with the shape (cells, ORDER)."""
        return np.asarray((cells[:, None] + _OFFSETS) & (self.size - 1))  # modulo the size

    def deviation(self, y: Array, w: Array) -> Array:
        """Return the sum of w * (exp(-i frequency y) - 1) over the points, at each frequency.

        This is the transform less the total weight. Unlike the transform, it keeps its digits for y near 0.
        """
        in_steps = y / self.step
        nearest = np.rint(in_steps)
        u = in_steps - nearest
        cells, index = _cells_in_use(nearest.astype(np.int64))
        # The B-spline is a polynomial in u, so the points of one cell act only through their moments.
        moments = np.empty((len(cells), ORDER))
        for power in range(ORDER):
            moments[:, power] = np.bincount(index, w, len(cells))
            w = w * u
        moments[cells == 0, 0] = -moments[cells != 0, 0].sum()  # takes off the total weight at y = 0
        gridded = np.bincount(self._covered_cells(cells).ravel(), (moments @ _POLYNOMIALS).ravel(), self.size)
        return np.asarray(np.fft.rfft(gridded) / self._spline_transform)

    def coefficients(self, spectrum: Array, band: float = 1.0) -> Array:
        """Return the B-spline coefficients, one for each cell, of the function with this transform.

        A low-pass filter smooths the function over about 1 / `band` steps.
        """
        low_pass = np.exp(-((self.angles / (FILTER_CUTOFF * band)) ** FILTER_POWER))
        return np.fft.irfft(spectrum * (low_pass / self._spline_transform), self.size)

    def inverted(self, spectrum: Array) -> tuple[Array, Array]:
        """Return the `coefficients`, and an estimate of the filter's error in each cell.

        The estimate comes from how much the coefficients change when the filter's band is halved.
        """
        coefficients = self.coefficients(spectrum)
        change = np.abs(coefficients - self.coefficients(spectrum, 0.5))
        for shift in (1, 2, 4):  # the change oscillates, so take its maximum over 7 cells to each side
            change = np.maximum(change, np.maximum(np.roll(change, shift), np.roll(change, -shift)))
        return coefficients, ERROR_SAFETY_FACTOR * change

    def interpolated(self, coefficients: Array, y: Array) -> Array:
        """Return the spline with these `coefficients` at each y."""
        in_steps = y / self.step
        nearest = np.rint(in_steps)
        polynomials = coefficients[self._covered_cells(nearest.astype(np.int64))] @ _POLYNOMIALS.T
        return as_floats(np.polynomial.polynomial.polyval(in_steps - nearest, polynomials.T, tensor=False))


def _cells_in_use(cell_of_point: Array) -> tuple[Array, Array]:
    """Return an ordered list of cells that includes 0 and every point's, and each point's index in it."""
    first, last = int(cell_of_point.min(initial=0)), int(cell_of_point.max(initial=0))
    if last - first <= len(cell_of_point):  # the whole range is short, and needs no sort
        return np.arange(first, last + 1), cell_of_point - first
    cells, index = np.unique(np.append(cell_of_point, 0), return_inverse=True)
    return cells, index[:-1]


@ignore_float_errors
def one_plus_to_the(deviation: Array, count: int) -> Array:
    """Return (1 + deviation)^count: the transform of the sum of `count` copies, from that of one less 1.

    It works with modulus and phase, since NumPy's complex log1p would lose the digits of a small deviation.
    """
    if count <= MOST_DIRECT_POWER:
        return np.asarray((1 + deviation) ** count)
    squared_modulus_less_1 = np.clip(deviation.real * (2 + deviation.real) + deviation.imag**2, -1, 0)
    log_modulus = np.log1p(squared_modulus_less_1) * (count / 2)
    matters = log_modulus > LOG_NEGLIGIBLE
    phase = count * np.arctan2(deviation.imag[matters], 1 + deviation.real[matters])
    result = np.zeros_like(deviation)
    result[matters] = np.exp(log_modulus[matters] + 1j * phase)
    return result
