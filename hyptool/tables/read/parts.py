"""Parts: runs of a table's rows that can be kept, sent to another process, and loaded more than once.

Commands that pass over the rows twice keep every part. So a part may hold only the place of its bytes.
"""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hyptool.errors import HyptoolError, worded
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.source import ByteSource


class Part(Protocol):
    """Some consecutive rows of a table, which `load` turns into a batch."""

    @property
    def size(self) -> int:
        """How many bytes of the input it stands for, to show progress."""

    def load(self) -> RowBatch: ...


@dataclass(frozen=True)
class Extent:
    """A range of bytes in a file."""

    path: str
    offset: int
    length: int
    version: tuple[int, int] | None = None  # from `version_of`; None for a temporary file of our own

    def read(self) -> bytes:
        """Returns the bytes, or raises an error if the file has changed meanwhile."""
        try:
            with open(self.path, "rb") as file:
                file.seek(self.offset)
                data = file.read(self.length)
                unchanged = self.version in (None, version_of(os.fstat(file.fileno())))
        except OSError as error:
            raise HyptoolError(f"cannot read {self.path}: {error.strerror}.") from None
        if not unchanged or len(data) != self.length:
            raise HyptoolError(f"{self.path} changed while it was being read. Run again once it is complete.")
        return data


def version_of(status: os.stat_result) -> tuple[int, int]:
    """Returns a file's size and time of last change, by which a later change is noticed."""
    return status.st_size, status.st_mtime_ns


class Store:
    """Keeps blocks that cannot be read twice, such as a pipe's: in memory up to a limit, then on disk."""

    def __init__(self, folder: str | os.PathLike[str] | None, memory_bytes: float) -> None:
        self.folder = folder
        self._free_bytes = memory_bytes
        self._path: str | None = None  # of the temporary file, once there is one

    def keep(self, block: bytes) -> bytes | Extent:
        """Returns the block itself while memory lasts, and after that its place in a temporary file."""
        self._free_bytes -= len(block)
        if self._free_bytes >= 0:
            return block
        try:
            if self._path is None:
                descriptor, self._path = tempfile.mkstemp(".rows", dir=self.folder)
                os.close(descriptor)
            with Path(self._path).open("ab") as file:
                extent = Extent(self._path, file.tell(), len(block))
                file.write(block)
        except OSError as error:
            raise HyptoolError(
                worded("cannot write to {}: {}. Use `temp_dir`.", self.folder, error.strerror)
            ) from None
        return extent


def kept_for_later(block: bytes, source: ByteSource, offset: int, store: Store | None) -> bytes | Extent:
    """Returns what a part should hold of a block that starts at `offset` in the source's text.

    Without a store, that is the block itself. With one, it is the block's place in the input file if it can
    be read there again, and otherwise whatever the store makes of it.
    """
    if store is None:
        return block
    # A block overruns the file if a line end was added to its last line, or if the file has grown.
    if source.rereadable and offset + len(block) <= source.status.st_size:
        return Extent(os.path.abspath(source.name), offset, len(block), version_of(source.status))
    return store.keep(block)


def bytes_of(kept: bytes | Extent) -> bytes:
    return kept.read() if isinstance(kept, Extent) else kept


@dataclass(frozen=True)
class TextPart:
    """A part of a table of delimited text: a block of whole records."""

    layout: Layout
    block: bytes | Extent
    first_line: int
    size: int

    def load(self) -> RowBatch:
        return RowBatch(self.layout, bytes_of(self.block), self.first_line)
