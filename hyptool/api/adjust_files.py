"""Corrections for tables of any size, from file to file."""

from collections.abc import Iterable

from hyptool.multiple.summary import Summary
from hyptool.pipelines.adjust.file_job import FilePath, correct_files
from hyptool.pipelines.adjust.job import Number
from hyptool.tables.read.groups import By
from hyptool.tables.read.options import Where


def adjust_files(
    files: FilePath | Iterable[FilePath],
    method: str = "bh",
    *,
    output: FilePath | None = None,
    output_dir: FilePath | None = None,
    alpha: Number = 0.05,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    by: By = None,
    where: Where = None,
    tests: Number | None = None,
    truth: str | int | None = None,
    scale: str | None = None,
    only_rejected: bool = False,
    format: str | None = None,
    header: bool = True,
    summary: FilePath | None = None,
    plot: FilePath | None = None,
    max_memory: int | str | None = None,
    temp_dir: FilePath | None = None,
    cluster: str | None = None,
) -> Summary:
    """Correct the p-values of one or more tables as one family, as `hyptool adjust` does.

    The rows, with their adjusted p and decision, go to `output`, or under their own names to `output_dir`.
    With neither, only the summary is worked out. "-" is stdin or stdout. Beyond `max_memory`, the work
    spills to `temp_dir`. `cluster` is "local" or the address of a Dask scheduler. `by` names a column, or
    a list of them. `where` is a condition such as "status=OK", or a list of them, that a row must meet.
    """
    return correct_files(
        files,
        method,
        output=output,
        output_dir=output_dir,
        alpha=alpha,
        column=column,
        sheet=sheet,
        decimal=decimal,
        by=by,
        where=where,
        tests=tests,
        truth=truth,
        scale=scale,
        only_rejected=only_rejected,
        format=format,
        header=header,
        summary=summary,
        plot=plot,
        max_memory=max_memory,
        temp_dir=temp_dir,
        cluster=cluster,
    )
