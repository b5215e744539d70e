"""A column of numbers, read from a table or from Python, and its median of means with any cautions."""

import os
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from hyptool.decision.vocabulary import Column
from hyptool.errors import HyptoolError, worded
from hyptool.estimation import means
from hyptool.estimation.means import MeanEstimate
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number
from hyptool.pipelines.observations import Observations
from hyptool.pipelines.observed_arrays import from_arrays, is_table
from hyptool.pipelines.observed_table import open_observations
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.options import ReadOptions

COLUMNS = (Column("x"),)


class ColumnValues(NamedTuple):
    """The finite values of one column, and where they came from."""

    source: str
    column: str | None
    values: Array
    missing: int
    notes: list[str]


def estimate_by_blocks(
    found: ColumnValues, level: Fraction, bound: float | None, asked: int | None, seed: int
) -> MeanEstimate:
    """Return the median of means, in `asked` blocks or else as many as suit `level` and the data.

    `bound` is an upper bound on the standard deviation, which gives an interval.
    """
    values, rows, notes = found.values, len(found.values), list(found.notes)
    usual = means.default_blocks(level)
    count = asked or min(usual, (rows - 1) | 1)
    events = int(np.count_nonzero(values))
    # The interval from `sd` holds for rare events too, and its width rests on blocks chosen without the data.
    rare = not (asked or bound) and 2 * events < rows and means.blocks_for_events(events) < count
    if rare:
        count = means.blocks_for_events(events)
    sample = means.ScaledValues(values)
    centre = sample.median_of_means(count, seed)
    reach = means.half_width(bound, rows, count, level) if bound else None
    spread = sample.sd() if bound and rows > 1 else None
    if bound and spread and spread > 1.5 * bound:
        notes.append(worded("The values' own sd is {}. Is `sd` too small?", format_number(spread, 6)))
    if rare:
        notes.append(_rare_events(events, rows, count, usual))
    elif count < usual and not asked:
        notes.append(f"There are too few values for the usual {usual} blocks.")
    if count > 1 and rows < 2 * count:
        notes.append("With so few values to a block, the median of means is close to the plain median.")
    if count > 1 and rows / 2 < np.count_nonzero(values == centre) < rows:
        notes.append(
            f"Most values are {format_number(centre, 9)}, and the median of means takes the others for "
            "outliers. If they are real, use the mean."
        )
    return MeanEstimate(
        column=found.column,
        samples=rows,
        missing=found.missing,
        mean=sample.mean(),
        median_of_means=centre,
        blocks=count,
        seed=seed,
        level=float(level),
        sd=bound,
        sample_sd=spread,
        interval=None if reach is None else (centre - reach, centre + reach),
        notes=tuple(notes),
    )


def _rare_events(events: int, rows: int, blocks: int, usual: int) -> str:
    if not events:
        return "Every value is 0, so one block is enough."
    found = f"Only {events:,} of the {rows:,} values {'is' if events == 1 else 'are'} not 0"
    if blocks == 1:
        return f"{found}: too few to tell from outliers. So there is one block, which gives the plain mean."
    return (
        f"{found}, so there are {blocks} blocks, not the usual {usual}. "
        f"They withstand {blocks // 2} wild value{'s' * (blocks > 3)}."
    )


def _finite(observations: Observations) -> tuple[Array, int]:
    """The values, and how many are missing."""
    values = observations.values["x"]
    observations.refuse(np.isinf(values), "but a mean needs finite numbers. Remove or correct it.")
    return values, int(np.count_nonzero(observations.missing()))


def read_values(path: str | os.PathLike[str], column: str | int | None, options: ReadOptions) -> ColumnValues:
    with open_observations(path, COLUMNS, column, live=False, options=options) as source:
        held, missing = bytearray(), 0  # which grows in place, where joining arrays would double the memory
        for values, absent in source.map(lambda _, observations: _finite(observations), "Reading"):
            held += np.ascontiguousarray(values).data
            missing += absent
        name, notes = source.table.names[source.indices[0]], source.where.notes(source.rows, source.left_out)
        return ColumnValues(source.table.name, name, np.frombuffer(held), missing, notes)


def given_values(data: Any, column: str | int | None, where: Filter) -> ColumnValues:
    name = None if column is None else str(column)
    observations, shape = from_arrays(data, COLUMNS, name, where)
    if len(shape) != 1:
        raise HyptoolError(f"data: found the shape {shape}. Give one column of numbers.")
    rows, left_out = len(observations.present), observations.count_left_out()
    where.check_met(rows, left_out)
    values, missing = _finite(observations)
    return ColumnValues(
        "data", name if is_table(data) else None, values, missing, where.notes(rows, left_out)
    )
