"""Compares two arms that are given as counts, such as 8502/44700."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from hyptool.comparison.moments import Moments
from hyptool.comparison.results import Comparisons
from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.numerics.numbers import parse_count, parse_number
from hyptool.pipelines.compare.contrast import Contrast
from hyptool.pipelines.compare.labels import ordered_arms
from hyptool.pipelines.compare.request import Request

MOST_TRIALS = 10**15  # beyond it, doubles no longer count exactly


def compare_counts(counts: Sequence[Any], request: Request) -> Comparisons:
    """Returns the comparison of the control's counts with the treatment's. Each is "3/40" or (3, 40).

    For the Poisson test, they are events over an exposure.
    """
    if request.test == "mann-whitney":
        raise HyptoolError(worded("`test='mann-whitney'` ranks rows, so it cannot take `counts`. Drop it."))
    is_rate = request.test == "poisson"
    with located(argument("counts")):
        if not isinstance(counts, list | tuple) or len(counts) != 2:
            raise HyptoolError("give the control's and the treatment's, as in 8502/44700 8279/45489.")
        parsed = [_parsed(arm, is_rate) for arm in counts]
    control, treatment = (Moments.of_counts(np.array([count]), np.array([float(n)])) for count, n in parsed)
    if request.split and (control.count % 1 or treatment.count % 1):
        raise HyptoolError(worded("`split` needs the arms' sizes, but `counts` has exposures. Drop it."))
    arms = ordered_arms(["control", "treatment"], request)
    return Contrast(control, treatment, np.array(True)).compared(request, None, arms, 1)


def _parsed(arm: Any, is_rate: bool) -> tuple[int, Fraction | int]:
    parts = arm if isinstance(arm, list | tuple) else str(arm).split("/")
    if len(parts) != 2:
        raise HyptoolError(f"found {quoted(arm)}. Write successes over trials, as in 8502/44700.")
    count = parse_count(parts[0])
    size = parse_number(parts[1]) if is_rate else parse_count(parts[1], least=1)
    if count > MOST_TRIALS or not Fraction(1, MOST_TRIALS) <= size <= MOST_TRIALS:
        raise HyptoolError(f"found {quoted(arm)}. Keep both numbers within 1e15, and the second above 0.")
    if count > size and not is_rate:
        raise HyptoolError(
            worded(
                "found {}, which has more successes than trials. For events over an exposure, add "
                "`test='poisson'`.",
                quoted(arm),
            )
        )
    return count, size
