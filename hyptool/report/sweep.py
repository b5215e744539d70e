"""The rows of a sweep, and the conventions behind them."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from hyptool.decision.criteria import has_significance_test
from hyptool.decision.design import left_out_notes
from hyptool.decision.results import Sweep
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_number
from hyptool.tables.bytes.digits import MOST_DIGITS
from hyptool.tables.write.columns import Column, Numbers, Words

BLOCK_ROWS = 1 << 16
ON_SCREEN = ("p_fa", "p_miss", "p_err", "expected_cost", "threshold")
FIRST_TO_GO = ("p_err", "expected_cost")


def blocks(result: Sweep, width: int | None) -> Iterator[dict[str, Column]]:
    """With the `width` of a terminal, only the main columns."""
    table = result.columns()
    if width:
        table = _fitting(table, [*result.varied, "rule"], list(result.others), width)
    places = np.indices([*(len(axis.values) for axis in result.axes), len(result.rules)], np.int32)
    inexact = {axis.key: (axis, row.ravel()) for axis, row in zip(result.axes, places, strict=False)}

    def column(name: str, rows: slice) -> Column:
        values = table[name][rows]
        if values.dtype == object:
            return _words(values)
        if name == "threshold":  # a score from the file: rounding it would change which rows alarm
            return Numbers(values, digits=None)
        if name not in inexact:
            return Numbers(values, result.logs[name][rows] if name in result.logs else None)
        axis, place = inexact[name][0], inexact[name][1][rows]
        lost = {row: parse_number(axis.text(place[row])) for row in np.flatnonzero(axis.lost[place]).tolist()}
        texts = {row: f"{Decimal(x.numerator) / x.denominator:g}" for row, x in lost.items()}
        return Numbers(values, digits=MOST_DIGITS, exact=texts)

    for start in range(0, len(result.rule), BLOCK_ROWS):
        yield {name: column(name, slice(start, start + BLOCK_ROWS)) for name in table}


def _fitting(table: dict[str, Array], keys: list[str], others: list[str], width: int) -> dict[str, Array]:
    from hyptool.report.terminal import GAP
    from hyptool.tables.write.screen import MOST_ROWS, SHOWN_DIGITS

    def room(name: str) -> int:
        shown = table[name][:MOST_ROWS].tolist()
        cells = (cell if isinstance(cell, str) else f"{cell:.{SHOWN_DIGITS}g}" for cell in shown)
        return max(len(name), *map(len, cells)) + GAP

    figures = [name for name in (*others, *ON_SCREEN) if name in table and name not in keys]
    names = [*keys, *(name for name in figures if not np.isnan(table[name]).all())]
    for name in (*FIRST_TO_GO, *reversed(others)):
        if name in names and sum(map(room, names)) > width:
            names.remove(name)
    return {name: table[name] for name in names}


def _words(values: Array) -> Words:
    items = values.tolist()
    codes = {word: code for code, word in enumerate(dict.fromkeys(items))}
    return Words(np.fromiter(map(codes.__getitem__, items), np.intp), list(codes))


def notes(result: Sweep) -> Iterator[str]:
    problem = result.problem
    yield from left_out_notes(result.left_out)
    yield from problem.model.notes(problem, [])
    if problem.priors is None and not np.isnan(result.p_err).all():
        figures = "p_err and the cost assume" if problem.costs else "p_err assumes"
        yield f"No priors are given, so {figures} equal ones."
    if has_significance_test(result.rules) and not any(key.lower() == "tail" for key in result.varied):
        yield f"significance uses the tail: {problem.tail}."
    if (inexact := sorted(set(result.method.tolist()) - {"exact"})) == ["empirical"]:
        yield "Figures are in-sample: counted on the file."
    elif inexact:
        yield f"Method: {', '.join(inexact)}. The design command explains it."
