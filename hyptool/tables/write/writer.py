"""Where rows go: a file that is written whole or not at all, a pipe, or a terminal."""

import codecs
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

from hyptool.errors import HyptoolError
from hyptool.files import allow_in_place, descriptor_of, replacing
from hyptool.tables.dialect import Layout
from hyptool.tables.parallel import ordered_map
from hyptool.tables.read.table import format_suffix
from hyptool.tables.write.columns import ColumnLike
from hyptool.tables.write.compression import compressed
from hyptool.tables.write.deferred import held_back
from hyptool.tables.write.encoder import Chunk, Encoder, distinct_names

Write = Callable[[Chunk], None]
Columns = Mapping[str, ColumnLike]

_FORMAT_OF = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "parquet": "parquet",
    "pq": "parquet",
    **dict.fromkeys(["json", "jsonl", "ndjson"], "json"),
}
_NOT_WRITTEN = ("xlsx", "xlsm", "xlsb", "xls", "ods", "zip")


def choose_format(asked: str | None, output: Path | None, layout: Layout | None = None) -> str | None:
    """The format asked for, or that of the output's extension. None is the input's own dialect."""
    if output is None or str(output) == "-":
        if asked == "parquet" and sys.stdout.isatty():
            raise HyptoolError("Parquet is not for a terminal. Add -o FILE.")
        return str(asked) if asked else "table" if sys.stdout.isatty() else None
    suffix = format_suffix(output)
    if suffix in _NOT_WRITTEN:
        raise HyptoolError(f"cannot write {output}: hyptool only reads .{suffix}. Name a .csv file instead.")
    if asked:
        return str(asked)
    if layout and suffix == layout.suffix:
        return "parquet" if layout.parquet else None
    return _FORMAT_OF.get(suffix)


def loss_of(layout: Layout, format: str | None, header: bool) -> str | None:
    """What a file would lose if all its rows were written over it in this format, or None if nothing."""
    if layout.parquet:
        return None if format == "parquet" else "its types would be lost outside Parquet"
    if layout.json:
        return None if format in (None, "json") else "its types would be lost outside JSON"
    if layout.line_word != "line":
        return "the workbook's sheets, formulas and formats would be lost"
    if format not in (None, "csv", "tsv"):
        return f"the exact text of its cells would be lost as {format}"
    comments = layout.preamble.removeprefix(codecs.BOM_UTF8).strip() or layout.annotations
    if not header and (layout.header or comments):
        return "its header would be lost with --no-header"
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
    """Gives a function to call with each chunk in turn.

    With `hold`, stdout gets nothing unless all goes well. With `live`, a terminal shows rows as they come.
    Only a caller that writes `all_rows` of the encoder's table may replace that table's file.
    """
    with ExitStack() as stack:
        if output and str(output) != "-":
            if all_rows and encoder.layout:
                allow_in_place(
                    output, encoder.layout.name, loss_of(encoder.layout, encoder.format, encoder.with_header)
                )
            file: IO[bytes] = stack.enter_context(replacing(output))
            if hold and descriptor_of(output) is not None:
                file = stack.enter_context(held_back(file))
            yield stack.enter_context(writing_to(encoder, file, output.name, temp_dir))
        elif encoder.format == "table":
            from hyptool.tables.write.screen import showing

            yield stack.enter_context(showing(encoder, sys.stdout, live))
        else:
            file = stack.enter_context(held_back(sys.stdout.buffer)) if hold else sys.stdout.buffer
            yield stack.enter_context(writing_to(encoder, file, "", temp_dir))


@contextmanager
def writing_to(encoder: Encoder, file: IO[bytes], name: str, temp_dir: Path | None = None) -> Iterator[Write]:
    """The same on an open file, compressed as the extension of its `name` says."""
    with compressed(file, Path(name).suffix.lower()) as target:
        if encoder.format == "parquet":
            from hyptool.tables.write.parquet_writer import writing_parquet

            with writing_parquet(distinct_names(encoder.names), target, temp_dir) as write_frame:
                yield write_frame
            return
        if encoder.format == "table":
            from io import StringIO

            from hyptool.tables.write.screen import showing

            with showing(encoder, text := StringIO(), whole=bool(name)) as show:
                yield show
            target.write(text.getvalue().encode())
            return
        unwritten = [encoder.header()]  # until the first rows have passed their checks

        def write(chunk: Any) -> None:
            if unwritten:
                target.write(unwritten.pop())
            target.write(chunk.data)
            if target is file:
                file.flush()

        yield write
        target.writelines(unwritten)


def write_table(
    table: Columns | Iterable[Columns], format: str | None, output: Path | None, header: bool = True
) -> None:
    """Write columns by name, or several such blocks of rows one after the other."""
    blocks = iter([table] if isinstance(table, Mapping) else table)
    chosen = choose_format(format, output)
    first = next(blocks)
    encoder = Encoder(None, list(first), chosen, header)
    with writing(encoder, output) as write:
        for chunk in ordered_map(
            lambda block: encoder.encode(None, [*block.values()]), chain([first], blocks)
        ):
            write(chunk)
