"""A design's figure beside its estimate from a simulation."""

import math
from fractions import Fraction

import numpy as np

from hyptool.decision.problem import Model
from hyptool.decision.results import Checked
from hyptool.errors import HyptoolError, argument, worded
from hyptool.estimation.posterior import clopper_pearson
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number

MOST_DRAWS = 10**9  # for one rule, which takes about a minute
FEWEST_TRIALS = 30  # with fewer, Student's interval fails for so skewed a law as a run length's


def check_trials(rule: str, model: Model, steps: float, trials: int, shorter: str) -> None:
    """Refuse too few or too many trials of about `steps` each. `shorter` says how to shorten one."""
    if trials < FEWEST_TRIALS:
        raise HyptoolError(worded("the rule {} needs `trials` of {} or more.", rule, FEWEST_TRIALS))
    if steps == math.inf:
        raise HyptoolError(f"under one hypothesis the rule {rule} never alarms, so a trial would never end.")
    most = int(MOST_DRAWS / (steps * int(model.samples) * len(model.columns)))
    if trials > most:
        fix = shorter
        if most >= FEWEST_TRIALS:
            fix = worded("Use {} or fewer.", argument("trials", most))
        raise HyptoolError(
            worded(
                "one trial of {} takes about {} steps, so {:,} would pass the limit of {} draws. {}",
                rule,
                format_number(steps, 3),
                trials,
                f"{MOST_DRAWS:,}",
                fix,
            )
        )


def checked_chance(exact: float, events: int, trials: int, level: Fraction, margin: float = 0) -> Checked:
    """Return the check of a probability that is known to within `margin`, with Clopper-Pearson's interval."""
    low, high = clopper_pearson(events, trials - events, level)
    return Checked(exact, events / trials, low, high, events, low - margin <= exact <= high + margin)


class MeanLength:
    """The running totals of the lengths of runs, whose mean should be `exact`."""

    def __init__(self, exact: float) -> None:
        self.exact = exact
        self._count = 0
        self._total = self._squares = 0.0  # of the differences from `exact`

    def add(self, lengths: Array) -> None:
        self._count += len(lengths)
        self._total += float(np.sum(lengths - self.exact))
        self._squares += float(np.sum((lengths - self.exact) ** 2))

    def checked(self, level: Fraction, relative_error: float, unseen: float = 1) -> Checked:
        """Return the check of the mean, with Student's interval.

        A run that is longer by `unseen` steps may be too rare to be seen even once, and so leave no trace in
        the sample's variance. The interval is wide enough for that.
        """
        from scipy.special import stdtrit

        count, tail = self._count, float(1 - level) / 2
        offset = self._total / count
        standard_error = math.sqrt(max(self._squares / count - offset**2, 0) / (count - 1))
        margin = max(-float(stdtrit(count - 1, tail)) * standard_error, -math.log(tail) * unseen / count)
        agrees = abs(offset) <= margin + self.exact * relative_error
        mean = self.exact + offset
        return Checked(self.exact, mean, max(mean - margin, 1.0), mean + margin, None, agrees)
