"""A test of observations as they arrive."""

import os
from typing import TYPE_CHECKING, Any

from hyptool.pipelines.monitor.selection import open_monitor
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec
from hyptool.tables.read.options import ReadOptions, Where

if TYPE_CHECKING:  # each kind is loaded only when a spec needs it
    from hyptool.sequential.chart_results import ChartMonitoring
    from hyptool.sequential.monitor import Monitoring
    from hyptool.sequential.plan_results import PlanMonitoring
    from hyptool.sequential.two_arms import ArmsMonitoring


def monitor(
    spec: Spec,
    data: Any,
    *,
    rule: str | None = None,
    restart: bool = False,
    arm: str | int | None = None,
    control: str | int | None = None,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    where: Where = None,
    set: Settings = (),
    trace: bool = False,
) -> "Monitoring | ChartMonitoring | PlanMonitoring | ArmsMonitoring":
    """Test observations one by one, up to the first decision.

    `data` is a file (`-` is stdin), a sequence, a table of columns, or an iterator. A pipe or an
    iterator is read no further than the decision. With `trace`, the result holds the state after each row.
    Of a table, only the rows that meet `where`, such as "status=OK", count.

    The result is a `Monitoring`. If `rule` or the spec names a control chart, it is a `ChartMonitoring`; with
    `restart` the chart goes on after each alarm, and the result's `trace` lists them. For the rules sprt and
    staged, it is a `PlanMonitoring`.

    For a spec with arms it is an `ArmsMonitoring`. `arm` names the column with each row's arm, `control` is
    as in `compare`, and an iterator yields rows as mappings.
    """
    test = open_monitor(spec, set, rule, where, arm=arm, control=control, tracing=trace, restart=restart)
    if isinstance(data, str | os.PathLike):
        with test.reading(data, column, ReadOptions(sheet, decimal)) as source:
            traces = [part for _, _, part in test.follow(source) if part]
    else:
        traces = [part for part in test.follow_values(data, None if column is None else str(column)) if part]
    result: Monitoring | ChartMonitoring | PlanMonitoring | ArmsMonitoring = test.result(traces)
    return result
