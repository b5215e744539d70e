"""Cells as categories: groups, classes and named outcomes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.encoding import as_text
from hyptool.tables.bytes.cells import Cells, Indices, Mask

LONGEST_LABEL = 1000
_WORD = 8
_ODD_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Labels:
    """Row i holds names[codes[i]]. A code of -1 is a missing cell."""

    codes: Indices
    names: NDArray[np.bytes_]

    def texts(self) -> list[str]:
        joined = as_text(b"\0".join(self.names.tolist()))
        return joined.replace('""', '"').split("\0")[: len(self.names)]

    def without(self, missing: frozenset[str]) -> "Labels":
        """With these words, in any case, as missing cells."""
        absent = np.flatnonzero(among(self.names, missing))
        if not len(absent):
            return self
        kept = np.delete(np.arange(len(self.names)), absent)
        renumbered = np.full(len(self.names) + 1, -1)
        renumbered[kept] = np.arange(len(kept))
        return Labels(renumbered[self.codes], self.names[kept])


def among(names: NDArray[np.bytes_], words: Iterable[str]) -> Mask:
    """Which names are, in any case, one of these words of under eight letters."""
    lower = np.frombuffer(names.astype(f"S{_WORD}").tobytes().lower(), np.uint64)
    known = np.array(list(words), f"S{_WORD}").view(np.uint64)
    found: Mask = (known[:, None] == lower).any(axis=0)
    return found


def distinct(cells: Cells) -> Labels:
    """The different cells, in the order in which they first appear."""
    if len(cells) and (cells.lengths == 1).all():  # such as 0 and 1
        found = cells.data.take(cells.starts)
        seen = sorted(np.flatnonzero(np.bincount(found)).tolist(), key=found.tobytes().index)
        codes = np.zeros(256, np.intp)
        codes[seen] = range(len(seen))
        return Labels(codes.take(found), np.array(seen, np.uint8).view("S1"))
    return _factorized(cells.strings(_whole_words(cells.width())))


def merge_labels(parts: Sequence[Labels]) -> Labels:
    """The labels of several batches, one after the other, under common codes."""
    names = np.concatenate([np.empty(0, "S1"), *(part.names for part in parts)])
    common = _factorized(names.astype(f"S{_whole_words(names.itemsize)}"))
    ends = np.cumsum([len(part.names) for part in parts])
    codes = [
        np.append(common.codes[end - len(part.names) : end], -1)[part.codes]
        for part, end in zip(parts, ends, strict=True)
    ]
    return Labels(np.concatenate([np.empty(0, np.intp), *codes]), common.names)


def _whole_words(width: int) -> int:
    return -(-width // _WORD) * _WORD


def _factorized(strings: NDArray[np.bytes_]) -> Labels:
    """Sorts integers that hold a hash above the row number, which is far quicker than sorting strings."""
    count = len(strings)
    words = strings.view(np.uint64).reshape(count, strings.itemsize // _WORD)
    keys: NDArray[Any] = np.zeros(count, np.uint64)
    for word in words.T:
        keys = (keys ^ (keys >> 29) ^ word) * _ODD_MULTIPLIER
    bits = count.bit_length()
    keys = keys >> bits << bits | np.arange(count, dtype=np.uint64)
    keys.sort()
    rows = (keys & ((1 << bits) - 1)).astype(np.intp)
    starts = np.flatnonzero(np.append(True, np.diff(keys >> bits) != 0)[:count])
    first = np.empty(count, np.intp)  # for each row, the first that equals it
    first[rows] = np.repeat(rows[starts], np.diff(starts, append=count))
    if not np.array_equal(words.take(first, axis=0), words):  # two strings share a hash
        _, firsts, inverse = np.unique(strings, return_index=True, return_inverse=True)
        first = firsts[inverse]
    new = first == np.arange(count)
    return Labels((np.cumsum(new) - 1)[first], strings[new])
