"""The bytes of a file or pipe: decompressed, and handed over as soon as they arrive."""

import codecs
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from hyptool.encoding import BYTE_ORDER_MARKS, marked_encoding
from hyptool.errors import HyptoolError
from hyptool.files import descriptor_of, note_input

PATIENCE = 0.05  # seconds to wait for more of a pipe before answering what has come
_COMPRESSED_STEP = 1 << 17


def _gzip() -> Any:
    from isal import igzip_lib

    return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def _bzip2() -> Any:
    import bz2

    return bz2.BZ2Decompressor()


def _xz() -> Any:
    import lzma

    return lzma.LZMADecompressor()


_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": _gzip,
    b"\x28\xb5\x2f\xfd": lambda: zstd_module().ZstdDecompressor(),
    b"\x50\x2a\x4d\x18": lambda: zstd_module().ZstdDecompressor(),  # pzstd opens with a skippable frame
    **{b"BZh%d1AY&SY" % level: _bzip2 for level in range(1, 10)},
    b"\xfd7zXZ\x00": _xz,
}


class ByteSource:
    """`read` gives up to a block of bytes: less only at the end, or when a live pipe pauses."""

    def __init__(self, path: str | os.PathLike[str] | None, block_bytes: int, live: bool) -> None:
        self.path = None if path is None or str(path) == "-" else Path(path)
        self.name = str(self.path or "stdin")
        try:
            self._file = open(self.path or 0, "rb", buffering=0, closefd=bool(self.path))  # noqa: SIM115
        except OSError as error:
            raise HyptoolError(f"cannot read {self.name}: {error.strerror}.") from None
        note_input(self.name, self._file)
        self.status = os.fstat(self._file.fileno())
        self.regular = stat.S_ISREG(self.status.st_mode)
        self.size = self.status.st_size if self.regular else None
        self.consumed = 0  # bytes of the file itself, for progress
        # Whether a part can be read again in place. On macOS, all readers of /dev/stdin share one position.
        self.verbatim = self.regular and self.path is not None and descriptor_of(self.path) is None
        self.ended = self.paused = False
        self.block_bytes, self._live = block_bytes, live and not self.regular
        self._pieces = self._decoded(self._decompressed(self._raw()))
        if not self.regular and sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # a wider pipe lets the writer run while we compute
                fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, 1 << 20)

    def close(self) -> None:
        self._file.close()

    def read(self, patience: float = 0.002, after: bytes = b"") -> bytes:
        """The next bytes, joined to those they come `after`."""
        pieces, size, deadline = [after], 0, 0.0
        self.paused = False
        for piece in self._pieces:
            if piece:
                deadline = deadline or time.monotonic() + 2 * PATIENCE
                pieces.append(piece)
                size += len(piece)
                if size >= max(self.block_bytes, len(after)):
                    break
            elif self._live and size and (time.monotonic() > deadline or self._silent_for(patience)):
                self.paused = True
                break
        else:
            self.ended = True
        return b"".join(pieces)

    def read_all(self) -> bytes:
        return b"".join(self._pieces)

    def replace(self, text: bytes) -> None:
        """Go on with this text, into which the whole file was converted."""
        self._pieces, self.verbatim, self.ended, self.paused = iter([text]), False, False, False

    def _silent_for(self, seconds: float) -> bool:
        return sys.platform == "win32" or not select.select([self._file], [], [], seconds)[0]

    def _raw(self) -> Iterator[bytes]:
        """An empty piece means that the next one has yet to be fetched, and may be a long time coming."""
        while True:
            try:
                piece = os.read(self._file.fileno(), self.block_bytes)
            except OSError as error:
                raise HyptoolError(f"cannot read {self.name}: {error.strerror}.") from None
            if not piece:
                return
            self.consumed += len(piece)
            yield piece
            yield b""

    def _decompressed(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        first = _opening(pieces, list(_DECOMPRESSORS))
        new = next((new for magic, new in _DECOMPRESSORS.items() if first.startswith(magic)), None)
        if not new:
            yield first
            yield from pieces
            return
        self.verbatim = False
        member = None  # bgzip and `cat a.gz b.gz` give many
        for piece in _prefixed(first, pieces):
            for start in range(0, len(piece), _COMPRESSED_STEP):
                data = piece[start : start + _COMPRESSED_STEP]
                while (data := data if member else data.lstrip(b"\0")) or (member and not member.needs_input):
                    member = member or new()
                    try:
                        plain = member.decompress(data, self.block_bytes)
                    except Exception as error:  # each library has its own
                        raise HyptoolError(f"{self.name} is damaged ({error}). Copy it again.") from None
                    data, member = (member.unused_data, None) if member.eof else (b"", member)
                    if plain:
                        yield plain
            if not piece:
                yield b""
        if member:
            raise HyptoolError(f"{self.name} is cut short: its compressed data ends early. Copy it again.")

    def _decoded(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """UTF-16 and UTF-32 become UTF-8. In other encodings, delimiters and digits are ASCII already."""
        first = _opening(pieces, list(BYTE_ORDER_MARKS))
        encoding = marked_encoding(first)
        if not encoding:
            yield from _prefixed(first, pieces)
            return
        self.verbatim = False
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            for piece in _prefixed(first, pieces):
                yield decoder.decode(piece).encode()
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            raise HyptoolError(
                f"{self.name} is not valid {encoding}: {error.reason}. Save as UTF-8."
            ) from None


def _opening(pieces: Iterator[bytes], marks: list[bytes]) -> bytes:
    """Enough of the first bytes to tell whether they begin with one of the marks."""
    first = b""
    for piece in pieces:
        first += piece
        if not any(len(first) < len(mark) and mark.startswith(first) for mark in marks):
            break
    return first


def _prefixed(first: bytes, pieces: Iterator[bytes]) -> Iterator[bytes]:
    yield first
    yield from pieces
