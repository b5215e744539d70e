"""The first pass over the files: every row is checked, and its p, group and truth are kept."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hyptool.api.adjusting.columns import TRUTH_RULE, TRUTHS, holds_p, is_adjusted, scale_of
from hyptool.api.adjusting.executors import Advance, Executor, Inline, unseen
from hyptool.api.adjusting.memory import MB, Plan
from hyptool.errors import HyptoolError, quoted
from hyptool.multiple.ordering import Integers, Pairs, joined, paired
from hyptool.multiple.runs import Keep, Kept
from hyptool.multiple.scales import LINEAR, Cell, Floats, Scale
from hyptool.progress import progress
from hyptool.tables.batch import Batch
from hyptool.tables.dialect import Layout
from hyptool.tables.labels import Labels, merge_labels
from hyptool.tables.options import ReadOptions
from hyptool.tables.parts import Part
from hyptool.tables.reader import Store, open_table

NAMES_AT_ONCE = 4 * MB
FAMILY_BYTES = 150  # for its counts and weights, beside its name


@dataclass(frozen=True)
class Asked:
    column: str | int | None
    by: str | int | None
    truth: str | int | None
    scale: Scale | None


@dataclass(frozen=True)
class Columns:
    p: int
    by: int | None
    truth: int | None
    scale: Scale


@dataclass(frozen=True)
class Block:
    part: Part
    column: int
    outline: Kept
    keys: Kept
    nulls: Kept
    codes: Kept | None = None  # of each row's group, into the names; -1 for an empty cell
    names: Kept | None = None
    families: Kept | None = None  # the number of each name's family

    def pairs(self) -> Pairs:
        if self.codes is None or self.families is None:
            return self.keys[:]
        return paired(np.append(self.families[:], np.intp(0))[self.codes[:]], self.keys[:])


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

    def decimals(self, rows: Integers) -> tuple[list[Cell], Integers]:
        numbers: dict[Cell, int] = {}
        codes = np.empty(len(rows), np.int64)
        for block, start, stop in self.places():
            if len(own := rows[(here := slice(*rows.searchsorted([start, stop])))]):
                cells = block.part.load().decimals(block.column, own - start)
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
            column = table.pick(asked.column, holds_p)
            if asked.column is None and is_adjusted(name := table.names[column]):
                raise HyptoolError(
                    f"{table.name}: column {quoted(name)} seems to be adjusted already. "
                    "Give the raw p-values, or insist with --column."
                )
            columns = Columns(
                column,
                None if asked.by is None else table.find(asked.by, "--by"),
                None if asked.truth is None else table.find(asked.truth, "--truth"),
                asked.scale or scale_of(table.names[column]),
            )
            if column in (columns.by, columns.truth):
                raise HyptoolError(
                    f"{table.name}: the p-values cannot also be --by or --truth. Name another column."
                )
            blocks = []
            for block in executor.map(
                partial(_block, columns, self.keep), table.parts(Store(self.folder, room))
            ):
                advance(block.part.size)
                blocks.append(block)
            return File(table.layout, columns, blocks)


def _block(columns: Columns, keep: Keep, part: Part) -> Block:
    batch, scale = part.load(), columns.scale
    values = batch.numbers(columns.p)
    if (outside := scale.outside(values)).any():
        hint = "" if (values < 0).any() else " For minus log10 p, add --scale neglog10."
        batch.refuse(outside, columns.p, f"but {scale.rule}.{hint}")
    keys = scale.keys(values, partial(_logs, batch, columns.p))
    nulls = np.zeros(0, bool) if columns.truth is None else _nulls(batch, columns.truth, keys)
    block = Block(part, columns.p, keep(batch.outline()), keep(keys), keep(nulls))
    if columns.by is None:
        return block
    groups = batch.labels(columns.by, missing=frozenset({""}))
    return replace(block, codes=keep(groups.codes.astype(np.int32)), names=keep(groups.names))


def _logs(batch: Batch, column: int, rows: Integers) -> Floats:
    logs = batch.logs(column, rows)
    if (negative := np.isnan(logs)).any():
        batch.fail(rows[negative.argmax()], column, f"but {LINEAR.rule}.")
    return logs


def _nulls(batch: Batch, column: int, keys: Floats) -> NDArray[np.bool_]:
    labels = batch.labels(column)
    meanings = np.array([*(TRUTHS.get(text.lower(), -1) for text in labels.texts()), -1], np.int8)[
        labels.codes
    ]
    batch.refuse((meanings < 0) & ~np.isnan(keys), column, f"but {TRUTH_RULE}.")
    nulls: NDArray[np.bool_] = meanings == 0
    return nulls


def with_families(blocks: Sequence[Block], keep: Keep, plan: Plan) -> tuple[list[Block], int]:
    """The blocks with one numbering of their groups, and how many numbers there are. 0 is the empty cell."""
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
                f"--by: found {len(known):,} groups or more, too many to hold. Raise --max-memory."
            )
        for (each, _), codes in zip(waiting, np.split(merged.codes.astype(np.int32) + 1, ends), strict=False):
            numbered.append(replace(each, names=None, families=keep(codes)))
        waiting, count = [], 0
    return numbered, len(known) + 1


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
