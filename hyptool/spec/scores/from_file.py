"""Scores and labels from the table in `data.file`."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from hyptool.decision.empirical.ranking import ScoreSample
from hyptool.decision.empirical.statistic import STATISTIC
from hyptool.decision.row_costs import (
    check_amounts,
    check_probabilities,
)
from hyptool.errors import quoted
from hyptool.spec.scores.classes import Classes, Groups, grouped
from hyptool.spec.scores.extras import Extras
from hyptool.spec.tree import Node
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.options import DECIMAL_MARKS, ReadOptions
from hyptool.tables.read.reader import open_table
from hyptool.tables.read.table import plain_name


def read_score_file(data: Mapping[str, Node], folder: Path, extras: Extras) -> tuple[str, ScoreSample]:
    """Return the name of the column of scores, and the sample."""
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
        amounts = {name: table.find(name, cost.key) for cost in extras.costs for name in cost.columns}
        table.skip_annotations([score])

        def read(batch: RowBatch) -> tuple[RowBatch, Groups]:
            scores = batch.numbers(score)
            batch.refuse_underflow(score, scores)  # such scores would all tie
            if extras.is_probability:
                check_probabilities(scores, lambda row, reason: batch.fail(row, score, reason))
            if label is None:
                return batch, grouped(scores)
            labels = batch.labels(label)
            values = {name: batch.numbers(index) for name, index in amounts.items()}
            if values:
                check_amounts(
                    extras.costs,
                    values,
                    ~np.isnan(scores) & (labels.codes >= 0),
                    lambda row, names, reason: batch.fail(row, [amounts[name] for name in names], reason),
                )
            return batch, grouped(scores, labels.codes, labels.texts(), values)

        classes = Classes()
        for batch, groups in table.map(read):
            if (third_label := classes.add(groups)) and label is not None:
                batch.fail(third_label.row, label, third_label.reason)
        column = None if label is None else table.names[label]
        return table.names[score] or STATISTIC, classes.sample(data, table.name, column, extras.needed)


def _score_column(file: Node, names: tuple[str, ...], label: int | None) -> int:
    """Return the only column beside the labels, or the only one with a known name."""
    others = [index for index in range(len(names)) if index != label]
    known = [index for index in others if names[index].strip("# ").lower() in (STATISTIC, "x")]
    if len(found := known or others) != 1:
        listed = ", ".join(quoted(name) for name in names[:30])
        file._replace(key="data").fail(f"score is missing. Add score: COLUMN, from: {listed}.")
    return found[0]
