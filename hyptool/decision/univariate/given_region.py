"""The errors of a rule whose region is given, from the laws of its statistic."""

from collections.abc import Sequence

import numpy as np

from hyptool.decision.rule import Rule, Solution
from hyptool.decision.univariate.zones import ALARM, QUIET, Zones, relative_error
from hyptool.probability.distribution import Distribution
from hyptool.probability.region import Region, complement, half_open_intervals


def region_errors(laws: Sequence[Distribution], statistic: str, region: Region) -> Solution:
    """Return the rule that alarms in the region, with its rates. `laws` are the statistic's, H0's first."""
    labels, discrete = laws[0].labels, laws[0].discrete
    inside = half_open_intervals(region, discrete, labels)
    outside = half_open_intervals(complement(region, labels), discrete, labels)
    rates = Zones.of((inside, ALARM), (outside, QUIET)).rates(laws)
    rule = Rule(statistic, region, labels=labels)
    return Solution.of_batch(lambda: [rule], rates, relative_error(laws, rates, np.concatenate(inside)))
