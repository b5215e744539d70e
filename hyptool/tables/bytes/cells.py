"""A column of byte strings ("cells") kept as positions in one buffer, and ways to concatenate them.

No cell becomes a Python object, so an operation on a whole column takes a few NumPy calls. Those calls
copy the same number of bytes for each cell, and so often some bytes that follow it: its "excess".
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]
Rows = Indices | Mask | slice

SPACE, QUOTE, TAB, LF, CR = b' "\t\n\r'
MARGIN = 256  # spare bytes at the end of a buffer, so that the last cell can be copied with its excess
LARGEST_MATRIX = 1 << 24  # bytes; bounds the memory when one long cell widens all the rows being joined


def with_margin(data: bytes | bytearray | Bytes, margin: int = MARGIN) -> Bytes:
    """Returns a copy of the bytes, followed by `margin` zero bytes."""
    return np.concatenate([np.frombuffer(data, np.uint8), np.zeros(margin, np.uint8)])


def count_of(byte: int, text: bytes) -> int:
    """Returns how often the byte occurs. `bytes.count` measured several times as slow."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == byte))


def sliding_windows(data: Bytes, width: int) -> NDArray[Any]:
    """Returns a view whose item i is data[i : i + width], so that one indexing step copies many strings.

    The items written by one assignment must not overlap, since NumPy promises no order among them.
    """
    return np.ndarray(len(data) - width + 1, f"V{width}", data, strides=(1,))


@dataclass(frozen=True)
class Cells:
    """A column of byte strings, in which cell i is data[starts[i] : starts[i] + lengths[i]]."""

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
        buffer = self.data.data
        spans = zip(self.starts.tolist(), (self.starts + self.lengths).tolist(), strict=True)
        return [bytes(buffer[start:end]) for start, end in spans]

    def width(self) -> int:
        """Returns the length of the longest cell, or 1 if that is more."""
        return int(self.lengths.max(initial=1))

    def with_excess(self, width: int) -> NDArray[Any]:
        """Returns a new array whose item i is the `width` bytes from the start of cell i on."""
        fits = self.starts.max(initial=0) + width <= len(self.data)
        data = self.data if fits else with_margin(self.data, width)
        return np.asarray(sliding_windows(data, width)[self.starts])

    def strings(self, width: int) -> NDArray[np.bytes_]:
        """Returns the cells as NumPy strings, cut to `width` or padded to it with zero bytes."""
        text = self.with_excess(width).view(np.uint8)
        ones_then_zeros = np.repeat(np.array([0xFF, 0], np.uint8), width)
        masks = sliding_windows(ones_then_zeros, width)[np.maximum(width - self.lengths, 0)]
        text &= masks.view(np.uint8)
        return text.view(f"S{width}")

    def replaced(self, rows: Indices, others: "Cells") -> "Cells":
        """Returns the column with others[k] in place of cell rows[k]. No row may be named twice."""
        if not len(rows):
            return self
        starts, lengths = self.starts.copy(), self.lengths.copy()
        starts[rows] = others.starts + len(self.data)
        lengths[rows] = others.lengths
        return Cells(np.concatenate([self.data, others.data]), starts, lengths)

    def merged(self, count: int) -> "Cells":
        """Returns one cell for each `count` consecutive cells, which must lie end to end in the buffer."""
        starts = self.starts[::count]
        lasts = self[count - 1 :: count]
        return Cells(self.data, starts, lasts.starts + lasts.lengths - starts)

    def stripped(self) -> "Cells":
        """Returns the cells without their leading and trailing spaces."""
        ends = self.starts + self.lengths
        lasts = ends - 1
        first_kept = skipping(SPACE, self.data, self.starts, 1)
        last_kept = skipping(SPACE, self.data, lasts, -1)
        if first_kept is self.starts and last_kept is lasts:
            return self
        starts = np.minimum(first_kept, ends)
        return Cells(self.data, starts, np.maximum(last_kept + 1 - starts, 0))


def cells_containing(cells: Cells, wanted: Mask) -> Mask:
    """Returns which cells contain a byte that `wanted` marks in `cells.data`. The cells must be in order."""
    if not wanted.any():
        return np.zeros(len(cells), bool)
    positions = np.flatnonzero(wanted)
    owners = np.searchsorted(cells.starts + cells.lengths, positions, side="right")
    inside = np.append(cells.starts, len(wanted))[owners] <= positions  # not in the gap before that cell
    found = np.zeros(len(cells), bool)
    found[owners[inside]] = True
    return found


def skipping(byte: int, data: Bytes, positions: Indices, step: int) -> Indices:
    """Returns each position moved past any run of `byte`: forward if `step` is 1, backward if it is -1.

    If no position moves, the result is the very array `positions`.
    """
    rows = np.flatnonzero(data.take(positions) == byte)
    if not len(rows):
        return positions
    moved = positions.copy()
    moved[rows] += step
    rows = rows[data.take(moved[rows]) == byte]
    if len(rows):  # these are in longer runs, whose edges are found by binary search
        run_edges = np.flatnonzero(np.diff(data == byte, prepend=False, append=False))
        next_edge = np.searchsorted(run_edges, moved[rows], side="right")
        moved[rows] = run_edges[next_edge] if step > 0 else run_edges[next_edge - 1] - 1
    return moved


Piece = Cells | bytes  # a part of every row; plain bytes are the same in each


def join(pieces: Sequence[Piece]) -> Bytes:
    """Returns the rows that `joined` makes, as one run of bytes."""
    return joined(pieces).data[:-MARGIN]


def joined(pieces: Sequence[Piece]) -> Cells:
    """Returns a column whose cell i is the concatenation of row i of all the pieces.

    At least one piece must be a column. The new cells lie end to end in a new buffer.

    1. The pieces are copied, left to right, into the rows of a matrix. Each overwrites the excess of the
       one before it.
    2. The used part of each row is copied into the buffer.
    """
    pieces = _with_constants_merged(pieces)
    count = next(len(piece) for piece in pieces if isinstance(piece, Cells))
    widths = [piece.width() if isinstance(piece, Cells) else len(piece) for piece in pieces]
    if count > 1 and count * sum(widths) > LARGEST_MATRIX:
        return _joined_in_halves(pieces, count)
    return _end_to_end(*_side_by_side(pieces, widths, count))


def _with_constants_merged(pieces: Sequence[Piece]) -> list[Piece]:
    merged: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, bytes) and merged and isinstance(merged[-1], bytes):
            merged[-1] += piece
        else:
            merged.append(piece)
    return merged


def _joined_in_halves(pieces: Sequence[Piece], count: int) -> Cells:
    first, second = (
        joined([piece[rows] if isinstance(piece, Cells) else piece for piece in pieces])
        for rows in (slice(count // 2), slice(count // 2, None))
    )
    lengths = np.concatenate([first.lengths, second.lengths])
    data = np.concatenate([first.data[:-MARGIN], second.data])
    return Cells(data, np.cumsum(lengths) - lengths, lengths)


def _side_by_side(pieces: Sequence[Piece], widths: Sequence[int], count: int) -> tuple[Bytes, Indices]:
    """Returns a matrix whose row i begins with row i of all the pieces, and how much of each row is used."""
    row_width = sum(widths)
    row_starts = np.arange(0, count * row_width, row_width)
    remaining = list(zip(pieces, widths, strict=True))
    if isinstance(pieces[0], Cells):  # copying the first piece can also make the matrix
        flat = pieces[0].with_excess(row_width).view(np.uint8)
        ends = row_starts + pieces[0].lengths
        del remaining[0]
    else:
        flat = np.empty(count * row_width, np.uint8)
        ends = row_starts.copy()
    for piece, width in remaining:
        if not count or not width:
            continue
        if isinstance(piece, Cells):
            sliding_windows(flat, width)[ends] = piece.with_excess(width)
            ends += piece.lengths
        else:
            sliding_windows(flat, width)[ends] = np.void(piece)
            ends += width
    return flat.reshape(count, row_width), ends - row_starts


def _end_to_end(matrix: Bytes, lengths: Indices) -> Cells:
    """Returns the cells matrix[i, : lengths[i]], copied end to end into a new buffer.

    A boolean mask would do the same, but typical rows then took over 1.5 times as long to join.

    The matrix is copied in bands of columns, from right to left. The leftmost band is as wide as the
    shortest cell, and so has no excess. Any other band starts at some column c, is at most c wide, and is
    copied only for cells of at least c bytes. So its copies do not overlap each other, and their excess
    falls within the first c bytes of later cells, which the bands still to come overwrite.
    """
    starts = np.cumsum(lengths) - lengths
    total = int(lengths.sum())
    data = np.empty(total + matrix.shape[1] + MARGIN, np.uint8)
    if total:
        filled = slice(None) if lengths.all() else np.flatnonzero(lengths)
        shortest, longest = int(lengths[filled].min()), int(lengths.max())
        band_edges = [0, shortest]
        while band_edges[-1] < longest:
            band_edges.append(min(2 * band_edges[-1], longest))
        for left, right in reversed(list(pairwise(band_edges))):
            rows = filled if left <= shortest else np.flatnonzero(lengths > left)
            band = matrix[:, left:right].view(f"V{right - left}")[:, 0]
            sliding_windows(data[left:], right - left)[starts[rows]] = band[rows]
    return Cells(data[: total + MARGIN], starts, lengths)
