"""The exact chance that Welch's or Student's test rejects, for two normal arms of any sds.

Let K be the sum of both arms' chi-square variables, and B the control's share of it. B has a beta law, and is
independent of K and of the means. Given B, either test compares a noncentral t variable with a fixed critical
value. That chance is averaged over the log odds of B, by the trapezoid rule.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from hyptool.comparison.inference import Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.named_tests import TESTS_OF_MOMENTS
from hyptool.decision.accuracy import allowed_error
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum

RELATIVE_ERROR = 1e-9
# The nodes are STRETCH sinh(u / STRETCH) sds of the log odds, for even steps of u. With 1 df the density
# falls so slowly that they must reach this far.
STRETCH, LAST_NODE = 4, 15
STEPS = 0.5 ** np.arange(1, 9)  # each is tried in turn, until the one before agrees with it
MOST_NONCENTRALITY = 1e6


class NormalArm(NamedTuple):
    size: int
    sd: float


@ignore_float_errors
def log_t_chances(
    test: str, control: NormalArm, treatment: NormalArm, difference: float, level: Level
) -> tuple[float, float]:
    """Returns the logs of the chances that the test rejects, and that it does not.

    `difference` is that of the true means, treatment minus control. Each arm has two values or more.
    """
    standard_error = math.hypot(*(arm.sd / math.sqrt(arm.size) for arm in (control, treatment)))
    control, treatment = (NormalArm(arm.size, arm.sd / standard_error) for arm in (control, treatment))
    # By symmetry, the test may be taken to look to the right.
    shift = {"two": abs(difference), "right": difference, "left": -difference}[level.tail] / standard_error
    if abs(shift) > MOST_NONCENTRALITY:
        raise HyptoolError("the arms differ by over a million standard errors. Check the spec's units.")
    for step in STEPS:
        nodes = np.arange(-LAST_NODE, LAST_NODE + step / 2, step)
        log_odds, log_weights = _beta_nodes(nodes, (control.size - 1) / 2, (treatment.size - 1) / 2)
        critical = _critical_values(test, control, treatment, log_odds, level)
        terms = log_weights + _log_chances(critical, control.size + treatment.size - 2, shift, level)
        fine, coarse = (log_sum(terms.T[::n]) - log_sum(log_weights[::n]) for n in (1, 2))
        if (np.abs(fine - coarse) <= allowed_error(RELATIVE_ERROR, fine)).all():
            return min(float(fine[0]), 0.0), min(float(fine[1]), 0.0)
    raise HyptoolError("the power of the t test cannot be computed accurately for arms this extreme.")


def _beta_nodes(nodes: Array, a: float, b: float) -> tuple[Array, Array]:
    """Returns the log odds of a beta(a, b) variable at each node, and its log weight up to a constant."""
    if a > b:  # the formula below keeps its digits for the smaller share
        log_odds, log_weights = _beta_nodes(nodes, b, a)
        return -log_odds, log_weights
    offset = math.sqrt(1 / a + 1 / b) * STRETCH * np.sinh(nodes / STRETCH)
    log_density = a * offset - (a + b) * np.log1p(a / (a + b) * np.expm1(offset))
    return math.log(a / b) + offset, log_density + np.log(np.cosh(nodes / STRETCH))


def _critical_values(
    test: str, control: NormalArm, treatment: NormalArm, log_odds: Array, level: Level
) -> Array:
    """Returns the least difference that `compare` finds significant, if K is at its mean."""
    zeros, df = np.zeros(len(log_odds)), control.size + treatment.size - 2

    def moments(arm: NormalArm, log_odds_of_arm: Array) -> Moments:
        squares = arm.sd**2 * df / (1 + np.exp(-log_odds_of_arm))
        return Moments.of_normal(arm.size, zeros, squares)

    one_side = Level(level.alpha_per_side, "left")
    return TESTS_OF_MOMENTS[test](moments(control, log_odds), moments(treatment, -log_odds), one_side).high


def _log_chances(critical: Array, df: int, shift: float, level: Level) -> Array:
    """Returns two rows: the log chances that noncentral t is beyond each critical value, and is not."""
    from hyptool.probability.families.t import t

    law = t(Fraction(df), Fraction(0), Fraction(1), Fraction(shift))
    log_below, log_above = law.log_tails(critical)
    if level.tail != "two":
        return as_floats([log_above, log_below])
    log_far_side = law.log_tails(-critical)[0]
    log_between = log_below + np.log(-np.expm1(np.minimum(log_far_side - log_below, 0)))
    return as_floats([np.logaddexp(log_above, log_far_side), log_between])
