"""Regions, such as a rule's rejection region: sets of values, made of intervals or of labels.

For a law whose outcomes are words, `labels` lists them all, and the number i stands for labels[i].
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import format_number


@dataclass(frozen=True)
class Interval:
    """An interval of the real line. An end of None is infinite, and a closed end belongs to the interval."""

    low: float | None
    high: float | None
    low_closed: bool = False
    high_closed: bool = False

    @classmethod
    def between(cls, low: float, high: float, low_closed: bool, high_closed: bool) -> "Interval":
        """The interval between two floats, which may be infinite."""
        has_low, has_high = math.isfinite(low), math.isfinite(high)
        return cls(
            float(low) if has_low else None,
            float(high) if has_high else None,
            has_low and bool(low_closed),
            has_high and bool(high_closed),
        )

    def ends(self) -> tuple[float, float]:
        """The two ends as floats, with infinities in place of None."""
        low = -math.inf if self.low is None else self.low
        high = math.inf if self.high is None else self.high
        return low, high

    def contains(self, x: Array) -> Array:
        """Whether each x is inside. An unbounded interval includes its infinity, as log L may be infinite."""
        low, high = self.ends()
        above_low = x >= low if self.low_closed or self.low is None else x > low
        below_high = x <= high if self.high_closed or self.high is None else x < high
        return np.asarray(above_low & below_high)

    def text(self, name: str, digits: int | None) -> str:
        """The interval as a condition on `name`, such as `1 < x <= 2`. Whole ends are never rounded."""
        low, high = (
            format_number(end, None if end % 1 == 0 and abs(end) < 1e15 else digits) for end in self.ends()
        )
        upper_condition = f"{name} {'<=' if self.high_closed else '<'} {high}"
        if self.low is None:
            return "always" if self.high is None else upper_condition
        if self.high is None:
            return f"{name} {'>=' if self.low_closed else '>'} {low}"
        if self.low == self.high:
            return f"{name} = {low}"
        return f"{low} {'<=' if self.low_closed else '<'} {upper_condition}"


@dataclass(frozen=True)
class Label:
    """One outcome that is a word."""

    value: str


Piece = Interval | Label
Region = tuple[Piece, ...]  # sorted and disjoint


def contains(region: Iterable[Piece], x: Array, labels: tuple[str, ...] = ()) -> Array:
    """Whether each x is in the region. With `labels`, x holds indexes into them."""
    pieces = list(region)
    if labels:
        chosen = {piece.value for piece in pieces if isinstance(piece, Label)}
        return np.isin(x, [place for place, label in enumerate(labels) if label in chosen])
    inside = (piece.contains(x) for piece in pieces if isinstance(piece, Interval))
    return reduce(np.logical_or, inside, np.zeros(np.shape(x), bool))


def union(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    """The union as sorted, disjoint intervals, none of them empty."""
    joined: list[Interval] = []
    for piece in sorted(intervals, key=lambda piece: (piece.ends()[0], not piece.low_closed)):
        low, high = piece.ends()
        if low > high or (low == high and not (piece.low_closed and piece.high_closed)):
            continue
        if not joined or _gap_between(joined[-1], piece):
            joined.append(piece)
            continue
        last = joined[-1]
        _, last_high = last.ends()
        if high > last_high or (high == last_high and piece.high_closed and not last.high_closed):
            joined[-1] = Interval(last.low, piece.high, last.low_closed, piece.high_closed)
    return tuple(joined)


def _gap_between(first: Interval, second: Interval) -> bool:
    """Whether some point lies after the first interval and before the second."""
    _, end = first.ends()
    start, _ = second.ends()
    return end < start or (end == start and not (first.high_closed or second.low_closed))


def complement(region: Iterable[Piece], labels: tuple[str, ...] = ()) -> Region:
    """Everything that is not in the region: the other labels, or else the rest of the real line."""
    pieces = list(region)
    if labels:
        taken = {piece.value for piece in pieces if isinstance(piece, Label)}
        return tuple(Label(label) for label in labels if label not in taken)
    return outside(piece for piece in pieces if isinstance(piece, Interval))


def outside(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    """The rest of the real line, as sorted and disjoint intervals."""
    gaps = []
    gap_start, start_closed = -math.inf, False
    for piece in union(intervals):
        low, high = piece.ends()
        if piece.low is not None:
            gaps.append(Interval.between(gap_start, low, start_closed, not piece.low_closed))
        gap_start, start_closed = high, not piece.high_closed
    if gap_start < math.inf:
        gaps.append(Interval.between(gap_start, math.inf, start_closed, False))
    return union(gaps)


def half_open_intervals(
    region: Iterable[Piece], discrete: bool, labels: tuple[str, ...] = ()
) -> tuple[Array, Array]:
    """The ends of intervals (low, high] that have the region's probability, each of shape (pieces, 1).

    For a `discrete` law a single point matters, so a closed low or an open high moves down by one double.
    """
    place = {label: float(index) for index, label in enumerate(labels)}
    rows = []
    for piece in region:
        if isinstance(piece, Label):
            piece = Interval(place[piece.value], place[piece.value], True, True)
        low, high = piece.ends()
        if discrete and piece.low_closed:
            low = math.nextafter(low, -math.inf)
        if discrete and piece.high is not None and not piece.high_closed:
            high = math.nextafter(high, -math.inf)
        rows.append((low, high))
    table = as_floats(rows).reshape(-1, 2)
    return table[:, :1], table[:, 1:]


def region_text(region: Iterable[Piece], name: str, digits: int | None = None) -> str:
    """The region in the notation of a spec's `reject`, to `digits` significant digits or else in full."""
    pieces = list(region)
    if labels := [piece.value for piece in pieces if isinstance(piece, Label)]:
        return f"{name} in {{{', '.join(labels)}}}"
    return " or ".join(piece.text(name, digits) for piece in pieces if isinstance(piece, Interval)) or "never"
