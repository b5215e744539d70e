"""Scores and labels that a Python caller gives as arrays."""

from collections.abc import Mapping, Sequence
from typing import NoReturn

import numpy as np

from hyptool.decision.empirical.ranking import ScoreSample
from hyptool.decision.empirical.statistic import STATISTIC
from hyptool.decision.row_costs import (
    RowCost,
    check_amounts,
    check_probabilities,
)
from hyptool.errors import quoted
from hyptool.numerics.exact import Array
from hyptool.spec.scores.classes import Classes, grouped
from hyptool.spec.scores.extras import Extras
from hyptool.spec.tree import Node
from hyptool.tables.read.arrays import as_array, distinct_items, is_missing, read_floats


def read_score_arrays(data: Mapping[str, Node], extras: Extras) -> tuple[str, ScoreSample]:
    """Return a name for the column of scores, and the sample."""
    with data["score"]._replace(key="").blamed():
        scores = read_floats("data.score", _items(data["score"]))
    if extras.is_probability:
        check_probabilities(
            scores, lambda row, why: data["score"].fail(f"found {scores[row]} at index {row}, {why}")
        )
    classes = Classes()
    if "label" not in data:
        classes.add(grouped(scores))
        return STATISTIC, classes.sample(data, "", None)
    items = _one_for_each_score(scores, data["label"])
    values, codes = distinct_items(items)
    occurring = np.flatnonzero(np.bincount(codes)).tolist()
    used = [code for code in occurring if not is_missing(values[code])]
    if len(used) < len(values):
        places = np.full(len(values), -1)
        places[used] = range(len(used))
        codes = places[codes]
    amounts = _amounts(data, extras.costs, scores)

    def refuse(row: int, names: Sequence[str], reason: str) -> NoReturn:
        found = ", ".join(str(amounts[name][row]) for name in names)
        data["columns"].fail(f"found {found} at index {row}, {reason}")

    if amounts:
        check_amounts(extras.costs, amounts, ~np.isnan(scores) & (codes >= 0), refuse)
    if third_label := classes.add(grouped(scores, codes, [str(values[code]) for code in used], amounts)):
        data["label"].fail(
            f"found {quoted(items[third_label.row])} at index {third_label.row}, {third_label.reason}"
        )
    return STATISTIC, classes.sample(data, "", "the label", extras.needed)


def _amounts(data: Mapping[str, Node], costs: Sequence[RowCost], scores: Array) -> dict[str, Array]:
    """Return the arrays of `data.columns` that the costs use."""
    table = data.get("columns", data["score"]._replace(value={}, key="data.columns"))
    if hasattr(table.value, "columns"):  # a data frame
        frame = table.value
        table = table._replace(value={str(name): Node(frame[name], table.origin) for name in frame.columns})
    given = table.entries("{'amount': amounts}")
    amounts = {}
    for cost in costs:
        for name in cost.columns:
            if name not in given:
                table.fail(
                    f"{cost.key} uses {quoted(name)}, which is missing. Add it as {{{name!r}: array}}."
                )
            with table._replace(key="").blamed():
                amounts[name] = read_floats(given[name].key, _one_for_each_score(scores, given[name]))
    return amounts


def _one_for_each_score(scores: Array, node: Node) -> Array:
    """Return the items of an array that must have one for each score."""
    items = _items(node)
    if len(items) != len(scores):
        node.fail(f"it has {len(items):,} values for {len(scores):,} scores. Give one for each.")
    return items


def _items(node: Node) -> Array:
    listed = [item.text() for item in node.items("")] if isinstance(node.value, list) else node.value
    if isinstance(listed, str | dict):
        node.fail(f"found {node.found()}, but without a file it must be an array, with a value for each row.")
    items = as_array(node.key, listed)
    if items.ndim != 1:
        node.fail(f"found an array of shape {items.shape}, but it must be flat. Give one column of it.")
    return items
