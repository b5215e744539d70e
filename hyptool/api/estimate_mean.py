"""The mean of heavy-tailed data."""

import os
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from hyptool.errors import HyptoolError, located, quoted
from hyptool.estimation import means
from hyptool.estimation.means import MeanEstimate
from hyptool.numbers import parse_count, parse_level, parse_number
from hyptool.probability.exact import Array
from hyptool.tables.arrays import as_array, as_floats

if TYPE_CHECKING:
    from hyptool.tables.batch import Batch

NEAREST_TO_CERTAIN = Fraction(1, 10**100)


def estimate_mean(
    data: ArrayLike | str | os.PathLike[str],
    *,
    column: str | int | None = None,
    level: float | str = 0.95,
    sd: float | str | None = None,
    blocks: int | str | None = None,
    seed: int | str = 0,
) -> MeanEstimate:
    """The median of means beside the plain mean, of numbers or of a table's column (`-` is stdin).

    Given a bound `sd` on each row's standard deviation, the interval holds at any sample size.
    """
    confidence = interval_level(level)
    with located("--sd"):
        bound = None if sd is None else float(parse_number(sd))
        if bound is not None and bound <= 0:
            raise HyptoolError(f"found {quoted(sd)}, but a standard deviation must be above 0.")
    with located("--blocks"):
        asked = None if blocks is None else parse_count(blocks, least=1)
    with located("--seed"):
        start = parse_count(seed)

    name, values, missing = _read(data, column) if isinstance(data, str | os.PathLike) else _given(data)
    rows = len(values)
    if asked and asked > rows:
        raise HyptoolError(
            f"--blocks: found {quoted(blocks)}, but there are only {rows:,} values. Use fewer."
        )
    count = asked or min(means.default_blocks(confidence), (rows - 1) | 1)
    sample = means.Sample(values)
    centre = sample.median_of_means(count, start)
    reach = means.half_width(bound, rows, count, confidence) if bound else None
    return MeanEstimate(
        column=name,
        samples=rows,
        missing=missing,
        mean=sample.mean(),
        median_of_means=centre,
        blocks=count,
        seed=start,
        level=float(confidence),
        sd=bound,
        sample_sd=sample.sd() if bound and rows > 1 else None,
        interval=None if reach is None else (centre - reach, centre + reach),
    )


def interval_level(level: float | str) -> Fraction:
    with located("--level"):
        confidence = parse_level(level)
        if confidence < Fraction(1, 1000) or 1 - confidence < NEAREST_TO_CERTAIN:
            raise HyptoolError(f"found {quoted(level)}. Give a level from 0.001 to 1 - 1e-100, like 0.95.")
    return confidence


def _is_statistic(name: str) -> bool:
    return name.lower() == "x"


def _read(path: str | os.PathLike[str], column: str | int | None) -> tuple[str, Array, int]:
    from hyptool.tables.reader import open_table

    with open_table(path, _is_statistic, column) as table:
        index = table.pick(column, _is_statistic)

        def numbers(batch: "Batch") -> Array:
            values = batch.numbers(index)
            batch.refuse(np.isinf(values), index, "but a mean needs finite numbers. Remove or correct it.")
            return values

        values = np.concatenate([[], *table.map(numbers)])
        return table.names[index], *_present(values, table.name)


def _given(data: ArrayLike) -> tuple[None, Array, int]:
    items = as_array("data", data)
    if items.ndim != 1:
        raise HyptoolError(f"data: found the shape {items.shape}. Give one column of numbers.")
    values = as_floats("data", items)
    if (infinite := np.isinf(values)).any():
        raise HyptoolError(f"data[{infinite.argmax()}] is infinite, but a mean needs finite numbers.")
    return None, *_present(values, "data")


def _present(values: Array, source: str) -> tuple[Array, int]:
    absent = np.isnan(values)
    missing = int(np.count_nonzero(absent))
    if missing == len(values):
        raise HyptoolError(f"{source} has no values to average. Give at least one number.")
    return values[~absent] if missing else values, missing
