"""`hyptool.compare`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hyptool.comparison.results import Comparisons
from hyptool.pipelines.compare.job import CompareJob
from hyptool.pipelines.compare.matrix import open_matrix
from hyptool.pipelines.compare.request import Request
from hyptool.tables.read.options import Where


def compare(
    data: Any = None,
    *,
    arm: str | int | None = None,
    column: str | int | Sequence[str | int] | None = None,
    control: str | int | None = None,
    test: str | None = None,
    tail: str = "two",
    alpha: float | str = 0.05,
    by: str | int | Sequence[str | int] | None = None,
    unit: str | int | None = None,
    exposure: str | int | None = None,
    against: str | float | None = None,
    split: str | Sequence[float] | None = None,
    counts: Sequence[str | tuple[int, float]] | None = None,
    arms: Any = None,
    anytime: bool = False,
    planned: int | str | None = None,
    where: Where = None,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Comparisons:
    """Compares each treatment with the control, for each `column` and each group of `by`.

    `data` is a path, a data frame or a mapping of columns, or a list of them. `arm` names the column with
    each row's arm. `test` is welch, student, fisher, z, poisson or mann-whitney; by default it is Fisher's
    for 0 and 1, Poisson's with an `exposure`, and otherwise Welch's, guarded against skew. `tail="right"`
    asks whether the treatment is larger. `unit` first adds up each unit's rows, and `split="90:10"` checks
    the arms' sizes. With `anytime`, p and the intervals hold however often the growing data are compared
    again, and are tuned for `planned` rows in both arms together.

    In place of `arm`, `against` is a number or a paired column. In place of `data`,
    `counts=["8502/44700", "8279/45489"]` gives the control and the treatment. With `arms`, a table whose
    first column names the samples and which holds `arm` and `by`, `data` is a matrix with a test in each row.
    """
    request = Request.of(
        arm=arm,
        column=column,
        control=control,
        test=test,
        tail=tail,
        alpha=alpha,
        by=by,
        unit=unit,
        exposure=exposure,
        against=against,
        split=split,
        counts=counts,
        arms=arms,
        anytime=anytime or None,
        planned=planned,
        where=where,
        sheet=sheet,
        decimal=decimal,
    )
    job = CompareJob(request)
    if arms is None:
        results = job.on_table(data, counts)
    else:
        with open_matrix(data, arms, request) as matrix:
            parts = list(job.on_matrix(matrix, matrix.with_row_names))
            results = Comparisons.concatenated([matrix.of_no_rows(), *parts])
    return replace(results, understood=dict(job.findings.warnings() + job.facts()))
