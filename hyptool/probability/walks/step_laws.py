"""The law of one step, from the laws of the observations: of log L, or of a line in x."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Origin, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.families.normal import Normal
from hyptool.probability.llr.log_ratio import LogRatio, log_ratio
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone
from hyptool.probability.sums.llr_terms import Pair, measured_from, require_single_problem, summands
from hyptool.probability.walks.step import NormalStep, Step
from hyptool.probability.walks.summed_steps import Summand, quadratic_step, step_of_atoms, summed_step
from hyptool.probability.walks.tail_table import NEGLIGIBLE, SmoothTails, TailTable

__all__ = ["Pair", "linear_step", "log_ratio_step", "mirrored_log_ratio_step", "quadratic_step"]

MOST_OUTCOMES = 1_000_000  # of a count, in one step
LOST_PROBABILITY = 1e-9  # of values that neither hypothesis allows; less may be rounding error
FAR_SPREADS = 1e12  # this many spreads from its centre, a statistic has reached any limit that it tends to
SAME_SINGULAR = 1e-10  # singular values of log L that are this close differ only by rounding
ROUNDING_MARGIN = 4  # values within this many rounding errors of each other count as equal


def linear_step(law: Distribution, origin: Exact, sign: int = 1) -> Step:
    """Return the law of sign * (x - origin), where x follows `law`."""
    require_single_problem(law, origin)
    if isinstance(law, Normal):
        return NormalStep(sign * float(law.location - origin), float(law.scale))
    if law.discrete:
        return _step_of_counts(lambda x: sign * Origin(origin).offset(x), law)
    if isinstance(law, LocationScale):
        law, origin = measured_from(law, origin), Fraction(0)
    return _step_of_statistic(Line([law], as_floats(sign), as_floats(-sign * origin)), law)


def log_ratio_step(pairs: Sequence[Pair], truth: int | Sequence[Distribution]) -> Step:
    """Return the law of log L, summed over independent observations.

    Each pair has the laws of one feature under H0 and H1, and its number of copies in a step. The
    observations follow H0 if `truth` is 0, H1 if it is 1, and otherwise its laws, one for each pair.
    """
    laws = [(pair.h0, pair.h1)[truth] for pair in pairs] if isinstance(truth, int) else truth
    if normal := _normal_log_ratio(pairs, laws):
        return normal
    require_single_problem(*laws, *(law for pair in pairs for law in (pair.h0, pair.h1)))
    if isinstance(truth, int):
        terms = [(statistic, statistic.laws[truth], copies) for statistic, copies in summands(pairs)]
    else:
        terms = [_term_under(pair, law) for pair, law in zip(pairs, laws, strict=True)]
    return summed_step(
        [Summand(statistic, law, copies, _step_of_ratio(statistic, law)) for statistic, law, copies in terms]
    )


@ignore_float_errors
def mirrored_log_ratio_step(pair: Pair, truth: int | Distribution) -> Step:
    """Return the law of log L for the mirror image of H1 about the mean of H0, which must be symmetric.

    Refuses unless the two sides' steps never add up to more than 0, on which their joint run length rests.
    """
    h0, h1, copies = pair
    law = (h0, h1)[truth] if isinstance(truth, int) else truth
    mean: Exact = h0.moments()[0] if h0.center_of_symmetry is None else h0.center_of_symmetry
    statistic = log_ratio(h0, h1)
    x = statistic.outcomes.fine_grid()
    (one, one_error), (other, other_error) = map(statistic.evaluate, (x, as_floats(2 * mean) - x))
    matters = np.maximum(h0.log_smaller_tail(x), law.log_smaller_tail(x)) > math.log(NEGLIGIBLE)
    if np.any(matters & (one + other > ROUNDING_MARGIN * (one_error + other_error))):
        raise HyptoolError(
            f"with {h0.text} and {h1.text}, one reading can raise both sides of the CUSUM, so its run length "
            "cannot be computed. Give reference, or use one side."
        )
    if law is h0:
        return log_ratio_step([pair], 0)
    from hyptool.probability.walks.reflected_law import reflected

    return log_ratio_step([Pair(h0, h1, copies)], [reflected(law, mean)])


def _normal_log_ratio(pairs: Sequence[Pair], laws: Sequence[Distribution]) -> Step | None:
    """Return the normal law of log L if every pair is a shift of a normal law, and its truth is normal."""
    mean = variance = 0.0
    for (h0, h1, copies), law in zip(pairs, laws, strict=True):
        if not (isinstance(h0, Normal) and isinstance(h1, Normal) and isinstance(law, Normal)):
            return None
        if (
            any(np.ndim(each.center) or np.ndim(each.spread) for each in (h0, h1, law))
            or h0.scale != h1.scale
        ):
            return None
        sd = float(h0.spread)
        shift = float(h1.location - h0.location) / sd
        mean += copies * shift * (float(law.location - h0.location) / sd - shift / 2)
        variance += copies * (shift * float(law.spread) / sd) ** 2
    return NormalStep(mean, math.sqrt(variance)) if variance else None


def _term_under(pair: Pair, law: Distribution) -> tuple[PiecewiseMonotone, Distribution, int]:
    """Return a statistic, its variable's law and its copies, which add up to the pair's log L under `law`."""
    h0, h1, copies = pair
    if h0.discrete != law.discrete:
        raise HyptoolError(f"of {h0.text} and {law.text}, only one is discrete. Use laws of one kind.")
    if copies > 1 and h0.sum_is_sufficient(h1):
        sum0, sum1, true_sum = (each.sampling_distribution(Fraction(copies)) for each in (h0, h1, law))
        if sum0 and sum1 and true_sum:
            return log_ratio(sum0, sum1), true_sum, 1
    return log_ratio(h0, h1), law, copies


def _step_of_ratio(statistic: PiecewiseMonotone, law: Distribution) -> Step:
    """Return the law of one observation's log L."""
    if law.discrete:
        return _step_of_counts(LogRatio(*statistic.laws), law)
    supports = [part.support for each in statistic.laws for _, part in each.components()]
    lowest, highest = min(low for low, _ in supports), max(high for _, high in supports)
    _require_allowed(float(np.exp(law.log_between(as_floats([lowest]), as_floats([highest]))).sum()), law)
    return _step_of_statistic(statistic, law)


def _require_allowed(probability: float, law: Distribution) -> None:
    """Refuse unless `probability`, that of the values at which log L is defined, is 1."""
    if probability < 1 - LOST_PROBABILITY:
        raise HyptoolError(f"{law.text} gives values that neither h0 nor h1 can, so log L is undefined.")


@ignore_float_errors
def _step_of_counts(function: Callable[[Array], Array], law: Distribution) -> Step:
    """Return the law of function(x) for a discrete x, by listing the outcomes."""
    x = distinct(*(_likely_outcomes(part) for _, part in law.components()))
    weights = np.exp(law.log_density(x))
    x, weights = x[weights > 0], weights[weights > 0]
    values = function(x)
    defined = ~np.isnan(values)
    _require_allowed(1 - weights[~defined].sum(), law)
    step = step_of_atoms(values[defined], weights[defined] / weights[defined].sum())
    least, greatest = law.support
    if x[0] <= least and x[-1] >= greatest:
        step.neglected = 0.0
    return step


def _likely_outcomes(law: Distribution) -> Array:
    """Return the outcomes of a discrete law, apart from those in a negligible tail."""
    if (atoms := law.atoms()) is not None:
        return atoms
    distances = np.ceil(np.geomspace(1, MOST_OUTCOMES, 60))
    lows, highs = np.floor(law.center) - distances, np.floor(law.center) + distances
    far_below = law.log_tails(lows)[0] < math.log(NEGLIGIBLE)
    far_above = law.log_tails(highs)[1] < math.log(NEGLIGIBLE)
    if not (far_below.any() and far_above.any()):
        raise HyptoolError(
            f"{law.text} has more than {MOST_OUTCOMES:,} likely outcomes, too many for one step of a walk. "
            "Use a continuous law."
        )
    return as_floats(np.arange(lows[far_below.argmax()] + 1, highs[far_above.argmax()] + 1))


@ignore_float_errors
def _step_of_statistic(statistic: PiecewiseMonotone, law: Distribution) -> Step:
    """Return the law of a statistic of a continuous x. Its flat pieces are the atoms."""
    masses = np.exp(law.log_between(statistic.left, statistic.right))[:, 0]
    _require_allowed(masses.sum(), law)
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
    tails = partial(_continuous_tails, statistic, law)
    table = TailTable(tails, float(typical.mean()), float(typical.std()) or 1.0, singular)
    margin = (table.edges[-1] - table.edges[0]) * LOST_PROBABILITY
    singular = singular[(singular >= table.edges[0] - margin) & (singular <= table.edges[-1] + margin)]
    return step_of_atoms(levels[atoms, 0], masses[atoms], table, singular)


def _continuous_tails(statistic: PiecewiseMonotone, law: Distribution, y: Array) -> SmoothTails:
    """Return the tails of the statistic on its sloped pieces, by inverting it on each."""
    cuts = statistic.cuts(y)
    sloped = ~statistic.flat[:, 0]
    lower, upper = (
        np.exp(law.log_between(low[sloped], high[sloped])).sum(axis=0)
        for low, high in (statistic.below(cuts), statistic.above(cuts))
    )
    return SmoothTails(lower, upper, law.tail_error * np.minimum(lower, upper))


def _singular_values(statistic: PiecewiseMonotone, law: Distribution) -> Array:
    """Return the statistic's values on both sides of the ends of its pieces, and of the law's corners."""
    corners = [corner for _, part in law.components() for corner in part.corners()]
    x = distinct(statistic.left, statistic.right, *corners)
    x = np.where(np.isfinite(x), x, law.center + np.sign(x) * law.spread * FAR_SPREADS)
    x = np.concatenate([np.nextafter(x, -np.inf), np.nextafter(x, np.inf)])
    values, errors = statistic.evaluate(x[law.allows(x), None])
    values = distinct(values[np.isfinite(values) & (errors < LOST_PROBABILITY)])
    return as_floats(values[np.diff(values, prepend=-np.inf) > SAME_SINGULAR])
