"""The law of one step, from the laws of the observations: of log L, or of a line in x."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Origin, as_floats, distinct, ignore_float_errors
from hyptool.probability.distribution import Distribution, LocationScale
from hyptool.probability.families.normal import Normal
from hyptool.probability.llr.log_ratio import LogRatio, log_ratio
from hyptool.probability.llr.piecewise import Line, PiecewiseMonotone
from hyptool.probability.sums.llr_terms import Pair, measured_from, require_single_problem, summands
from hyptool.probability.walks.statistic_steps import require_allowed, step_of_statistic
from hyptool.probability.walks.step import NormalStepLaw, StepLaw
from hyptool.probability.walks.summed_steps import Summand, quadratic_step, step_of_atoms, summed_step
from hyptool.probability.walks.tail_table import NEGLIGIBLE

__all__ = ["Pair", "linear_step", "log_ratio_step", "mirrored_log_ratio_step", "quadratic_step"]

MOST_OUTCOMES = 1_000_000  # of a count, in one step
ROUNDING_MARGIN = 4  # values within this many rounding errors of each other count as equal


def linear_step(law: Distribution, origin: Exact, sign: int = 1) -> StepLaw:
    """Return the law of sign * (x - origin), where x follows `law`."""
    require_single_problem(law, origin)
    if isinstance(law, Normal):
        return NormalStepLaw(sign * float(law.location - origin), float(law.scale))
    if law.discrete:
        return _step_of_counts(lambda x: sign * Origin(origin).offset(x), law)
    if isinstance(law, LocationScale):
        law, origin = measured_from(law, origin), Fraction(0)
    return step_of_statistic(Line([law], as_floats(sign), as_floats(-sign * origin)), law)


def log_ratio_step(pairs: Sequence[Pair], truth: int | Sequence[Distribution]) -> StepLaw:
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
def mirrored_log_ratio_step(pair: Pair, truth: int | Distribution) -> StepLaw:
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


def _normal_log_ratio(pairs: Sequence[Pair], laws: Sequence[Distribution]) -> StepLaw | None:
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
    return NormalStepLaw(mean, math.sqrt(variance)) if variance else None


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


def _step_of_ratio(statistic: PiecewiseMonotone, law: Distribution) -> StepLaw:
    """Return the law of one observation's log L."""
    if law.discrete:
        return _step_of_counts(LogRatio(*statistic.laws), law)
    supports = [part.support for each in statistic.laws for _, part in each.components()]
    lowest, highest = min(low for low, _ in supports), max(high for _, high in supports)
    require_allowed(float(np.exp(law.log_between(as_floats([lowest]), as_floats([highest]))).sum()), law)
    return step_of_statistic(statistic, law)


@ignore_float_errors
def _step_of_counts(function: Callable[[Array], Array], law: Distribution) -> StepLaw:
    """Return the law of function(x) for a discrete x, by listing the outcomes."""
    x = distinct(*(_likely_outcomes(part) for _, part in law.components()))
    weights = np.exp(law.log_density(x))
    x, weights = x[weights > 0], weights[weights > 0]
    values = function(x)
    defined = ~np.isnan(values)
    require_allowed(1 - weights[~defined].sum(), law)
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
