"""A set of values of a statistic: intervals, or labels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import format_number


@dataclass(frozen=True)
class Interval:
    """An end of None is infinite."""

    low: float | None
    high: float | None
    low_closed: bool = False
    high_closed: bool = False

    @classmethod
    def between(cls, low: float, high: float, low_closed: bool, high_closed: bool) -> "Interval":
        has_low, has_high = math.isfinite(low), math.isfinite(high)
        return cls(
            float(low) if has_low else None,
            float(high) if has_high else None,
            has_low and bool(low_closed),
            has_high and bool(high_closed),
        )

    def ends(self) -> tuple[float, float]:
        return -math.inf if self.low is None else self.low, math.inf if self.high is None else self.high

    def contains(self, x: Array) -> Array:
        low, high = self.ends()
        above = x >= low if self.low_closed or self.low is None else x > low
        return np.asarray(above & (x <= high if self.high_closed or self.high is None else x < high))

    def text(self, name: str, digits: int | None) -> str:
        low, high = (
            format_number(end, None if end % 1 == 0 and abs(end) < 1e15 else digits) for end in self.ends()
        )
        below = f"{name} {'<=' if self.high_closed else '<'} {high}"
        if self.low is None:
            return "always" if self.high is None else below
        if self.high is None:
            return f"{name} {'>=' if self.low_closed else '>'} {low}"
        return (
            f"{name} = {low}"
            if self.low == self.high
            else f"{low} {'<=' if self.low_closed else '<'} {below}"
        )


@dataclass(frozen=True)
class Label:
    value: str


Piece = Interval | Label
Region = tuple[Piece, ...]  # sorted and disjoint


def contains(region: Iterable[Piece], x: Array, labels: tuple[str, ...] = ()) -> Array:
    """For labels, x holds their places in `labels`."""
    pieces = list(region)
    if labels:
        chosen = {piece.value for piece in pieces if isinstance(piece, Label)}
        return np.isin(x, [place for place, label in enumerate(labels) if label in chosen])
    inside = (piece.contains(x) for piece in pieces if isinstance(piece, Interval))
    return reduce(np.logical_or, inside, np.zeros(np.shape(x), bool))


def union(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    joined: list[Interval] = []
    for piece in sorted(intervals, key=lambda piece: (piece.ends()[0], not piece.low_closed)):
        low, high = piece.ends()
        if low > high or (low == high and not (piece.low_closed and piece.high_closed)):
            continue
        last = joined[-1] if joined else None
        if not last or (last.ends()[1], last.high_closed or piece.low_closed) < (low, True):
            joined.append(piece)
        elif (high, piece.high_closed) > (last.ends()[1], last.high_closed):
            joined[-1] = Interval(last.low, piece.high, last.low_closed, piece.high_closed)
    return tuple(joined)


def complement(region: Iterable[Piece], labels: tuple[str, ...] = ()) -> Region:
    pieces = list(region)
    if labels:
        taken = {piece.value for piece in pieces if isinstance(piece, Label)}
        return tuple(Label(label) for label in labels if label not in taken)
    return outside(piece for piece in pieces if isinstance(piece, Interval))


def outside(intervals: Iterable[Interval]) -> tuple[Interval, ...]:
    gaps, low, low_closed = [], -math.inf, False
    for piece in union(intervals):
        gaps.append(Interval.between(low, piece.ends()[0], low_closed, not piece.low_closed))
        if piece.low is None:
            gaps.pop()
        low, low_closed = piece.ends()[1], not piece.high_closed
    return union([*gaps, Interval.between(low, math.inf, low_closed, False)] if low < math.inf else gaps)


def half_open_intervals(
    region: Iterable[Piece], discrete: bool, labels: tuple[str, ...] = ()
) -> tuple[Array, Array]:
    """The region as rows (low, high]. An end's own probability counts only if the law is `discrete`."""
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
    """In the notation of a spec's `reject`; with no `digits`, at full precision."""
    pieces = list(region)
    if labels := [piece.value for piece in pieces if isinstance(piece, Label)]:
        return f"{name} in {{{', '.join(labels)}}}"
    return " or ".join(piece.text(name, digits) for piece in pieces if isinstance(piece, Interval)) or "never"
