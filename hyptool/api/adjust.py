"""Corrections for p-values that are already in memory."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.multiple.runs import InMemory
from hyptool.multiple.scales import LINEAR, LN_10, LOG_SCALES, SCALES, Floats
from hyptool.multiple.steps import correct
from hyptool.multiple.summary import Summary
from hyptool.pipelines.adjust.array_input import read_arrays
from hyptool.pipelines.adjust.job import Number, draw, request_for, summarise
from hyptool.pipelines.adjust.p_column import scale_of
from hyptool.report.plots.figure import plan_plot
from hyptool.tables.read.arrays import as_array


@dataclass(frozen=True, eq=False)
class Discoveries(Summary):
    """The summary, and arrays in the shape of the input. A missing p has NaN, and is not rejected."""

    reject: NDArray[np.bool_] = field(repr=False)
    _keys: Floats = field(repr=False)

    @cached_property
    def p_adjusted(self) -> Floats:
        """Below the smallest double this is 0, and `neglog10_p_adjusted` holds the value."""
        if self.scale in LOG_SCALES:
            return LOG_SCALES[self.scale].probabilities(self._keys)
        return LINEAR.values(self._keys)

    @cached_property
    def log10_p_adjusted(self) -> Floats:
        if self.scale in LOG_SCALES:
            return self._keys * (LOG_SCALES[self.scale].ln_base / LN_10)
        return self.ln_p_adjusted / LN_10

    @cached_property
    def neglog10_p_adjusted(self) -> Floats:
        return 0.0 - self.log10_p_adjusted

    @cached_property
    def ln_p_adjusted(self) -> Floats:
        return SCALES[self.scale].log(self._keys)


def adjust(
    p: Any,
    method: str = "bh",
    *,
    alpha: Number = 0.05,
    by: Any = None,
    tests: Number | None = None,
    truth: Any = None,
    scale: str | None = None,
    plot: str | Path | None = None,
) -> Discoveries:
    """Correct p-values for multiple testing.

    `p` is a list, a NumPy array, or a pandas or Polars column. None and NaN are missing, and no tests. A
    float means the decimal that it prints as; a text, Decimal or Fraction may lie below the smallest double.
    A text such as "<.001" counts as 0.001, and ">0.99" as 1. `by` gives each p a label, and makes one family
    of each; a list of such columns, or a data frame, makes one of each combination. `tests` is the number of
    all tests in each family, of which the unlisted count as p = 1. `truth` (h0/h1 or 0/1) adds the number of
    false discoveries. `scale` is "p", "neglog10", "log10" or "ln", by default as the column's name says.
    """
    name = getattr(p, "name", None)
    column = name if name and isinstance(name, str) else None
    request = request_for(method, alpha, scale or scale_of(column).name, tests, digits=15)
    plan_plot(None if plot is None else Path(plot))
    items = as_array("p", p)
    rows, families = read_arrays(items.ravel(), request.scale, by, truth)

    workspace = InMemory()
    corrected = correct([rows], families, request, workspace, partition_rows=len(rows))
    summary = summarise(request, corrected, [rows], workspace, column, truth is not None)
    if plot is not None:
        draw(Path(plot), summary, corrected, [rows], workspace)
    keys = corrected.adjusted[0][:].reshape(items.shape)
    return Discoveries(**vars(summary), reject=keys <= request.last_rejected, _keys=keys)
