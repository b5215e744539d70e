"""Opens what `compare` is given to read: files, stdin, or a data frame."""

import os
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from hyptool.errors import HyptoolError, quoted
from hyptool.files import canonical
from hyptool.tables.read.options import ReadOptions
from hyptool.tables.read.reader import open_table
from hyptool.tables.read.table import Table, is_position, plain_name


def listed_sources(data: Any) -> list[Any]:
    """Returns each path, data frame or mapping in `data`, which is one of them or a list of them."""
    sources = list(data) if isinstance(data, list | tuple) else [data]
    if not sources or not all(_is_path(source) or _is_frame(source) for source in sources):
        raise HyptoolError("give a table: a path or a list of paths, a data frame, or a mapping of columns.")
    seen = set()
    for path in filter(_is_path, sources):
        if (identity := canonical(path)) in seen:
            raise HyptoolError(f"{quoted(path)} is given twice, so its rows would count twice. Drop one.")
        seen.add(identity)
    return sources


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_frame(source: Any) -> bool:
    return isinstance(source, Mapping) or hasattr(type(source), "columns")


def opened(
    source: Any,
    columns: Iterable[object],
    options: ReadOptions,
    labels: Iterable[str] = (),
    required: Iterable[str] = (),
    live: bool = False,
) -> AbstractContextManager[Table]:
    """Returns a context with the table. If `live`, a pipe's rows are handed over as they arrive.

    These help to find its header: the `columns` wanted, by name or number; `labels` that are values; and
    `required` names, which are never the numbers of columns.
    """
    if not _is_path(source):
        from hyptool.tables.read.frame_table import FrameTable

        return nullcontext(FrameTable(source))
    wanted = {plain_name(str(column)) for column in columns if column is not None}
    names = {name for name in wanted if not is_position(name)}
    return open_table(
        source,
        lambda name: plain_name(name) in names,
        len(wanted),
        live=live,
        labels=labels,
        options=options,
        required=required,
    )
