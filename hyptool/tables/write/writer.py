"""Chooses the output format, and sends encoded rows to a file, a pipe or a terminal.

A file is written whole or not at all.
"""

import codecs
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from hyptool.errors import HyptoolError, worded
from hyptool.files import allow_in_place, descriptor_of, replacing
from hyptool.tables.dialect import Layout
from hyptool.tables.parallel import ordered_map
from hyptool.tables.read.table import format_suffix
from hyptool.tables.write.columns import ColumnLike
from hyptool.tables.write.compression import compressed
from hyptool.tables.write.deferred import deferred
from hyptool.tables.write.encoder import Chunk, Encoder, distinct_names

Write = Callable[[Chunk], None]
Columns = Mapping[str, ColumnLike]

_FORMAT_OF_SUFFIX = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "parquet": "parquet",
    "pq": "parquet",
    "json": "json",
    "jsonl": "json",
    "ndjson": "json",
}
_READ_ONLY_SUFFIXES = ("xlsx", "xlsm", "xlsb", "xls", "ods", "zip")


def choose_format(asked: str | None, output: Path | None, layout: Layout | None = None) -> str | None:
    """Returns the format that was `asked` for, or else the one that suits the `output`.

    That is a table for a terminal, and for a file the format of its extension. None stands for the dialect
    of the input, which `layout` describes.
    """
    if output is None or str(output) == "-":
        if asked == "parquet" and sys.stdout.isatty():
            raise HyptoolError(worded("Parquet is not for a terminal. Add `output='FILE'`."))
        if asked:
            return str(asked)
        return "table" if sys.stdout.isatty() else None
    suffix = format_suffix(output)
    if suffix in _READ_ONLY_SUFFIXES:
        raise HyptoolError(f"cannot write {output}: hyptool only reads .{suffix}. Name a .csv file instead.")
    if asked:
        return str(asked)
    if layout and suffix == layout.suffix:
        return "parquet" if layout.parquet else None
    return _FORMAT_OF_SUFFIX.get(suffix)


def loss_of(layout: Layout, format: str | None, header: bool) -> str | None:
    """Returns what an input file would lose if its rows were written over it in this format, or None."""
    if layout.parquet:
        return None if format == "parquet" else "its types would be lost outside Parquet"
    if layout.json:
        return None if format in (None, "json") else "its types would be lost outside JSON"
    if layout.line_word != "line":  # only a workbook's records are not lines
        return "the workbook's sheets, formulas and formats would be lost"
    if format not in (None, "csv", "tsv"):
        return f"the exact text of its cells would be lost as {format}"
    comments = layout.preamble.removeprefix(codecs.BOM_UTF8).strip() or layout.annotations
    if not header and (layout.header or comments):
        return worded("its header would be lost with `header=False`")
    if format and comments:
        return f"the lines around its header would be lost as plain {format}"
    return None


@contextmanager
def writing(
    encoder: Encoder,
    output: Path | None,
    hold: bool = False,
    live: bool = False,
    temp_dir: Path | None = None,
    all_rows: bool = False,
) -> Iterator[Write]:
    """Yields a function to call with each chunk from `encoder` in turn.

    `output` is a file, or None or "-" for stdout. With `hold`, a stream such as stdout gets nothing unless
    the context ends without an error. With `live`, a terminal shows rows as they come. Only a caller that
    writes `all_rows` of the encoder's table may replace that table's file.
    """
    with ExitStack() as stack:
        if output and str(output) != "-":
            if all_rows and encoder.layout:
                loss = loss_of(encoder.layout, encoder.format, encoder.with_header)
                allow_in_place(output, encoder.layout.name, loss)
            file: IO[bytes] = stack.enter_context(replacing(output))
            if hold and descriptor_of(output) is not None:  # a name such as /dev/stdout
                file = stack.enter_context(deferred(file))
            yield stack.enter_context(writing_to(encoder, file, output.name, temp_dir))
        elif encoder.format == "table":
            from hyptool.tables.write.screen import showing

            yield stack.enter_context(showing(encoder, sys.stdout, live))
        else:
            file = stack.enter_context(deferred(sys.stdout.buffer)) if hold else sys.stdout.buffer
            yield stack.enter_context(writing_to(encoder, file, "", temp_dir))


@contextmanager
def writing_to(encoder: Encoder, file: IO[bytes], name: str, temp_dir: Path | None = None) -> Iterator[Write]:
    """Yields a function that writes each chunk to an open file, compressed as its `name`'s extension says."""
    with compressed(file, Path(name).suffix.lower()) as target:
        if encoder.format == "parquet":
            from hyptool.tables.write.parquet_writer import writing_parquet

            with writing_parquet(distinct_names(encoder.names), target, temp_dir) as write:
                yield write
        elif encoder.format == "table":
            from hyptool.tables.write.screen import showing

            text = io.StringIO()
            with showing(encoder, text, whole=bool(name)) as write:
                yield write
            target.write(text.getvalue().encode())
        else:
            is_compressed = target is not file
            with _writing_text(encoder.header(), target, flush=not is_compressed) as write:
                yield write


@contextmanager
def _writing_text(header: bytes, file: IO[bytes], flush: bool) -> Iterator[Callable[[Any], None]]:
    """Yields a function that writes each chunk of bytes. The header waits until there are rows, or the end.

    So an input that is refused at its first rows gives no output at all.
    """
    header_written = False

    def write(chunk: Any) -> None:
        nonlocal header_written
        if not header_written:
            file.write(header)
            header_written = True
        file.write(chunk.data)
        if flush:
            file.flush()

    yield write
    if not header_written:
        file.write(header)


def write_table(
    table: Columns | Iterable[Columns], format: str | None, output: Path | None, header: bool = True
) -> None:
    """Writes a mapping from names to columns, or several such blocks of rows one after the other."""
    blocks = iter([table] if isinstance(table, Mapping) else table)
    chosen = choose_format(format, output)
    first = next(blocks)
    encoder = Encoder(None, list(first), chosen, header)

    def encode(block: Columns) -> Chunk:
        return encoder.encode(None, list(block.values()))

    with writing(encoder, output) as write:
        for chunk in ordered_map(encode, chain([first], blocks)):
            write(chunk)
