"""The first pass over the files: every row is checked, and its p, group and truth are kept."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hyptool.errors import HyptoolError, argument, worded
from hyptool.multiple.ordering import Integers, Pairs, joined, paired
from hyptool.multiple.runs import Keep, Kept
from hyptool.multiple.scales import LINEAR, Cell, Floats, Scale
from hyptool.pipelines.adjust.bounds import Bounds, without_bounds
from hyptool.pipelines.adjust.effects import check_unrelated_to_p
from hyptool.pipelines.adjust.executors import Advance, Executor, Inline, unseen
from hyptool.pipelines.adjust.memory import MB, Plan
from hyptool.pipelines.adjust.names import holds_p
from hyptool.pipelines.adjust.p_column import TRUTH_RULE, TRUTHS, p_column, scale_of
from hyptool.progress import progress
from hyptool.tables.dialect import Layout
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.edited import emptied
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.groups import By, group_columns, group_labels
from hyptool.tables.read.labels import Labels, merge_labels
from hyptool.tables.read.options import ReadOptions
from hyptool.tables.read.parts import Part
from hyptool.tables.read.reader import Store, open_table

NAMES_AT_ONCE = 4 * MB
FAMILY_BYTES = 150  # for its counts and weights, beside its name


@dataclass(frozen=True)
class Asked:
    column: str | int | None
    by: By
    truth: str | int | None
    scale: Scale | None
    where: Filter


@dataclass(frozen=True)
class Columns:
    p: int
    by: tuple[int, ...]
    truth: int | None
    scale: Scale
    where: Filter


@dataclass(frozen=True)
class Block:
    part: Part
    columns: Columns
    positions: Kept
    keys: Kept
    nulls: Kept
    left_out: int  # how many rows the filter leaves out
    below: Kept  # the rows whose p is like <.001
    above: int  # how many are like >0.99
    codes: Kept | None = None  # of each row's group, into the names
    names: Kept | None = None
    families: Kept | None = None  # the number of each name's family

    def pairs(self) -> Pairs:
        if self.codes is None or self.families is None:
            return self.keys[:]
        return paired(self.families[:][self.codes[:]].astype(np.intp), self.keys[:])

    def decimals(self, rows: Integers) -> list[Decimal]:
        """Exactly what the p of these rows count as."""
        batch, columns = self.part.load(), self.columns
        if len(self.below) or self.above:
            batch = emptied(batch, [columns.p], np.isnan(self.keys[:]))
            batch, _ = without_bounds(batch, columns.p, columns.scale)
        return batch.decimals(columns.p, rows)


@dataclass(frozen=True)
class File:
    layout: Layout
    columns: Columns
    blocks: list[Block]


@dataclass(frozen=True)
class BlockRows:
    """Consecutive blocks, which make one run."""

    blocks: Sequence[Block]

    def __len__(self) -> int:
        return sum(len(block.keys) for block in self.blocks)

    def pairs(self) -> Pairs:
        kind = np.float64 if not self.blocks or self.blocks[0].codes is None else np.complex128
        pairs = np.empty(len(self), kind)
        for block, start, stop in self.places():
            pairs[start:stop] = block.pairs()
        return pairs

    def nulls(self) -> NDArray[np.bool_]:
        return joined([np.zeros(0, bool), *(block.nulls[:] for block in self.blocks)])

    def bounds(self) -> Bounds:
        below = [start + block.below[:] for block, start, _ in self.places() if len(block.below)]
        return Bounds(joined([np.zeros(0, np.intp), *below]), sum(block.above for block in self.blocks))

    def decimals(self, rows: Integers) -> tuple[list[Cell], Integers]:
        numbers: dict[Cell, int] = {}
        codes = np.empty(len(rows), np.int64)
        for block, start, stop in self.places():
            if len(own := rows[(here := slice(*rows.searchsorted([start, stop])))]):
                cells = block.decimals(own - start)
                codes[here] = [numbers.setdefault(cell, len(numbers)) for cell in cells]
        return list(numbers), codes

    def places(self) -> Iterator[tuple[Block, int, int]]:
        start = 0
        for block in self.blocks:
            yield block, start, start + len(block.keys)
            start += len(block.keys)


@dataclass(frozen=True)
class Reader:
    asked: Asked
    folder: Path
    plan: Plan
    keep: Keep
    options: ReadOptions

    def read_all(self, paths: Sequence[Path], executor: Executor) -> list[File]:
        """Workers take whole files if there are enough, since a compressed file is read from its start."""
        regular = [path.absolute() for path in paths if path.is_file() and not path.is_relative_to("/dev")]
        total = sum(map(os.path.getsize, regular)) if len(regular) == len(paths) else None
        with progress("Reading", total) as advance:
            if not (executor.remote and total and len(paths) >= executor.workers):
                room = 0 if executor.remote else self.plan.text_bytes // len(paths)
                return [self._read(executor, room, advance, path) for path in paths]
            files = []
            for file in executor.map(partial(self._read, Inline(), 0, unseen), regular):
                advance(sum(block.part.size for block in file.blocks))
                files.append(file)
            return files

    def _read(self, executor: Executor, room: int, advance: Advance, path: Path) -> File:
        asked = self.asked
        with open_table(
            path,
            holds_p,
            asked.column,
            bare="p",
            block_bytes=self.plan.block_bytes,
            temp_dir=self.folder,
            options=self.options,
        ) as table:
            column = p_column(table, asked.scale) if asked.column is None else table.find(asked.column)
            table.skip_annotations([column])
            columns = Columns(
                column,
                group_columns(table, asked.by),
                None if asked.truth is None else table.find(asked.truth, argument("truth")),
                asked.scale or scale_of(table.names[column]),
                asked.where.bound_to(table),
            )
            check_unrelated_to_p(columns.where, table.names, column)
            if column in (*columns.by, columns.truth):
                raise HyptoolError(
                    worded(
                        "{}: the p-values cannot also be `by` or `truth`. Name another column.", table.name
                    )
                )
            blocks = []
            for block in executor.map(
                partial(_block, columns, self.keep), table.parts(Store(self.folder, room))
            ):
                advance(block.part.size)
                blocks.append(block)
            return File(table.layout, columns, blocks)


def _block(columns: Columns, keep: Keep, part: Part) -> Block:
    whole, scale = part.load(), columns.scale
    left_out = columns.where.left_out(whole)
    batch = emptied(whole, [columns.p, *columns.by], left_out)
    try:
        values, bounds = batch.numbers(columns.p), Bounds()
    except HyptoolError:  # bounds are rare, so they are looked for only now
        batch, bounds = without_bounds(batch, columns.p, scale)
        values = batch.numbers(columns.p)
    if (outside := scale.outside(values)).any():
        batch.refuse(outside, columns.p, worded("but {}.{}", scale.rule, _scale_hint(values)))
    keys = scale.keys(values, partial(_logs, batch, columns.p))
    nulls = np.zeros(0, bool) if columns.truth is None else _nulls(batch, columns.truth, keys)
    block = Block(
        part,
        columns,
        keep(whole.positions()),
        keep(keys),
        keep(nulls),
        left_out=0 if left_out is None else int(np.count_nonzero(left_out)),
        below=keep(bounds.below),
        above=bounds.above,
    )
    if not columns.by:
        return block
    groups = group_labels(batch, columns.by)
    return replace(block, codes=keep(groups.codes.astype(np.int32)), names=keep(groups.names))


def _scale_hint(values: Floats) -> str:
    """The scale on which all the values would be p-values, if there is one."""
    if not (values < 0).any():
        return worded(" For minus log10 p, add `scale='neglog10'`.")
    return "" if (values > 0).any() else worded(" For the log of p, add `scale='log10'` or `scale='ln'`.")


def _logs(batch: RowBatch, column: int, rows: Integers) -> Floats:
    logs = batch.logs(column, rows)
    if (negative := np.isnan(logs)).any():
        batch.fail(rows[negative.argmax()], column, f"but {LINEAR.rule}.")
    return logs


def _nulls(batch: RowBatch, column: int, keys: Floats) -> NDArray[np.bool_]:
    labels = batch.labels(column)
    meanings = np.array([*(TRUTHS.get(text.lower(), -1) for text in labels.texts()), -1], np.int8)[
        labels.codes
    ]
    batch.refuse((meanings < 0) & ~np.isnan(keys), column, f"but {TRUTH_RULE}.")
    nulls: NDArray[np.bool_] = meanings == 0
    return nulls


def with_families(blocks: Sequence[Block], keep: Keep, plan: Plan) -> tuple[list[Block], int]:
    """The blocks with one numbering of their groups, and how many numbers there are."""
    known, numbered = np.zeros(0, "S8"), []
    waiting: list[tuple[Block, NDArray[np.bytes_]]] = []
    count = width = 0
    for block in blocks:
        assert block.names is not None
        waiting.append((block, names := block.names[:]))
        count, width = count + len(names), max(width, names.itemsize)
        if count * width < max(known.nbytes, NAMES_AT_ONCE) and block is not blocks[-1]:
            continue
        parts = [Labels(np.arange(len(names)), names) for _, names in waiting]
        merged = merge_labels([Labels(np.zeros(0, np.intp), known), *parts])
        known, ends = merged.names, np.cumsum([len(part.names) for part in parts])
        if len(known) * (FAMILY_BYTES + 4 * known.itemsize) > plan.family_bytes:
            raise HyptoolError(
                worded(
                    "{}: found {:,} groups or more, too many to hold. Raise `max_memory`.",
                    argument("by"),
                    len(known),
                )
            )
        for (each, _), codes in zip(waiting, np.split(merged.codes.astype(np.int32), ends), strict=False):
            numbered.append(replace(each, names=None, families=keep(codes)))
        waiting, count = [], 0
    return numbered, len(known)


def runs_of(blocks: Sequence[Block], rows: int) -> list[BlockRows]:
    runs: list[list[Block]] = [[]]
    room = rows
    for block in blocks:
        if len(block.keys) > room and runs[-1]:
            runs.append([])
            room = rows
        runs[-1].append(block)
        room -= len(block.keys)
    return [BlockRows(run) for run in runs]
