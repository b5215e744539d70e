"""Successes and failures, counted in a sequence or in a table's column."""

import os
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hyptool.errors import HyptoolError, quoted, worded
from hyptool.tables.read.options import ReadOptions

if TYPE_CHECKING:
    from hyptool.tables.read.batch import RowBatch

WORDS = {"h": 1, "heads": 1, "true": 1, "yes": 1, "t": 0, "tails": 0, "false": 0, "no": 0}
COLUMNS = ("x", "flip", "flips", "success", "outcome")


class FlipCounts(NamedTuple):
    successes: int
    failures: int
    missing: int = 0
    column: str | None = None
    notes: tuple[str, ...] = ()


def _flip(text: str) -> int:
    """1 for a success, 0 for a failure, and -1 for anything else."""
    word = text.strip().lower()
    return int(word[0]) if re.fullmatch(r"[01]([.,]0*)?", word) else WORDS.get(word, -1)


def tally(flips: str | Iterable[object]) -> FlipCounts:
    if isinstance(flips, str):
        flips = re.sub(r"[\s,]", "", flips)
    values = np.asarray(flips if hasattr(flips, "__array__") else list(flips)).ravel()
    outcomes = values
    if values.dtype.kind not in "biuf":
        distinct, codes = np.unique(values.astype(str), return_inverse=True)
        outcomes = np.array([_flip(text) for text in distinct], int)[codes]
    heads, tails = (int(np.count_nonzero(outcomes == outcome)) for outcome in (1, 0))
    if heads + tails < len(outcomes):
        place = int(((outcomes != 0) & (outcomes != 1)).argmax())
        raise HyptoolError(f"flip {place + 1} is {quoted(values[place])}. Write H or 1, and T or 0.")
    return FlipCounts(heads, tails)


def _is_flips(name: str) -> bool:
    return name.lower() in COLUMNS


def read_flips(path: str | os.PathLike[str], column: str | int | None, options: ReadOptions) -> FlipCounts:
    from hyptool.tables.read.edited import emptied
    from hyptool.tables.read.filters import Filter
    from hyptool.tables.read.reader import open_table

    if not isinstance(path, str | os.PathLike):
        raise HyptoolError(f"{quoted(path)} is not a file name. Pass a sequence as flips=.")
    if re.fullmatch(r"[HT01]{2,}|\d+/\d+", str(path), re.IGNORECASE) and not os.path.exists(path):
        raise HyptoolError(
            worded("found no file {}. Give `flips='HHT'`, or `successes=2` `failures=1`.", quoted(path))
        )
    conditions = Filter.parse(options.where)
    with open_table(path, _is_flips, column, labels=WORDS, options=options) as table:
        index, where = table.pick(column, _is_flips), conditions.bound_to(table)
        table.skip_annotations([index])

        def count(batch: "RowBatch") -> Any:
            left_out = where.left_out(batch)
            labels = emptied(batch, [index], left_out).labels(index)
            outcomes = np.array([*map(_flip, labels.texts()), 2])[labels.codes]  # a missing cell's code is -1
            batch.refuse(
                outcomes < 0, index, worded("but a row holds one flip: H or 1, T or 0. Or use `flips`.")
            )
            if left_out is not None:
                outcomes[left_out] = 3
            return np.bincount(outcomes, minlength=4)

        failures, successes, missing, left_out = sum(table.map(count), np.zeros(4, int)).tolist()
        rows = failures + successes + missing + left_out
        where.check_met(rows, left_out)
        if not successes + failures:
            raise HyptoolError(f"{table.name} has no flips. Put one on each row: H or 1, T or 0.")
        return FlipCounts(
            successes, failures, missing, table.names[index], tuple(where.notes(rows, left_out))
        )
