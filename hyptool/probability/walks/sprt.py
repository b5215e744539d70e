"""The true error rates and the expected sample size of a sequential probability ratio test."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import ignore_float_errors
from hyptool.probability.walks.grids import GridSequence, WalkGrid
from hyptool.probability.walks.refinement import refined, require_accurate
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.walk import Walk

# With many atoms, the finest grid's factors fill in and can take ten seconds. The one before it will do.
MANY_ATOMS = 30
WITH_MANY_ATOMS = (0.0, 0.0, 0.0, 2e-3)  # the relative error that is accepted on each grid


class SprtFigures(NamedTuple):
    """What the test does under one law of a step. Each chance keeps its digits, however small it is."""

    p_upper: float  # that it decides H1
    p_lower: float  # that it decides H0
    expected_samples: float  # in steps
    relative_error: float  # the largest of the three


@ignore_float_errors
def sprt_figures(step: StepLaw, lower: float, upper: float, max_samples: int | None = None) -> SprtFigures:
    """Return the figures of the test that adds up steps until the sum is <= `lower` or >= `upper`.

    After `max_samples` steps, if given, it decides H1 if the sum is above 0, and otherwise H0.
    """
    if not -math.inf < lower < 0 < upper < math.inf:
        raise HyptoolError("limit must be [lower, upper], with lower below 0 and upper above 0.")
    grids = sprt_grids(step, lower, upper, max_samples)
    tolerances = WITH_MANY_ATOMS if step.discrete and len(step.values) > MANY_ATOMS else (0.0,)
    found = refined(grids, partial(figures_on_grid, step, max_samples), tolerances)
    require_accurate(found.relative_error, "the errors of the SPRT")
    p_upper, p_lower, samples = found.figures
    if samples == math.inf:
        raise HyptoolError("log L is always 0 with these laws, so the SPRT never ends.")
    rarest = min(chance for chance in (p_upper, p_lower) if chance > 0)
    error = found.relative_error + samples * grids.neglected() / rarest
    require_accurate(error, "so small an error of the SPRT")
    return SprtFigures(min(p_upper, 1.0), min(p_lower, 1.0), samples, error)


def sprt_grids(step: StepLaw, lower: float, upper: float, max_samples: int | None) -> GridSequence:
    """Return the grids of the test's walk."""
    final_cut = None if max_samples is None else step.tie
    return GridSequence(Walk(lower, upper, restarts=False, final_cut=final_cut), [step])


@ignore_float_errors
def figures_on_grid(step: StepLaw, max_samples: int | None, grid: WalkGrid) -> Sequence[float]:
    """Return the chances of deciding H1 and H0, and the mean steps, on one grid and with no check."""
    chain = grid.chain(step)
    gains = np.column_stack([chain.above, chain.below, np.ones(len(chain.above))])
    if max_samples is None:
        totals = chain.totals(gains)
    else:
        totals, state = chain.within(max_samples - 1, gains)
        ends_low, ends_high = step.tails(step.tie - chain.carried)
        totals = totals + np.array([state @ ends_high, state @ ends_low, state.sum()])
    return [float(total) for total in totals]
