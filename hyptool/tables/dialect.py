"""How a table is written down."""

import re
from dataclasses import dataclass

NO_DELIMITER = b"\0"
_QUOTED = re.compile(rb'"((?:[^"]++|"")*+)"?(.*)', re.DOTALL)


@dataclass(frozen=True)
class Dialect:
    delimiter: bytes = b","  # NO_DELIMITER for a single column
    aligned: bool = False  # any run of spaces and tabs separates cells
    newline: bytes = b"\n"
    decimal_comma: bool = False
    mark_is_certain: bool = False  # so the other of point and comma can only separate thousands

    @property
    def separator(self) -> bytes:
        """The delimiter to write."""
        if self.delimiter == NO_DELIMITER:
            return b";" if self.decimal_comma else b","
        return b"\t" if self.aligned else self.delimiter


@dataclass(frozen=True)
class Layout:
    """All that is known of a table before its rows are read."""

    name: str
    names: tuple[str, ...]
    dialect: Dialect
    preamble: bytes = b""  # a byte-order mark and the lines above the header
    header: bytes = b""  # as it came, without its line end; empty if there was none
    annotations: bytes = b""  # the `#` rows right under the header, with their line ends
    line_word: str | None = "line"  # what messages call a record's place; None if it has no place
    suffix: str = ""  # the file's extension, without that of its compression
    parquet: bool = False
    json: bool = False
    open_ended: bool = False  # later rows may bring names of their own, as in a live pipe of JSON


def unquoted(cell: bytes) -> bytes:
    match = _QUOTED.match(cell.lstrip(b" "))
    return match[1].replace(b'""', b'"') + match[2].rstrip(b" ") if match else cell


def quoted_cell(text: bytes, delimiter: bytes) -> bytes:
    """The text as a cell, in quotes only where it needs them."""
    if len(text.translate(None, delimiter + b'"\n\r')) < len(text):
        return b'"' + text.replace(b'"', b'""') + b'"'
    return text
