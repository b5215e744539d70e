"""`hyptool.decide`."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.pipelines.evaluate.decisions import decision_evaluator
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec
from hyptool.tables.bytes.cells import Floats
from hyptool.tables.read.options import ReadOptions, Where


@dataclass(frozen=True, eq=False)
class Decisions:
    """Arrays in the shape of the input or, for raw rows, with an entry for each sample."""

    alarm: NDArray[np.bool_]  # the decision is h1 or, among several choices, any but the first
    missing: NDArray[np.bool_] = field(repr=False)
    understood: dict[str, str] = field(repr=False)  # the rule and its conventions, in words
    seed: int | None  # of the coin, if the rule has one
    llr: Floats | None = None
    posterior_h1: Floats | None = None
    log_posterior_h1: Floats | None = field(default=None, repr=False)
    groups: list[Any] | None = None
    samples: NDArray[np.int64] | None = None
    mean: Floats | None = None
    sum: Floats | None = None
    posteriors: dict[str, Floats] | None = (
        None  # by hypothesis, among several choices; also as posterior_NAME
    )
    choices: tuple[str, ...] = field(default=("h0", "h1"), repr=False)
    chosen: NDArray[np.integer[Any]] | None = field(default=None, repr=False)  # places in `choices`, or -1

    def __getattr__(self, name: str) -> Floats:
        """Return the column `posterior_NAME` of the command's output."""
        posteriors: dict[str, Floats] = vars(self).get("posteriors") or {}
        if name.startswith("posterior_") and (hypothesis := name.removeprefix("posterior_")) in posteriors:
            return posteriors[hypothesis]
        raise AttributeError(f"'Decisions' object has no attribute {name!r}")

    @cached_property
    def decision(self) -> NDArray[np.object_]:
        """The name of each choice, such as h0 or h1, or None where a value is missing."""
        return np.asarray(np.array([*self.choices, None])[self.chosen])


def decide(
    spec: Spec,
    data: Any,
    rule: str | None = None,
    *,
    rows: str | None = None,
    by: Any = None,
    column: str | int | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    where: Where = None,
    seed: int | None = None,
    set: Settings = (),
) -> Decisions:
    """Apply one of a spec's rules to data.

    `data` is a number, list, array or column; for features a mapping, a data frame, or an array with a
    column for each; or a table's path. With several samples, `rows` says whether it holds values of the
    "statistic", or "raw" observations: one sample, or one for each label in `by`. A rule's coin is fresh in
    each call, unless there is a `seed`. `by` may be a list of columns. Of a table, only the rows that meet
    `where`, such as "status=OK", count.
    """
    evaluator = decision_evaluator(open_spec(spec, set, rule), rows, by is not None, seed)
    groups, results = evaluator.in_memory(data, column, by, ReadOptions(sheet, decimal, where))
    verdicts = results.pop("decision")
    facts = dict(evaluator.facts())
    fields: dict[str, Any] = dict(results)
    if f"posterior_{evaluator.model.hypothesis_names[0]}" in results:
        fields["posteriors"] = {
            name: results[f"posterior_{name}"] for name in evaluator.model.hypothesis_names
        }
    return Decisions(
        verdicts > 0,
        verdicts < 0,
        facts,
        evaluator.used_seed(),
        groups=groups,
        choices=tuple(evaluator.decisions),
        chosen=verdicts,
        **{name: value for name, value in fields.items() if name in Decisions.__dataclass_fields__},
    )
