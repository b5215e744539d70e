"""What is reported about a proportion theta."""

from dataclasses import dataclass

from hyptool.estimation.posterior import Interval
from hyptool.numerics.numbers import Probability


@dataclass(frozen=True)
class BetaLaw:
    dist: str
    a: float
    b: float


@dataclass(frozen=True)
class OtherArm:
    successes: int
    failures: int
    posterior: BetaLaw


@dataclass(frozen=True)
class ProportionEstimate:
    """`mle` and `confidence` are frequentist. The other estimates are Bayesian, and depend on `prior`."""

    column: str | None
    successes: int
    failures: int
    missing: int
    level: float
    mle: float | None  # None without data
    confidence: Interval  # Clopper-Pearson
    prior: BetaLaw
    posterior: BetaLaw
    mean: float
    map: float | None  # None if not unique
    credible: Interval  # equal-tailed
    hdi: Interval | None  # None where `map` is
    above: float | None
    p_above: Probability | None
    expression: str | None
    expect: float | None
    expect_at_map: float | None
    versus: OtherArm | None
    p_greater: Probability | None
    notes: tuple[str, ...]
