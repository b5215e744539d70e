"""Blocks of whole records that can be kept, sent to another process, and read any number of times."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hyptool.errors import HyptoolError
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch


class Part(Protocol):
    @property
    def size(self) -> int:
        """Its share of the table's size."""

    def load(self) -> RowBatch: ...


@dataclass(frozen=True)
class Extent:
    """Some bytes of a file, which must stay as it was."""

    path: str
    offset: int
    length: int
    version: tuple[int, int] | None = None

    def read(self) -> bytes:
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
    return status.st_size, status.st_mtime_ns


class Store:
    """Keeps blocks that cannot be read twice: in memory while they fit, and then in the folder."""

    def __init__(self, folder: str | os.PathLike[str] | None, memory_bytes: float) -> None:
        self.folder, self.room = folder, memory_bytes
        self._path: str | None = None

    def keep(self, block: bytes) -> bytes | Extent:
        self.room -= len(block)
        if self.room >= 0:
            return block
        try:
            if self._path is None:
                descriptor, self._path = tempfile.mkstemp(".rows", dir=self.folder)
                os.close(descriptor)
            with Path(self._path).open("ab") as file:
                extent = Extent(self._path, file.tell(), len(block))
                file.write(block)
        except OSError as error:
            raise HyptoolError(f"cannot write to {self.folder}: {error.strerror}. Use --temp-dir.") from None
        return extent


@dataclass(frozen=True)
class TextPart:
    layout: Layout
    block: bytes | Extent
    first_line: int
    size: int

    def load(self) -> RowBatch:
        block = self.block.read() if isinstance(self.block, Extent) else self.block
        return RowBatch(self.layout, block, self.first_line)
