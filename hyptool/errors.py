"""The one exception that users see, and help with wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

LONGEST_QUOTE = 60


class HyptoolError(ValueError):
    """Bad input, or a number that cannot be vouched for. The message names place, value and fix."""


@contextmanager
def located(place: str) -> Iterator[None]:
    """Put a place, such as an option or a file and line, in front of any error raised inside."""
    try:
        yield
    except HyptoolError as error:
        raise HyptoolError(f"{place}: {error}") from None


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
