"""What a user can say about how to read a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from hyptool.errors import HyptoolError, argument, choose_from, quoted, worded

Where = str | Sequence[str] | None  # conditions such as "status=OK"
DECIMAL_MARKS = ("point", "comma")


@dataclass(frozen=True)
class ReadOptions:
    """Where a field is None, the file itself must settle it."""

    sheet: str | None = None  # the name of a workbook's sheet
    decimal: str | None = None  # the decimal mark of delimited text
    where: Where = None  # what a row must meet to count; None for every row

    def __post_init__(self) -> None:
        if self.decimal is not None and self.decimal not in DECIMAL_MARKS:
            fix = choose_from(str(self.decimal), DECIMAL_MARKS)
            raise HyptoolError(worded("{}: found {}. {}", argument("decimal"), quoted(self.decimal), fix))


DEFAULT_OPTIONS = ReadOptions()
