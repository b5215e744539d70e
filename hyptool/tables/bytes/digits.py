"""Formats a whole column of numbers as text, in the way that `format_number` formats one.

Formatting with NumPy's `char.mod`, which calls Python for each number, measured over ten times as slow.

1. Each number is rounded to an integer significand of so many digits, and a decimal exponent.
2. The digits are looked up four at a time, and written into a row of fixed width that is full of zeros.
3. The point, the sign and any exponent are added, and the cell is cut out without its trailing zeros.
"""

import sys

import numpy as np

from hyptool.numerics.double_double import LOG10_E
from hyptool.numerics.numbers import format_log
from hyptool.tables.bytes.cells import Bytes, Cells, Floats, Indices, Mask, joined, sliding_windows

MOST_DIGITS = 15  # as many as a double's arithmetic keeps exact
SMALLEST = sys.float_info.min  # below this, a double loses digits
LOWEST_PLAIN_EXPONENT = -4  # 0.0001 is written out, and 1e-5 is not
LOWEST_EXPONENT, HIGHEST_EXPONENT = -324, 308  # of any double
LOWEST_FAST_LOG = -1e14  # below this, the exponent alone takes nearly all the digits of a double

# A number's row holds its sign, digits and point, aligned right, and then has room for its exponent.
_DIGITS_WIDTH, _EXPONENT_WIDTH = 24, 8
_ROW_WIDTH = _DIGITS_WIDTH + _EXPONENT_WIDTH

_POWERS = np.array([float(f"1e{exponent}") for exponent in range(HIGHEST_EXPONENT + 1)])
_EXPONENT_TEXTS = Cells.of([b"e%d" % exponent for exponent in range(LOWEST_EXPONENT, HIGHEST_EXPONENT + 2)])

# For each group of four digits, 0000 to 9999: its text as one 32-bit item, and how many zeros it ends with.
_GROUPS = np.arange(10_000)
_GROUP_DIGITS = _GROUPS[:, None] // [1000, 100, 10, 1] % 10
_GROUP_TEXTS = (_GROUP_DIGITS + ord("0")).astype(np.uint8).view(np.uint32)[:, 0]
_GROUP_TRAILING_ZEROS = np.sum([_GROUPS % 10**place == 0 for place in range(1, 5)], axis=0, dtype=np.intp)


def format_numbers(values: Floats, digits: int, point: bytes, logs: Floats | None = None) -> Cells:
    """Returns the text of each value, to `digits` significant digits and with `point` as its decimal mark.

    The cells of infinities and NaN mean nothing. Where a value is below the smallest double, its natural
    log in `logs` is used instead.
    """
    magnitudes = np.abs(values)
    zero_or_not_finite = np.flatnonzero(~((magnitudes > 0) & (magnitudes < np.inf)))
    magnitudes[zero_or_not_finite] = 1
    significands, exponents = _rounded(magnitudes, digits)
    significands[zero_or_not_finite] = 0
    cells = _as_text(significands, exponents, values < 0, digits, point)
    if logs is None:
        return cells
    tiny = np.flatnonzero(np.abs(values) < SMALLEST)
    tiny = tiny[np.isfinite(logs[tiny])]
    return cells.replaced(tiny, _from_logs(logs[tiny], digits, point)) if len(tiny) else cells


def _rounded(magnitudes: Floats, digits: int) -> tuple[Floats, Indices]:
    """Returns the first `digits` digits of each number as an integer, and the exponent of the first."""
    exponents = np.floor(np.log10(magnitudes)).astype(np.intp)
    scaled = _times_power_of_ten(magnitudes, digits - 1 - exponents)
    too_short = scaled < _POWERS[digits - 1] - 0.05  # the log was rounded up to a whole number
    too_long = scaled >= _POWERS[digits] - 0.5  # the digits will round up to a power of ten
    for rows, correction in ((too_short, -1), (too_long, 1)):
        if rows.any():
            exponents[rows] += correction
            scaled[rows] = _times_power_of_ten(magnitudes[rows], digits - 1 - exponents[rows])
    return np.rint(scaled, out=scaled), exponents


def _times_power_of_ten(values: Floats, powers: Indices) -> Floats:
    """Returns values * 10^powers. A power that is negative, or too high for a double, takes a second step."""
    product: Floats = values * _POWERS.take(powers, mode="clip")
    rows = np.flatnonzero((powers < 0) | (powers > HIGHEST_EXPONENT))
    multipliers = _POWERS.take(powers[rows] - HIGHEST_EXPONENT, mode="clip")  # 1 for a negative power
    divisors = _POWERS.take(-powers[rows], mode="clip")  # 1 for a positive power
    product[rows] *= multipliers / divisors
    return product


def _as_text(significands: Floats, exponents: Indices, negative: Mask, digits: int, point: bytes) -> Cells:
    """Returns the text of numbers that `_rounded` has taken apart."""
    scientific = np.flatnonzero((exponents < LOWEST_PLAIN_EXPONENT) | (exponents >= digits))
    plain_exponents = exponents.copy()  # of the part before any e
    plain_exponents[scientific] = 0
    decimals = digits - 1 - plain_exponents

    # Moving the whole part one place to the left leaves a zero where the point goes: 12.34 is 12034.
    unit = _POWERS.take(decimals)
    whole_part = (np.floor(significands / unit) * unit).astype(np.int64)
    data, trailing_zeros = _digit_rows(significands.astype(np.int64) + 9 * whole_part, digits + 1)

    ends = np.arange(_DIGITS_WIDTH, len(significands) * _ROW_WIDTH, _ROW_WIDTH)
    points = ends - decimals - 1
    data[points] = ord(point)
    starts = points - np.maximum(plain_exponents, 0) - 1
    if negative.any():
        data[starts - 1] = ord("-")  # in every row, but only the negative cells then include it
        starts -= negative
    ends -= np.minimum(trailing_zeros, decimals)
    ends -= trailing_zeros >= decimals  # a whole number loses its point too

    suffixes = _EXPONENT_TEXTS[exponents[scientific] - LOWEST_EXPONENT]
    sliding_windows(data, _EXPONENT_WIDTH)[ends[scientific]] = suffixes.with_excess(_EXPONENT_WIDTH)
    ends[scientific] += suffixes.lengths
    return Cells(data, starts, ends - starts)


def _digit_rows(integers: Indices, digits: int) -> tuple[Bytes, Indices]:
    """Returns a buffer with the digits of each integer in a row of its own, and its trailing zeros' count."""
    count = len(integers)
    text = np.full((count + 1, _ROW_WIDTH // 4), _GROUP_TEXTS[0])  # the extra row is a margin
    groups = []  # the last four digits first
    rest = integers
    for place in range((digits + 3) // 4):
        higher = rest // 10_000
        groups.append(rest - higher * 10_000)
        text[:count, _DIGITS_WIDTH // 4 - 1 - place] = _GROUP_TEXTS.take(groups[-1])
        rest = higher

    trailing_zeros = _GROUP_TRAILING_ZEROS.take(groups[0])
    all_zero_so_far = np.flatnonzero(trailing_zeros == 4)
    for group in groups[1:]:
        more = _GROUP_TRAILING_ZEROS.take(group[all_zero_so_far])
        trailing_zeros[all_zero_so_far] += more
        all_zero_so_far = all_zero_so_far[more == 4]
    return text.view(np.uint8).ravel(), trailing_zeros


def _from_logs(logs: Floats, digits: int, point: bytes) -> Cells:
    """Returns the text of exp(logs) in scientific notation, for numbers below the smallest double."""
    if logs.min() < LOWEST_FAST_LOG:
        return Cells.of([format_log(log, digits).encode().replace(b".", point) for log in logs.tolist()])
    log10 = LOG10_E.times(logs)  # a sum of two doubles, so that its fractional part keeps its digits
    exponents = np.floor(log10.rounded)
    exponents += np.floor(log10.rounded - exponents + log10.rest)
    mantissas = 10 ** (log10.rounded - exponents + log10.rest)
    rounds_to_ten = mantissas >= 10 - 5 * 10.0**-digits
    mantissas[rounds_to_ten] = 1
    mantissa_texts = format_numbers(mantissas, digits, point)
    exponent_texts = format_numbers(exponents + rounds_to_ten, MOST_DIGITS, point)
    return joined([mantissa_texts, b"e", exponent_texts])
