"""Columns of byte strings that stay in one buffer, so that no cell becomes a Python object."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Rows = Indices | Mask | slice

SPACE, QUOTE, TAB, LF, CR = b' "\t\n\r'
MARGIN = 256  # spare bytes after a buffer's last cell, so that cells can be copied at a common width
LARGEST_SCRATCH = 1 << 24


def with_margin(data: bytes | bytearray | Bytes, margin: int = MARGIN) -> Bytes:
    return np.concatenate([np.frombuffer(data, np.uint8), np.zeros(margin, np.uint8)])


def windows(data: Bytes, width: int) -> NDArray[Any]:
    """Item i is the `width` bytes from position i on, so one indexing step copies many strings."""
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))


@dataclass(frozen=True)
class Cells:
    """Cell i is data[starts[i] : starts[i] + lengths[i]]."""

    data: Bytes
    starts: Indices
    lengths: Indices

    @classmethod
    def of(cls, texts: Sequence[bytes]) -> Self:
        lengths = np.fromiter(map(len, texts), np.intp, len(texts))
        return cls(with_margin(b"".join(texts)), np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: Rows) -> "Cells":
        return Cells(self.data, self.starts[rows], self.lengths[rows])

    def tolist(self) -> list[bytes]:
        data = self.data.data
        spans = zip(self.starts.tolist(), (self.starts + self.lengths).tolist(), strict=True)
        return [bytes(data[start:end]) for start, end in spans]

    def width(self) -> int:
        return int(self.lengths.max(initial=1))

    def widened(self, width: int) -> NDArray[Any]:
        """Each cell with whatever follows it, up to `width` bytes."""
        fits = self.starts.max(initial=0) + width <= len(self.data)
        return np.asarray(windows(self.data if fits else with_margin(self.data, width), width)[self.starts])

    def strings(self, width: int) -> NDArray[np.bytes_]:
        """The cells as NumPy strings, cut or padded to `width`."""
        matrix = self.widened(width).view(np.uint8)
        ones_then_zeros = np.repeat(np.array([255, 0], np.uint8), width)
        matrix &= windows(ones_then_zeros, width)[np.maximum(width - self.lengths, 0)].view(np.uint8)
        return matrix.view(f"S{width}")

    def replaced(self, rows: Indices, others: "Cells") -> "Cells":
        if not len(rows):
            return self
        starts, lengths = self.starts.copy(), self.lengths.copy()
        starts[rows], lengths[rows] = others.starts + len(self.data), others.lengths
        return Cells(np.concatenate([self.data, others.data]), starts, lengths)

    def merged(self, count: int) -> "Cells":
        """Every so many cells as one, where they lie end to end."""
        starts, lasts = self.starts[::count], self[count - 1 :: count]
        return Cells(self.data, starts, lasts.starts + lasts.lengths - starts)

    def stripped(self) -> "Cells":
        """Without the spaces around each cell."""
        ends = self.starts + self.lengths
        lasts = ends - 1
        starts, last_kept = skipping(SPACE, self.data, self.starts, 1), skipping(SPACE, self.data, lasts, -1)
        if starts is self.starts and last_kept is lasts:
            return self
        starts = np.minimum(starts, ends)
        return Cells(self.data, starts, np.maximum(last_kept + 1 - starts, 0))


def skipping(byte: int, data: Bytes, positions: Indices, step: int) -> Indices:
    """From each position on, in the direction of `step`, the first that does not hold this byte."""
    rows = np.flatnonzero(data.take(positions) == byte)
    if not len(rows):
        return positions
    moved = positions.copy()
    moved[rows] += step
    if len(rows := rows[data.take(moved[rows]) == byte]):
        edges = np.flatnonzero(np.diff(data == byte, prepend=False, append=False))
        after = np.searchsorted(edges, moved[rows], side="right")
        moved[rows] = edges[after] if step > 0 else edges[after - 1] - 1
    return moved


def join(pieces: Sequence[Cells | bytes]) -> Bytes:
    """Row after row, the pieces of that row. A piece of plain bytes is the same in every row."""
    return joined(pieces).data[:-MARGIN]


def joined(pieces: Sequence[Cells | bytes]) -> Cells:
    """Each row's pieces as one cell.

    Every copy takes a fixed width, and so too much; the next copy overwrites the excess. For the last
    step NumPy must assign through an array of indices in their order. It does, but does not promise to,
    so each result is checked.
    """
    pieces = _with_constants_merged(pieces)
    count = next(len(piece) for piece in pieces if isinstance(piece, Cells))
    widths = [piece.width() if isinstance(piece, Cells) else len(piece) for piece in pieces]
    width = sum(widths)
    if count > 1 and count * width > LARGEST_SCRATCH:  # one long cell must not widen all the others
        halves = [
            joined([piece[half] if isinstance(piece, Cells) else piece for piece in pieces])
            for half in (slice(count // 2), slice(count // 2, None))
        ]
        lengths = np.concatenate([half.lengths for half in halves])
        data = np.concatenate([halves[0].data[:-MARGIN], halves[1].data])
        return Cells(data, np.cumsum(lengths) - lengths, lengths)

    first, *others = pieces if isinstance(pieces[0], Cells) else [_nothing(count), *pieces]
    assert isinstance(first, Cells)
    rows = first.widened(width)
    scratch, origins = rows.view(np.uint8), np.arange(0, count * width, width)
    cursors = origins + first.lengths
    for piece, size in zip(others, widths[len(widths) - len(others) :], strict=True):
        if count and size:
            windows(scratch, size)[cursors] = (
                piece.widened(size) if isinstance(piece, Cells) else np.void(piece)
            )
            cursors += piece.lengths if isinstance(piece, Cells) else size
    lengths = cursors - origins
    starts, total = np.cumsum(lengths) - lengths, int(lengths.sum())
    data = np.empty(total + width + MARGIN, np.uint8)
    windows(data, width)[starts] = rows
    if lengths[data.take(starts) != scratch[::width]].any():
        raise RuntimeError(f"NumPy {np.__version__} assigns out of order, which would garble the rows.")
    return Cells(data[: total + MARGIN], starts, lengths)


def _with_constants_merged(pieces: Sequence[Cells | bytes]) -> list[Cells | bytes]:
    merged: list[Cells | bytes] = []
    for piece in pieces:
        if isinstance(piece, bytes) and merged and isinstance(merged[-1], bytes):
            merged[-1] += piece
        else:
            merged.append(piece)
    return merged


def _nothing(count: int) -> Cells:
    return Cells(with_margin(b""), np.zeros(count, np.intp), np.zeros(count, np.intp))
