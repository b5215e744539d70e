"""The figures that follow from a binary rule's error rates, in logs, and whether they can be vouched for."""

from fractions import Fraction

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG, allowed_error, rate_too_small
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.problem import Problem
from hyptool.decision.rule import WORST_ERROR, Rates, Solution
from hyptool.decision.vocabulary import Priors
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln

EQUAL_PRIORS = Priors(Fraction(1, 2), Fraction(1, 2))
ROUNDING_OF_ALPHA = 1e-14  # in its log


@ignore_float_errors
def log_figures(problem: Problem, rates: Rates) -> dict[str, Array]:
    """Return the log of each figure that follows from the rates, for each problem of a batch.

    A conditional probability is NaN where its condition cannot occur.
    """
    priors = problem.priors or EQUAL_PRIORS
    # These four are the logs of the joint probabilities of a hypothesis and a decision.
    false_alarm = ln(priors.h0) + rates.log_fa
    quiet = ln(priors.h0) + rates.log_quiet
    figures = {"p_fa": rates.log_fa}
    if rates.log_miss is not None and rates.log_power is not None:
        miss = ln(priors.h1) + rates.log_miss
        hit = ln(priors.h1) + rates.log_power
        figures |= {
            "p_miss": rates.log_miss,
            "power": rates.log_power,
            "p_err": np.logaddexp(false_alarm, miss),
        }
        if costs := problem.costs:
            figures["expected_cost"] = np.logaddexp(
                ln(costs.false_alarm) + false_alarm, ln(costs.miss) + miss
            )
        if problem.priors:  # Bayes' rule, as 1 / (1 + odds against)
            figures["p_h0_given_alarm"] = -np.logaddexp(0, hit - false_alarm)
            figures["p_h1_given_quiet"] = -np.logaddexp(0, quiet - miss)
            figures["precision"] = -np.logaddexp(0, false_alarm - hit)
            figures["p_alarm"] = np.logaddexp(false_alarm, hit)
    if problem.priors:
        figures["p_alarm_and_h0"] = false_alarm
    if problem.rate is not None:
        figures["seconds_between_false_alarms"] = -ln(problem.rate) - rates.log_fa
    return figures


@ignore_float_errors
def is_inaccurate(solution: Solution) -> Array:
    """Tell, for each problem of a batch, whether its error rates are too uncertain to report."""
    logs = as_floats(np.broadcast_arrays(*(log for log in solution.rates if log is not None)))
    smallest = np.min(np.where(np.equal(logs, -np.inf), 0, logs), axis=0)
    accurate = (smallest > SMALLEST_LOG) & (solution.relative_error < allowed_error(WORST_ERROR, smallest))
    return np.asarray(~accurate)


def check_accuracy(rule: str, solution: Solution) -> None:
    """Refuse a solution whose error rates are too uncertain to report."""
    if not is_inaccurate(solution).any():
        return
    if any(-np.inf < log < SMALLEST_LOG for log in solution.rates if log is not None):
        raise rate_too_small(rule)
    or_alpha = ", or use a larger alpha" if CRITERIA[rule].spends_alpha else ""
    raise HyptoolError(
        f"the boundary of the rule {rule} needs more than 16 digits, so its errors cannot be vouched for. "
        f"Measure from a nearer origin{or_alpha}."
    )


def reported_rates(problem: Problem, rule: str, solution: Solution) -> Rates:
    """Return the rates, with P_FA set to alpha where the rule aims at it and is within its error of it."""
    rates = solution.rates
    if not CRITERIA[rule].spends_alpha:
        return rates
    at_level = np.abs(rates.log_fa - ln(problem.alpha)) <= solution.relative_error + ROUNDING_OF_ALPHA
    return rates._replace(log_fa=np.where(at_level, ln(problem.alpha), rates.log_fa))
