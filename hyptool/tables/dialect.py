"""How a table is written down: its delimiter and quotes, and its header."""

import re
from dataclasses import dataclass

NO_DELIMITER = b"\0"
# The text in quotes, where "" stands for a quote, and whatever follows the closing quote.
_QUOTED = re.compile(rb'"((?:[^"]++|"")*+)"?(.*)', re.DOTALL)


@dataclass(frozen=True)
class Dialect:
    """How a text table marks its cells, lines and decimals."""

    delimiter: bytes = b","  # NO_DELIMITER for a single column
    aligned: bool = False  # any run of spaces and tabs separates cells
    newline: bytes = b"\n"
    decimal_comma: bool = False
    mark_is_certain: bool = False  # so the other of point and comma can only separate thousands
    mark_is_assumed: bool = False  # for cells such as 1.500, so a later cell with the other mark is an error

    @property
    def line_break(self) -> bytes:
        """The one byte by which lines are found and counted: the last of `newline`."""
        return self.newline[-1:]

    @property
    def separator(self) -> bytes:
        """The delimiter to write."""
        if self.delimiter == NO_DELIMITER:
            return b";" if self.decimal_comma else b","
        return b"\t" if self.aligned else self.delimiter


@dataclass(frozen=True)
class Layout:
    """All that is known of a table before its rows are read."""

    name: str  # of the file, for messages
    names: tuple[str, ...]  # of the columns
    dialect: Dialect
    preamble: bytes = b""  # a byte-order mark and the lines above the header
    header: bytes = b""  # as it came, without its line end; empty if there was none
    annotations: bytes = b""  # the `#` rows right under the header, with their line ends
    line_word: str | None = "line"  # what messages call a record's place; None if it has no place
    suffix: str = ""  # the file's extension, without that of its compression
    parquet: bool = False
    json: bool = False
    open_ended: bool = False  # later rows may bring names of their own, as in a live pipe of JSON

    def lines_above_rows(self) -> int:
        """Returns how many lines the titles, the header and its annotations take."""
        above = self.preamble + self.header + self.annotations
        return above.count(self.dialect.line_break) + (1 if self.header else 0)


def unquoted(cell: bytes) -> bytes:
    """Returns the text of a cell, without its quotes and the spaces around them."""
    match = _QUOTED.match(cell.lstrip(b" "))
    if not match:
        return cell
    inside, after = match.groups()
    return inside.replace(b'""', b'"') + after.rstrip(b" ")


def quoted_cell(text: bytes, delimiter: bytes) -> bytes:
    """Returns the text as a cell, in quotes only if it holds the delimiter, a quote or a line end."""
    without_special_bytes = text.translate(None, delimiter + b'"\n\r')
    if len(without_special_bytes) < len(text):
        return b'"' + text.replace(b'"', b'""') + b'"'
    return text
