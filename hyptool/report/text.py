"""Users' text stays text, in terminals and in spreadsheets."""

import re
import sys

# Control characters, and those that reorder what follows them.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text with terminal escapes spelt out, so that they cannot act."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert_cell(text: str) -> str:
    """The text as a CSV cell that no spreadsheet takes for a formula."""
    return printable(f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text)


def note(text: str) -> None:
    """Tell the user something on stderr."""
    print(printable(text), file=sys.stderr)
