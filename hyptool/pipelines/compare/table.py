"""Compares the arms of tables that have a row for each observation."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hyptool.comparison.mann_whitney import Ranks
from hyptool.comparison.moments import Moments
from hyptool.comparison.one_sample import one_sample, paired
from hyptool.comparison.poisson import RateRows
from hyptool.comparison.results import Comparisons, Estimates
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.compare.contrast import Contrast
from hyptool.pipelines.compare.labels import ordered_arms
from hyptool.pipelines.compare.request import Request
from hyptool.pipelines.compare.rows import Series
from hyptool.pipelines.compare.summaries import Reading, check_comparisons, numbered_groups


def compare_tables(sources: Sequence[Any], request: Request) -> tuple[Comparisons, Reading]:
    """Returns a comparison for each column, then each treatment, then each group; and what was read."""
    reading = Reading(request)
    reading.read(sources)
    request, names = reading.request, reading.strata.names
    cells = reading.cells(names)
    groups, group_of_stratum = numbered_groups(cells[: len(request.by)], len(names))
    if request.against is None:
        parts = _between_arms(reading, cells[-1], group_of_stratum, len(groups))
    else:
        parts = _against(reading)
    by = {
        str(name): np.array(column, object)
        for name, column in zip(request.by, zip(*groups, strict=True), strict=True)
    }
    return Comparisons.concatenated([replace(part, groups=by) for part in parts]), reading


def _between_arms(
    reading: Reading, arm_cells: list[str], group_of_stratum: Array, groups: int
) -> Iterator[Comparisons]:
    """Yields the comparisons of each column and treatment, each with an entry for each of the `groups`."""
    request, moments = reading.request, reading.strata.moments
    arms = ordered_arms(reading.spellings, request)
    check_comparisons(groups * (len(arms) - 1) * len(request.columns))
    index_of_arm = {label: index for index, label in enumerate(arms)}
    arm_of_stratum = np.array([index_of_arm[cell] for cell in arm_cells])

    def of_arm(series: Moments, arm: int) -> Moments:
        """Returns the arm's moments in each group. They are empty where it has no rows."""
        own = arm_of_stratum == arm
        return series[own].pooled(group_of_stratum[own], groups)

    def ranks(series: Series, treatment: int) -> Ranks:
        assert reading.held is not None
        strata, values = reading.held
        rows = np.isin(arm_of_stratum, [0, treatment])[strata]
        treated = (arm_of_stratum == treatment)[strata[rows]]
        return Ranks.of_groups(values[series][rows], treated, group_of_stratum[strata[rows]], groups)

    def rate_rows(column: int, arm: int) -> RateRows:
        parts = Series(column), Series(column, "partner"), Series(column, "products")
        return RateRows(*(of_arm(moments[part], arm) for part in parts))

    for index, column in enumerate(request.columns):
        series = Series(index)
        control = of_arm(moments[series], 0)
        binary = np.array(not moments[series].non_binary.any())
        for treatment in range(1, len(arms)):
            exposures = None
            if request.exposure is not None:
                exposure = moments[Series(index, "partner")]
                exposures = of_arm(exposure, 0).total, of_arm(exposure, treatment).total
            treated = of_arm(moments[series], treatment)
            contrast = Contrast(control, treated, binary, exposures, partial(ranks, series, treatment))
            if request.guards_rates:
                contrast = replace(contrast, rate_rows=(rate_rows(index, 0), rate_rows(index, treatment)))
            yield contrast.compared(request, column, arms, treatment)


def _against(reading: Reading) -> Iterator[Comparisons]:
    """Yields the one-sample or paired tests, in which each stratum is a group."""
    request, moments = reading.request, reading.strata.moments
    against = request.against
    assert against is not None
    for index, column in enumerate(map(str, request.columns)):
        values = moments[Series(index)]
        if isinstance(against, str):
            partner, differences = moments[Series(index, "partner")], moments[Series(index, "differences")]
            estimates = replace(Estimates.of(partner, values), difference=differences.mean)
            inference = paired(partner, values, differences, request.level)
            yield Comparisons.of(column, against, column, estimates, inference)
        else:
            groups = len(reading.strata.names)
            number = Moments.of_rows(np.full((groups, 1), against))
            estimates = replace(Estimates.of(number, values), n_control=np.full(groups, np.nan))
            inference = one_sample(number, values, request.level)
            yield Comparisons.of(column, format_number(against), column, estimates, inference)
