"""`hyptool.decide`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hyptool.decision.criteria import chosen_rules
from hyptool.decision.detector import Detector, log_ratios
from hyptool.decision.problem import Problem
from hyptool.decision.samples import Totals, statistic_of
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array
from hyptool.numerics.numbers import parse_count
from hyptool.pipelines.evaluate.evaluator import Places, Results, RowEvaluator
from hyptool.pipelines.observations import IMPOSSIBLE
from hyptool.report.applied import decision_facts
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import ParsedSpec, Spec, open_spec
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
    deciding = Deciding(open_spec(spec, set, rule), rows, by is not None, seed)
    groups, results = deciding.in_memory(data, column, by, ReadOptions(sheet, decimal, where))
    verdicts = results.pop("decision")
    facts = dict(deciding.facts())
    return Decisions(verdicts == 1, verdicts < 0, facts, deciding.used_seed(), groups=groups, **results)


class Deciding(RowEvaluator):
    verdict = "decided h1"

    def __init__(self, source: ParsedSpec, rows: str | None, grouped: bool, seed: int | str | None) -> None:
        super().__init__(source, rows, grouped)
        with located("--seed"):
            self.seed = int.from_bytes(os.urandom(6)) if seed is None else parse_count(seed)
        self._detectors: dict[int, Detector] = {}
        with located(source.name):
            self.rule, *others = chosen_rules(self.problem)
            if others:
                raise HyptoolError(
                    f"several rules apply. Choose with --rule: {', '.join([self.rule, *others])}."
                )
            if not self.raw:
                self._detector(self.problem)

    def _detector(self, problem: Problem) -> Detector:
        samples = int(problem.model.samples)
        if samples not in self._detectors:
            self._detectors[samples] = Detector(problem, self.rule)
        return self._detectors[samples]

    @property
    def statistic(self) -> str:
        return self._detector(self.problem).statistic

    def llr(self, observations: Mapping[str, Array]) -> Array | None:
        if self.raw or not self.reads_statistic:
            return log_ratios(self.model, observations)
        of_statistic = self._detector(self.problem).llr_of_statistic
        return of_statistic(observations[self.statistic]) if of_statistic else None

    def judge(self, problem: Problem, values: Totals | Array, llr: Array | None, places: Places) -> Results:
        detector = self._detector(problem)
        values = values if isinstance(values, np.ndarray) else statistic_of(detector.statistic, values)
        decided = detector.decide(values, llr, lambda _: self._coins(places()))
        results = {"decision": decided.alarms.view(np.int8)}
        if llr is not None:
            results["llr"] = llr
        if (log_posterior := decided.log_posterior) is not None:
            results |= {"posterior_h1": np.exp(log_posterior), "log_posterior_h1": log_posterior}
        return results

    def _coins(self, places: Array) -> Array:
        """Place k always gets the seed's k-th number, however the rows fall into batches."""
        if not len(places):
            return np.empty(0)
        stream = np.random.PCG64(self.seed)
        stream.advance(int(places[0]))
        coins: Array = np.random.Generator(stream).random(places[-1] - places[0] + 1)[places - places[0]]
        return coins

    def faults(self, results: Results) -> Iterator[tuple[Array, str]]:
        if "llr" in results:
            yield np.isnan(results["llr"]), IMPOSSIBLE

    def with_samples(self, samples: int) -> Problem:
        if self.rule == "given" and samples != self.model.samples:
            raise HyptoolError(
                f"the region in reject is for samples of {int(self.model.samples):,}, and its errors would "
                f"differ here. If it is meant for this size, add --set samples={samples}."
            )
        return super().with_samples(samples)

    def used_seed(self) -> int | None:
        return self.seed if any(detector.rule.randomize for detector in self._detectors.values()) else None

    def facts(self) -> list[tuple[str, str]]:
        return decision_facts(self.problem, self._detectors, self.used_seed())
