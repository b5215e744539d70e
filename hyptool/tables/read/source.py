"""The bytes of a file or pipe, decompressed, and handed over as soon as they arrive.

Three generators pass pieces of bytes along: one reads, one decompresses, and one turns UTF-16 and UTF-32
into UTF-8. An empty piece means that the next one needs a new read, which may block. That is the moment to
check whether a pipe has paused.
"""

import codecs
import os
import select
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from hyptool.encoding import BYTE_ORDER_MARKS, marked_encoding
from hyptool.errors import HyptoolError
from hyptool.files import descriptor_of, note_input

# A live pipe counts as paused once it has been silent for so many seconds.
HEAD_WAIT = 0.05  # for the first lines, where more of them show the layout better
ROW_WAIT = 0.002  # for later rows, which should be answered at once
LONGEST_DELAY = 0.1  # it also counts as paused once bytes have waited this long for their block to fill
PIPE_BYTES = 1 << 20  # a pipe this wide lets the program before us run while we compute
_COMPRESSED_STEP = 1 << 17  # bytes handed to a decompressor at a time


def _gzip() -> Any:
    from isal import igzip_lib

    return igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP)


def zstd_module() -> Any:
    """Returns the standard library's zstd module, or its backport."""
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


# By the signature with which a compressed file starts.
_DECOMPRESSORS: dict[bytes, Callable[[], Any]] = {
    b"\x1f\x8b": _gzip,
    b"\x28\xb5\x2f\xfd": lambda: zstd_module().ZstdDecompressor(),
    b"\x50\x2a\x4d\x18": lambda: zstd_module().ZstdDecompressor(),  # pzstd opens with a skippable frame
    **{b"BZh%d1AY&SY" % level: _bzip2 for level in range(1, 10)},
    b"\xfd7zXZ\x00": _xz,
}


class ByteSource:
    """Reads a file, or stdin for None or `-`, in blocks of about `block_bytes`.

    If `live`, a pipe's bytes are handed over whenever it pauses. The attributes say:

    regular: the input is a file, not a pipe. Only then is its `size` known.
    consumed: how many bytes have been read, before decompression.
    rereadable: the bytes handed over are the file's own, so they can be read there again by their offset.
    ended, paused: why the last `read` gave less than a block.
    """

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
        self.block_bytes = block_bytes
        self.consumed = 0
        # Not through /dev/stdin, since on macOS all its readers share one position.
        self.rereadable = self.regular and self.path is not None and descriptor_of(self.path) is None
        self.ended = False
        self.paused = False
        self._live = live and not self.regular
        self._pieces = self._decoded(self._decompressed(self._raw()))
        if not self.regular and sys.platform == "linux":
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(self._file, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def close(self) -> None:
        self._file.close()

    def read(self, wait: float = ROW_WAIT, after: bytes = b"") -> bytes:
        """Returns `after` followed by the next block: less only at the end, or when a live pipe pauses.

        At least as many bytes are added as `after` has, so that a long record is gathered in linear time.
        """
        pieces = [after]
        size = 0
        deadline = 0.0
        self.paused = False
        for piece in self._pieces:
            if piece:
                if not size:
                    deadline = time.monotonic() + LONGEST_DELAY
                pieces.append(piece)
                size += len(piece)
                if size >= max(self.block_bytes, len(after)):
                    break
            elif self._live and size and (time.monotonic() > deadline or self._silent_for(wait)):
                self.paused = True
                break
        else:
            self.ended = True
        return b"".join(pieces)

    def read_all(self) -> bytes:
        return b"".join(self._pieces)

    def replace(self, text: bytes) -> None:
        """Makes `text` the rest of the input. It is what the whole file was converted into."""
        self._pieces = iter([text])
        self.rereadable = False
        self.ended = False
        self.paused = False

    def _silent_for(self, seconds: float) -> bool:
        """Whether nothing arrives in so many seconds. Windows cannot poll a pipe, so there it is assumed."""
        return sys.platform == "win32" or not select.select([self._file], [], [], seconds)[0]

    def _raw(self) -> Iterator[bytes]:
        """Yields the bytes of each read, and after each an empty piece."""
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
        """Yields the pieces, decompressed if they start with a known signature."""
        first = _first_bytes(pieces, list(_DECOMPRESSORS))
        for signature, new_decompressor in _DECOMPRESSORS.items():
            if first.startswith(signature):
                self.rereadable = False
                yield from self._decompressed_with(new_decompressor, chain([first], pieces))
                return
        yield from chain([first], pieces)

    def _decompressed_with(
        self, new_decompressor: Callable[[], Any], pieces: Iterator[bytes]
    ) -> Iterator[bytes]:
        """Yields the contents of one compressed stream after another. bgzip and `cat a.gz b.gz` give many."""
        decompressor: Any = None  # between streams
        for piece in pieces:
            for start in range(0, len(piece), _COMPRESSED_STEP):
                data = piece[start : start + _COMPRESSED_STEP]
                while data or (decompressor and not decompressor.needs_input):
                    if decompressor is None:
                        data = data.lstrip(b"\0")  # padding between streams
                        if not data:
                            break
                        decompressor = new_decompressor()
                    try:
                        plain = decompressor.decompress(data, self.block_bytes)
                    except Exception as error:  # each library has its own
                        raise HyptoolError(f"{self.name} is damaged ({error}). Copy it again.") from None
                    if decompressor.eof:
                        data = decompressor.unused_data
                        decompressor = None
                    else:
                        data = b""  # it holds on to what it has not used yet
                    if plain:
                        yield plain
            if not piece:
                yield b""
        if decompressor:
            raise HyptoolError(f"{self.name} is cut short: its compressed data ends early. Copy it again.")

    def _decoded(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        """Yields UTF-16 and UTF-32 as UTF-8. Other encodings pass: their delimiters and digits are ASCII."""
        first = _first_bytes(pieces, list(BYTE_ORDER_MARKS))
        encoding = marked_encoding(first)
        if not encoding:
            yield from chain([first], pieces)
            return
        self.rereadable = False
        decoder = codecs.getincrementaldecoder(encoding)()
        try:
            for piece in chain([first], pieces):
                yield decoder.decode(piece).encode()
            decoder.decode(b"", final=True)
        except UnicodeDecodeError as error:
            raise HyptoolError(
                f"{self.name} is not valid {encoding}: {error.reason}. Save as UTF-8."
            ) from None


def _first_bytes(pieces: Iterator[bytes], signatures: list[bytes]) -> bytes:
    """Takes and returns enough pieces to tell whether they begin with one of the signatures."""
    first = b""
    for piece in pieces:
        first += piece
        if not any(len(first) < len(signature) and signature.startswith(first) for signature in signatures):
            break
    return first
