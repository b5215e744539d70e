"""Whole columns of cells such as -12.345 and 5e-08, as the doubles that `float` gives."""

from fractions import Fraction
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hyptool.tables.bytes.cells import Bytes, Cells, Floats, Indices, Mask, windows

WORD = 8
MOST_WORDS = 3
FARTHEST_POWER = 280  # within it, no step below overflows or loses bits

_EXACT_POWERS = np.array([float(10**n) for n in range(23)])
_FIRST_26_BITS = np.int64(-1 << 27)


class _Digits(NamedTuple):
    whole: NDArray[np.uint64]  # the digits without their point
    places: NDArray[np.uint8]  # after the point
    negative: Mask
    read: Mask


def read_decimals(cells: Cells, point: bytes) -> tuple[Floats, Mask]:
    """The values, and which cells they hold for: nearly all plain numbers of up to 19 digits."""
    if (cells.lengths == 1).all():  # such as 0 and 1
        digit = cells.data.take(cells.starts) - np.uint8(ord("0"))
        return digit.astype(np.float64), digit < 10
    rows, lengths = _exponents(cells)
    mantissas = Cells(cells.data, cells.starts, cells.lengths.copy())
    mantissas.lengths[rows] -= lengths + 1
    whole, places, negative, read = _digits(mantissas, point)
    powers = -places.astype(np.intp)
    if len(rows):
        exponent = _digits(Cells(cells.data, cells.starts[rows] + mantissas.lengths[rows] + 1, lengths), None)
        powers[rows] += exponent.whole.view(np.int64) * (1 - 2 * exponent.negative)
        read[rows] &= exponent.read & (np.abs(powers[rows]) <= FARTHEST_POWER)
    # Where both the digits and the power of ten are exact doubles, one division rounds right (Clinger, 1990).
    values = whole.view(np.int64) / _EXACT_POWERS.take(-powers, mode="clip")
    if len(hard := np.flatnonzero(read & ((whole > 2**53) | (powers > 0) | (powers < -22)))):
        values[hard], read[hard] = _scaled(whole.view(np.int64)[hard], powers[hard])
    if negative.any():
        values *= 1 - 2 * negative.view(np.int8)
    return values, read


def _aligned_right(cells: Cells, width: int) -> Bytes:
    """So many bytes up to the end of each cell. Too near the start of the data, they are wrong."""
    rows = windows(cells.data, width)[np.maximum(cells.starts + cells.lengths - width, 0)]
    return np.frombuffer(rows, np.uint8)


def _bits(flags: Mask, width: int) -> NDArray[Any]:
    """A bit for each byte of a row, the last one lowest."""
    packed = np.append(np.packbits(flags), np.zeros(3, np.uint8))
    rows: NDArray[Any] = np.ndarray(len(flags) // width, ">u4", packed, strides=(width // WORD,))
    return rows.astype(np.uint32) >> (32 - width)


@cache
def _last_bytes(width: int) -> NDArray[Any]:
    return np.array([bytes(width - n) + b"\xff" * n for n in range(width + 1)], f"V{width}")


def _only_last(text: Bytes, counts: NDArray[Any], width: int) -> Bytes:
    text &= _last_bytes(width).take(counts, mode="clip").view(np.uint8)
    return text


def _exponents(cells: Cells) -> tuple[Indices, Indices]:
    """The rows with an e near their end, and how many bytes follow it."""
    marks = np.packbits(_aligned_right(cells, WORD) | 0x20 == ord("e"))
    rows = np.flatnonzero(marks != 0)
    lengths = np.bitwise_count(~marks[rows] & (marks[rows] - 1)).astype(np.intp)
    inside = lengths < cells.lengths[rows]
    return (rows, lengths) if inside.all() else (rows[inside], lengths[inside])


def _digits(cells: Cells, point: bytes | None) -> _Digits:
    first = cells.data.take(cells.starts)
    negative = first == ord("-")
    lengths = cells.lengths - (negative | (first == ord("+")))
    width = WORD * min(MOST_WORDS, -(-int(lengths.max(initial=1)) // WORD))
    digits = _aligned_right(cells, width)
    digits -= np.uint8(ord("0"))
    others = _bits(_only_last(digits, lengths, width) > 9, width)
    points = _bits(digits == np.uint8(ord(point) - ord("0") + 256), width) if point else 0 * others
    pointed = points != 0
    read = (others == points) & (points & (points - 1) == 0) & (lengths > pointed) & (lengths <= width)
    read &= cells.starts + cells.lengths >= width
    places = np.bitwise_count(points - 1)  # 32 without a point

    if point:  # the digits before it move one place to the right
        moved = np.empty_like(digits)
        moved[1:] = digits[:-1]
        moved[::width] = 0
        digits ^= moved
        digits = _only_last(digits, places, width)
        digits ^= moved
    for size in (1, 2, 4):  # neighbours merge: into numbers of two digits, then of four, then of eight
        merged = digits.view(f"<u{2 * size}")
        merged *= 10**size << 8 * size | 1
        merged >>= 8 * size
    whole, *lower = digits.view("<u8").reshape(-1, width // WORD).T
    if width == WORD * MOST_WORDS:
        read &= whole < 900  # so that all fit 63 bits
    for eight in lower:
        whole = whole * 10**8 + eight
    return _Digits(whole, places * pointed, negative, read)


@cache
def _power_of_ten(exponent: int) -> tuple[float, float]:
    """Its first 26 bits, and the rest."""
    power = Fraction(10) ** exponent
    first = float((np.float64(power).view(np.int64) & _FIRST_26_BITS).view(np.float64))
    return first, float(power - Fraction(first))


def _scaled(whole: NDArray[np.int64], powers: Indices) -> tuple[Floats, Mask]:
    """The doubles nearest to whole * 10^power, and whether each is certain.

    Two factors of 26 bits have an exact product (Dekker, 1971). With the rest, 75 bits are right, which
    settles the rounding unless the number is all but halfway between two doubles.
    """
    least = int(powers.min())
    firsts, rests = np.array([_power_of_ten(n) for n in range(least, int(powers.max()) + 1)]).T
    first, rest = firsts.take(powers := powers - least), rests.take(powers)
    head = (whole.astype(np.float64).view(np.int64) & _FIRST_26_BITS).view(np.float64)
    tail = (whole - head.astype(np.int64)) * (first + rest) + head * rest
    head *= first
    doubt = head * 2.0**-72
    values = head + (tail + doubt)
    return values, values == head + (tail - doubt)
