"""A table that has been opened: its columns, and one pass over its rows."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath
from typing import TypeVar

from hyptool.errors import HyptoolError, argument, quoted, worded
from hyptool.progress import progress
from hyptool.tables.dialect import Layout
from hyptool.tables.parallel import ordered_map
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.mark_ledger import MarkLedger
from hyptool.tables.read.parts import Part, Store

Result = TypeVar("Result")

MOST_NAMES_LISTED = 30
LONGEST_POSITION = 9  # digits in a column's number
LONGEST_BARE_NAME = 40  # a longer one is put in quotes, and may be cut short
COMPRESSED_SUFFIXES = (".gz", ".bgz", ".zst", ".bz2", ".xz")

COLUMN = argument("column")


class Table(ABC):
    """An open table of any format. Its columns are known, and its rows can be read once."""

    layout: Layout
    size: int | None  # in bytes, if known
    regular: bool  # a file, not a pipe
    first_line: int = 1  # the line on which the rows start, counting from 1
    live: bool = False  # a pipe whose rows come slowly

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @abstractmethod
    def parts(self, store: Store | None = None) -> Iterator[Part]:
        """Yields the rows in parts. With a store, all the parts can be kept without filling the memory."""

    def skip_annotations(self, columns: Sequence[int]) -> None:  # noqa: B027
        """Leaves out of the rows any `#` lines right under the header that have no value in these columns.

        Call it once the columns are chosen, and before the rows are read. Only text has such lines.
        """

    def map(self, function: Callable[[RowBatch], Result], description: str = "Reading") -> Iterator[Result]:
        """Yields `function` of each batch of rows, in order, using several threads and a progress bar."""
        marks = MarkLedger()

        def work(part: Part) -> tuple[int, Result, MarkLedger]:
            batch = part.load()
            batch.marks.earlier = marks.doubts
            return part.size, function(batch), batch.marks

        with progress(description, self.size) as advance:
            for size, result, later_marks in ordered_map(work, self.parts()):
                marks.add(later_marks)
                if not self.live:  # a bar would get between the answers
                    advance(size)
                yield result

    def find(self, wanted: str | int, option: str = COLUMN) -> int:
        """Returns the index, from 0, of the column with this name, or else with this number from 1.

        `option` is the flag that asked for it, for messages.
        """
        text = str(wanted).strip()
        for spelling in (str, plain_name):  # an exact match comes first
            found = [index for index, name in enumerate(self.names) if spelling(name) == spelling(text)]
            if len(found) > 1:
                numbers = " or ".join(str(index + 1) for index in found)
                raise HyptoolError(
                    worded("{} has several columns {}. Use {} {}.", self.name, quoted(text), option, numbers)
                )
            if found and isinstance(wanted, str):
                return found[0]
        if is_position(text) and 1 <= int(text) <= len(self.names):
            return int(text) - 1
        listed = self.listed(range(len(self.names)))
        raise HyptoolError(
            worded("{}: {} has no column {}. Its columns are: {}.", option, self.name, quoted(text), listed)
        )

    def pick(self, asked: str | int | None, known: Callable[[str], bool] = lambda name: False) -> int:
        """Returns the index of the column asked for, else of the only one, else of the only `known` one."""
        if asked is not None:
            return self.find(asked)
        if len(self.names) == 1:
            return 0
        found = [index for index, name in enumerate(self.names) if known(name) or known(name.lstrip("# "))]
        if len(found) == 1:
            return found[0]
        if found:
            raise self.undecided("several columns could be meant", found)
        raise self.undecided("no column has a name that hyptool knows", range(len(self.names)))

    def undecided(self, problem: str, candidates: Sequence[int]) -> HyptoolError:
        """Returns the error that asks the user to choose among these columns."""
        return HyptoolError(
            worded(
                "{}: {}. Choose with `column='NAME'` or NUMBER, from: {}.",
                self.name,
                problem,
                self.listed(candidates),
            )
        )

    def listed(self, columns: Sequence[int]) -> str:
        """Returns the names of these columns for a message, with their numbers where a name repeats."""
        counts = Counter(self.names)
        shown = []
        for index in columns[:MOST_NAMES_LISTED]:
            name = self.names[index]
            text = name if 0 < len(name) < LONGEST_BARE_NAME else quoted(name)
            shown.append(f"{index + 1} ({text})" if counts[name] > 1 else text)
        more = len(columns) - len(shown)
        return ", ".join(shown) + (f" and {more:,} more" if more else "")


def format_suffix(path: str | os.PathLike[str]) -> str:
    """Returns a file's extension without that of its compression: `csv` for both a.csv and a.csv.gz."""
    name = PurePath(str(path).lower())
    if name.suffix in COMPRESSED_SUFFIXES:
        name = name.with_suffix("")
    return name.suffix.removeprefix(".")


def plain_name(name: str) -> str:
    """Returns a column's name as it is compared: in lower case, without a leading `#` or outer spaces."""
    return name.lstrip("#").strip().casefold()


def is_position(text: str) -> bool:
    """Whether the text could be the number of a column."""
    return text.isascii() and text.isdigit() and len(text) <= LONGEST_POSITION
