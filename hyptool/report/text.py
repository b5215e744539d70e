"""Text as the command line prints it: users' text stays text, and arguments become options."""

import os
import re
import sys
from collections.abc import Iterable

from hyptool.errors import Argument, Message

# Control characters, and those that reorder what follows them.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def with_options(text: str) -> str:
    """Return the text with each argument that it names spelt as the command line's option."""
    if not isinstance(text, Message):
        return text
    return "".join(_as_option(part) if isinstance(part, Argument) else part for part in text.parts)


def _as_option(argument: Argument) -> str:
    name, _, value = argument.code.partition("=")
    dashed = name.removesuffix("_").replace("_", "-")  # `for_` is --for
    if value == "False":
        return f"--no-{dashed}"
    option = "-o" if name == "output" else f"--{dashed}"
    if value in ("", "True"):
        return option
    needs_quotes = " " in value
    return f"{option} " + (value if needs_quotes else value.strip("'"))


def printable(text: str) -> str:
    """The text with terminal escapes spelt out, so that they cannot act."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def inert_cell(text: str) -> str:
    """The text as a CSV cell that no spreadsheet takes for a formula."""
    return printable(f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text)


def note(text: str) -> None:
    """Tell the user something on stderr. A terminal would break lines in mid-word, but a log needs none."""
    lines = printable(with_options(text)).split("\n")
    print("\n".join(map(_wrapped, lines) if sys.stderr and sys.stderr.isatty() else lines), file=sys.stderr)


def note_facts(facts: Iterable[tuple[str, str]], indent: int) -> None:
    """On stderr: labels on the left, and wrapped text from the column `indent`."""
    for label, text in facts:
        lines = _wrapped(printable(with_options(text)), f"{printable(label)} ".ljust(indent), " " * indent)
        print(lines.replace("\N{NO-BREAK SPACE}", " "), file=sys.stderr)


def _wrapped(text: str, first: str = "", later: str = "") -> str:
    import shutil
    import textwrap

    try:
        of_stderr = os.get_terminal_size(2).columns  # shutil asks only stdout
    except OSError:  # no terminal, though Windows calls NUL one
        of_stderr = 0
    width = max(40, shutil.get_terminal_size(fallback=(of_stderr or 80, 24)).columns)
    return textwrap.fill(
        text,
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )
