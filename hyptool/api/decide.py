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

    alarm: NDArray[np.bool_]  # the decision is h1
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

    @cached_property
    def decision(self) -> NDArray[np.object_]:
        """h0, h1, or None where a value is missing."""
        return np.asarray(np.array(["h0", "h1", None])[self.alarm + 2 * self.missing])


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
    return Decisions(verdicts == 1, verdicts < 0, facts, evaluator.used_seed(), groups=groups, **results)
