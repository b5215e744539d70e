"""A walk's integral equation, u(s) = gain(s) + E u(carried(s) + Y), as a chain on finitely many states.

- Normal steps: the Nystrom method. The states are Gauss-Legendre nodes, and a move is density times weight.
- Any steps: collocation. u is a polynomial on each panel, known by its values at the panel's nodes. A move
  is the expectation of a Lagrange polynomial, with atoms summed and the density integrated cell by cell.
"""

from functools import cache

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.walks.chain import Chain
from hyptool.probability.walks.step import NormalStep, Step
from hyptool.probability.walks.tail_table import TailTable
from hyptool.probability.walks.walk import Walk

QUADRATURE_POINTS = 7  # on each piece in which both the density and u are polynomials
# A panel's outer nodes lie this close to its ends. They see the next panel however small the steps are,
# and yet are on their own side of a jump.
INSET = 1e-8
MOST_AT_ONCE = 40_000  # pieces or atoms, over all the rows in hand, so that the arrays stay in the cache


@cache
def _gauss_legendre(count: int) -> tuple[Array, Array]:
    """Return the nodes and weights on (0, 1), by Golub and Welsch's method: twice as quick as `leggauss`."""
    k = np.arange(1, count)
    nodes, vectors = np.linalg.eigh(np.diag(k / np.sqrt(4 * k * k - 1), -1))
    return (nodes + 1) / 2, vectors[0] ** 2


@cache
def _panel_nodes(count: int) -> tuple[Array, Array]:
    """Return a panel's nodes on (-1, 1), and the matrix that turns moments into weights at those nodes."""
    nodes = -np.cos(np.linspace(0, np.pi, count)) * (1 - INSET) if count > 1 else as_floats([0])
    return nodes, np.linalg.inv(np.vander(nodes, increasing=True))


def nystrom_chain(walk: Walk, step: NormalStep, count: int) -> Chain:
    """Return the chain on the start and `count` Gauss-Legendre nodes."""
    nodes, weights = _gauss_legendre(count)
    span = walk.upper - walk.lower
    states = walk.lower + span * nodes
    carried = np.concatenate([[0], walk.carried(states)])
    moves = np.zeros((count + 1, count + 1))
    moves[:, 1:] = step.density(states - carried[:, None]) * (span * weights)
    return with_barriers(walk, step, moves, carried)


def collocation_chain(walk: Walk, step: Step, edges: Array, count: int) -> Chain:
    """Return the chain on the start and `count` nodes in each of the panels with these edges."""
    nodes, to_weights = _panel_nodes(count)
    states = (edges[:-1, None] + np.outer(np.diff(edges), (nodes + 1) / 2)).ravel()
    carried = np.concatenate([[0], walk.carried(states)])
    moves = np.zeros((len(carried), len(carried)))
    pieces_per_row = len(step.values) + (len(edges) + len(step.continuous.edges) if step.continuous else 0)
    rows_at_once = max(1, MOST_AT_ONCE // pieces_per_row)
    for start in range(0, len(carried), rows_at_once):
        rows = slice(start, start + rows_at_once)
        moments = _moments_of_atoms(step, carried[rows], edges, count)
        if step.continuous:
            moments += _moments_of_density(step.continuous, carried[rows], edges, count)
        moves[rows, 1:] = (moments @ to_weights).reshape(-1, len(states))
    return with_barriers(walk, step, moves, carried)


def with_barriers(walk: Walk, step: Step, moves: Array, carried: Array) -> Chain:
    """Return the chain that has these moves between the barriers, and stops or starts again beyond them."""
    above, below = step.above(walk.upper - carried), step.up_to(walk.lower - carried)
    if walk.restarts:
        moves[:, 0] += below
        below = np.zeros(len(carried))
    return Chain(moves, above, below, carried)


def _moments_of_atoms(step: Step, carried: Array, edges: Array, count: int) -> Array:
    """Return `_moments` of the step's atoms."""
    first = np.searchsorted(step.values, edges[0] - carried.max(), side="right")
    last = np.searchsorted(step.values, edges[-1] - carried.min(), side="right")
    values, weights = step.values[first:last], step.weights[first:last]
    row, atom = np.nonzero((values > edges[0] - carried[:, None]) & (values <= edges[-1] - carried[:, None]))
    arrivals = carried[row] + values[atom]
    panel = np.searchsorted(edges[1:-1], arrivals)
    return _moments(row, panel, arrivals[None], weights[atom][None], edges, (len(carried), count))


def _moments_of_density(table: TailTable, carried: Array, edges: Array, count: int) -> Array:
    """Return `_moments` of the continuous part, by Gauss-Legendre quadrature on each piece of a cell."""
    panel_ends = edges - carried[:, None]  # as values of the step
    cell_ends = np.clip(table.edges, panel_ends[:, :1], panel_ends[:, -1:])
    ends = np.sort(np.hstack([cell_ends, np.clip(panel_ends, cell_ends[:, :1], cell_ends[:, -1:])]), axis=1)
    row, piece = np.nonzero(ends[:, 1:] > ends[:, :-1])
    low, high = ends[row, piece], ends[row, piece + 1]
    middle = (low + high) / 2
    nodes, weights = _gauss_legendre(QUADRATURE_POINTS)
    y = low + np.outer(nodes, high - low)
    masses = table.density(table.cell_of(middle), y) * np.outer(weights, high - low)
    # Near a pole, rounding y spoils the quadrature but not the tails. So the tails set each piece's mass.
    masses += np.outer(weights, table.between(low, high) - masses.sum(axis=0))
    panel = np.searchsorted(edges[1:-1], carried[row] + middle)
    return _moments(row, panel, carried[row] + y, masses, edges, (len(carried), count))


def _moments(
    row: Array, panel: Array, arrivals: Array, masses: Array, edges: Array, shape: tuple[int, int]
) -> Array:
    """Return E[t^k; the walk arrives in the panel] by row, panel and k, where t runs from -1 to 1 in a panel.

    `arrivals` and `masses` have a column of points for each entry of `row` and `panel`. `shape` has the
    numbers of rows and of powers.
    """
    rows, count = shape
    panels = len(edges) - 1
    t = 2 * (arrivals - edges[panel]) / np.diff(edges)[panel] - 1
    place = row * panels + panel
    moments = np.empty((rows * panels, count))
    for power in range(count):
        moments[:, power] = np.bincount(place, masses.sum(axis=0), rows * panels)
        masses = masses * t
    return moments.reshape(rows, panels, count)
