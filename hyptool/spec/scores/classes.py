"""Sorts scores into H0 and H1 by their labels."""

import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from hyptool.decision.empirical.ranking import Ranking, ScoreSample
from hyptool.errors import HyptoolError, quoted
from hyptool.multiple.ordering import sort
from hyptool.numerics.exact import Array
from hyptool.spec.tree import Node
from hyptool.tables.read.values import exact_value

MOST_SPELLINGS = 64  # of the two labels, in one batch of rows
MOST_LISTED = 10  # labels in a message
Meaning = Decimal | str


def meaning(label: str) -> Meaning:
    """Return what all spellings of a label share, such as 1, 1.0, true and TRUE, or Fraud and fraud."""
    word = unicodedata.normalize("NFKC", label).strip().casefold()
    with suppress(HyptoolError):
        if not (number := exact_value({"true": "1", "false": "0"}.get(word, word), False)).is_nan():
            return number
    return word


USUAL_H1 = {meaning(word) for word in ("1", "yes", "h1")}
USUAL_H0 = {meaning(word) for word in ("0", "-1", "no", "h0")}


class Group(NamedTuple):
    """The rows of a batch that have one spelling of a label."""

    label: str
    first_row: int
    scores: Array
    columns: Mapping[str, Array] = {}  # those that costs use


class Groups(NamedTuple):
    """A batch of rows, by label, and how many were dropped for a missing cell."""

    groups: list[Group]
    without_score: int
    without_label: int
    has_too_many_labels: bool = False


class ThirdLabel(NamedTuple):
    """The first row with a third label. The reason completes "found LABEL, ..."."""

    row: int
    reason: str


def grouped(
    scores: Array, codes: Array | None = None, labels: Sequence[str] = (), columns: Mapping[str, Array] = {}
) -> Groups:
    """Return the rows by label. Row i has labels[codes[i]], or none if its code is -1."""
    scored = ~np.isnan(scores)
    unscored = len(scores) - int(np.count_nonzero(scored))
    if codes is None:
        return Groups([Group("", 0, scores[scored])], unscored, 0)
    groups = []
    for code, label in enumerate(labels[:MOST_SPELLINGS]):
        rows = codes == code
        kept = rows & scored
        own_columns = {name: values[kept] for name, values in columns.items()}
        groups.append(Group(label, int(rows.argmax()), scores[kept], own_columns))
    groups.sort(key=lambda group: group.first_row)
    return Groups(groups, unscored, int(np.count_nonzero(scored & (codes < 0))), len(labels) > MOST_SPELLINGS)


def _in_order(groups: Sequence[Group], names: Sequence[str]) -> tuple[Array, dict[str, Array]]:
    """Return the groups' scores in rising order, and the named columns in the same order."""
    scores = np.concatenate([np.empty(0), *(group.scores for group in groups)])
    if not (names and groups):
        scores.sort()  # which is several times as fast as finding the order
        return scores, {}
    scores, order = sort(scores)
    return scores, {
        name: np.concatenate([group.columns[name] for group in groups]).take(order) for name in names
    }


class Classes:
    """Collects batches of rows by the meaning of their labels, and then tells H1 from H0."""

    def __init__(self) -> None:
        self.spellings: dict[Meaning, str] = {}
        self.groups: dict[Meaning, list[Group]] = {}
        self.without_score = self.without_label = 0

    def add(self, rows: Groups) -> ThirdLabel | None:
        """Keep a batch. Return its first row with a third label, if there is one."""
        self.without_score += rows.without_score
        self.without_label += rows.without_label
        third = None
        for group in rows.groups:
            key = meaning(group.label)
            self.spellings.setdefault(key, group.label)
            self.groups.setdefault(key, []).append(group)
            if third is None and len(self.spellings) > 2:
                third = group.first_row
        if third is None and not rows.has_too_many_labels:
            return None
        return ThirdLabel(
            rows.groups[-1].first_row if third is None else third,
            f"but there must be two labels. Seen so far: {self._seen()}. Relabel or remove the others.",
        )

    def _seen(self) -> str:
        labels = list(self.spellings.values())
        listed = ", ".join(map(quoted, labels[:MOST_LISTED]))
        return f"{listed} and more" if len(labels) > MOST_LISTED else listed

    def sample(
        self,
        data: Mapping[str, Node],
        origin: str,
        column: str | None,
        needed: Sequence[Sequence[str]] = ((), ()),
    ) -> ScoreSample:
        """Return the sorted scores, with the columns that are `needed` under H0 and under H1."""
        if column is None:  # every row has the empty label
            keys = [meaning("")]
        else:
            keys = self._h0_and_h1(data, quoted(column) if origin else column)
        classes = [
            _in_order(self.groups.pop(key, []), names) for key, names in zip(keys, needed, strict=False)
        ]
        ordered = [scores for scores, _ in classes]
        for index, scores in enumerate(ordered):
            if not len(scores):
                place = data.get("score") or data["file"]
                of_file = f" of {origin}" if origin else ""
                place.fail(f"no H{index} row{of_file} has a score. Add rows that have one.")
        if column is None:
            return ScoreSample(Ranking(ordered[0], np.empty(0)), origin, without_score=self.without_score)
        labels = tuple(self.spellings[key] for key in keys)
        ranking = Ranking(ordered[0], ordered[1], [columns for _, columns in classes])
        return ScoreSample(ranking, origin, column, labels, self.without_score, self.without_label)

    def _h0_and_h1(self, data: Mapping[str, Node], column: str) -> list[Meaning]:
        """Return the labels of both classes: by `data.h1`, or else by custom, as with 0 and 1."""
        if not self.spellings:
            data["label"].fail(f"no row has a value in {column}. If every row is H0, remove label and h1.")
        seen = set(self.spellings)
        if "h1" in data:
            if (h1 := meaning(data["h1"].text())) not in seen:
                fix = "Name one of them." if len(seen) > 1 else "If every row is H0, remove label and h1."
                data["h1"].fail(
                    f"{data['h1'].found()} never occurs in {column}, which holds {self._seen()}. {fix}"
                )
        elif len(seen & USUAL_H1) == 1 and seen <= USUAL_H0 | USUAL_H1:
            (h1,) = seen & USUAL_H1
        else:
            fix = (
                "Add h1: with the label of H1 rows." if len(seen) > 1 else "If every row is H0, remove label."
            )
            data["label"].fail(f"{column} holds {self._seen()}. {fix}")
        if len(seen) == 1:
            data["label"].fail(f"{column} holds only {self._seen()}, so there is no H0 row. Add normal rows.")
        return [*(seen - {h1}), h1]
