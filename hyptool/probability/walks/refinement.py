"""The choice of a method for a walk, and the refinement of its grid until the answers agree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array
from hyptool.probability.walks.chain import Chain
from hyptool.probability.walks.discretise import collocation_chain, nystrom_chain
from hyptool.probability.walks.panels import Resolution, panel_edges
from hyptool.probability.walks.reachable import (
    atoms_in_range,
    enumerated_chain,
    lattice_span,
    lattice_states,
    likely_states,
)
from hyptool.probability.walks.step import NormalStep, Step
from hyptool.probability.walks.walk import Walk

WORST_ERROR = 1e-2  # relative; a figure that is less accurate is refused
SAFETY = 2  # times the difference between grids, since convergence can be slow
ROUNDING = 1e-12  # the least relative error that is stated
NODES_PER_SD = 1.7  # of a normal step, which gives the Nystrom method about 8 digits
SPARE_NODES = 8
WIDEST_NYSTROM = 150  # in sds of a step; past it, panels need fewer nodes
MOST_STATES = 2400  # of a dense matrix, which takes about half a second to solve
MOST_MOVES = 6_000_000  # of a sparse matrix
MOST_ON_LATTICE = 20_000  # states; the factors of a larger matrix may not fit in memory
TINY_STEP = 1e-5  # as a share of the distance between the barriers
USUAL = 0.99  # the probability of an atom that makes nearly all the steps
STAIR_ERROR = 30  # bounds the change in the log of a figure from one barrier to the other
# The relative errors at which refinement stops.
SMOOTH_TOLERANCE = 2e-6
LISTED_TOLERANCE = 1e-7
ROUGH_TOLERANCE = 1e-4
WITH_DENSITY = (
    Resolution(nodes=6, panels=5, breaks=8, layers=1),
    Resolution(nodes=7, panels=8, breaks=14, layers=2),
    Resolution(nodes=8, panels=13, breaks=24, layers=4),
    Resolution(nodes=8, panels=26, breaks=48, layers=6),
    Resolution(nodes=8, panels=60, breaks=90, layers=8),
)
# Without a density an expectation is a staircase, which many panels follow better than a high degree does.
WITHOUT_DENSITY = tuple(
    Resolution(2, panels=size // 2, breaks=size, layers=0) for size in (50, 100, 200, 400, 780)
)


class Listing(NamedTuple):
    """The size of a chain on listed sums."""

    states: int
    share: int  # it may have 1 / share of MOST_MOVES
    grid_size: int


LISTED = (
    Listing(300, 256, 60),
    Listing(1500, 64, 120),
    Listing(8000, 16, 240),
    Listing(50_000, 4, 480),
    Listing(400_000, 1, 960),
)


class Grid(NamedTuple):
    """A way to turn the law of a step into a chain. All its chains have the same states.

    Attributes:
        tolerance: the relative error at which refinement stops.
        agreeing: how many successive grids must agree; 1 if the chain is the walk itself.
        unseen_error: a relative error that all the grids share, so that their agreement does not show it.
        accurate: whether it is known to be fine enough for a search, with no finer grid to compare.
    """

    chain: Callable[[Step], Chain]
    tolerance: float
    agreeing: int = 2
    unseen_error: float = 0.0
    accurate: bool = False


class Refined(NamedTuple):
    """Some figures, the largest of their relative errors, and the place of the grid that gave them."""

    figures: Sequence[float]
    relative_error: float
    level: int


def grids(walk: Walk, steps: Sequence[Step]) -> list[Callable[[], Grid | None]]:
    """Return makers of ever finer grids that serve the walk under each of these laws of its step.

    A maker gives None if its grid would be too large.
    """
    walk = _allowing_for_ties(walk, steps)
    sds = (walk.upper - walk.lower) / min(step.spread for step in steps)
    if sds <= WIDEST_NYSTROM and all(step.is_normal for step in steps):
        count = 4 * math.ceil((NODES_PER_SD * sds + SPARE_NODES) / 4)  # few sizes, as their nodes are cached
        return [
            partial(_nystrom_grid, walk, size) for size in (count, count + 4 + count // 24 * 4, 2 * count + 8)
        ]
    if not any(step.discrete for step in steps):
        return [partial(_collocation_grid, walk, steps, each, SMOOTH_TOLERANCE) for each in WITH_DENSITY]
    if not (walk.adds_steps and all(step.discrete for step in steps)):
        return [partial(_collocation_grid, walk, steps, each, ROUGH_TOLERANCE, 3) for each in WITHOUT_DENSITY]

    most = MOST_MOVES // max(atoms_in_range(walk, step) for step in steps)
    span = lattice_span(steps)
    if span and (walk.upper - walk.lower) / span <= min(most, MOST_ON_LATTICE):
        chain = partial(enumerated_chain, walk, listed=lattice_states(walk, span), grid_size=0)
        return [partial(Grid, chain, tolerance=0.0, agreeing=1)]
    # A walk whose usual step is tiny has too many states, but its staircase is then nearly smooth.
    stair = max(abs(float(step.values[step.weights.argmax()])) for step in steps) / (walk.upper - walk.lower)
    if stair < TINY_STEP and all(step.weights.max() > USUAL for step in steps):
        return [
            partial(_collocation_grid, walk, steps, each, SMOOTH_TOLERANCE, unseen_error=STAIR_ERROR * stair)
            for each in WITH_DENSITY
        ]
    return [
        partial(_listed_grid, walk, steps, min(each.states, most // each.share), each.grid_size)
        for each in LISTED
    ]


def listed_sums(walk: Walk, steps: Sequence[Step], level: int) -> Array:
    """Return the sums of discrete steps that the grid of this level has as states, off a lattice."""
    return likely_states(_allowing_for_ties(walk, steps), steps, LISTED[level].states)


def _allowing_for_ties(walk: Walk, steps: Sequence[Step]) -> Walk:
    """Return the walk with its barriers moved inwards, so that rounding cannot keep a sum off one."""
    tie = min(max(step.tie for step in steps), (walk.upper - walk.lower) / 4)
    return replace(walk, lower=walk.lower + tie, upper=walk.upper - tie) if tie else walk


def _nystrom_grid(walk: Walk, count: int) -> Grid:
    def chain(step: Step) -> Chain:
        assert isinstance(step, NormalStep)
        return nystrom_chain(walk, step, count)

    return Grid(chain, SMOOTH_TOLERANCE, accurate=True)


def _collocation_grid(
    walk: Walk,
    steps: Sequence[Step],
    resolution: Resolution,
    tolerance: float,
    agreeing: int = 2,
    unseen_error: float = 0.0,
) -> Grid | None:
    edges = panel_edges(walk, steps, resolution)
    if len(edges) * resolution.nodes > MOST_STATES:
        return None
    chain = partial(collocation_chain, walk, edges=edges, count=resolution.nodes)
    return Grid(chain, tolerance, agreeing, unseen_error)


def _listed_grid(walk: Walk, steps: Sequence[Step], most: int, grid_size: int) -> Grid:
    listed = likely_states(walk, steps, max(most, 1))
    return Grid(partial(enumerated_chain, walk, listed=listed, grid_size=grid_size), LISTED_TOLERANCE)


def refined(walk: Walk, steps: Sequence[Step], compute: Callable[[Grid], Sequence[float]]) -> Refined:
    """Return what `compute` gives on the first grid that agrees with those before it, or on the finest.

    The error is their largest relative difference, plus the effect of the errors of the steps' laws.
    """
    history: list[Sequence[float]] = []
    error = math.inf
    for make_grid in grids(walk, steps):
        grid = make_grid()
        if grid is None:
            break
        history.append(compute(grid))
        if len(history) >= grid.agreeing:
            error = max(_difference(earlier, history[-1]) for earlier in history[-grid.agreeing :])
            error = SAFETY * error + grid.unseen_error
            if error <= grid.tolerance + 2 * grid.unseen_error:
                break
    # An error in a step's law acts once in every step of a climb from one barrier to the other.
    body = walk.lower if walk.body is None else walk.body
    error += ROUNDING + max(step.error * (1 + (walk.upper - body) / step.spread) for step in steps)
    return Refined(history[-1] if history else (), error, len(history) - 1)


def require_accurate(relative_error: float, what: str) -> None:
    """Refuse figures that may not have 2 correct digits."""
    if not relative_error <= WORST_ERROR:
        raise HyptoolError(
            f"{what} cannot be computed to 2 digits for these laws. Try a lower limit, or larger steps "
            "(more samples in each)."
        )


def _difference(first: Sequence[float], second: Sequence[float]) -> float:
    """Return the largest relative difference between two lists of figures, none of which may be negative."""
    largest = 0.0
    for one, other in zip(first, second, strict=True):
        if not (one >= 0 and other >= 0):
            return math.inf
        if one != other:
            largest = max(largest, max(one, other) / min(one, other) - 1 if min(one, other) else math.inf)
    return largest
