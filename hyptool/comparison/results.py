"""The results of comparisons, as columns with an entry for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from hyptool.comparison.inference import Inference
from hyptool.comparison.moments import Moments
from hyptool.numerics.exact import Array, ignore_float_errors

SPLIT_ALARM = 0.001  # a smaller p_split means that the arms were not assigned as planned


@dataclass(frozen=True)
class Estimates:
    """The sizes and means of both arms, which need no test."""

    n_control: Array
    n_treatment: Array
    mean_control: Array
    mean_treatment: Array
    difference: Array

    @classmethod
    def of(cls, control: Moments, treatment: Moments) -> Self:
        return cls(
            control.count, treatment.count, control.mean, treatment.mean, treatment.mean_minus(control)
        )


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Arrays with an entry for each column, treatment and group. A missing result is NaN."""

    column: Array  # its name; for a matrix, the first cell of the row
    control: Array
    treatment: Array
    n_control: Array
    n_treatment: Array
    mean_control: Array  # for the Poisson test, events per unit of exposure
    mean_treatment: Array
    difference: Array  # treatment minus control
    low: Array
    high: Array
    lift: Array  # the ratio of the means, minus 1
    lift_low: Array
    lift_high: Array
    test: Array
    statistic: Array
    df: Array
    pvalue: Array  # 0 below the smallest double, where log_pvalue holds the value
    log_pvalue: Array = field(repr=False)
    p_split: Array | None = None  # of the arms' sizes, if a split was planned
    log_p_split: Array | None = field(default=None, repr=False)
    groups: dict[str, Array] = field(default_factory=dict)  # the cells of each `by` column
    understood: dict[str, str] = field(default_factory=dict, repr=False)  # the assumptions, in words

    @classmethod
    @ignore_float_errors
    def of(
        cls, column: Any, control: str, treatment: str, estimates: Estimates, inference: Inference
    ) -> Self:
        """Returns the comparisons of one treatment with the control. `column` is one name, or one each."""
        shape = inference.test.shape
        # Adding 0 turns a lift of -0 into 0.
        lift = np.where(
            estimates.mean_control == 0, np.nan, estimates.difference / estimates.mean_control + 0
        )
        return cls(
            np.full(shape, column, object),
            np.full(shape, control, object),
            np.full(shape, treatment, object),
            lift=lift,
            pvalue=np.exp(inference.log_pvalue),
            **vars(estimates),
            **vars(inference),
        )

    @classmethod
    def concatenated(cls, parts: Sequence[Self]) -> Self:
        first = parts[0]
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in first._arrays()}
        groups = {name: np.concatenate([part.groups[name] for part in parts]) for name in first.groups}
        return cls(**arrays, groups=groups, understood=first.understood)

    def __len__(self) -> int:
        return len(self.pvalue)

    def take(self, rows: Array | slice) -> Self:
        """Returns the comparisons that an array of indices, a mask or a slice selects."""
        arrays = {name: getattr(self, name)[rows] for name in self._arrays()}
        groups = {name: cells[rows] for name, cells in self.groups.items()}
        return type(self)(**arrays, groups=groups, understood=self.understood)

    def strongest(self, count: int) -> Self:
        """Returns the `count` comparisons with the smallest p, in their order."""
        return self.take(np.sort(np.argsort(self.log_pvalue, kind="stable")[:count]))

    def first(self) -> dict[str, Any]:
        """Returns the fields of the first comparison, as plain numbers and text."""
        scalars = {name: getattr(self, name).item(0) for name in self._arrays()}
        return vars(self) | scalars | {"groups": {name: cells[0] for name, cells in self.groups.items()}}

    def _arrays(self) -> list[str]:
        return [each.name for each in fields(self) if isinstance(getattr(self, each.name), np.ndarray)]
