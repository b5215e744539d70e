"""Finds a column that has both decimal marks, however far apart its cells lie in a long table."""

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.tables.bytes.cells import Cells, Floats, Indices

SHORTEST_DOUBTFUL, LONGEST_DOUBTFUL = len("1.234"), len("-123.456")


@dataclass
class MarkLedger:
    """What the columns of some rows have shown, beside a table's mark that is not certain.

    Attributes:
        doubts: the message for a column's first cell such as 1.234, to be raised if it shows the other mark.
        contrary: the columns that have a cell such as 12,5, with the other mark.
        earlier: the columns with a doubt in earlier rows, which need no second one.
    """

    doubts: dict[int, str] = field(default_factory=dict)
    contrary: set[int] = field(default_factory=set)
    earlier: Container[int] = ()

    def add(self, later: "MarkLedger") -> None:
        """Adds the ledger of the next rows, and raises the error of any column that now has both."""
        self.doubts = later.doubts | self.doubts
        self.contrary |= later.contrary
        if both := self.contrary & self.doubts.keys():
            raise HyptoolError(self.doubts[min(both)])


def doubtful_rows(cells: Cells, values: Floats, mark: str) -> Indices:
    """Returns the rows whose cell is like 1.234, with this mark. `values` are the cells as numbers."""
    rows = np.flatnonzero((cells.lengths >= SHORTEST_DOUBTFUL) & (cells.lengths <= LONGEST_DOUBTFUL))
    rows = rows[cells.data[cells.starts[rows] + cells.lengths[rows] - 4] == ord(mark)]
    ends, sizes = cells.starts[rows] + cells.lengths[rows], np.abs(values[rows])
    first = cells.data[cells.starts[rows]]
    whole_digits = cells.lengths[rows] - 4 - ((first == ord("-")) | (first == ord("+")))
    doubtful = (sizes >= 10.0 ** (whole_digits - 1)) & (sizes >= 1) & (sizes < 1000)  # so no leading 0
    for back in (1, 2, 3):
        byte = cells.data[ends - back]
        doubtful &= (byte >= ord("0")) & (byte <= ord("9"))
    return np.asarray(rows[doubtful], np.intp)
