"""Columns that are read beside the observations: parameters of each row's law, or amounts for its costs."""

from collections.abc import Sequence
from typing import NamedTuple


def extra_key(name: str) -> str:
    """Return the key of such a column in `Observations.values`, which serves even if it is named x."""
    return f"the parameter {name}"


class ExtraColumns(NamedTuple):
    names: Sequence[str] = ()
    asked_by: str = ""  # the argument or key that uses them, for messages
    keep_missing: bool = False  # a row that lacks one still counts, so that the caller can refuse it

    @property
    def keys(self) -> list[str]:
        return [extra_key(name) for name in self.names]


NO_EXTRA = ExtraColumns()
