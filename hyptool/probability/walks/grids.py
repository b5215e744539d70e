"""The choice of a method for a walk, as a list of ever finer grids."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from hyptool.errors import HyptoolError
from hyptool.probability.walks.chain import Chain
from hyptool.probability.walks.discretise import general_chain, nystrom_chain
from hyptool.probability.walks.layered_chain import LayeredChain, Layers
from hyptool.probability.walks.panels import PolynomialPanels, panel_edges
from hyptool.probability.walks.reachable import (
    atoms_in_range,
    first_states,
    lattice_span,
    lattice_states,
    offset_and_span,
)
from hyptool.probability.walks.resolutions import (
    OSCILLATING,
    PIECEWISE_CONSTANT,
    SUMS_OF_ATOMS,
    SUMS_OF_MOSTLY_ATOMS,
    WITH_DENSITY,
    Resolution,
)
from hyptool.probability.walks.step import NormalStepLaw, StepLaw
from hyptool.probability.walks.tail_table import TOO_IRREGULAR
from hyptool.probability.walks.walk import Walk

NODES_PER_SD = 1.7  # of a normal step, which gives the Nystrom method about 9 digits
SPARE_NODES = 8
WIDEST_NYSTROM = 150  # in sds of a step; past it, panels need fewer nodes
MOST_NODES = 2400  # of a dense matrix, which takes about half a second to solve
MOST_MOVES = 1_500_000  # of a sparse matrix, likewise
MOST_ON_LATTICE = 20_000  # states; the factors of a larger matrix may not fit in memory
MOST_LAYERS = 8000  # of a layered chain; each is a turn of a Python loop
MOST_LAYERED_PRODUCTS = 1e9  # in one sweep through the layers, which then takes about 0.2 s
LAYERED_DECAYS = (15, 20, 30, 50, 90)  # -log of the chance of reaching the last layer, on each grid
DOMINANT_ATOM = 0.9  # the probability of an atom that makes nearly all the steps
MOSTLY_ATOMS = 0.97  # with more probability in atoms, a density hardly smooths the solution's jumps

# The relative errors at which refinement stops.
TOLERANCE = 2e-6
ROUGH_TOLERANCE = 2e-4  # where atoms give the solution infinitely many jumps
BEFORE_OSCILLATING = 3e-3  # a smaller error is not worth the time of the `OSCILLATING` grid


class WalkGrid(NamedTuple):
    """A way to turn the law of a step into a chain. All its chains have the same states.

    Attributes:
        tolerance: the relative error at which refinement stops.
        agreeing: how many successive grids must agree; 1 if the chain is the walk itself.
        unseen_error: a relative error that coarser grids share, so that their agreement does not show it.
        accurate: whether it is known to be fine enough for a search, with no finer grid to compare.
    """

    chain: Callable[[StepLaw], Chain]
    tolerance: float = TOLERANCE
    agreeing: int = 2
    unseen_error: float = 0.0
    accurate: bool = False


GridMaker = Callable[[], WalkGrid | None]  # it gives None if its grid would be too large


class GridSequence:
    """The `makers` of ever finer grids, which serve the walk under each of these laws of its step."""

    def __init__(self, walk: Walk, steps: Sequence[StepLaw], need_matrices: bool = False) -> None:
        self.walk, self.steps = _allowing_for_ties(walk, steps), steps
        self.makers = _makers(self.walk, steps, need_matrices)

    def at(self, level: int) -> WalkGrid:
        """Return the grid of this level, or the finest below it that is not too large."""
        for make_grid in self.makers[level::-1]:
            grid: WalkGrid | None = make_grid()
            if grid:
                return grid
        raise HyptoolError(TOO_IRREGULAR)

    def neglected(self) -> float:
        """Return the probability of far steps that the chains leave out. The Nystrom method has them all."""
        return 0.0 if _suits_nystrom(self.walk, self.steps) else max(step.neglected for step in self.steps)

    def error_from_steps(self) -> float:
        """Return the relative error from the steps' laws: their own, times the way up in spreads."""
        body = self.walk.lower if self.walk.body is None else self.walk.body
        return max(step.error * (1 + (self.walk.upper - body) / step.spread) for step in self.steps)


def _suits_nystrom(walk: Walk, steps: Sequence[StepLaw]) -> bool:
    return all(step.is_normal and walk.width <= WIDEST_NYSTROM * step.spread for step in steps)


def _makers(walk: Walk, steps: Sequence[StepLaw], need_matrices: bool) -> list[GridMaker]:
    """Return the makers of the first method that suits these steps."""
    if _suits_nystrom(walk, steps):
        sds = walk.width / min(step.spread for step in steps)
        count = 4 * math.ceil((NODES_PER_SD * sds + SPARE_NODES) / 4)  # few sizes, as their nodes are cached
        sizes = count, count + 4 + count // 24 * 4, 2 * count + 8
        return [partial(_nystrom_grid, walk, size) for size in sizes]
    if walk.adds_steps and all(step.discrete for step in steps):
        return _grids_for_sums_of_atoms(walk, steps, need_matrices)

    def with_jumps(resolutions: Sequence[Resolution]) -> list[GridMaker]:
        return [partial(_panel_grid, walk, steps, each, ROUGH_TOLERANCE, agreeing=3) for each in resolutions]

    if walk.adds_steps and _has_many_jumps(walk, steps):
        return with_jumps(SUMS_OF_MOSTLY_ATOMS)
    if any(step.discrete for step in steps):
        return with_jumps(PIECEWISE_CONSTANT)
    if not walk.adds_steps and any(len(step.values) for step in steps):
        return with_jumps(WITH_DENSITY[:-1])
    return [
        *(partial(_panel_grid, walk, steps, each) for each in WITH_DENSITY[:-1]),
        partial(_panel_grid, walk, steps, WITH_DENSITY[-1], BEFORE_OSCILLATING),
        partial(_panel_grid, walk, steps, OSCILLATING, agreeing=3),
    ]


def _has_many_jumps(walk: Walk, steps: Sequence[StepLaw]) -> bool:
    """Return whether the steps are nearly all atoms, which lead to more breaks than panels can end on."""
    if any(step.weights.sum() < MOSTLY_ATOMS for step in steps):
        return False
    span = lattice_span(steps)
    return span is None or walk.width / span > WITH_DENSITY[-1].breaks


def _allowing_for_ties(walk: Walk, steps: Sequence[StepLaw]) -> Walk:
    """Return the walk with its barriers moved inwards, so that rounding cannot keep a sum off one."""
    tie = min(max(step.tie for step in steps), walk.width / 4)
    return replace(walk, lower=walk.lower + tie, upper=walk.upper - tie) if tie else walk


def _nystrom_grid(walk: Walk, count: int) -> WalkGrid:
    def chain(step: StepLaw) -> Chain:
        assert isinstance(step, NormalStepLaw)
        return nystrom_chain(walk, step, count)

    return WalkGrid(chain, accurate=True)


def _panel_grid(
    walk: Walk,
    steps: Sequence[StepLaw],
    resolution: Resolution,
    tolerance: float = TOLERANCE,
    agreeing: int = 2,
) -> WalkGrid | None:
    panels = PolynomialPanels(panel_edges(walk, steps, resolution), resolution.nodes)
    if panels.size > MOST_NODES:
        return None
    listed = first_states(walk, steps, resolution.listed)
    unseen_error = max(_unlisted_jumps(walk, step, len(listed)) for step in steps)
    chain = partial(general_chain, walk, listed=listed, panels=panels)
    return WalkGrid(chain, tolerance, agreeing, unseen_error)


def _grids_for_sums_of_atoms(walk: Walk, steps: Sequence[StepLaw], need_matrices: bool) -> list[GridMaker]:
    """Return the makers of the exact chain on a lattice, or else of layered chains, or else of panels."""
    most = MOST_MOVES // max(atoms_in_range(walk, step) for step in steps)
    span = lattice_span(steps)
    if span and walk.width / span <= min(most, MOST_ON_LATTICE):
        exact_chain = partial(general_chain, walk, listed=lattice_states(walk, span), panels=None)
        return [partial(WalkGrid, exact_chain, agreeing=1)]
    if not need_matrices and (layered := _layered_grids(walk, steps)):
        return layered
    # With many atoms, fewer states fit. Each grid must still list several times as many as the one before.
    most_listed = [max(1, most // 4**coarser) for coarser in reversed(range(len(SUMS_OF_ATOMS)))]
    return [
        partial(_panel_grid, walk, steps, each._replace(listed=min(each.listed, listed)))
        for each, listed in zip(SUMS_OF_ATOMS, most_listed, strict=True)
    ]


def _layered_grids(walk: Walk, steps: Sequence[StepLaw]) -> list[GridMaker]:
    """Return makers of ever deeper layered chains, or none if the steps are not of that form or size."""
    form = offset_and_span(steps)
    if form is None or form.span > min(step.spread for step in steps):  # few atoms make a small matrix
        return []
    crossing = max(_crossing_time(walk, step) for step in steps)
    slowest_rate = min(_decay_rate(walk, step) for step in steps)
    makers: list[GridMaker] = []
    for decay in LAYERED_DECAYS:
        layers = Layers(*form, depth=math.ceil(crossing + decay / slowest_rate) + decay)
        states = layers.depth * layers.width(walk)
        products = states * max(atoms_in_range(walk, step) for step in steps)
        if layers.depth <= MOST_LAYERS and states <= MOST_MOVES and products <= MOST_LAYERED_PRODUCTS:
            makers.append(partial(WalkGrid, partial(LayeredChain, walk, layers=layers)))
    return makers if len(makers) > 1 else []


def _width_in_sds(walk: Walk, step: StepLaw) -> float:
    """Return the distance between the barriers in sds of a step, plus 1 for the overshoots."""
    return walk.width / step.spread + 1


def _crossing_time(walk: Walk, step: StepLaw) -> float:
    """Return roughly the number of steps from one barrier to the other, by drift or else by diffusion."""
    sds = _width_in_sds(walk, step)
    return sds / max(abs(step.center) / step.spread, 1 / sds)


def _decay_rate(walk: Walk, step: StepLaw) -> float:
    """Return the long-run rate at which Brownian motion with the step's mean and sd hits a barrier."""
    sds = _width_in_sds(walk, step)
    return ((step.center / step.spread) ** 2 + (math.pi / sds) ** 2) / 2


def _unlisted_jumps(walk: Walk, step: StepLaw, listed: int) -> float:
    """Return the relative height of the close jumps that panels smooth away, in a sum of discrete steps.

    Their spacing is the one small atom by which a sum of rare events drifts nearly all the time, or
    the span of a large count. They do not matter if the listed states follow the walk from end to end.
    """
    if not (walk.adds_steps and step.discrete):
        return 0.0
    slope = max(abs(step.conjugate_tilt), 1 / walk.width)  # of the log of a figure, against a barrier
    if step.weights.max() > DOMINANT_ATOM:
        spacing = abs(float(step.values[step.weights.argmax()]))
        return 0.0 if (listed + 1) * spacing >= walk.width else spacing * slope
    form = offset_and_span([step])
    if form is None or form.span > step.spread:
        return 0.0
    crossing = _crossing_time(walk, step)
    if listed * form.span / walk.width >= 3 * crossing:
        return 0.0
    # The offset shifts the jumps in each step, which evens them out.
    return form.span * slope / (2 + 2 * crossing * abs(form.offset) / form.span)
