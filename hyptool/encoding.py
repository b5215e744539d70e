"""Turns bytes into text, for specs and tables: UTF-8, or what a byte-order mark says, or Windows-1252.

No library does as well: webencodings and ftfy misread UTF-32, and UTF-8 with a stray Windows-1252 byte.
"""

import codecs

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """A codec error handler: returns the undecodable bytes read as Windows-1252, and where to go on."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def marked_encoding(start: bytes) -> str | None:
    """Returns the encoding that a byte-order mark of UTF-16 or UTF-32 names, or None without such a mark."""
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)


def as_text(data: bytes, encoding: str | None = None) -> str:
    """Returns the text, in UTF-8 by default. Invalid bytes are read as Windows-1252, which Excel writes."""
    return data.decode(encoding or "utf-8", "windows-1252")
