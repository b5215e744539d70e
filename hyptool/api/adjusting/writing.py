"""The second pass: every row is written with its two new cells."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from hyptool.api.adjusting.executors import Executor, Inline, Workshop
from hyptool.api.adjusting.reading import File
from hyptool.errors import HyptoolError
from hyptool.multiple.runs import Slice
from hyptool.multiple.scales import LINEAR, Floats
from hyptool.multiple.steps import Request
from hyptool.numbers import format_log
from hyptool.progress import progress
from hyptool.tables.columns import Flags, Numbers
from hyptool.tables.encoder import Chunk, Encoder
from hyptool.tables.parts import Part
from hyptool.tables.writer import choose_format, writing, writing_to

DIGITS = 12
FULL_DIGITS_FROM = -2048  # a log that is lower carries fewer digits of its p

Piece = tuple[Part, Slice]  # some rows, and their adjusted keys


@dataclass(frozen=True)
class Writer:
    request: Request
    format: str | None
    header: bool
    only_rejected: bool

    def to_one(self, file: File, pieces: Sequence[Piece], output: Path | None, workshop: Workshop) -> None:
        encoder = self._encoder(file, output)
        with writing(encoder, output) as write:
            for chunk in workshop.map(partial(self._chunk, encoder), pieces, "Writing"):
                write(chunk)

    def to_drafts(
        self, work: Sequence[tuple[File, Sequence[Piece], Path]], folder: Path, executor: Executor
    ) -> list[Path]:
        """Writes each file into the folder as its target's name asks, and gives the drafts' paths."""
        jobs = [(self._encoder(file, target), pieces, target) for file, pieces, target in work]
        if executor.remote and len(jobs) >= executor.workers:
            drafts = executor.map(partial(self._draft, Inline(), folder), jobs)
        else:
            drafts = map(partial(self._draft, executor, folder), jobs)
        paths = []
        with progress("Writing", sum(len(pieces) for _, pieces, _ in jobs)) as advance:
            for path, (_, pieces, _) in zip(drafts, jobs, strict=True):
                advance(len(pieces))
                paths.append(path)
        return paths

    def _draft(self, executor: Executor, folder: Path, job: tuple[Encoder, Sequence[Piece], Path]) -> Path:
        encoder, pieces, target = job
        draft = folder / os.urandom(8).hex()  # a step that is repeated must not meet its own remains
        try:
            with draft.open("xb") as file, writing_to(encoder, file, target.name) as write:
                for chunk in executor.map(partial(self._chunk, encoder), pieces):
                    write(chunk)
        except OSError as error:
            raise HyptoolError(f"cannot write {target}: {error.strerror or error}.") from None
        return draft

    def _encoder(self, file: File, output: Path | None) -> Encoder:
        format = choose_format(self.format, output, file.layout)
        return Encoder(file.layout, [self.request.scale.column, "reject"], format, self.header)

    def _chunk(self, encoder: Encoder, piece: Piece) -> Chunk:
        part, keys = piece[0], piece[1].read()
        reject = keys <= self.request.last_rejected
        columns = (self._numbers(keys), Flags(reject, np.isnan(keys)))
        return encoder.encode(part.load(), columns, reject if self.only_rejected else None)

    def _numbers(self, keys: Floats) -> Numbers:
        scale = self.request.scale
        values = scale.values(keys)
        if scale.name != LINEAR.name or values is keys:
            return Numbers(values, digits=DIGITS)
        rows = np.flatnonzero((keys < FULL_DIGITS_FROM) & (keys > -np.inf))
        shortened = {
            row: format_log(log, max(1, math.floor(-math.log10(3 * math.ulp(log)))))
            for row, log in zip(rows.tolist(), keys[rows].tolist(), strict=True)
        }
        return Numbers(values, keys, DIGITS, shortened)
