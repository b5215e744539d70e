"""The one exception that users see, and help with wording it.

An error or a note never spells an option. It names the argument of the Python function, through `worded` or
`argument`, and the command line spells that as its option when it prints the text.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from string import Formatter
from typing import LiteralString, NamedTuple, Self

LONGEST_QUOTE = 60
_IN_BACKTICKS = re.compile(r"`([^`]+)`")


class Argument(NamedTuple):
    """An argument of a public function as Python spells it, such as `alpha` or `rows='raw'`."""

    code: str
    backticks: bool = False  # in a sentence they set off names such as `by` and `where`

    def __str__(self) -> str:
        return f"`{self.code}`" if self.backticks else self.code


class Message(str):
    """Text that reads as a Python user needs it, and knows which of its parts are arguments.

    An f-string, `+` or `join` gives plain text, in which the command line can no longer find the arguments.
    So put one message into another with `worded`.
    """

    parts: tuple[str | Argument, ...]

    def __new__(cls, *parts: str | Argument) -> Self:
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = parts
        return message


def argument(name: str, value: object = None) -> Message:
    """Return a message that is just an argument's name, or with a value, as in `rule='ml'`."""
    return Message(Argument(name if value is None else f"{name}={value!r}"))


def worded(template: LiteralString, *values: object) -> Message:
    """Return the template with each {} filled as by `str.format`, and with `backticks` around arguments.

    Only the template is searched for backticks, so a user's text among the values stays text. A value that
    is itself a message keeps its arguments.
    """
    parts: list[str | Argument] = []
    remaining = iter(values)
    for text, field, format_spec, _ in Formatter().parse(template):
        for index, piece in enumerate(_IN_BACKTICKS.split(text)):
            is_argument = index % 2 == 1
            parts.append(Argument(piece, backticks=True) if is_argument else piece)
        if field is not None:
            value = next(remaining)
            parts += value.parts if isinstance(value, Message) else [format(value, format_spec or "")]
    return Message(*parts)


class HyptoolError(ValueError):
    """Bad input, or a number whose accuracy cannot be assured. The message names place, value and fix."""

    @property
    def message(self) -> str:
        """The text as it was raised. Unlike `str(error)`, a `Message` keeps its arguments."""
        text: str = self.args[0]
        return text


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put a place, such as an `argument` or a file and line, in front of any error raised inside."""
    try:
        yield
    except HyptoolError as error:
        raise HyptoolError(worded("{}: {}", place, error.message)) from None


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value)
    return f"'{text}'" if len(text) <= LONGEST_QUOTE else f"'{text[:LONGEST_QUOTE]}...'"


def choose_from(found: str, known: Iterable[str]) -> str:
    """The fix for an unknown word: the nearest known one, or else all of them."""
    from difflib import get_close_matches

    words = list(known)
    nearest = get_close_matches(found.lower()[:LONGEST_QUOTE], words, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Use one of: {', '.join(words)}."
