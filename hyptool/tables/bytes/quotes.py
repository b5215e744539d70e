"""Finds the quoted cells in a block of delimited text, by the rules of Python's `csv` module."""

import numpy as np

from hyptool.tables.bytes.cells import CR, QUOTE, SPACE, Bytes, Indices, Mask, skipping
from hyptool.tables.dialect import Dialect


def quoted_spans(data: Bytes, dialect: Dialect) -> tuple[Indices, Indices]:
    """Returns the positions at which quoted cells open, and those at which they close.

    If the last is never closed, the second array is one shorter. `data` ends with a margin of zero bytes.

    The parser has two states, outside and inside quotes, which are found for all runs of quotes at once:

    - A run of even length changes nothing.
    - A run of odd length at the start of a cell switches the state.
    - Any other odd run leaves the state outside: it either closes a cell or, as in 5" disk, is plain text.
    """
    firsts, lasts = _odd_runs_of_quotes(data)
    switches = _next_to_boundary(data, firsts, -1, _boundary_bytes(dialect))
    if switches[::2].all():  # the usual case: the runs open and close cells in turn
        return firsts[::2], lasts[1::2]
    runs = np.arange(len(firsts))
    last_reset = np.maximum.accumulate(np.where(switches, -1, runs))
    inside_after = (runs - last_reset) & 1 == 1  # an odd number of switches since then
    return firsts[inside_after], lasts[1:][inside_after[:-1]]


def at_end_of_cell(data: Bytes, positions: Indices, dialect: Dialect) -> Mask:
    """Returns whether only spaces lie between each position and the next delimiter or line end."""
    is_boundary = _boundary_bytes(dialect)
    is_boundary[CR] = True
    return _next_to_boundary(data, positions, 1, is_boundary)


def _odd_runs_of_quotes(data: Bytes) -> tuple[Indices, Indices]:
    """Returns the first and the last position of each run of an odd number of quotes."""
    quotes = np.flatnonzero(data == QUOTE)
    adjacent = np.diff(quotes) == 1
    if not adjacent.any():
        return quotes, quotes
    firsts = quotes[np.append(True, ~adjacent)]
    lasts = quotes[np.append(~adjacent, True)]
    odd_length = (lasts - firsts) & 1 == 0
    return firsts[odd_length], lasts[odd_length]


def _boundary_bytes(dialect: Dialect) -> Mask:
    """Returns, for each of the 256 bytes, whether it separates cells.

    Zero counts too: position -1, before the block's first byte, wraps round to the margin.
    """
    is_boundary = np.zeros(256, bool)
    is_boundary[[0, dialect.delimiter[0], dialect.newline[-1]]] = True
    if dialect.aligned:
        is_boundary[: SPACE + 1] = True
    return is_boundary


def _next_to_boundary(data: Bytes, positions: Indices, step: int, is_boundary: Mask) -> Mask:
    """Returns whether a boundary comes before (`step` -1) or after (1) each position, but for spaces."""
    neighbours = positions + step
    if not is_boundary[SPACE]:
        neighbours = skipping(SPACE, data, neighbours, step)
    found: Mask = is_boundary.take(data.take(neighbours))
    return found
