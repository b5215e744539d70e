"""Bytes to text, for specs and tables alike. Both have too little prose to guess a code page from."""

import codecs

BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("windows-1252", _as_windows_1252)


def marked_encoding(start: bytes) -> str | None:
    return next((name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)), None)


def as_text(data: bytes, encoding: str | None = None) -> str:
    """What is not UTF-8 is read as what Excel and Notepad mostly write."""
    return data.decode(encoding or "utf-8", "windows-1252")
