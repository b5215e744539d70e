"""Whole columns of numbers as text, spelt as `format_number` spells one."""

import sys

import numpy as np

from hyptool.numerics.double_double import LOG10_E
from hyptool.numerics.numbers import format_log
from hyptool.tables.bytes.cells import Cells, Floats, Indices, Mask, joined, windows

MOST_DIGITS = 15  # as many as a double's arithmetic keeps exact
SMALLEST = sys.float_info.min
LOWEST_PLAIN_EXPONENT = -4

_ROW = 32  # bytes for a number: 24 of sign, digits and point, and 8 of exponent
_END = 24
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(309)])
_GROUPS = np.arange(10_000)
_FOUR_DIGITS = (_GROUPS[:, None] // [1000, 100, 10, 1] % 10 + ord("0")).astype(np.uint8).view(np.uint32)[:, 0]
_TRAILING_ZEROS = sum((_GROUPS % 10**place == 0).astype(np.intp) for place in range(1, 5))
_EXPONENTS = Cells.of([b"e%d" % exponent for exponent in range(-324, 310)])


def format_numbers(values: Floats, digits: int, point: bytes, logs: Floats | None = None) -> Cells:
    """To so many significant digits. Only finite values give meaningful cells.

    Where a value is below the smallest double, its natural log in `logs` is used instead.
    """
    size = np.abs(values)
    unusual = np.flatnonzero(~((size > 0) & (size < np.inf)))
    size[unusual] = 1
    mantissas, exponents = _scientific(size, digits)
    mantissas[unusual] = 0
    cells = _spelt(mantissas, exponents, values < 0, digits, point)
    if logs is None:
        return cells
    tiny = np.flatnonzero(np.abs(values) < SMALLEST)
    tiny = tiny[np.isfinite(logs[tiny])]
    return cells.replaced(tiny, _from_logs(logs[tiny], digits, point)) if len(tiny) else cells


def _scientific(size: Floats, digits: int) -> tuple[Floats, Indices]:
    """Whole mantissas of so many digits, and the exponent of their first digit."""
    exponents = np.floor(np.log10(size)).astype(np.intp)
    scaled = _shifted(size, digits - 1 - exponents)
    # The log may round up to a whole number, and the mantissa to a power of ten.
    for rows, step in ((scaled < _POWERS[digits - 1] - 0.05, -1), (scaled >= _POWERS[digits] - 0.5, 1)):
        if rows.any():
            exponents[rows] += step
            scaled[rows] = _shifted(size[rows], digits - 1 - exponents[rows])
    return np.rint(scaled, out=scaled), exponents


def _shifted(size: Floats, places: Indices) -> Floats:
    shifted: Floats = size * _POWERS.take(places, mode="clip")
    far = np.flatnonzero((places < 0) | (places > 308))
    shifted[far] *= _POWERS.take(places[far] - 308, mode="clip") / _POWERS.take(-places[far], mode="clip")
    return shifted


def _spelt(mantissas: Floats, exponents: Indices, negative: Mask, digits: int, point: bytes) -> Cells:
    count = len(mantissas)
    scientific = np.flatnonzero((exponents < LOWEST_PLAIN_EXPONENT) | (exponents >= digits))
    shown = exponents.copy()
    shown[scientific] = 0
    decimals = digits - 1 - shown
    unit = _POWERS.take(decimals)
    # Moving the whole part one place to the left leaves a zero where the point goes.
    rest = mantissas.astype(np.int64) + 9 * (np.floor(mantissas / unit) * unit).astype(np.int64)

    text = np.full((count + 1, _ROW // 4), _FOUR_DIGITS[0])
    groups = []
    for place in range(digits // 4 + 1):
        higher = rest // 10_000
        groups.append(rest - higher * 10_000)
        text[:count, _END // 4 - 1 - place] = _FOUR_DIGITS.take(groups[-1])
        rest = higher
    zeros = np.take(_TRAILING_ZEROS, groups[0])
    rows = np.flatnonzero(zeros == 4)
    for group in groups[1:]:
        more = np.take(_TRAILING_ZEROS, group[rows])
        zeros[rows] += more
        rows = rows[more == 4]

    data = text.view(np.uint8).ravel()
    ends = np.arange(_END, count * _ROW, _ROW)
    points = ends - decimals - 1
    data[points] = ord(point)
    starts = points - np.maximum(shown, 0) - 1
    if negative.any():
        data[starts - 1] = ord("-")
        starts -= negative
    ends -= np.minimum(zeros, decimals) + (zeros >= decimals)
    suffixes = _EXPONENTS[exponents[scientific] + 324]
    windows(data, _ROW - _END)[ends[scientific]] = suffixes.widened(_ROW - _END)
    ends[scientific] += suffixes.lengths
    return Cells(data, starts, ends - starts)


def _from_logs(logs: Floats, digits: int, point: bytes) -> Cells:
    if logs.min() < -1e14:  # the exponent alone has more digits than a double
        return Cells.of([format_log(log, digits).encode().replace(b".", point) for log in logs.tolist()])
    log10 = LOG10_E.times(logs)
    exponents = np.floor(log10.rounded)
    exponents += np.floor(log10.rounded - exponents + log10.rest)
    mantissas = 10 ** (log10.rounded - exponents + log10.rest)
    carry = mantissas >= 10 - 5 * 10.0**-digits
    mantissas[carry] = 1
    return joined(
        [
            format_numbers(mantissas, digits, point),
            b"e",
            format_numbers(exponents + carry, MOST_DIGITS, point),
        ]
    )
