"""The rows of a sweep, and the conventions behind them."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from hyptool.decision.criteria import CRITERIA, has_significance_test
from hyptool.decision.remarks import CLEARLY_LESS, follows_tail, keys_not_used, tail_warning, with_its_use
from hyptool.decision.results import Sweep
from hyptool.decision.rule_selection import left_out_notes
from hyptool.errors import worded
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import format_number
from hyptool.report.vary.sweep_fields import moves
from hyptool.report.vary.values import exact_column
from hyptool.tables.write.columns import Column, Numbers, Words

BLOCK_ROWS = 1 << 16
ALWAYS_ON_SCREEN = ("p_fa", "p_miss")
LONG_DECIMAL = re.compile(r"(?<![\w.])-?([0-9]+)\.[0-9]{7,}(?:e-?[0-9]+)?")
REGION_DIGITS = 5  # on a terminal; a large boundary gets more, so as to keep some decimals
REGION_DECIMALS = 3


def blocks(result: Sweep, width: int | None, wanted: Sequence[str] = ()) -> Iterator[dict[str, Column]]:
    """With the `width` of a terminal, only the main columns and the `wanted` ones."""
    table = result.columns()
    if width:
        table = _on_screen(result, width, wanted)
    places = np.indices([*(len(axis.values) for axis in result.axes), len(result.rules)], np.int32)
    inexact = {axis.key: (axis, row.ravel()) for axis, row in zip(result.axes, places, strict=False)}

    def column(name: str, rows: slice) -> Column:
        values = table[name][rows]
        if values.dtype == object:
            return _words(values)
        if name == "threshold":  # rounding it would change which values alarm
            return Numbers(values, digits=None)
        if name not in inexact:
            return Numbers(values, result.logs[name][rows] if name in result.logs else None)
        axis, place = inexact[name]
        return exact_column(axis, place[rows])

    for start in range(0, len(result.rule), BLOCK_ROWS):
        yield {name: column(name, slice(start, start + BLOCK_ROWS)) for name in table}


def _on_screen(result: Sweep, width: int, wanted: Sequence[str]) -> dict[str, Array]:
    """Return the varied keys, the two errors, the wanted columns, and as many other main ones as fit."""
    from hyptool.report.terminal import GAP
    from hyptool.tables.write.screen import MOST_ROWS, SHOWN_DIGITS

    table = result.columns()
    if result.reject is not None and "reject" not in result.varied:
        table["reject"] = result.reject.copy()
        table["reject"][:MOST_ROWS] = _short_regions(result, slice(MOST_ROWS))

    def room(name: str) -> int:
        shown = table[name][:MOST_ROWS].tolist()
        cells = (f"{cell:.{SHOWN_DIGITS}g}" if isinstance(cell, float) else cell or "" for cell in shown)
        return max(len(name), *map(len, cells)) + GAP

    def applies(name: str) -> bool:
        return name in table and (table[name].dtype == object or not np.isnan(table[name]).all())

    in_decibels = [axis.key for axis in result.axes if axis.decibels is not None]
    names = [name for name in (*result.varied, "rule") if name not in in_decibels]
    names += dict.fromkeys([*filter(applies, ALWAYS_ON_SCREEN), *wanted])
    if result.threshold_is_score:  # as a region, which tells whether its threshold is rounded
        names.append("reject")
    region = [] if result.threshold_is_score or result.held or result.rules == ["given"] else ["reject"]
    power = ["power"] if result.held else []  # it is what a held rule is swept for
    goals = ["precision", "p_alarm"] if any(CRITERIA[rule].own_key for rule in result.rules) else []
    others = [name for name in result.others if name not in ("total_cost", "money_caught", "money_lost")]
    moving = [name for name in others if table[name].dtype == object or moves(result, name, table[name])]
    overall = [name for name in moving if "." not in name]  # not of one choice, as shares.alarm is
    most_wanted_first = (
        "true_run_length",
        *overall,
        *power,
        *goals,
        "expected_cost",
        *region,
        "power",
        "p_err",
    )
    for name in (*most_wanted_first, *moving, *others):
        if name not in names and applies(name) and sum(map(room, [*names, name])) - GAP <= width:
            names.append(name)
    return {name: column for name, column in table.items() if name in names}


def _short_regions(result: Sweep, rows: slice) -> list[str | None]:
    """Return the regions of some rows with few digits, and a mention of any coin.

    Where rounding could carry a boundary past a value of the statistic, it is marked with a tilde.
    """
    model = result.problem.model
    has_coins = result.randomize is not None and any(result.randomize[rows])
    has_atoms = has_coins or model.discrete or model.has_rows or any(each.whole for each in model.columns)

    def shortened(number: re.Match[str]) -> str:
        text = format_number(float(number[0]), max(REGION_DIGITS, len(number[1]) + REGION_DECIMALS))
        return f"~{text}" if has_atoms and text != number[0] else text

    assert result.reject is not None
    regions = [text and LONG_DECIMAL.sub(shortened, text) for text in result.reject[rows]]
    if result.randomize is None:
        return regions
    return [
        f"{region}, or a coin" if coin else region
        for region, coin in zip(regions, result.randomize[rows], strict=True)
    ]


def _words(values: Array) -> Words:
    items = values.tolist()
    words = [word for word in dict.fromkeys(items) if word is not None]
    codes = {word: code for code, word in enumerate(words)} | {None: -1}
    return Words(np.fromiter(map(codes.__getitem__, items), np.intp), words)


def _holding_notes(result: Sweep) -> Iterator[str]:
    """Say whether the rows are one rule or many."""
    if not result.held:
        if not all(CRITERIA[rule].is_given for rule in result.rules):
            yield worded("Each rule is designed again at each point. To keep one rule, use `hold`.")
        return
    yield "Each rule is designed once, at the spec's own values, and held."
    if result.reject is not None:
        regions = _short_regions(result, slice(len(result.rules)))
        yield from (
            f"{rule} alarms when {text}." for rule, text in zip(result.rules, regions, strict=True) if text
        )


def _remarks(result: Sweep) -> Iterator[str]:
    """Name the keys that no rule reads, and a tail that points away from H1."""
    problem, varied = result.problem, {key.lower() for key in result.varied}
    if unused := keys_not_used(problem, result.rules):
        yield f"Not used: {'; '.join(map(with_its_use, unused))}."
    biased = (result.power < CLEARLY_LESS * result.p_fa) & (result.method != "bound")
    for rule in result.rules:
        count = np.count_nonzero(biased & (result.rule == rule))
        if count and follows_tail(problem, rule) and "tail" not in varied:
            yield tail_warning(problem, f"at {count:,} of the points, {rule}")


def notes(result: Sweep) -> Iterator[str]:
    problem = result.problem
    yield from left_out_notes(result.left_out)
    yield from (axis.note for axis in result.axes if axis.note)
    yield from _holding_notes(result)
    yield from problem.model.notes(problem, [])
    if problem.priors is None and not np.isnan(result.p_err).all():
        figures = "p_err and the cost assume" if problem.costs else "p_err assumes"
        yield f"No priors are given, so {figures} equal ones."
    if has_significance_test(result.rules) and not any(key.lower() == "tail" for key in result.varied):
        yield f"significance uses the tail: {problem.tail}."
    yield from _remarks(result)
    if (inexact := sorted(set(result.method.tolist()) - {"exact"})) == ["empirical"]:
        yield "Figures are in-sample: counted on the file."
    elif inexact:
        yield f"Method: {', '.join(inexact)}. The design command explains it."
