"""Compresses output as its file's extension says."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from hyptool.tables.read.source import zstd_module

BGZF_BLOCK = 0xFF00  # bytes, as in bgzip: even data that does not compress then fits the limit of 64 kB
# A gzip header whose extra field, BC, is followed by the size of the whole block less one.
_BGZF_HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
_EMPTY_DEFLATE_STREAM = b"\x03\0"
_RAW_DEFLATE = -15  # as zlib's `wbits`: no header or checksum of its own


@contextmanager
def compressed(file: IO[bytes], suffix: str) -> Iterator[IO[bytes]]:
    """Yields a file that compresses into `file`, or `file` itself if the suffix names no compression."""
    compressor: Any
    if suffix == ".gz":
        from isal.igzip import IGzipFile

        compressor = IGzipFile("", "wb", fileobj=file, mtime=0)  # type: ignore[no-untyped-call]
    elif suffix == ".bgz":
        compressor = _BgzfWriter(file)
    elif suffix == ".zst":
        compressor = zstd_module().ZstdFile(file, "wb")
    elif suffix == ".bz2":
        from bz2 import BZ2File

        compressor = BZ2File(file, "wb")
    elif suffix == ".xz":
        from lzma import LZMAFile

        compressor = LZMAFile(file, "wb", preset=1)  # noqa: SIM115
    else:
        yield file
        return
    with compressor:
        yield compressor


class _BgzfWriter(io.BufferedIOBase):
    """Writes BGZF, the blocked gzip that tabix can index: section 4.1 of the SAM specification."""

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
        """Writes up to BGZF_BLOCK pending bytes as one gzip member."""
        from isal import isal_zlib

        plain = bytes(self._pending[:BGZF_BLOCK])
        del self._pending[:BGZF_BLOCK]
        deflated = isal_zlib.compress(plain, wbits=_RAW_DEFLATE) if plain else _EMPTY_DEFLATE_STREAM
        trailer = struct.pack("<II", isal_zlib.crc32(plain), len(plain))
        size = len(_BGZF_HEADER) + 2 + len(deflated) + len(trailer)
        self._file.write(_BGZF_HEADER + struct.pack("<H", size - 1) + deflated + trailer)
