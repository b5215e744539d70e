"""Fisher's exact test: given all the successes, those of the treatment are hypergeometric."""

import numpy as np

from hyptool.comparison.conditional import hypergeometric_log_pvalue
from hyptool.comparison.inference import Inference, Level
from hyptool.comparison.moments import Moments
from hyptool.comparison.proportions import has_both_outcomes, proportion_intervals
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array


def fisher(control: Moments, treatment: Moments, level: Level) -> Inference:
    testable = has_both_outcomes(control, treatment)
    log_pvalue = np.full(testable.shape, np.nan)
    log_pvalue[testable] = _log_pvalue(control[testable], treatment[testable], level.tail)
    intervals = proportion_intervals(control, treatment, level)
    return Inference.of("fisher", testable, log_pvalue=log_pvalue, **intervals)


def _log_pvalue(control: Moments, treatment: Moments, tail: str) -> Array:
    from hyptool.probability.families.hypergeometric import Hypergeometric

    successes, trials = control.total + treatment.total, control.count + treatment.count
    try:
        law = Hypergeometric(trials, successes, treatment.count)
    except HyptoolError:  # its tails would have too many terms
        raise HyptoolError(
            worded("billions of successes and failures are too many for Fisher's test. Use `test='z'`.")
        ) from None
    return hypergeometric_log_pvalue(law, treatment.total, tail)
