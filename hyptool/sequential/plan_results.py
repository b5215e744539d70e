"""What `monitor` returns for the rules sprt and staged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from hyptool.numerics.exact import Array
from hyptool.sequential.stream_rule import DECISIONS


@dataclass(frozen=True)
class PlanTrace:
    """A plan's state after each of its steps."""

    samples: Array
    statistic: Array
    decision_codes: Array  # places in DECISIONS

    @property
    def decision(self) -> Array:
        return np.take(DECISIONS, self.decision_codes)

    @staticmethod
    def joined(parts: Sequence["PlanTrace"]) -> "PlanTrace":
        """Return the parts, one after another, as one trace."""
        parts = parts or [PlanTrace(np.empty(0, int), np.empty(0), np.empty(0, np.int8))]
        names = (each.name for each in fields(PlanTrace))
        return PlanTrace(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


@dataclass(frozen=True)
class PlanMonitoring:
    """The outcome of a plan, at its decision or at the end of the data."""

    name: str | None
    decision: str  # h1, h0 or undecided
    samples: int  # steps
    rule: str
    statistic: float  # now: the sum of log L, or for stages that of the observations
    llr: float | None  # the same, if it is log L
    p_value: None  # 1 / L can be above alpha at a plan's limit, and would then contradict its decision
    limit: tuple[float, float] | None
    stage: int | None  # the one that decided, or else the one under way, from 1
    observations: int  # in those steps
    missing: int
    understood: dict[str, str]  # the hypotheses and conventions, in words
    trace: PlanTrace | None = field(default=None, repr=False, compare=False)
