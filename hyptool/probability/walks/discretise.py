"""A walk's integral equation, u(s) = gain(s) + E u(carried(s) + Y), as a chain on finitely many states.

- Normal steps: the Nystrom method. The states are Gauss-Legendre nodes, and a move is density times weight.
- Any steps: u is a polynomial on each panel, known by its values at the panel's nodes. A move is the
  expectation of a Lagrange polynomial. The density is integrated cell by cell (collocation), and the atoms
  are projected (see `projection`). The likeliest values that atoms reach from the start are *listed* as
  states of their own (see `reachable`), which makes the moves between them exact.
"""

from typing import Any

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.walks.chain import Chain
from hyptool.probability.walks.panels import PolynomialPanels, gauss_legendre
from hyptool.probability.walks.projection import projected_atoms
from hyptool.probability.walks.step import NormalStepLaw, StepLaw
from hyptool.probability.walks.tail_table import TailTable
from hyptool.probability.walks.walk import Walk

QUADRATURE_POINTS = 7  # on each piece in which both the density and u are polynomials
MOST_AT_ONCE = 20_000  # pieces, over all the rows in hand, so that the arrays stay in the cache
MOST_DENSE = 400  # listed states; with more, a chain is solved faster as a sparse matrix

Entries = tuple[Array, Array, Array]  # rows, columns and values of a matrix; those in one place add up


def nystrom_chain(walk: Walk, step: NormalStepLaw, count: int) -> Chain:
    """Return the chain on the start and `count` Gauss-Legendre nodes."""
    nodes, weights = gauss_legendre(count)
    states = walk.lower + walk.width * nodes
    carried = np.concatenate([[0], walk.carried(states)])
    above, below = step.above(walk.upper - carried), step.up_to(walk.lower - carried)
    moves = np.zeros((count + 1, count + 1))
    moves[:, 1:] = step.density(states - carried[:, None]) * (walk.width * weights)
    if walk.restarts:
        moves[:, 1 if walk.restarts_lowest else 0] += below
        below = np.zeros(count + 1)
    return Chain(moves, above, below, carried)


def general_chain(walk: Walk, step: StepLaw, listed: Array, panels: PolynomialPanels | None) -> Chain:
    """Return the chain on the start, the `listed` states and the panels' nodes, in that order.

    There need be no panels if the list is complete.
    """
    points = 1 + len(listed)
    carried = np.concatenate([[0], walk.carried(listed), walk.carried(panels.states()) if panels else []])
    entries = _moves_from_points(walk, step, carried[:points], listed, panels)
    below, _ = step.tails_of_atoms(walk.lower - carried)
    _, above = step.tails_of_atoms(walk.upper - carried)
    if panels and len(step.values):
        moves, above[points:], below[points:] = projected_atoms(walk, step, panels)
        rows, columns = np.nonzero(moves)
        entries.append((points + rows, points + columns, moves[rows, columns]))
    if step.continuous:
        below += step.continuous.tails(walk.lower - carried)[0]
        above += step.continuous.tails(walk.upper - carried)[1]
    if walk.restarts:
        restarting = np.flatnonzero(below)
        entries.append(
            (restarting, np.full(len(restarting), points if walk.restarts_lowest else 0), below[restarting])
        )
        below = np.zeros(len(carried))

    matrix = matrix_of(entries, len(carried), dense=len(listed) <= MOST_DENSE)
    if panels and step.continuous:
        block = np.empty((len(carried), panels.size))
        rows_at_once = max(1, MOST_AT_ONCE // (len(panels.edges) + len(step.continuous.edges)))
        for start in range(0, len(carried), rows_at_once):
            chosen = slice(start, start + rows_at_once)
            block[chosen] = _moves_by_density(step.continuous, carried[chosen], panels)
        if isinstance(matrix, np.ndarray):
            matrix[:, points:] += block
        else:
            rows, columns = np.nonzero(block)
            matrix += matrix_of([(rows, points + columns, block[rows, columns])], len(carried))
    return Chain(matrix, above, below, carried)


def _moves_from_points(
    walk: Walk, step: StepLaw, carried: Array, listed: Array, panels: PolynomialPanels | None
) -> list[Entries]:
    """Return the moves that atoms make from the start and the listed states: to those, or else to nodes."""
    order = np.argsort(listed)
    rows = np.append(0, 1 + order)  # binary searches are far quicker for values in order
    # The atoms that keep a state between the barriers are consecutive.
    first = np.searchsorted(step.values, walk.lower - carried[rows], side="right")
    counts = np.searchsorted(step.values, walk.upper - carried[rows], side="right") - first
    row = np.repeat(rows, counts)
    atom = np.arange(len(row)) + np.repeat(first - (np.cumsum(counts) - counts), counts)
    arrivals, chances = carried[row] + step.values[atom], step.weights[atom]

    entries = [(row[:0], row[:0], chances[:0])]
    if len(listed):
        nearest = order[np.searchsorted((listed[order][1:] + listed[order][:-1]) / 2, arrivals)]
        is_listed = (np.abs(listed[nearest] - arrivals) <= 2 * step.tie) | (panels is None)
        entries.append((row[is_listed], 1 + nearest[is_listed], chances[is_listed]))
        row, arrivals, chances = row[~is_listed], arrivals[~is_listed], chances[~is_listed]
    if panels:
        panel = panels.panel_of(arrivals)
        columns = len(carried) + panel[:, None] * panels.count + np.arange(panels.count)
        moves = chances[:, None] * panels.interpolation(panel, arrivals)
        entries.append((np.repeat(row, panels.count), columns.ravel(), moves.ravel()))
    return entries


def matrix_of(entries: list[Entries], size: int, dense: bool = False) -> Any:
    """Return the square matrix with these entries: a sparse one, unless it is small or must be `dense`."""
    rows, columns, values = (np.concatenate(part) for part in zip(*entries, strict=True))
    if dense or size <= MOST_DENSE:
        return as_floats(np.bincount(rows * size + columns, values, size * size)).reshape(size, size)
    from scipy import sparse

    return sparse.csr_array((values, (rows, columns)), shape=(size, size))


def _moves_by_density(table: TailTable, carried: Array, panels: PolynomialPanels) -> Array:
    """Return the moves that the continuous part makes from each carried value to each node.

    The ends of the table's cells and of the panels cut the line into pieces, for Gauss-Legendre quadrature.
    """
    panel_ends = panels.edges - carried[:, None]  # as values of the step
    cell_ends = np.clip(table.edges, panel_ends[:, :1], panel_ends[:, -1:])
    ends = np.sort(np.hstack([cell_ends, np.clip(panel_ends, cell_ends[:, :1], cell_ends[:, -1:])]), axis=1)
    row, piece = np.nonzero(ends[:, 1:] > ends[:, :-1])
    low, high = ends[row, piece], ends[row, piece + 1]
    y, masses = table.quadrature(low, high, *gauss_legendre(QUADRATURE_POINTS))

    panel = panels.panel_of(carried[row] + (low + high) / 2)
    t = panels.standardised(panel, carried[row] + y)
    panel_count = len(panels.edges) - 1
    moments = np.empty((len(carried) * panel_count, panels.count))  # E[t^power; it arrives in the panel]
    for power in range(panels.count):
        moments[:, power] = np.bincount(row * panel_count + panel, masses.sum(axis=0), len(moments))
        masses *= t
    return as_floats(moments @ panels.lagrange).reshape(len(carried), panels.size)
