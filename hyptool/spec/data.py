"""The `data` of a spec: a file of scores, or arrays of them."""

import os
from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from hyptool.decision.empirical.model import STATISTIC, TAILS, Empirical
from hyptool.decision.empirical.ranking import ScoreSample
from hyptool.decision.model import Tail
from hyptool.decision.row_costs import (
    ActionCosts,
    RowCost,
    check_amounts,
    check_probabilities,
    columns_of,
    varying,
)
from hyptool.errors import quoted
from hyptool.numerics.exact import Array, Exact, as_floats
from hyptool.spec.classes import Classes, grouped
from hyptool.spec.tree import Node
from hyptool.tables.read.options import DECIMAL_MARKS, ReadOptions

DATA_KEYS = {
    "file": "The table of scores, relative to the spec. A saved rule has none.",
    "score": "The column of scores, by name or number. From Python, also an array.",
    "label": "The column that tells H1 rows from H0 rows. Without it, every row is H0.",
    "columns": "From Python, with arrays: those that the costs use, by name, or a data frame that has them.",
    "h1": "The label of H1 rows. Default: 1, true, yes or h1.",
    "probability": "true if the score is P(H1 | row). min-cost then decides each row on its own costs.",
    "cuts": "With actions: the score beyond which each one after the first starts. Default: the cheapest.",
    "sheet": "The sheet to read, if the file is a workbook with several.",
    "decimal": "The decimal mark, point or comma, if the cells do not show it.",
}
EXAMPLE = "{file: scores.csv, score: score, label: is_fraud, h1: 1}"


class _Reading(NamedTuple):
    """What to read and check beside the scores and the labels."""

    costs: Sequence[RowCost]
    needed: Sequence[Sequence[str]]  # the columns that the costs use, under H0 and under H1
    is_probability: bool


def read_data(
    fields: Mapping[str, Node],
    folder: Path,
    tail: Tail,
    confidence: Exact,
    costs: ActionCosts,
    kept: dict[Any, tuple[str, ScoreSample]],
) -> Empirical:
    """`kept` holds the last sample read, so that a sweep reads its file once. `costs` may use columns."""
    for key in ("h0", "h1", "features", "approximation"):
        if key in fields:
            fix = "Write the label of H1 rows inside data." if key == "h1" else f"Remove {key}, or data."
            fields[key].fail(f"a spec with data has no {key}. {fix}")
    if "samples" in fields and np.any(fields["samples"].number() != Fraction(1)):
        fields["samples"].fail("with data, each decision rests on one score. Remove samples.")
    if tail not in TAILS:
        fields["tail"].fail(f"{tail} needs a distribution. With data use right, left or two.")
    data = fields["data"].fields(DATA_KEYS, EXAMPLE)
    if "h1" in data and "label" not in data:
        data["h1"].fail("it is a value of the label, but label is missing. Add label: COLUMN")
    if "columns" in data and "file" in data:
        data["columns"].fail("it is for arrays, and the costs use the file's own columns. Remove it.")
    is_probability = "probability" in data and data["probability"].yes()
    if is_probability and "priors" in fields:
        fields["priors"].fail(
            "with data.probability, the score holds the priors already. Remove one of them."
        )
    if is_probability and tail != Tail.RIGHT:
        fields["tail"].fail("with data.probability, high scores speak for H1. Remove tail.")
    cuts = _cuts(data["cuts"], fields, len(costs), tail) if "cuts" in data else None
    if is_probability and cuts is not None:
        data["cuts"].fail("with data.probability, the costs fix the rule. Remove one of them.")
    if "file" not in data and not ("score" in data and _is_array(data["score"])):
        if "reject" not in fields and cuts is None and not (is_probability and costs):
            fields["data"].fail(f"file is missing. Write it like {EXAMPLE}.")
        column = data["score"].text() if "score" in data else STATISTIC
        return Empirical(column, None, tail, confidence, is_probability, cuts)
    identity = tuple(
        (key, id(node.value) if _is_array(node) else node.value)
        for key, node in data.items()
        if key != "cuts"
    )
    costs = costs if "label" in data else ()  # without labels, no cost is counted
    needed = tuple(tuple(columns_of(action[hypothesis] for action in costs)) for hypothesis in (0, 1))
    if is_probability:  # a row is then decided on its costs under both hypotheses
        needed = (needed[0] + needed[1],) * 2
    if (identity, needed) not in kept:
        kept.clear()
        reading = _Reading(varying(costs), needed, is_probability)
        kept[identity, needed] = (
            _from_file(data, folder, reading) if "file" in data else _from_arrays(data, reading)
        )
    return Empirical(*kept[identity, needed], tail, confidence, is_probability, cuts)


def _cuts(node: Node, fields: Mapping[str, Node], actions: int, tail: Tail) -> tuple[float, ...]:
    if "actions" not in fields:
        node.fail("they divide the scores among actions, but actions is missing. For one cut, use reject.")
    items = node.items("[0.1, 0.8]")
    if len(items) != actions - 1:
        node.fail(f"it has {len(items):,}, but {actions} actions need {actions - 1}.")
    cuts = [
        float(item.text() if item.text() in ("inf", "-inf") else as_floats(item.number()).item())
        for item in items
    ]
    if cuts != sorted(cuts, reverse=tail == Tail.LEFT):
        node.fail(f"they must {'fall' if tail == Tail.LEFT else 'rise'}, in the order of the actions.")
    return tuple(cuts)


def _is_array(node: Node) -> bool:
    return not isinstance(node.value, str | Fraction | os.PathLike)


def _from_file(data: Mapping[str, Node], folder: Path, reading: _Reading) -> tuple[str, ScoreSample]:
    from hyptool.tables.read.batch import RowBatch
    from hyptool.tables.read.reader import open_table
    from hyptool.tables.read.table import plain_name

    file = data["file"]
    path = folder / os.path.expanduser(file.value if isinstance(file.value, os.PathLike) else file.text())
    asked = {key: data[key].text() for key in ("score", "label") if key in data}
    names = {plain_name(name) for name in (STATISTIC, "x", *asked.values()) if not name.isdigit()}
    options = ReadOptions(
        data["sheet"].text() if "sheet" in data else None,
        data["decimal"].word(DECIMAL_MARKS) if "decimal" in data else None,
    )
    with open_table(
        path, lambda name: plain_name(name) in names, asked.get("score"), STATISTIC, options=options
    ) as table:
        columns = {key: table.find(name, f"{data[key].origin}, data.{key}") for key, name in asked.items()}
        label = columns.get("label")
        score = columns["score"] if "score" in columns else _score_column(file, table.names, label)
        if score == label:
            data["label"].fail(
                f"{quoted(table.names[score])} is the column of scores. Name that of the labels."
            )
        amounts = {name: table.find(name, cost.key) for cost in reading.costs for name in cost.columns}
        table.skip_annotations([score])

        def read(batch: RowBatch) -> Any:
            scores = batch.numbers(score)
            if reading.is_probability:
                check_probabilities(scores, lambda row, reason: batch.fail(row, score, reason))
            if label is None:
                return batch, grouped(scores)
            labels = batch.labels(label)
            values = {name: batch.numbers(index) for name, index in amounts.items()}
            if values:
                check_amounts(
                    reading.costs,
                    values,
                    ~np.isnan(scores) & (labels.codes >= 0),
                    lambda row, names, reason: batch.fail(row, [amounts[name] for name in names], reason),
                )
            return batch, grouped(scores, labels.codes, labels.texts(), values)

        classes = Classes()
        for batch, groups in table.map(read):
            if (surplus := classes.add(groups)) and label is not None:
                batch.fail(surplus.row, label, surplus.reason)
        column = None if label is None else table.names[label]
        return table.names[score] or STATISTIC, classes.sample(data, table.name, column, reading.needed)


def _score_column(file: Node, names: tuple[str, ...], label: int | None) -> int:
    """The only column beside the labels, or the only one with a known name."""
    others = [index for index in range(len(names)) if index != label]
    known = [index for index in others if names[index].strip("# ").lower() in (STATISTIC, "x")]
    if len(found := known or others) != 1:
        listed = ", ".join(quoted(name) for name in names[:30])
        file._replace(key="data").fail(f"score is missing. Add score: COLUMN, from: {listed}.")
    return found[0]


def _from_arrays(data: Mapping[str, Node], reading: _Reading) -> tuple[str, ScoreSample]:
    from hyptool.tables.read.arrays import distinct_items, is_missing, read_floats

    with data["score"]._replace(key="").blamed():
        scores = read_floats("data.score", _items(data["score"]))
    if reading.is_probability:
        check_probabilities(
            scores, lambda row, why: data["score"].fail(f"found {scores[row]} at index {row}, {why}")
        )
    classes = Classes()
    if "label" not in data:
        classes.add(grouped(scores))
        return STATISTIC, classes.sample(data, "", None)
    items = _beside(scores, data["label"])
    values, codes = distinct_items(items)
    occurring = np.flatnonzero(np.bincount(codes)).tolist()
    used = [code for code in occurring if not is_missing(values[code])]
    if len(used) < len(values):
        places = np.full(len(values), -1)
        places[used] = range(len(used))
        codes = places[codes]
    amounts = _amounts(data, reading.costs, scores)

    def refuse(row: int, names: Sequence[str], reason: str) -> NoReturn:
        found = ", ".join(str(amounts[name][row]) for name in names)
        data["columns"].fail(f"found {found} at index {row}, {reason}")

    if amounts:
        check_amounts(reading.costs, amounts, ~np.isnan(scores) & (codes >= 0), refuse)
    if surplus := classes.add(grouped(scores, codes, [str(values[code]) for code in used], amounts)):
        data["label"].fail(f"found {quoted(items[surplus.row])} at index {surplus.row}, {surplus.reason}")
    return STATISTIC, classes.sample(data, "", "the label", reading.needed)


def _amounts(data: Mapping[str, Node], costs: Sequence[RowCost], scores: Array) -> dict[str, Array]:
    """Return the arrays of `data.columns` that the costs use."""
    from hyptool.tables.read.arrays import read_floats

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
                amounts[name] = read_floats(given[name].key, _beside(scores, given[name]))
    return amounts


def _beside(scores: Array, node: Node) -> Array:
    """Return the items of an array that must have one for each score."""
    items = _items(node)
    if len(items) != len(scores):
        node.fail(f"it has {len(items):,} values for {len(scores):,} scores. Give one for each.")
    return items


def _items(node: Node) -> Array:
    from hyptool.tables.read.arrays import as_array

    listed = [item.text() for item in node.items("")] if isinstance(node.value, list) else node.value
    if isinstance(listed, str | dict):
        node.fail(f"found {node.found()}, but without a file it must be an array, with a value for each row.")
    items = as_array(node.key, listed)
    if items.ndim != 1:
        node.fail(f"found an array of shape {items.shape}, but it must be flat. Give one column of it.")
    return items
