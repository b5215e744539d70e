"""The `data` of a spec: a file of scores, or arrays of them."""

import os
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from hyptool.decision.empirical.model import TAILS, Empirical
from hyptool.decision.empirical.ranking import ScoreSample
from hyptool.decision.empirical.statistic import STATISTIC
from hyptool.decision.row_costs import (
    ActionCosts,
    columns_of,
    varying,
)
from hyptool.decision.vocabulary import Tail
from hyptool.numerics.exact import Exact, as_floats
from hyptool.spec.scores.extras import Extras
from hyptool.spec.tree import Node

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


def read_data(
    fields: Mapping[str, Node],
    folder: Path,
    tail: Tail,
    confidence: Exact,
    costs: ActionCosts,
    kept: dict[Any, tuple[str, ScoreSample]],
) -> Empirical:
    """Return the model of a spec with `data`, whose `costs` may use columns.

    `kept` holds the last sample read, so that a sweep reads its file once.
    """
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
        kept[identity, needed] = _read_scores(data, folder, Extras(varying(costs), needed, is_probability))
    return Empirical(*kept[identity, needed], tail, confidence, is_probability, cuts)


def _read_scores(data: Mapping[str, Node], folder: Path, extras: Extras) -> tuple[str, ScoreSample]:
    if "file" in data:
        from hyptool.spec.scores.from_file import read_score_file

        return read_score_file(data, folder, extras)
    from hyptool.spec.scores.from_arrays import read_score_arrays

    return read_score_arrays(data, extras)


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
