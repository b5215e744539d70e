"""What `monitor` returns: the outcome of a sequential test, and its state after each observation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.numbers import Probability
from hyptool.sequential.path import EvidencePath
from hyptool.sequential.stream_rule import DECISIONS, StreamRule


@dataclass(frozen=True)
class Trace:
    """The state after each observation."""

    samples: Array
    llr: Array
    log_p_value: Array
    decision_codes: Array  # places in DECISIONS

    @property
    def p_value(self) -> Array:
        return as_floats(np.exp(self.log_p_value))

    @property
    def decision(self) -> Array:
        return np.take(DECISIONS, self.decision_codes)

    @staticmethod
    def of_latest(rule: StreamRule, states: Array, earlier_peak: float) -> "Trace":
        """Return the trace of the states that the rule has just observed, given the largest log L before."""
        samples = np.arange(rule.samples - len(states), rule.samples) + 1
        llr = rule.statistic(as_floats(samples), states)
        peaks = np.maximum(np.maximum.accumulate(llr), earlier_peak)
        codes = np.zeros(len(states), np.int8)
        codes[-1:] = DECISIONS.index(rule.decision)
        return Trace(samples, llr, -peaks, codes)

    @staticmethod
    def joined(parts: Sequence["Trace"]) -> "Trace":
        """Return the parts, one after another, as one trace."""
        parts = parts or [Trace(np.empty(0, int), np.empty(0), np.empty(0), np.empty(0, np.int8))]
        return Trace(
            *(np.concatenate([getattr(part, each.name) for part in parts]) for each in fields(Trace))
        )


@dataclass(frozen=True)
class Monitoring:
    """The outcome of a sequential test, at its decision or at the end of the data."""

    name: str | None
    decision: str  # h1, h0 or undecided
    samples: int
    p_value: Probability  # valid whenever it is read: 1 over the largest L so far, at most 1
    llr: float  # log L now
    upper: float  # the limits on log L
    lower: float | None
    alpha: Probability
    beta: Probability | None
    test: str  # sprt or mixture
    missing: int
    understood: dict[str, str]  # the hypotheses and conventions, in words
    path: EvidencePath = field(repr=False, compare=False)  # thinned for a plot
    trace: Trace | None = field(default=None, repr=False, compare=False)
