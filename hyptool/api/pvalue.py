"""`hyptool.pvalue`."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.pipelines.evaluate.pvalues import spec_of_null
from hyptool.pipelines.evaluate.row_nulls import evaluator_of
from hyptool.pipelines.observed_arrays import is_table
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec
from hyptool.tables.bytes.cells import Floats
from hyptool.tables.read.options import ReadOptions, Where


@dataclass(frozen=True, eq=False)
class PValues:
    """Arrays in the shape of the input or, for raw rows, with an entry for each sample."""

    pvalue: Floats  # NaN if missing; 0 below the smallest double, where log_pvalue holds the value
    significant: NDArray[np.bool_] | None  # p <= alpha, if there is an alpha
    log_pvalue: Floats = field(repr=False)
    understood: dict[str, str] = field(repr=False)  # the test and its conventions, in words
    groups: list[Any] | None = None
    samples: NDArray[np.int64] | None = None
    mean: Floats | None = None
    sum: Floats | None = None


def pvalue(
    values: Any,
    null: Any = None,
    *,
    spec: Spec | None = None,
    tail: str | None = None,
    alpha: float | str | None = None,
    samples: int | str | None = None,
    rows: str | None = None,
    by: Any = None,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    where: Where = None,
    set: Settings = (),
) -> PValues:
    """P-values under a `null`, such as "normal(0, 1)" or a frozen SciPy law, or under the H0 of a `spec`.

    `values` is a number, list, array, data frame or column of one, or a table's path. They are values of
    the statistic: with several `samples`, the mean or the sum of counts, for which a table needs
    rows="statistic". With rows="raw" they are one sample instead, or one for each label in `by`, which may
    be a list of columns. Of a table, only the rows that meet `where`, such as "status=OK", count.
    A name in the null, as in "t(df)", is a column of the table, so that each row has its own null.
    """
    source = spec_of_null(null, spec, set, tail=tail, alpha=alpha, samples=samples)
    if rows is None and by is None and not (is_table(values) or isinstance(values, str | os.PathLike)):
        rows = "statistic"
    evaluator = evaluator_of(source, rows, by is not None, digits=15, names_are_columns=spec is None)
    groups, results = evaluator.in_memory(values, column, by, ReadOptions(sheet, decimal, where))
    significant = results.pop("significant") == 1 if "significant" in results else None
    return PValues(significant=significant, understood=dict(evaluator.facts()), groups=groups, **results)
