"""A plan in stages: after each, the sum of all the observations so far decides, or the next stage follows."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate
from typing import Any

import numpy as np

from hyptool.decision.problem import Model, Problem
from hyptool.decision.sample_size.guarantees import draws_from_lot, lot_size
from hyptool.decision.streams.laws import LARGEST_READING
from hyptool.decision.streams.plan import PlanFigures, SamplingPlan, wanted_errors
from hyptool.decision.univariate.model import OneVariable
from hyptool.decision.vocabulary import Stage, Tail
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, Random, as_floats
from hyptool.numerics.numbers import format_number
from hyptool.probability.distribution import Distribution
from hyptool.probability.staged_sum import StageSum, staged_figures
from hyptool.sequential.plans import RunningStages

ROUNDING = 1e-12  # a sum of readings this close to a cut, relatively, is equal to it


@dataclass(frozen=True)
class Staged(SamplingPlan):
    """High sums speak for H1, or with `left` low ones: then H0 takes a sum of at least `accept`."""

    model: Model
    stages: tuple[Stage, ...]
    left: bool
    searched: bool = False

    symbol = statistic_name = "sum"

    @property
    def ends(self) -> list[int]:
        """The samples so far at the end of each stage."""
        return list(accumulate(stage.samples for stage in self.stages))

    @property
    def from_lot(self) -> bool:
        return draws_from_lot(self.model)

    @property
    def most_steps(self) -> int | None:
        return int(min(map(lot_size, self.model.laws))) if self.from_lot else None

    def cuts(self, stage: Stage) -> tuple[float, float]:
        """Return low and high, such that the plan goes on if low < sum <= high."""
        at_most, at_least = (stage.reject, stage.accept) if self.left else (stage.accept, stage.reject)
        low = -math.inf if at_most is None else at_most
        high = math.inf if at_least is None else at_least
        return (float(np.floor(low)), float(np.ceil(high)) - 1) if self.model.discrete else (low, high)

    def outcome(self, truth: Model, hypothesis: int) -> PlanFigures:
        _check_model(truth)
        if (truth.discrete, draws_from_lot(truth)) != (self.model.discrete, self.from_lot):
            raise HyptoolError(worded("`hold` keeps a plan's stages, so vary only its laws' parameters."))
        _check_lot(truth, self.ends[-1])
        sums = [
            StageSum(stage.samples, *self.cuts(stage), _stage_law(truth, hypothesis, stage), self.from_lot)
            for stage in self.stages
        ]
        found = staged_figures(sums)
        log_h0, log_h1 = (found.log_high, found.log_low) if self.left else (found.log_low, found.log_high)
        samples = float(found.reached @ [stage.samples for stage in self.stages])
        by_formula = self.from_lot or truth.with_samples(Fraction(2)).statistic.has_closed_form
        method = "exact" if by_formula and (truth.discrete or len(sums) == 1) else "numerical"
        return PlanFigures(
            log_h0, log_h1, samples, found.relative_error, method, tuple(found.reached.tolist())
        )

    def settings(self) -> dict[str, Any]:
        return {"stages": self.stages, "max_samples": self.ends[-1], "tail": "left" if self.left else "right"}

    def saved_keys(self) -> dict[str, Any]:
        stages = [{key: cut for key, cut in vars(stage).items() if cut is not None} for stage in self.stages]
        return {"stages": stages, "max_samples": None, "tail": "left" if self.left else None}

    def stage_at(self, step: int) -> int:
        return bisect_left(self.ends, step) + 1

    def condition(self, step: int) -> str:
        number = self.stage_at(step)
        stage = self.stages[number - 1]
        for_h0, for_h1 = (">=", "<=") if self.left else ("<=", ">=")
        cuts = [
            f"for {name} if sum {sign} {format_number(cut)}"
            for name, sign, cut in (("H0", for_h0, stage.accept), ("H1", for_h1, stage.reject))
            if cut is not None
        ]
        when = f"after stage {number} of {len(self.stages)}, at n = {self.ends[number - 1]:,}"
        return f"{when}: {', '.join(cuts) or 'never'}"

    def running(self) -> RunningStages:
        lows, highs = zip(*map(self._cuts_for_data, self.stages), strict=True)
        return RunningStages(self.ends, lows, highs, self.left)

    def _cuts_for_data(self, stage: Stage) -> tuple[float, float]:
        """Return `cuts`, moved so that a sum of readings that equals one stops there despite rounding."""
        low, high = self.cuts(stage)
        if self.model.discrete:
            return low, high
        tie = ROUNDING * max([1e-300, *(abs(cut) for cut in (low, high) if math.isfinite(cut))])
        if low == high:  # a tie goes to H0
            return (low - tie,) * 2 if self.left else (low + tie,) * 2
        return low + tie, high - tie

    def terms(self, observations: Mapping[str, Array]) -> Array:
        x = observations["x"]
        if self.from_lot:  # a row is one item
            return np.where((x == 0) | (x == 1), x, np.nan)
        laws = self.model.laws
        # Without an H1, a value that H0 rules out is evidence against it, and no mistake.
        possible = laws[0].allows(x) | laws[1].allows(x) if len(laws) == 2 else True
        return np.where(possible & (np.abs(x) <= LARGEST_READING), x, np.nan)

    def draw(self, hypothesis: int, random: Random, runs: int, steps: int) -> dict[str, Array]:
        """The items of a lot depend on each other, so a run's are all drawn at once."""
        if not self.from_lot:
            return super().draw(hypothesis, random, runs, steps)
        items = self.ends[-1]
        found = _drawing(self.model.laws[hypothesis], Fraction(items)).draw(random, (runs, 1))
        return {"x": as_floats(random.permuted(np.arange(items) < found, axis=1))}

    def fixed_model(self, steps: Any) -> Model:
        if not self.from_lot:
            return super().fixed_model(steps)
        h0, h1 = self.model.laws
        return OneVariable(_drawing(h0, steps), _drawing(h1, steps))


def _drawing(lot: Distribution, draws: Any) -> Distribution:
    """Return the hypergeometric law of this many draws from the same lot."""
    population, successes, _ = lot.parameters
    return lot.with_parameters(population, successes, draws)


def _stage_law(model: Model, hypothesis: int, stage: Stage) -> Distribution:
    """Return the law of the stage's own sum or, if it is continuous, of its mean."""
    law = model.laws[hypothesis]
    if draws_from_lot(model):
        return _drawing(law, Fraction(stage.samples))
    return OneVariable(law, None, Fraction(stage.samples)).statistic.laws[0]


def staged(problem: Problem) -> Staged:
    """Return the plan that the spec lists, or for `stages: 2`, Simon's optimal one."""
    model, stages = problem.model, problem.stream.stages
    assert stages is not None
    _check_model(model)
    if problem.tail not in (None, Tail.LEFT, Tail.RIGHT):
        raise HyptoolError("a plan in stages has one side. Use tail: right or left, or leave tail out.")
    if isinstance(stages, int):
        return _simons_plan(problem)
    plan = Staged(model, stages, _is_left(problem, stages))
    _check_cuts(plan)
    _check_lot(model, plan.ends[-1])
    if (most := problem.stream.max_samples) and most < plan.ends[-1]:
        raise HyptoolError(f"the stages take {plan.ends[-1]:,} samples, over max_samples. Change either.")
    return plan


def h1_is_lower(model: Model) -> bool:
    """Tell whether H1 is known to have a lower mean than H0, for one item if they are lots."""
    laws: Sequence[Distribution] = model.laws
    if draws_from_lot(model):
        laws = [_drawing(law, Fraction(1)) for law in laws]
    means = [law.moments()[0] for law in laws]
    return len(means) == 2 and means[0] is not None and means[1] is not None and bool(means[1] < means[0])


def _is_left(problem: Problem, stages: Sequence[Stage]) -> bool:
    """Without a tail, low sums speak for H1 only if both H1 and the plan's cuts say so."""
    if problem.tail:
        return problem.tail == Tail.LEFT
    cuts = [(each.accept, each.reject) for each in stages]
    reversed_cuts = any(
        accept > reject for accept, reject in cuts if accept is not None and reject is not None
    )
    return reversed_cuts and h1_is_lower(problem.model)


def _check_model(model: Model) -> None:
    if not model.hypotheses or model.columns[0].labels:
        raise HyptoolError("the rule staged adds up one numeric variable. For others, use rule: sprt.")
    if len(model.laws) < len(model.hypotheses):
        raise HyptoolError("the rule staged needs whole laws, which moments are not. Give distributions.")
    if model.discrete and not model.columns[0].whole:
        raise HyptoolError("the rule staged needs outcomes that are whole numbers. Scale them so.")
    if any(law.discrete != model.discrete for law in model.laws):
        raise HyptoolError("the rule staged needs h0 and h1 both discrete, or both continuous.")
    if model.samples != 1:
        raise HyptoolError("with the rule staged, each stage has its own samples. Leave the other out.")
    parts = [OneVariable(part) for law in model.laws for _, part in law.components()]
    if any(map(draws_from_lot, parts)) and not draws_from_lot(model):
        raise HyptoolError("stages draw from one lot only if h0 and h1 are both plain hypergeometric laws.")


def _check_lot(model: Model, drawn: int) -> None:
    if draws_from_lot(model) and drawn > (items := min(map(lot_size, model.laws))):
        raise HyptoolError(f"the stages draw {drawn:,} items, but the lot has {int(items):,}. Draw fewer.")


def _check_cuts(plan: Staged) -> None:
    for number, stage in enumerate(plan.stages, 1):
        low, high = plan.cuts(stage)
        if low <= high and (low == high or number < len(plan.stages)):
            continue
        assert stage.accept is not None
        assert stage.reject is not None
        cuts = f"accept {format_number(stage.accept)} and reject {format_number(stage.reject)}"
        if low > high:
            fix = "Put accept above reject, as the tail is left" if plan.left else "Put accept below reject"
            turn = "" if plan.left else ", or add tail: left if low sums speak for H1"
            raise HyptoolError(f"stage {number} has {cuts}, so one sum would decide both ways. {fix}{turn}.")
        reject = high if plan.left else low + int(plan.model.discrete)
        raise HyptoolError(
            f"the last stage must decide, but {cuts} leave a gap. Set reject to {format_number(reject)}."
        )


def _simons_plan(problem: Problem) -> Staged:
    from hyptool.decision.streams.simon import optimal_two_stages
    from hyptool.probability.families.bernoulli import Bernoulli

    model = problem.model
    chances = [law.p for law in model.laws if isinstance(law, Bernoulli)]
    if len(chances) < 2:
        raise HyptoolError(
            "stages: 2 finds Simon's plan, which needs bernoulli laws for h0 and h1. For others, list the "
            "stages, or use rule: sprt."
        )
    alpha, beta = wanted_errors(problem, "stages: 2", "list the stages")
    if chances[0] == chances[1]:
        raise HyptoolError("h0 and h1 are the same distribution, so no plan tells them apart. Change one.")
    left = h1_is_lower(model)
    if problem.tail and (problem.tail == Tail.LEFT) != left:
        raise HyptoolError(f"tail is {problem.tail}, but h1 lies on the other side of h0. Leave tail out.")
    p0, p1 = (float(1 - p if left else p) for p in chances)  # on the left, it counts the failures
    most = problem.stream.max_samples
    found = optimal_two_stages(p0, p1, float(alpha), float(beta), None if most is None else int(most))
    if found is None:
        raise HyptoolError("no plan in two stages keeps alpha and beta within max_samples. Raise it.")
    n1, r1, n2, r = found
    if left:
        stages = Stage(n1, n1 - r1, None), Stage(n2, n1 + n2 - r, n1 + n2 - r - 1)
    else:
        stages = Stage(n1, r1, None), Stage(n2, r, r + 1)
    return Staged(model, stages, left, searched=True)
