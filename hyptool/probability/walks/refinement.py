"""The refinement of a walk's grid until the answers agree, and the error that is then stated."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hyptool.errors import HyptoolError
from hyptool.probability.walks.chain import TooManyStepsError
from hyptool.probability.walks.grids import GridSequence, WalkGrid

WORST_ERROR = 1e-2  # relative; a figure that is less accurate is refused
# The error is taken as these multiples of the differences from the grid itself and the two before it.
SAFETY = (1, 3, 1)
ROUNDING = 1e-12  # the least relative error that is stated


class Refined(NamedTuple):
    """Some figures, their largest relative error, and the place of the first grid that is that accurate."""

    figures: Sequence[float]
    relative_error: float
    level: int


def refined(
    grids: GridSequence, compute: Callable[[WalkGrid], Sequence[float]], tolerances: Sequence[float] = (0,)
) -> Refined:
    """Return what `compute` gives on the first grid that agrees with those before it, or on the finest.

    The error comes from their largest relative difference, and from the errors of the steps' laws.
    `tolerances`, one for each grid, may end the refinement sooner than the grids' own. The last is repeated.
    """
    history: list[Sequence[float]] = []
    error, level = math.inf, 0
    previous_will_do = False  # whether the grid before is as accurate as its difference from this one
    for make_grid in grids.makers:
        grid = make_grid()
        if grid is None:
            break
        place = len(history)
        try:
            history.append(compute(grid))
        except TooManyStepsError:
            if error > WORST_ERROR:
                raise
            break
        level = place - 1 if previous_will_do else place
        # The difference from the next grid will bound this one's error, unless it has a part that is unseen.
        previous_will_do = not grid.unseen_error
        if len(history) < grid.agreeing:
            continue
        earlier = history[-grid.agreeing :][::-1]
        error = grid.unseen_error + max(
            factor * _difference(figures, history[-1])
            for factor, figures in zip(SAFETY, earlier, strict=False)
        )
        if error <= max(grid.tolerance, tolerances[min(place, len(tolerances) - 1)]):
            break
    error += ROUNDING + grids.error_from_steps()
    return Refined(history[-1] if history else (), error, level)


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
