"""The moves that a step's atoms make between panels, by the discontinuous Galerkin method.

Under atoms an expectation is piecewise constant, and its values at a few nodes would be a noisy sample of
it. So u(carried(s) + atom) is projected on the polynomials of each panel, in the least-squares sense. The
integrals are exact, since a panel is cut wherever the atom leads to the end of another.
"""

from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.probability.walks.panels import PolynomialPanels, gauss_legendre
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.walk import Walk

MOST_ATOMS = 1000  # in reach of the panels; more are taken in groups
GROUPS_PER_ROOT_PANEL = 5  # in a step's spread; the grouping then costs less accuracy than the panels do
MOST_UNGROUPED = 150  # atoms that `with_fewer_atoms` leaves as they are
GROUPS_PER_SPREAD = 3  # a normal law then has about that many atoms
MOST_AT_ONCE = 4000  # atoms times panels, so that the arrays stay in the cache


class Projected(NamedTuple):
    """From each node: the moves to the nodes, and the chances of reaching each barrier."""

    moves: Array
    above: Array
    below: Array


def projected_atoms(walk: Walk, step: StepLaw, panels: PolynomialPanels) -> Projected:
    """Return the projection of the moves that the step's atoms make."""
    size, count = panels.size, panels.count
    table = np.zeros((size, size + 2 * count))  # the first and the last columns stand for the barriers
    values, weights = _thinned(walk, step, panels)
    atoms_at_once = max(1, MOST_AT_ONCE // len(panels.edges))
    for start in range(0, len(values), atoms_at_once):
        chosen = slice(start, start + atoms_at_once)
        place, moves = _blocks(walk, values[chosen], weights[chosen], panels)
        np.add.at(table.reshape(-1), place.ravel(), moves.ravel())
    return Projected(table[:, count:-count], table[:, -count:].sum(axis=1), table[:, :count].sum(axis=1))


def _thinned(walk: Walk, step: StepLaw, panels: PolynomialPanels) -> tuple[Array, Array]:
    """Return the atoms, with those that pass a barrier from every state joined into one.

    If very many remain, each group of neighbours becomes two atoms with its mean and variance. The groups
    narrow with the panels, so that a comparison of grids shows this error too.
    """
    lowest, highest = walk.carried(panels.edges[[0, -1]])
    too_low, too_high = step.values <= walk.lower - highest, step.values > walk.upper - lowest
    values, weights = step.values[~too_low & ~too_high], step.weights[~too_low & ~too_high]
    if len(values) > MOST_ATOMS:
        groups_per_spread = GROUPS_PER_ROOT_PANEL * len(panels.edges) ** 0.5
        values, weights = _grouped(values, weights, step.spread / groups_per_spread)
    beyond = [step.weights[too_low].sum(), step.weights[too_high].sum()]
    return np.append(values, [-np.inf, np.inf]), np.append(weights, beyond)


def _grouped(values: Array, weights: Array, width: float) -> tuple[Array, Array]:
    """Return two atoms for each group of this width, with its mean and variance, if that makes fewer."""
    _, group = np.unique(np.floor(values / width), return_inverse=True)
    masses = np.bincount(group, weights)
    if 2 * len(masses) >= len(values):
        return values, weights
    means = np.bincount(group, weights * values) / masses
    sds = np.sqrt(np.bincount(group, weights * (values - means[group]) ** 2) / masses)
    return np.append(means - sds, means + sds), np.append(masses, masses) / 2


def with_fewer_atoms(step: StepLaw) -> StepLaw:
    """Return a discrete step with its many atoms grouped, good for about 3 digits. Any other is kept."""
    if not (step.discrete and len(step.values) > MOST_UNGROUPED and np.isfinite(step.values).all()):
        return step
    values, weights = _grouped(step.values, step.weights, step.spread / GROUPS_PER_SPREAD)
    order = np.argsort(values)
    return StepLaw(values[order], weights[order])


def _blocks(walk: Walk, values: Array, weights: Array, panels: PolynomialPanels) -> tuple[Array, Array]:
    """Return the places and the moves of each piece of a panel that an atom takes into one panel."""
    edges, count = panels.edges, panels.count
    cuts = np.nan_to_num(walk.carried_from(edges - values[:, None]), nan=-np.inf).clip(edges[0], edges[-1])
    ends = np.sort(np.hstack([cuts, np.broadcast_to(edges, cuts.shape)]), axis=1)
    atom, piece = np.nonzero(ends[:, 1:] > ends[:, :-1])
    low, length = ends[atom, piece], np.diff(ends)[atom, piece]
    source = panels.panel_of(low + length / 2)
    target = np.searchsorted(edges, walk.carried(low + length / 2) + values[atom])  # 0 is below the first

    nodes, gauss_weights = gauss_legendre(count)
    states = low[:, None] + np.outer(length, nodes)
    masses = np.outer(weights[atom] * length / np.diff(edges)[source], gauss_weights)
    leaving = panels.projection(source[:, None], states) * masses[:, :, None]
    inside = np.clip(target - 1, 0, len(edges) - 2)
    arriving = panels.interpolation(inside[:, None], walk.carried(states) + values[atom, None])

    rows = source[:, None] * count + np.arange(count)
    columns = target[:, None] * count + np.arange(count)
    places = rows[:, :, None] * (panels.size + 2 * count) + columns[:, None, :]
    return places, leaving.transpose(0, 2, 1) @ arriving
