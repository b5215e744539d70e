"""Lets Polars handle a Parquet time zone that it does not know by name, such as +05:30.

Polars panics on such a zone unless an environment variable is set. It has no argument for this, and names the
variable only in its error message. The variable would also stop Polars checking the zones in a user's own
code, so it is set only while hyptool is at work on Parquet.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

VARIABLE = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


class _Override:
    """Sets the variable for the first thread that needs it, and restores it after the last."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._holders = 0
        self._original: str | None = None

    def acquire(self) -> None:
        with self._lock:
            if not self._holders:
                self._original = os.environ.get(VARIABLE)
                os.environ[VARIABLE] = "1"
            self._holders += 1

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders:
                return
            if self._original is None:
                os.environ.pop(VARIABLE, None)
            else:
                os.environ[VARIABLE] = self._original


_OVERRIDE = _Override()


@contextmanager
def allowing_any_time_zone() -> Iterator[None]:
    """Polars accepts any time zone within this block, or in a function with this decorator."""
    _OVERRIDE.acquire()
    try:
        yield
    finally:
        _OVERRIDE.release()
