"""Defers output until the whole input has passed its checks, so that a failed run writes nothing."""

import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any

from hyptool.errors import HyptoolError, worded

MOST_IN_MEMORY = 32 << 20  # bytes; more deferred output goes to a temporary file
COPY_BYTES = 1 << 20  # copied at a time


def deferred(file: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    """Returns a context that gives a file to write to. If it ends in an error, `file` is left as it was.

    An empty regular file, as after `> out.csv`, is written directly and emptied again on failure, which is
    cheaper than writing the rows twice. Any other file gets a copy of the output at the end.
    """
    with suppress(OSError):  # not every file has a descriptor
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            return _emptied_on_failure(file.fileno())
    return _copied_at_the_end(file)


class _CountingFile(io.FileIO):
    """A file that counts the bytes written to it."""

    written = 0

    def write(self, data: Any) -> int:
        count = super().write(data)
        self.written += count
        return count


@contextmanager
def _emptied_on_failure(descriptor: int) -> Iterator[IO[bytes]]:
    raw = _CountingFile(descriptor, "w", closefd=False)
    try:
        with io.BufferedWriter(raw) as file:
            yield file
    except BaseException:
        if os.fstat(descriptor).st_size == raw.written:  # no other process has written to it
            os.ftruncate(descriptor, 0)
            os.lseek(descriptor, 0, os.SEEK_SET)
        raise


@contextmanager
def _copied_at_the_end(file: IO[bytes]) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(MOST_IN_MEMORY) as draft:
        try:
            yield draft
        except OSError as error:
            place = tempfile.gettempdir()
            raise HyptoolError(
                worded("cannot write to {}: {}. Set TMPDIR, or use `output`.", place, error.strerror)
            ) from None
        draft.seek(0)
        shutil.copyfileobj(draft, file, COPY_BYTES)
