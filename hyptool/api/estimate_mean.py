"""The mean of heavy-tailed data."""

import os
from typing import Any

from hyptool.errors import HyptoolError, argument, located, quoted, worded
from hyptool.estimation.level import interval_level
from hyptool.estimation.means import MeanEstimate
from hyptool.numerics.numbers import parse_count, parse_number
from hyptool.pipelines.estimate.mean import estimate_by_blocks, given_values, read_values
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.options import ReadOptions, Where


def estimate_mean(
    data: Any,
    *,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    where: Where = None,
    level: float | str = 0.95,
    sd: float | str | None = None,
    blocks: int | str | None = None,
    seed: int | str = 0,
) -> MeanEstimate:
    """The median of means beside the plain mean, of a sequence or of a table's column.

    A table is a file (`-` is stdin), a data frame or a mapping. Given a bound `sd` on each row's standard
    deviation, the interval holds at any sample size. Only the rows that meet `where`, such as "status=OK",
    count.
    """
    confidence = interval_level(level)
    with located(argument("sd")):
        bound = None if sd is None else float(parse_number(sd))
        if bound is not None and bound <= 0:
            raise HyptoolError(f"found {quoted(sd)}, but a standard deviation must be above 0.")
    with located(argument("blocks")):
        asked = None if blocks is None else parse_count(blocks, least=1)
    with located(argument("seed")):
        start = parse_count(seed)

    if isinstance(data, str | os.PathLike):
        found = read_values(data, column, ReadOptions(sheet, decimal, where))
    else:
        found = given_values(data, column, Filter.parse(where))
    if not (rows := len(found.values)):
        raise HyptoolError(f"{found.source} has no values to average. Give at least one number.")
    if asked and asked > rows:
        there = "is only 1 value" if rows == 1 else f"are only {rows:,} values"
        raise HyptoolError(
            worded("{}: found {}, but there {}. Use fewer.", argument("blocks"), quoted(blocks), there)
        )
    return estimate_by_blocks(found, confidence, bound, asked, start)
