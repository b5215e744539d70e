"""Sorting by family and then by p.

A pair is a family's number and a key. It is held as the complex number family + key i, which NumPy
compares in just that order: so one running minimum or one binary search serves all families at once.
With a single family, the pair is the bare key.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.multiple.scales import Floats

Integers = NDArray[np.int64]
Pairs = NDArray[Any]

STRIDE = 1 << 15  # so many doubles, with their intermediate results, stay in the processor's cache


def paired(families: Any, keys: Floats) -> Pairs:
    if np.ndim(families) == 0:
        return keys
    pairs = np.empty(len(keys), np.complex128)
    pairs.real, pairs.imag = families, keys
    return pairs


def keys_of(pairs: Pairs) -> Floats:
    return pairs.imag if pairs.dtype.kind == "c" else pairs


def families_of(pairs: Pairs) -> Any:
    """An index into any array that has an entry for each family."""
    return pairs.real.astype(np.int64) if pairs.dtype.kind == "c" else 0


def strides(length: int) -> Iterator[slice]:
    return (slice(start, min(start + STRIDE, length)) for start in range(0, length, STRIDE))


def spans(starts: Integers, lengths: Integers) -> Integers:
    """The ranges from each start, of each length, one after another."""
    indices: Integers = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths) + np.arange(lengths.sum())
    return indices


def joined(arrays: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def distinct(ordered: NDArray[Any]) -> NDArray[Any]:
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered


def sort(pairs: Pairs) -> tuple[Pairs, Integers]:
    """The pairs in order, and where each came from. Missing ones are left out.

    Several times as fast as argsort: NumPy's vectorised sort orders integers that hold the family, the
    key's leading bits and the position. The few pairs that differ only in later bits are then put right.
    """
    keys = keys_of(pairs)
    if not len(keys):
        return pairs, np.zeros(0, np.int64)
    position_bits = len(keys).bit_length()
    family_bits = int(pairs.real.max()).bit_length() if pairs is not keys else 0
    packed, present = np.empty(len(keys), np.int64), 0
    for part in strides(len(keys)):
        bits = _ordered_bits(keys[part]) >> (position_bits + family_bits)
        if family_bits:
            bits |= families_of(pairs[part]) << (63 - position_bits - family_bits)
        bits <<= position_bits
        bits |= np.arange(part.start, part.stop)
        if (missing := np.isnan(keys[part])).any():
            bits = bits[~missing]
        packed[present : present + len(bits)] = bits
        present += len(bits)
    packed = packed[:present]
    packed.sort()

    mask = (1 << position_bits) - 1
    ordered = np.empty(present, pairs.dtype)
    for part in strides(present):
        pairs.take(packed[part] & mask, out=ordered[part], mode="clip")
    alike = distinct(packed[:-1][ordered[1:] < ordered[:-1]] & ~mask)
    starts = packed.searchsorted(alike)
    unsettled = spans(starts, packed.searchsorted(alike | mask, "right") - starts)
    settled = unsettled[ordered[unsettled].argsort(kind="stable")]
    packed &= mask
    ordered[unsettled], packed[unsettled] = ordered[settled], packed[settled]
    return ordered, packed


def _ordered_bits(keys: Floats) -> Integers:
    """Non-negative integers that never fall as the keys rise."""
    bits = keys.view(np.int64)
    signed: Integers = bits ^ ((bits >> 63) & np.iinfo(np.int64).max)
    return (signed >> 1) + (1 << 62)
