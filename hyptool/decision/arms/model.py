"""The model of a spec with `arms`: a control and a treatment, each with a law, and the test between them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NoReturn, cast

import numpy as np

from hyptool.comparison.inference import TAILS
from hyptool.decision.criteria import loaded_on_use
from hyptool.decision.problem import Designer, Model, Problem
from hyptool.decision.vocabulary import Column, Facts, RuleKind, Tail
from hyptool.errors import HyptoolError
from hyptool.numerics.exact import Array, Exact, Random, Shape
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.families.normal import Normal

ARMS = ("control", "treatment")
TEST_NAMES = {
    "welch": "Welch's t test",
    "student": "Student's t test",
    "fisher": "Fisher's exact test",
    "z": "the z test",
}


def are_bernoulli(*laws: Distribution) -> bool:
    """Tell whether every outcome of these laws is 0 or 1."""
    return all(law.trials == 1 for law in laws)


def refuse_arms(*_: object, **__: object) -> NoReturn:
    raise HyptoolError(
        "a spec with arms plans a test of two arms, and this command needs h0. Use design, size, solve, "
        "sweep, simulate, sample or monitor. To test rows, use compare."
    )


@dataclass(frozen=True)
class TwoArms(Model):
    """Under H0 both arms follow the control's law. Both laws have a mean and a variance."""

    control: Distribution
    treatment: Distribution
    test: str
    control_size: int | None  # None if the spec leaves `samples` out
    ratio: Fraction = Fraction(1)
    shift: float = 0.0  # added to the treatment's values, for the power curve of a t test

    columns = (Column("arm", labels=ARMS), Column("x"))
    has_h1 = False
    how_to_get_h1 = "A spec with arms has only the rule significance, whose target is a power."
    default_tail = Tail.TWO

    def __post_init__(self) -> None:
        # These attributes of every model follow from the fields, which are frozen.
        object.__setattr__(self, "samples", Fraction(self.control_size or 1))
        object.__setattr__(self, "discrete", self.is_bernoulli)
        object.__setattr__(self, "planned_rows", sum(self.sizes) if self.control_size else 0)

    @property
    def sizes(self) -> tuple[int, int]:
        """The control's size and the treatment's, which is rounded up."""
        if self.control_size is None:
            raise HyptoolError(
                "samples is missing. Add the control's size, as in samples: 1000, or use size."
            )
        return self.control_size, math.ceil(self.control_size * self.ratio)

    @property
    def is_bernoulli(self) -> bool:
        return are_bernoulli(self.control, self.treatment)

    @property
    def is_normal(self) -> bool:
        return isinstance(self.control, Normal) and isinstance(self.treatment, Normal)

    @property
    def difference(self) -> float:
        """That of the true means, treatment minus control."""
        return float(self.mean(1) - self.mean(0)) + self.shift

    @property
    def standard_error(self) -> float:
        """That of the difference of the sample means."""
        return math.hypot(*(self.sd(arm) / math.sqrt(size) for arm, size in enumerate(self.sizes)))

    def law(self, arm: int) -> Distribution:
        """Return the law of the control (0) or the treatment (1)."""
        return self.treatment if arm else self.control

    def mean(self, arm: int) -> Exact:
        return self.law(arm).moments()[0]

    def sd(self, arm: int) -> float:
        return math.sqrt(float(self.law(arm).moments()[1] or 0))

    def under(self, hypothesis: int) -> "TwoArms":
        """Return the arms as they are under H0 (0) or H1 (1)."""
        return self if hypothesis else replace(self, treatment=self.control)

    def with_samples(self, samples: Exact) -> "TwoArms":
        return replace(self, control_size=int(samples))

    def draw(self, hypothesis: int, random: Random, size: Shape) -> dict[str, Array]:
        """Return rows of both arms in random order, in the planned shares."""
        rows = int(np.prod(size))
        share = self.sizes[1] / Fraction(sum(self.sizes)) if self.control_size else 1 - 1 / (1 + self.ratio)
        in_treatment = round(rows * share)
        treated = random.permutation(rows) < in_treatment
        values = np.empty(rows)
        values[~treated] = self.control.draw(random, rows - in_treatment)
        values[treated] = self.law(hypothesis).draw(random, in_treatment)
        return {"arm": treated.astype(float).reshape(size), "x": values.reshape(size)}

    def designer(self, rule: str) -> Designer:
        return loaded_on_use("hyptool.decision.arms.design:design_arms")

    def takes_batches(self, problem: Problem, kind: RuleKind) -> bool:
        return False

    def check_tail(self, tail: Tail) -> None:
        if tail not in TAILS:
            raise HyptoolError(f"a test of two arms has no tail {tail}. Use two, left or right.")

    def facts(self) -> Facts:
        facts = [("Control", self.control.text), ("Treatment", self.treatment.text)]
        if self.control_size:
            facts.append(("Samples", "{:,} in the control and {:,} in the treatment".format(*self.sizes)))
        if self.ratio != 1:
            facts.append(
                ("Ratio", f"{format_number(self.ratio, 12)} in the treatment for each in the control")
            )
        return [*facts, ("Test", TEST_NAMES[self.test])]

    def log_ratio(self, observations: Mapping[str, Array]) -> None:
        return None

    # There is no one statistic with a law under H0, and so none of what rests on it.
    statistic = property(refuse_arms)
    region_names = given_rule = significance_rule = threshold_rule = constrained_rule = refuse_arms
    roc = log_pvalue = check_has_roc = refuse_arms


def arms_of(problem: Problem) -> TwoArms:
    """Return the model of a problem that is known to have arms."""
    return cast(TwoArms, problem.model)
