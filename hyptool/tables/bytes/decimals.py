"""Parses a whole column of cells such as -12.345 and 5e-08 into the doubles that `float` would give.

NumPy's own conversion of strings measured over four times as slow, and knows no decimal comma.

1. Each cell is split at its `e`, if it has one, into a mantissa and an exponent.
2. The digits of each part become one integer, so that the number is significand * 10^power.
3. That product is rounded correctly: by one division where both factors are exact doubles, and
   otherwise in extended precision.

Cells that these steps cannot settle are marked, for the caller to parse in another way.
"""

import math
from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hyptool.tables.bytes.cells import Bytes, Cells, Floats, Indices, Mask, sliding_windows

WORD = 8  # bytes in a 64-bit integer: digits are read so many at a time
MOST_WORDS = 3  # enough for the 19 digits that a 64-bit integer holds, and the point
SHORT_COUNT = 3  # bytes; up to so many, reading digit by digit measured several times as quick
SAMPLED_CELLS = 500  # which show whether a column has exponents
TOP_WORD_LIMIT = 900  # with 16 more digits after it, a smaller number fits 63 bits
FARTHEST_POWER = 280  # within it, no step below overflows or loses bits
LARGEST_EXACT_POWER = 22  # 10^23 is not a double
LARGEST_EXACT_INTEGER = 2**53
PRODUCT_ERROR = 2.0**-72  # bounds the relative error of the product in extended precision

_EXACT_POWERS = np.array([float(10**n) for n in range(LARGEST_EXACT_POWER + 1)])
_LOWER_CASE_BIT = 0x20


class _Digits(NamedTuple):
    """Numbers without exponents. Each is significand / 10^decimals, with its sign."""

    significand: NDArray[np.uint64]
    decimals: NDArray[np.uint8]
    negative: Mask
    valid: Mask  # elsewhere the other fields mean nothing


def read_decimals(cells: Cells, point: bytes) -> tuple[Floats, Mask]:
    """Returns a double for each cell, and a mask of the cells for which that double is right.

    The mask holds nearly all plain numbers of up to 19 digits. `point` is the decimal point or comma.
    """
    if cells.width() <= SHORT_COUNT:
        counts, are_counts = _read_short_counts(cells)
        if are_counts.all():
            return counts, are_counts

    # Rare exponents are quicker to leave to the caller than to search for. An odd step meets both odd and
    # even rows.
    sampled, _ = _find_exponents(cells[:: len(cells) // SAMPLED_CELLS | 1])
    scientific, exponent_lengths = _find_exponents(cells if len(sampled) else cells[:0])
    mantissas = Cells(cells.data, cells.starts, cells.lengths.copy())
    mantissas.lengths[scientific] -= exponent_lengths + 1
    significands, decimals, negative, valid = _read_digits(mantissas, point)
    powers = -decimals.astype(np.intp)
    if len(scientific):
        after_e = cells.starts[scientific] + mantissas.lengths[scientific] + 1
        exponents = _read_digits(Cells(cells.data, after_e, exponent_lengths), None)
        powers[scientific] += exponents.significand.view(np.int64) * _signs(exponents.negative)
        valid[scientific] &= exponents.valid & (np.abs(powers[scientific]) <= FARTHEST_POWER)

    # Where both the digits and the power of ten are exact doubles, one division rounds right (Clinger, 1990).
    values = significands.view(np.int64) / _EXACT_POWERS.take(-powers, mode="clip")
    inexact = (significands > LARGEST_EXACT_INTEGER) | (powers > 0) | (powers < -LARGEST_EXACT_POWER)
    hard = np.flatnonzero(valid & inexact)
    if len(hard):
        values[hard], valid[hard] = _times_power_of_ten(significands.view(np.int64)[hard], powers[hard])
    if negative.any():
        values *= _signs(negative)
    return values, valid


def _read_short_counts(cells: Cells) -> tuple[Floats, Mask]:
    """Returns the value of each cell that is a few digits and nothing else, and which cells those are."""
    values = np.zeros(len(cells), np.int16)
    valid = cells.lengths > 0
    for place in range(cells.width()):
        digit = cells.data[place:].take(cells.starts, mode="clip") - np.uint8(ord("0"))
        inside = cells.lengths > place
        valid &= (digit < 10) | ~inside
        values += inside * (9 * values + digit)
    return values.astype(np.float64), valid


def _signs(negative: Mask) -> NDArray[Any]:
    return 1 - 2 * negative.view(np.int8)


def _aligned_right(cells: Cells, width: int) -> Bytes:
    """Returns a flat array with a row for each cell: the `width` bytes that end where the cell ends.

    The row is wrong for a cell that ends within the first `width` bytes of the buffer.
    """
    rows = sliding_windows(cells.data, width)[np.maximum(cells.starts + cells.lengths - width, 0)]
    return np.frombuffer(rows, np.uint8)


def _bit_masks(flags: Mask, width: int) -> NDArray[Any]:
    """Returns an integer for each row of `width` flags, with a bit for each flag and the last one lowest."""
    packed = np.append(np.packbits(flags), np.zeros(3, np.uint8))  # so that the last row has 32 bits too
    rows: NDArray[Any] = np.ndarray(len(flags) // width, ">u4", packed, strides=(width // WORD,))
    return rows.astype(np.uint32) >> (32 - width)


@cache
def _suffix_masks(width: int) -> NDArray[Any]:
    """Returns an array whose item n is a row of `width` bytes: zeros, and then n times 0xFF."""
    return np.array([bytes(width - n) + b"\xff" * n for n in range(width + 1)], f"V{width}")


def _keep_last(text: Bytes, counts: NDArray[Any], width: int) -> None:
    """Sets all but the last counts[i] bytes of row i to zero."""
    text &= _suffix_masks(width).take(counts, mode="clip").view(np.uint8)


def _find_exponents(cells: Cells) -> tuple[Indices, Indices]:
    """Returns the rows that have an e or E among their last 8 bytes, and how many bytes follow it."""
    is_e = (_aligned_right(cells, WORD) | _LOWER_CASE_BIT) == ord("e")
    e_bits = np.packbits(is_e)  # a byte for each row
    rows = np.flatnonzero(e_bits != 0)
    trailing_zero_bits = ~e_bits[rows] & (e_bits[rows] - 1)
    lengths = np.bitwise_count(trailing_zero_bits).astype(np.intp)
    inside = lengths < cells.lengths[rows]  # otherwise the e comes before the cell
    return (rows, lengths) if inside.all() else (rows[inside], lengths[inside])


def _read_digits(cells: Cells, point: bytes | None) -> _Digits:
    """Reads cells that hold an optional sign, then digits with at most one `point`. None allows no point."""
    first = cells.data.take(cells.starts)
    negative = first == ord("-")
    lengths = cells.lengths - (negative | (first == ord("+")))
    words = min(MOST_WORDS, math.ceil(int(lengths.max(initial=1)) / WORD))
    width = WORD * words

    # Each row becomes the values of its digits, with zeros in front. Any other byte is then above 9.
    digits = _aligned_right(cells, width)
    digits -= np.uint8(ord("0"))
    _keep_last(digits, lengths, width)
    non_digit_bits = _bit_masks(digits > 9, width)
    if point:
        point_bits = _bit_masks(digits == np.uint8((ord(point) - ord("0")) % 256), width)
    else:
        point_bits = np.zeros_like(non_digit_bits)

    has_point = point_bits != 0
    has_a_digit = lengths > has_point
    at_most_one_point = point_bits & (point_bits - 1) == 0
    fits_its_row = (lengths <= width) & (cells.starts + cells.lengths >= width)
    valid = (non_digit_bits == point_bits) & at_most_one_point & has_a_digit & fits_its_row

    after_point = np.bitwise_count(point_bits - 1)  # 32, so the whole row, if there is no point
    if point:
        _remove_point(digits, after_point, width)
    significands, *lower_words = _word_values(digits).reshape(-1, words).T
    if words == MOST_WORDS:
        valid &= significands < TOP_WORD_LIMIT
    for word in lower_words:
        significands = significands * 10**WORD + word
    return _Digits(significands, after_point * has_point, negative, valid)


def _remove_point(digits: Bytes, after_point: NDArray[Any], width: int) -> None:
    """Moves the digits before the point of each row one place to the right, over the point."""
    shifted = np.empty_like(digits)
    shifted[1:] = digits[:-1]
    shifted[::width] = 0
    # ((a ^ b) & mask) ^ b takes a where the mask is set, and b elsewhere.
    digits ^= shifted
    _keep_last(digits, after_point, width)
    digits ^= shifted


def _word_values(digits: Bytes) -> NDArray[np.uint64]:
    """Returns the number that each 8 consecutive digits make, overwriting the digits.

    Neighbours merge into numbers of two digits, then four, then eight. Each pair is viewed as one integer,
    whose upper half a multiplication turns into 10^size * left + right (Lemire, 2021).
    """
    for size in (1, 2, 4):
        bits = 8 * size
        pairs = digits.view(f"<u{2 * size}")
        pairs *= (10**size << bits) + 1
        pairs >>= bits
    return digits.view("<u8")


def _first_26_bits(values: Any) -> Any:
    """Returns the doubles with the last 27 of their 53 significant bits set to zero."""
    return (values.view(np.int64) & np.int64(-1 << 27)).view(np.float64)


@cache
def _split_power_of_ten(exponent: int) -> tuple[float, float]:
    """Returns the first 26 bits of 10^exponent, and the rest."""
    power = Fraction(10) ** exponent
    high = float(_first_26_bits(np.float64(power)))
    return high, float(power - Fraction(high))


def _times_power_of_ten(significands: NDArray[np.int64], powers: Indices) -> tuple[Floats, Mask]:
    """Returns the doubles nearest to significand * 10^power, and whether each is certain.

    Both factors are split into a high part of 26 bits and a low part. The high parts have an exact product
    (Dekker, 1971). With the other terms, 75 bits are right, which settles the rounding unless the number
    is all but halfway between two doubles.
    """
    least, greatest = int(powers.min()), int(powers.max())
    highs, lows = np.array([_split_power_of_ten(n) for n in range(least, greatest + 1)]).T
    index = powers - least
    power_high, power_low = highs.take(index), lows.take(index)
    high = _first_26_bits(significands.astype(np.float64))
    low = significands - high.astype(np.int64)

    leading = high * power_high
    rest = low * (power_high + power_low) + high * power_low
    error = leading * PRODUCT_ERROR
    values = leading + (rest + error)
    return values, values == leading + (rest - error)
