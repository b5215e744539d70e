"""The second pass: every row is written with its two new cells."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hyptool.files import naming
from hyptool.multiple.runs import Kept, Slice
from hyptool.multiple.scales import LINEAR, Floats
from hyptool.multiple.steps import Request
from hyptool.pipelines.adjust.executors import Advance, Executor, ExecutorWorkspace, Inline, unseen
from hyptool.pipelines.adjust.reading import File
from hyptool.progress import progress
from hyptool.tables.bytes.digits import format_numbers
from hyptool.tables.read.parts import Part
from hyptool.tables.write.columns import Flags, Numbers
from hyptool.tables.write.encoder import Chunk, Encoder
from hyptool.tables.write.writer import choose_format, writing, writing_to

DIGITS = 12

Piece = tuple[Part, Kept, Slice]  # some rows, where they lie in their block, and their adjusted keys


@dataclass(frozen=True)
class Writer:
    request: Request
    format: str | None
    header: bool
    only_rejected: bool
    temp_dir: Path

    def to_one(
        self,
        file: File,
        pieces: Sequence[Piece],
        output: Path,
        draft: BinaryIO | None,
        workshop: ExecutorWorkspace,
    ) -> None:
        """Into the draft of the output or, without one, to stdout."""
        encoder = self._encoder(file, output)
        with naming(output if draft else "the output"):
            with (
                writing_to(encoder, draft, output.name, temp_dir=self.temp_dir)
                if draft
                else writing(encoder, None, temp_dir=self.temp_dir)
            ) as write:
                for chunk in workshop.map(partial(self._chunk, encoder), pieces, "Writing"):
                    write(chunk)
            if draft:
                draft.flush()

    def to_drafts(
        self, work: Sequence[tuple[File, Sequence[Piece], Path]], folder: Path, executor: Executor
    ) -> list[Path]:
        """Writes each file into the folder as its target's name asks, and gives the drafts' paths."""
        jobs = [(self._encoder(file, target), pieces, target) for file, pieces, target in work]
        with progress("Writing", sum(len(pieces) for _, pieces, _ in jobs)) as advance:
            if not executor.remote or len(jobs) < executor.workers:
                return [self._draft(executor, folder, advance, job) for job in jobs]
            drafts = []
            for index, draft in enumerate(executor.map(partial(self._draft, Inline(), folder, unseen), jobs)):
                advance(len(jobs[index][1]))
                drafts.append(draft)
            return drafts

    def _draft(
        self, executor: Executor, folder: Path, advance: Advance, job: tuple[Encoder, Sequence[Piece], Path]
    ) -> Path:
        encoder, pieces, target = job
        draft = folder / os.urandom(8).hex()  # a step that is repeated must not meet its own remains
        with (
            naming(target),
            draft.open("xb") as file,
            writing_to(encoder, file, target.name, temp_dir=self.temp_dir) as write,
        ):
            for chunk in executor.map(partial(self._chunk, encoder), pieces):
                write(chunk)
                advance(1)
        return draft

    def _encoder(self, file: File, output: Path) -> Encoder:
        format = choose_format(self.format, output, file.layout)
        return Encoder(
            file.layout, [self.request.scale.column, "reject"], format, self.header, featured=[file.columns.p]
        )

    def _chunk(self, encoder: Encoder, piece: Piece) -> Chunk:
        part, positions, adjusted = piece
        batch, keys = part.load(), adjusted.read()
        batch.reuse_positions(positions[:])
        reject = keys <= self.request.last_rejected
        columns = (self._numbers(keys), Flags(reject, np.isnan(keys)))
        return encoder.encode(batch, columns, reject if self.only_rejected else None)

    def _numbers(self, keys: Floats) -> Numbers:
        scale = self.request.scale
        values = scale.values(keys)
        if scale.name != LINEAR.name or values is keys:
            return Numbers(values, digits=DIGITS)
        return Numbers(values, keys, DIGITS, _with_fewer_digits(keys))


def _with_fewer_digits(logs: Floats) -> dict[int, str]:
    """The text of each p whose log is too large to carry all the digits: about 1e-890 and below."""
    rows = np.flatnonzero(np.isfinite(logs) & (logs < 0))
    carried = np.floor(-np.log10(-3 * np.spacing(logs[rows]))).clip(1, DIGITS)
    texts: dict[int, str] = {}
    for digits in range(1, DIGITS):
        if len(these := rows[carried == digits]):
            cells = format_numbers(np.zeros(len(these)), digits, b".", logs[these])
            texts.update(zip(these.tolist(), map(bytes.decode, cells.tolist()), strict=True))
    return texts
