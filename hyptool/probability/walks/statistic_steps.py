"""The law of a step that is a piecewise monotone statistic of one continuous observation."""

from functools import partial

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution
from hyptool.probability.llr.piecewise import PiecewiseMonotone
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.summed_steps import step_of_atoms
from hyptool.probability.walks.tail_table import NEGLIGIBLE, SmoothTails, TailFunction, TailTable

LOST_PROBABILITY = 1e-9  # of values that neither hypothesis allows; less may be rounding error
FAR_SPREADS = 10.0 ** np.arange(2, 13)  # distances from the centre, at which to seek a statistic's limit
SAME_SINGULAR = 1e-10  # singular values of log L that are this close differ only by rounding
ROUNDING_OF_TAILS = 8 * EPSILON
MOST_CROSSINGS = 20_000  # of its singular values by a statistic, times the components of a mixture
MOST_AT_ONCE = 1 << 19  # values of y, times pieces, times the components of a mixture; it bounds memory
# Where two mixtures share a component, log L all but stays at one value. It is taken as an atom if this
# probability lies within this share of the spread, which is more than a usual pole puts there.
NEAR_ATOM_MASS, NEAR_ATOM_WIDTH = 0.003, 1e-6


def require_allowed(probability: float, law: Distribution) -> None:
    """Refuse unless `probability`, that of the values at which log L is defined, is 1."""
    if probability < 1 - LOST_PROBABILITY:
        raise HyptoolError(f"{law.text} gives values that neither h0 nor h1 can, so log L is undefined.")


@ignore_float_errors
def step_of_statistic(statistic: PiecewiseMonotone, law: Distribution) -> StepLaw:
    """Return the law of a statistic of a continuous x. Its flat pieces are the atoms."""
    masses = np.exp(law.log_between(statistic.left, statistic.right))[:, 0]
    require_allowed(masses.sum(), law)
    flat = statistic.flat[:, 0]
    levels, _ = statistic.evaluate(np.broadcast_to(statistic.flat_point, statistic.left.shape))
    atoms = flat & (masses > 0)
    if masses[~flat].sum() <= NEGLIGIBLE:
        return step_of_atoms(levels[atoms, 0], masses[atoms])

    typical, _ = statistic.evaluate(
        np.clip(law.center + law.spread * np.linspace(-2, 2, 21), *law.support)[:, None]
    )
    typical = np.append(typical[np.isfinite(typical)], 0)
    singular = _singular_values(statistic, law)
    _require_few_crossings(statistic, law, singular)
    tails = partial(_continuous_tails, statistic, law, masses)
    table = TailTable(tails, float(typical.mean()), float(typical.std()) or 1.0, singular)
    margin = (table.edges[-1] - table.edges[0]) * LOST_PROBABILITY
    singular = singular[(singular >= table.edges[0] - margin) & (singular <= table.edges[-1] + margin)]
    step = step_of_atoms(levels[atoms, 0], masses[atoms], table, singular)

    width = NEAR_ATOM_WIDTH * step.spread
    apart = singular[np.diff(singular, prepend=-np.inf) > 2 * width]
    nearby = table.tails(apart + width)[0] - table.tails(apart - width)[0]
    near_atoms = apart[nearby > NEAR_ATOM_MASS]
    if not len(near_atoms):
        return step
    weights = tails(near_atoms + width).lower - tails(near_atoms - width).lower
    rest = partial(_without_near_atoms, tails, near_atoms, weights, width)
    ends = distinct(singular, near_atoms - width, near_atoms + width)
    table = TailTable(rest, step.center, step.spread, ends)
    step = step_of_atoms(
        np.append(step.values, near_atoms), np.append(step.weights, weights), table, singular
    )
    step.error += NEAR_ATOM_WIDTH
    return step


def _without_near_atoms(
    tails: TailFunction, values: Array, weights: Array, width: float, y: Array
) -> SmoothTails:
    """Return the tails less the `weights`, which are the probabilities within `width` of these values."""
    for value in values:
        y = np.where(np.abs(y - value) < width, value + width, y)
    lower, upper, error = tails(y)
    passed = y[:, None] > values
    lower, upper = lower - passed @ weights, upper - ~passed @ weights
    error = error + ROUNDING_OF_TAILS * (passed @ weights) * (lower < upper)
    error = error + ROUNDING_OF_TAILS * (~passed @ weights) * (lower >= upper)
    return SmoothTails(np.maximum(lower, 0), np.maximum(upper, 0), error)


def _components(statistic: PiecewiseMonotone, law: Distribution) -> int:
    return max(len(each.components()) for each in (law, *statistic.laws))


def _blocks(statistic: PiecewiseMonotone, law: Distribution, y: Array) -> list[Array]:
    """Return y in blocks that are small enough to cut all the pieces at once."""
    return np.array_split(y, 1 + len(y) * len(statistic.left) * _components(statistic, law) // MOST_AT_ONCE)


def _crossed(statistic: PiecewiseMonotone, cuts: Array) -> Array:
    return np.asarray((cuts > statistic.left) & (cuts < statistic.right) & ~statistic.flat)


def _require_few_crossings(statistic: PiecewiseMonotone, law: Distribution, singular: Array) -> None:
    """Refuse a table that would take minutes: each singular value needs many cells, each with its roots."""
    components = _components(statistic, law)
    if len(singular) * len(statistic.left) * components <= MOST_CROSSINGS:
        return
    blocks = _blocks(statistic, law, singular)
    crossings = sum(np.count_nonzero(_crossed(statistic, statistic.cuts(y))) for y in blocks)
    if crossings * components > MOST_CROSSINGS:
        raise HyptoolError(
            f"log L rises and falls too often for its walk to be computed: it crosses its own turning values "
            f"{crossings:,} times, and the limit for these laws is {MOST_CROSSINGS // components:,}. "
            "Use fewer or wider components."
        )


def _continuous_tails(
    statistic: PiecewiseMonotone, law: Distribution, masses: Array, y: Array
) -> SmoothTails:
    """Return the tails of the statistic on its sloped pieces, whose probabilities are among the `masses`."""
    found = [_tails_by_inverting(statistic, law, masses, block) for block in _blocks(statistic, law, y)]
    return SmoothTails(*np.concatenate(found, axis=1))


def _tails_by_inverting(
    statistic: PiecewiseMonotone, law: Distribution, masses: Array, y: Array
) -> SmoothTails:
    """Return those tails by cutting each piece at each y. A piece that is not crossed counts whole."""
    cuts = statistic.cuts(y)
    crossed = _crossed(statistic, cuts)

    def probability(low: Array, high: Array) -> Array:
        parts = np.where((low < high) & ~statistic.flat, masses[:, None], 0.0)
        if crossed.any():
            parts[crossed] = np.exp(law.log_between(low[crossed], high[crossed]))
        return as_floats(parts.sum(axis=0))

    lower, upper = probability(*statistic.below(cuts)), probability(*statistic.above(cuts))
    # Far from 0, a cut has few digits left for its distance from the law's centre.
    moved = np.zeros(cuts.shape)
    if crossed.any():
        moved[crossed] = np.exp(law.log_density(cuts[crossed])) * np.abs(cuts[crossed])
    rounding = np.nansum(moved, axis=0) * EPSILON
    return SmoothTails(lower, upper, law.tail_error * np.minimum(lower, upper) + rounding)


def _singular_values(statistic: PiecewiseMonotone, law: Distribution) -> Array:
    """Return the statistic's values on both sides of the ends of its pieces, and of the law's corners."""
    corners = [corner for _, part in law.components() for corner in part.corners()]
    x = distinct(statistic.left, statistic.right, *corners)
    for sign in (-1, 1):  # infinity is replaced by the farthest point at which the statistic is accurate
        far = law.center + sign * law.spread * FAR_SPREADS
        _, errors = statistic.evaluate(far[:, None])
        x = np.append(x, far[errors[:, 0] < SAME_SINGULAR][-1:])
    x = np.concatenate([np.nextafter(x, -np.inf), np.nextafter(x, np.inf)])
    values, errors = statistic.evaluate(x[law.allows(x), None])
    values = distinct(values[np.isfinite(values) & (errors < LOST_PROBABILITY)])
    return as_floats(values[np.diff(values, prepend=-np.inf) > SAME_SINGULAR])
