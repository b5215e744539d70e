"""Compresses output as its file's extension says."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from hyptool.tables.read.source import zstd_module

BGZF_BLOCK = 0xFF00  # as in bgzip: even data that does not compress then fits the limit of 64 kB
# A gzip header whose extra field, BC, is followed by the size of the whole block less one.
_BGZF_HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
_DEFLATED_NOTHING = b"\x03\0"


@contextmanager
def compressed(file: IO[bytes], suffix: str) -> Iterator[IO[bytes]]:
    """A file that writes into this one, or this one itself if the suffix names no compression."""
    packed: Any
    if suffix == ".gz":
        from isal.igzip import IGzipFile

        packed = IGzipFile("", "wb", fileobj=file, mtime=0)  # type: ignore[no-untyped-call]
    elif suffix == ".bgz":
        packed = _BgzfWriter(file)
    elif suffix == ".zst":
        packed = zstd_module().ZstdFile(file, "wb")
    elif suffix == ".bz2":
        from bz2 import BZ2File

        packed = BZ2File(file, "wb")
    elif suffix == ".xz":
        from lzma import LZMAFile

        packed = LZMAFile(file, "wb", preset=1)  # noqa: SIM115
    else:
        yield file
        return
    with packed:
        yield packed


class _BgzfWriter(io.BufferedIOBase):
    """Blocked gzip, which tabix can index: section 4.1 of the SAM specification."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._pending = file, bytearray()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._pending += memoryview(data)
        while len(self._pending) >= BGZF_BLOCK:
            self._write_block()
        return len(data)

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        if self._pending:
            self._write_block()
        self._write_block()  # an empty one marks the end

    def _write_block(self) -> None:
        from isal import isal_zlib

        plain = bytes(self._pending[:BGZF_BLOCK])
        del self._pending[:BGZF_BLOCK]
        deflated = isal_zlib.compress(plain, wbits=-15) if plain else _DEFLATED_NOTHING
        trailer = struct.pack("<II", isal_zlib.crc32(plain), len(plain))
        size = len(_BGZF_HEADER) + 2 + len(deflated) + len(trailer)
        self._file.write(_BGZF_HEADER + struct.pack("<H", size - 1) + deflated + trailer)
