"""Keeps output back until the whole input has passed its checks."""

import io
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import IO, Any

from hyptool.errors import HyptoolError

HELD_IN_MEMORY = 32 << 20


def held_back(file: IO[bytes]) -> AbstractContextManager[IO[bytes]]:
    """A stand-in for the file, which is left as it was unless the block ends well."""
    with suppress(OSError):
        status = os.fstat(file.fileno())
        if stat.S_ISREG(status.st_mode) and not status.st_size:
            return _emptied_on_failure(file.fileno())
    return _copied_at_the_end(file)


class _Counting(io.FileIO):
    written = 0

    def write(self, data: Any) -> int:
        count = super().write(data)
        self.written += count
        return count


@contextmanager
def _emptied_on_failure(descriptor: int) -> Iterator[IO[bytes]]:
    """After `> out.csv`, taking the rows back is cheaper than writing them twice."""
    raw = _Counting(descriptor, "w", closefd=False)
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
    with tempfile.SpooledTemporaryFile(HELD_IN_MEMORY) as draft:
        try:
            yield draft
        except OSError as error:
            place = tempfile.gettempdir()
            raise HyptoolError(f"cannot write to {place}: {error.strerror}. Set TMPDIR, or use -o.") from None
        draft.seek(0)
        shutil.copyfileobj(draft, file, 1 << 20)
