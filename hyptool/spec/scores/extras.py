"""What is read and checked beside the scores and the labels."""

from collections.abc import Sequence
from typing import NamedTuple

from hyptool.decision.row_costs import RowCost


class Extras(NamedTuple):
    costs: Sequence[RowCost]  # those that depend on columns
    needed: Sequence[Sequence[str]]  # the columns that the costs use, under H0 and under H1
    is_probability: bool  # so the scores must be from 0 to 1
