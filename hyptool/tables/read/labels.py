"""Reads cells as categories, such as groups or classes: the distinct names, and a code for each row."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.encoding import as_text
from hyptool.tables.bytes.cells import Cells, Indices, Mask

LONGEST_LABEL = 1000  # bytes; a batch's cells are all padded to the longest
FEW_LABELS = 6  # up to so many, comparing every cell with each measured quicker than hashing
PROBED_CELLS = 500  # the first cells, which show whether a column is likely to have few labels
_UINT64_BYTES = 8  # strings are compared and hashed as integers, so many bytes at a time
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing
_HASH_SHIFT = 29  # mixes a hash's high bits into its low ones, which multiplying never does


@dataclass(frozen=True)
class Labels:
    """Row i holds names[codes[i]]. A code of -1 is a missing cell."""

    codes: Indices
    names: NDArray[np.bytes_]

    def texts(self) -> list[str]:
        """Returns the names as text, with CSV's doubled quotes undone."""
        joined = as_text(b"\0".join(self.names.tolist()))
        return joined.replace('""', '"').split("\0")[: len(self.names)]

    def without(self, missing: frozenset[str]) -> "Labels":
        """Returns the labels with these lower-case words, however capitalised, turned into missing cells."""
        absent = np.flatnonzero(among(self.names, missing))
        if not len(absent):
            return self
        kept = np.delete(np.arange(len(self.names)), absent)
        renumbered = np.full(len(self.names) + 1, -1)  # the extra, last entry keeps code -1 as it is
        renumbered[kept] = np.arange(len(kept))
        return Labels(renumbered[self.codes], self.names[kept])


def among(names: NDArray[np.bytes_], words: Iterable[str]) -> Mask:
    """Returns which names equal one of these lower-case words, ignoring case. Words have under 8 bytes."""
    lower = np.frombuffer(names.astype(f"S{_UINT64_BYTES}").tobytes().lower(), np.uint64)
    known = np.array(list(words), f"S{_UINT64_BYTES}").view(np.uint64)
    found: Mask = (known[:, None] == lower).any(axis=0)
    return found


def distinct(cells: Cells) -> Labels:
    """Returns the cells as labels, whose names are in order of first appearance."""
    if len(cells) and (cells.lengths == 1).all():
        return _factorized_bytes(cells.data.take(cells.starts))
    strings = cells.strings(_padded_width(cells.width()))
    early_names = list(dict.fromkeys(strings[:PROBED_CELLS].tolist()))
    are_few = 0 < len(early_names) <= FEW_LABELS
    if are_few and (labels := _matched(strings, np.array(early_names, strings.dtype))):
        return labels
    return _factorized(strings)


def merge_labels(parts: Sequence[Labels]) -> Labels:
    """Returns the labels of several batches, one after the other, under common codes."""
    names = np.concatenate([np.empty(0, "S1"), *(part.names for part in parts)])
    common = _factorized(names.astype(f"S{_padded_width(names.itemsize)}"))
    codes = [np.empty(0, np.intp)]
    start = 0
    for part in parts:
        end = start + len(part.names)
        renumbered = np.append(common.codes[start:end], -1)  # the last entry keeps code -1 as it is
        codes.append(renumbered[part.codes])
        start = end
    return Labels(np.concatenate(codes), common.names)


def _padded_width(width: int) -> int:
    return math.ceil(width / _UINT64_BYTES) * _UINT64_BYTES


def _factorized_bytes(cells: NDArray[np.uint8]) -> Labels:
    """Returns cells of one byte each, such as 0 and 1, as labels, by a table of all 256 bytes."""
    text = cells.tobytes()
    present = [byte for byte in range(int(cells.min()), int(cells.max()) + 1) if byte in text]
    in_order = sorted(present, key=text.index)
    code_of_byte = np.zeros(256, np.intp)
    code_of_byte[in_order] = range(len(in_order))
    return Labels(code_of_byte.take(cells), np.array(in_order, np.uint8).view("S1"))


def _as_integers(strings: NDArray[np.bytes_]) -> NDArray[np.uint64]:
    """Returns a view with a row of integers for each string, which is padded to a multiple of eight bytes."""
    return strings.view(np.uint64).reshape(len(strings), strings.itemsize // _UINT64_BYTES)


def _matched(strings: NDArray[np.bytes_], names: NDArray[np.bytes_]) -> Labels | None:
    """Returns the padded strings as labels with these few names, or None if some string is none of them."""
    columns = np.ascontiguousarray(_as_integers(strings).T)
    codes = codes_of_matches([(columns == name[:, None]).all(axis=0) for name in _as_integers(names)])
    return None if codes is None else Labels(codes, names)


def codes_of_matches(matches: Sequence[Mask]) -> Indices | None:
    """Returns the index of the one mask that holds each row, of a few masks, or None if a row is in none."""
    codes = np.full(len(matches[0]), -1, np.int8)
    for code, rows in enumerate(matches):
        codes += rows * np.int8(code + 1)
    return None if (codes < 0).any() else codes.astype(np.intp)


def _factorized(strings: NDArray[np.bytes_]) -> Labels:
    """Returns strings, padded to a multiple of eight bytes, as labels in order of first appearance.

    It groups them by a hash, since sorting integers is far quicker than `np.unique` on strings.
    """
    count = len(strings)
    as_integers = _as_integers(strings)
    first_equal = _first_row_with_same_hash(as_integers)
    if not np.array_equal(as_integers.take(first_equal, axis=0), as_integers):  # two strings share a hash
        _, first_rows, inverse = np.unique(strings, return_index=True, return_inverse=True)
        first_equal = first_rows[inverse]
    is_new = first_equal == np.arange(count)
    return Labels((np.cumsum(is_new) - 1)[first_equal], strings[is_new])


def _first_row_with_same_hash(matrix: NDArray[np.uint64]) -> Indices:
    """Returns, for each row of the matrix, the index of the first row that has the same hash."""
    count = len(matrix)
    keys: NDArray[Any] = np.zeros(count, np.uint64)
    for column in matrix.T:
        keys = (keys ^ (keys >> _HASH_SHIFT) ^ column) * _HASH_MULTIPLIER
    # With the row's index in the low bits, one sort gathers equal hashes, each run led by its first row.
    index_bits = count.bit_length()
    keys = ((keys >> index_bits) << index_bits) | np.arange(count, dtype=np.uint64)
    keys.sort()
    rows = (keys & ((1 << index_bits) - 1)).astype(np.intp)
    starts_run = np.append(True, np.diff(keys >> index_bits) != 0)[:count]
    run_starts = np.flatnonzero(starts_run)
    first = np.empty(count, np.intp)
    first[rows] = np.repeat(rows[run_starts], np.diff(run_starts, append=count))
    return first
