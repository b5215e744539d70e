"""Fourier transforms of weighted points, on a periodic grid.

Points are spread by a B-spline, which is then divided out. That keeps their first eight moments, where
plain binning would add variance with every term of a sum.
"""

import math
from functools import cached_property

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors

ORDER = 9
MARGIN = 256  # steps, within which the ringing of the filter dies away
_OFFSETS = np.arange(ORDER) - ORDER // 2


def _spline_pieces() -> Array:
    """Row p, column k: the coefficient of u^p in the B-spline at _OFFSETS[k] - u, for |u| <= 1/2."""
    degree = ORDER - 1

    def coefficient(power: int, offset: int) -> float:
        knots = [(j, 2 * offset + ORDER - 2 * j) for j in range(ORDER + 1)]
        total = sum((-1) ** j * math.comb(ORDER, j) * a ** (degree - power) for j, a in knots if a > 0)
        return float(total * math.comb(degree, power) * (-2) ** power / (math.factorial(degree) << degree))

    return as_floats([[coefficient(power, int(offset)) for offset in _OFFSETS] for power in range(ORDER)])


_PIECES = _spline_pieces()


class FourierGrid:
    def __init__(self, size: int, step: float) -> None:
        self.size, self.step = size, step
        self.angles = np.arange(size // 2 + 1) * (2 * math.pi / size)  # frequency times step

    @cached_property
    def _spline(self) -> Array:
        at_knots = _PIECES[0, ORDER // 2 :] * np.where(_OFFSETS[ORDER // 2 :], 2, 1)
        return as_floats(np.polynomial.chebyshev.chebval(np.cos(self.angles), at_knots))

    def deviation(self, y: Array, w: Array) -> Array:
        """The sum of w (exp(-i frequency y) - 1), which keeps its digits when all y are near 0."""
        scaled = y / self.step
        cells = np.rint(scaled)
        u, cells = scaled - cells, cells.astype(np.int64)
        first, last = int(cells.min(initial=0)), int(cells.max(initial=0))
        if last - first > len(y):
            used, index = np.unique(np.append(cells, 0), return_inverse=True)
            index = index[:-1]
        else:
            used, index = np.arange(first, last + 1), cells - first
        moments = np.empty((len(used), ORDER))
        for power in range(ORDER):
            moments[:, power] = np.bincount(index, w, len(used))
            w = w * u
        moments[used == 0, 0] = -moments[used != 0, 0].sum()
        places = (used[:, None] + _OFFSETS) & (self.size - 1)
        spread = np.bincount(places.ravel(), (moments @ _PIECES).ravel(), self.size)
        return np.asarray(np.fft.rfft(spread) / self._spline)

    def coefficients(self, spectrum: Array, band: float = 1.0) -> Array:
        """Of the spline through the function with this transform, smoothed over about 1 / band steps."""
        passed = np.exp(-((self.angles / (1.6 * band)) ** 12))
        return np.fft.irfft(spectrum * (passed / self._spline), self.size)

    def inverted(self, spectrum: Array) -> tuple[Array, Array]:
        """The `coefficients`, and the filter's error in each cell, from the change on halving its band."""
        coefficients = self.coefficients(spectrum)
        change = np.abs(coefficients - self.coefficients(spectrum, 0.5))
        for shift in (1, 2, 4):
            change = np.maximum(change, np.maximum(np.roll(change, shift), np.roll(change, -shift)))
        return coefficients, 3 * change

    def interpolated(self, coefficients: Array, y: Array) -> Array:
        scaled = y / self.step
        cells = np.rint(scaled)
        pieces = coefficients[(cells.astype(np.int64)[:, None] + _OFFSETS) & (self.size - 1)] @ _PIECES.T
        return as_floats(np.polynomial.polynomial.polyval(scaled - cells, pieces.T, tensor=False))


@ignore_float_errors
def power(deviation: Array, count: int) -> Array:
    """(1 + deviation)^count. NumPy's complex log1p would lose the digits of a small deviation."""
    if count <= 16:
        return np.asarray((1 + deviation) ** count)
    log_size = np.log1p(np.clip(deviation.real * (2 + deviation.real) + deviation.imag**2, -1, 0)) * (
        count / 2
    )
    result, seen = np.zeros_like(deviation), log_size > -60
    turn = count * np.arctan2(deviation.imag[seen], 1 + deviation.real[seen])
    result[seen] = np.exp(log_size[seen] + 1j * turn)
    return result
