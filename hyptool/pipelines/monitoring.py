"""Observations, from a table or from Python, through a spec's sequential test up to its first decision."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NoReturn, TypeVar

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import Probability, format_number
from hyptool.pipelines.observations import (
    IMPOSSIBLE,
    Observations,
    ObservedTable,
    from_arrays,
    open_observations,
)
from hyptool.probability.families.normal import Normal
from hyptool.sequential.monitor import Monitoring, Trace
from hyptool.sequential.path import PathRecorder
from hyptool.sequential.ratio_rules import LikelihoodRatioRule, MixtureRule
from hyptool.spec.keys import KEYS
from hyptool.spec.overrides import Settings
from hyptool.spec.reader import Spec, open_spec, read_problem
from hyptool.tables.parallel import ordered_map
from hyptool.tables.read.batch import RowBatch
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.options import ReadOptions, Where

Read = TypeVar("Read")

CHUNK = 1 << 16  # observations at a time, few enough to stay in the processor's cache
LARGEST_STATISTIC = 1e150  # so that its square is still a double


class StreamMonitor:
    """A spec's test, and its state so far."""

    def __init__(self, spec: Spec, settings: Settings, tracing: bool, where: Where = None) -> None:
        self.where = Filter.parse(where)
        self.tracing = tracing
        self.rows = 0  # all that were reached, with the missing ones and those that `where` left out
        self.missing = 0
        self.left_out = 0
        self.mixture = None
        source = open_spec(spec, settings)
        fields = source.tree.fields(KEYS, "h0: normal(0, 1)")
        if "data" in fields:
            fields["data"].fail("monitor needs a likelihood, which a file of scores lacks. Give h0 and h1.")
        self.problem = problem = read_problem(source)
        self.model = model = problem.model
        if problem.alpha is None:
            raise HyptoolError(f"{source.name}: monitor needs alpha. Add a line such as alpha: 0.01")
        if model.hypotheses and not model.has_h1:
            from hyptool.sequential.mixture_choice import mixture_test

            if len(model.hypotheses) > 1:
                fields["h1"].fail("monitor needs a likelihood, which moments lack. Give two distributions.")
            with fields["h0"].blamed():
                self.mixture = mixture_test(model.hypotheses[0], problem.tail, problem.effect)
            if problem.tail is None:
                raise HyptoolError(f"{source.name}: monitor needs h1, or else tail: left, right or two.")
        elif not model.has_h1:
            raise HyptoolError(f"{source.name}: monitor needs an h1 for these observations. Add one.")
        self.rule = (
            MixtureRule(problem.alpha, self.mixture)
            if self.mixture
            else LikelihoodRatioRule(problem.alpha, problem.beta)
        )
        self._recorder = PathRecorder(self.rule)
        used = {
            "beta": not self.mixture,
            "tail": bool(self.mixture),
            "effect": bool(self.mixture) and isinstance(model.hypotheses[0], Normal),
            "approximation": False,
            "samples": model.samples == 1,
        }
        self.unused = [key for key in used if key in fields and not used[key]]
        self.column: str | None = None

    @contextmanager
    def reading(
        self, path: str | os.PathLike[str], column: str | int | None, options: ReadOptions
    ) -> Iterator[ObservedTable]:
        """Open the table for `follow`."""
        options = replace(options, where=[condition.text for condition in self.where.conditions])
        with open_observations(path, self.model.columns, column, options=options) as source:
            self.column = ", ".join(source.table.names[index] for index in source.indices)
            yield source

    def follow(self, source: ObservedTable) -> Iterator[tuple[RowBatch, Array, Trace | None]]:
        """Yield each batch with the mask of its tested rows and their trace, up to the decision.

        A file is checked to its end. In a stream, a bad row is an error only once it is reached, so how the
        rows happened to arrive never matters.
        """

        def read(batch: RowBatch) -> tuple[RowBatch, Observations, Array]:
            observations = source.read(batch)
            return batch, observations, self._steps(observations)

        table = source.table
        if table.regular:
            for batch, observations, steps in table.map(read, "Watching"):
                if not self.rule.decided:
                    yield batch, *self._take(observations, steps)
            self.where.check_met(self.rows, self.left_out)
            return
        # Without a progress bar, since the evidence is shown instead.
        results = ordered_map(lambda part: _up_to_fault(part.load(), read), table.parts())
        with closing(results):  # type: ignore[type-var]
            for (batch, observations, steps), fault in results:
                if len(batch) or not fault:
                    yield batch, *self._take(observations, steps)
                if self.rule.decided:
                    return
                if fault:
                    raise fault
        self.where.check_met(self.rows, self.left_out)

    def follow_values(self, data: Any, column: str | None) -> Iterator[Trace | None]:
        """Test data from Python up to the decision, and yield the trace of each piece, if tracing."""
        for item in map(_with_nan_for_none, data) if isinstance(data, Iterator) else [data]:
            observations, shape = from_arrays(item, self.model.columns, column, self.where)
            if len(shape) > 1:
                raise HyptoolError(f"data: found the shape {shape}. Give the observations in one sequence.")
            for piece in _pieces(observations):
                steps = self._steps(piece)  # which checks them, also past the decision
                if not self.rule.decided:
                    yield self._take(piece, steps)[1]
            if self.rule.decided:
                return
        self.where.check_met(self.rows, self.left_out)

    def _steps(self, observations: Observations) -> Array:
        """Return each observation's log L, or its statistic for a mixture."""
        if not self.mixture:
            llr = as_floats(self.model.log_ratio(observations.values))
            observations.refuse(np.isnan(llr), IMPOSSIBLE)
            return llr
        (x,) = observations.values.values()
        observations.refuse(~self.mixture.possible.allows(x), IMPOSSIBLE)
        steps = self.mixture.statistic(x)
        observations.refuse(np.abs(steps) > LARGEST_STATISTIC, "which is too large to add up. Correct it.")
        return steps

    def _take(self, observations: Observations, steps: Array) -> tuple[Array, Trace | None]:
        """Give the steps to the rule, and return the mask of the tested rows and, if tracing, their trace."""
        rule = self.rule
        earlier_peak = rule.peak
        states = rule.observe(steps)
        self._recorder.record(states)
        tested = observations.present
        reached = len(tested)
        if np.isnan(rule.state):
            observations.refuse(
                np.isnan(states), "which rules out H0, after an earlier value ruled out H1. Check the spec."
            )
        if rule.decided:
            reached = 1 + int(np.flatnonzero(tested)[len(states) - 1])
            tested = tested & (np.arange(len(tested)) < reached)
        missing = int(np.count_nonzero(observations.missing()[:reached]))
        self.rows += reached
        self.missing += missing
        self.left_out += reached - len(states) - missing
        return tested, Trace.of_latest(rule, states, earlier_peak) if self.tracing else None

    def result(self) -> Monitoring:
        """Return the outcome so far."""
        rule, problem = self.rule, self.problem
        understood = {label: text for label, text in self.model.facts() if label != "Samples"}
        if self.mixture:
            side = {-1: "cut to lower values", 0: "on both sides", 1: "cut to higher values"}
            understood["H1"] = f"{self.mixture.prior}, {side[self.mixture.direction]}"
        understood["Alpha"] = format_number(rule.alpha, 12)
        if self.column:
            understood["Column"] = f"{self.column}; each row is one observation"
        if self.where:
            understood["Where"] = self.where.describe(self.rows, self.left_out)
        if self.unused:
            understood["Not used"] = ", ".join(self.unused)
        return Monitoring(
            name=problem.name,
            decision=rule.decision,
            samples=rule.samples,
            p_value=rule.p_value(),
            llr=rule.latest_statistic(),
            upper=rule.upper,
            lower=rule.lower,
            alpha=Probability.exactly(rule.alpha),
            beta=Probability.exactly(rule.beta) if rule.beta else None,
            test="mixture" if self.mixture else "sprt",
            missing=self.missing,
            understood=understood,
            path=self._recorder.path(),
        )


def _pieces(whole: Observations) -> Iterator[Observations]:
    """Yield the observations in pieces of `CHUNK` rows, whose errors still name the row of the whole."""

    def fail(start: int, row: int, reason: str) -> NoReturn:
        whole.fail(start + row, reason)

    rows = slice(0, 0)
    for start in range(0, len(whole.present), CHUNK):
        present = whole.present[start : start + CHUNK]
        rows = slice(rows.stop, rows.stop + int(np.count_nonzero(present)))
        values = {name: x[rows] for name, x in whole.values.items()}
        left_out = None if whole.left_out is None else whole.left_out[start : start + CHUNK]
        yield Observations(values, present, partial(fail, start), left_out)


def _with_nan_for_none(item: Any) -> Any:
    if isinstance(item, Mapping):
        return {name: _with_nan_for_none(value) for name, value in item.items()}
    return np.nan if item is None else item


def _up_to_fault(batch: RowBatch, read: Callable[[RowBatch], Read]) -> tuple[Read, HyptoolError | None]:
    """Return the longest start of the batch that can be read, by bisection, and any error after it."""
    try:
        return read(batch), None
    except HyptoolError as error:
        fault = error

    def start(length: int) -> Read:
        return read(batch.up_to(length))

    good, bad = 0, len(batch.block)
    while bad - good > 1:
        middle = (good + bad) // 2
        try:
            start(middle)
            good = middle
        except HyptoolError as error:
            bad, fault = middle, error
    return start(good), fault
