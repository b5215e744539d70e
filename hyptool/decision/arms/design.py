"""The size and power of a test of two arms."""

import math
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, ClassVar

from hyptool.comparison.inference import Level
from hyptool.comparison.named_tests import PROPORTION_TESTS
from hyptool.decision.arms.count_power import BinomialArm, log_count_chances
from hyptool.decision.arms.model import TEST_NAMES, TwoArms, arms_of
from hyptool.decision.arms.skewed_power import SMALL_MISS, Chances, skewed_chances
from hyptool.decision.arms.t_power import RELATIVE_ERROR, NormalArm, log_t_chances
from hyptool.decision.criteria import check_inputs
from hyptool.decision.holding import HoldableDesign
from hyptool.decision.problem import Problem
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.numbers import Probability, format_number

SMALLEST_ALPHA = Fraction(1, 10**12)
MOST_ERROR = 0.3  # relative; a rougher figure is refused


@dataclass(frozen=True)
class ArmsDesign(HoldableDesign):
    """A test of two arms and its figures, under the names of the JSON."""

    kind: ClassVar[str] = "arms"

    rule: str
    test: str
    tail: str
    n_control: int
    n_treatment: int
    p_fa: Probability  # if both arms follow the control
    p_miss: Probability
    power: Probability
    method: str  # exact, clt if the arms are close enough to normal, or simulated
    relative_error: float
    level: Level = field(repr=False)

    def margin(self, figure: str) -> float:
        """Return the absolute error of `p_fa`, `p_miss` or `power`."""
        small = SMALL_MISS if figure == "p_miss" else self.level.alpha
        return self.relative_error * max(float(getattr(self, figure)), small)

    def saved_keys(self) -> dict[str, Any]:
        return {"test": self.test, "tail": self.tail}

    def held(self, problem: Problem) -> "ArmsDesign":
        model = replace(arms_of(problem), test=self.test)
        if self.test in PROPORTION_TESTS and not model.is_bernoulli:
            raise HyptoolError(f"the held test, {self.test}, needs two bernoulli arms.")
        alpha = Fraction(self.level.alpha)
        return design_arms(replace(problem, model=model, alpha=alpha, tail=Tail(self.tail)), self.rule)


def level_of(problem: Problem) -> Level:
    """Return the spec's alpha and tail, as `compare` takes them."""
    check_inputs(problem, "significance")
    alpha = float(problem.alpha or 0)
    if not float(SMALLEST_ALPHA) <= alpha <= 1 / 2:
        raise HyptoolError(f"alpha is {format_number(alpha)}, but with arms it must be 1e-12 to 0.5.")
    return Level(alpha, str(problem.tail))


def is_testable(model: TwoArms) -> bool:
    """Tell whether the arms are large enough for the test, which as a t test needs a variance in each."""
    return model.test in PROPORTION_TESTS or min(model.sizes) >= 2


def chances(model: TwoArms, level: Level, log_negligible: float = -math.inf) -> Chances:
    """Return the chances that the test rejects, and that it does not.

    A chance below exp(log_negligible) need not have any right digits.
    """
    if not is_testable(model):
        return Chances(-math.inf, 0.0)
    if model.is_bernoulli:
        control, treatment = (BinomialArm(n, float(model.mean(arm))) for arm, n in enumerate(model.sizes))
        return Chances(*log_count_chances(model.test, control, treatment, level, log_negligible))
    first, second = (NormalArm(n, model.sd(arm)) for arm, n in enumerate(model.sizes))
    if_normal = Chances(*log_t_chances(model.test, first, second, model.difference, level))
    return if_normal if model.is_normal else skewed_chances(model, level, if_normal)


def check_accuracy(relative_error: float) -> None:
    """Refuse figures that neither the normal approximation nor the simulation gives closely enough."""
    if relative_error > MOST_ERROR:
        raise HyptoolError(
            "these arms are too far from normal for a formula, and the test's errors are too rare to "
            "simulate. Allow larger errors, or plan the test on a less skewed outcome, such as its log."
        )


def design_arms(problem: Problem, rule: str) -> ArmsDesign:
    """Return the spec's test with its true size and its power."""
    model, level = arms_of(problem), level_of(problem)
    if not is_testable(model):
        raise HyptoolError(f"{TEST_NAMES[model.test]} needs 2 samples or more in each arm. Raise samples.")
    both = under_h0, under_h1 = chances(model.under(0), level), chances(model, level)
    error = max(RELATIVE_ERROR, *(each.relative_error(level.alpha) for each in both))
    check_accuracy(error)
    return ArmsDesign(
        rule=rule,
        test=model.test,
        tail=level.tail,
        n_control=model.sizes[0],
        n_treatment=model.sizes[1],
        p_fa=Probability.from_log(under_h0.log_reject),
        p_miss=Probability.from_log(under_h1.log_accept),
        power=Probability.from_log(under_h1.log_reject),
        method=max((each.method for each in both), key=("exact", "clt", "simulated").index),
        relative_error=error,
        level=level,
    )
