"""The error of one rule of a spec, as a function of the sample size.

`SampleSizing` is the `ErrorFunction` that `size` usually searches. It finds the error at a size in the
quickest of four ways that applies:

1. for a test on a sum of counts, from the critical values alone, at many sizes at once;
2. where the solver takes batches, by solving the spec at many sizes at once;
3. for a discrete sum of log L, from bounds, if they lie on one side of the target;
4. by a full design.
"""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property

import numpy as np

from hyptool.decision.constraints import OutOfReach
from hyptool.decision.design import Design, design_rule
from hyptool.decision.figures import log_figures
from hyptool.decision.problem import Problem
from hyptool.decision.rule import Rates
from hyptool.decision.sample_size import guarantees
from hyptool.decision.sample_size.coarse_bounds import (
    accept_error,
    discrete_sum,
    largest_atom_bound,
    rough_rates,
)
from hyptool.decision.sample_size.count_errors import CountTest
from hyptool.decision.sample_size.guarantees import Target
from hyptool.decision.vocabulary import Tail
from hyptool.errors import HyptoolError, located
from hyptool.numerics.exact import Array, as_batch, as_floats
from hyptool.pipelines.vary.sizing import Sizing
from hyptool.pipelines.vary.variants import Variants
from hyptool.probability.distribution import Distribution
from hyptool.spec.reader import ParsedSpec, read_problem

# For discrete sums of log L whose atoms are too many to list:
MOST_ROUGH_SIZES = 40  # the most sizes worth checking for a saw-tooth
ACCEPTABLE_ERROR = 2e-4  # a design's relative error; one more digit would take most of the time


class SampleSizing(Sizing):
    """The `target`'s figure for one binary rule, without a coin, at each number of samples or draws."""

    def __init__(
        self, source: ParsedSpec, rule: str, target: Target, advance: Callable[[float], None]
    ) -> None:
        draws = guarantees.draws_from_lot(read_problem(source).model)
        super().__init__(source, rule, target, ["h0.draws", "h1.draws"] if draws else ["samples"], 1, advance)
        self.varies = "draws" if draws else "samples"
        self._at_size_one = self.typical
        laws = self._at_size_one.model.laws
        alike = len(laws) == 2 and laws[0].same_as(laws[1])
        self.cannot_improve = alike and self._at_size_one.model.independent
        self._count_test = self._as_count_test()
        if self._count_test and self._count_test.has_bounds:
            self.block_bounds = self._count_test.bounds
        self._is_most_powerful = self.criterion.is_most_powerful and target.figure == "p_miss"
        self.lower_bounds: dict[float, float] = {}
        self.upper_bounds: dict[float, float] = {}
        self._designs: dict[float, Design] = {}
        constraint = self.criterion.constraint
        if constraint and constraint(self.typical).needed_log_ratio is not None and not self.cannot_improve:
            self.smallest = self._first_in_reach()

    def _first_in_reach(self) -> float:
        """Return the first size whose log L can be high enough for the rule, or 1 if none is found."""

        def in_reach(size: int) -> bool:
            try:
                self.criterion.solve(self.problem(size))
            except OutOfReach:
                return False
            return True

        size = 1
        with located(self.typical.source):
            while not in_reach(size):
                if size >= self.largest:
                    return 1
                size = min(2 * size, int(self.largest))
            return bisect_left(range(size), True, lo=size // 2 + 1, key=in_reach)

    def _log_figure(self, rates: Rates) -> float:
        return float(log_figures(self._at_size_one, rates)[self.target.figure].item())

    def _as_count_test(self) -> CountTest | None:
        """Return the rule as a significance test on a sum of counts, or None if it is not one."""
        problem = self._at_size_one
        model, tail = problem.model, guarantees.tested_tail(problem, self.rule)
        if not (tail and problem.alpha and self.batched):
            return None
        if tail == Tail.TWO_DISTANCE or self.target.figure != "p_miss":
            return None
        if not (model.statistic.single and model.discrete) or any(law.support[0] < 0 for law in model.laws):
            return None

        def laws_at(sizes: Array) -> list[Distribution]:
            self.advance(len(sizes))
            if self.varies == "samples":
                return list(model.with_samples(as_batch(sizes)).statistic.laws)
            # A lot's law keeps its first two parameters. The third is the number of draws.
            return [law.with_parameters(*law.parameters[:2], as_batch(sizes)) for law in model.laws]

        h0, h1 = model.laws
        largest_count = max(float(h0.support[1]), float(h1.support[1]))
        return CountTest(laws_at, problem.alpha, tail, largest_count, h0.sum_is_sufficient(h1))

    # The error at given sizes.

    def _valid_log_errors(self, n: Array) -> Array:
        if not self.batched:
            return as_floats([self._log_error_alone(size) for size in n.tolist()])
        log_errors = self._count_test.log_miss(n) if self._count_test else np.full(len(n), np.nan)
        unsolved = np.flatnonzero(np.isnan(log_errors))
        if len(unsolved):
            log_errors[unsolved] = self._solve(n[unsolved])
        return log_errors

    def _log_error_alone(self, size: float) -> float:
        """Return the log error at one size: an estimate if bounds show whether the size is enough."""
        self.advance(1)
        problem = self.problem(size)
        with self._naming_size_in_errors(size):
            rough = rough_rates(problem, self.rule)
        if rough:
            least, estimate, most = map(self._log_figure, (rough.least, rough.estimate, rough.most))
            if self._is_most_powerful:  # the bound holds with a coin too, and no smaller size beats that rule
                self.lower_bounds[size] = least
            if not least <= self.log_target <= most:
                self.upper_bounds[size] = most
                return estimate
        return self._log_figure(self.design(size).rates)

    def design(self, size: float) -> Design:
        """Return the design at a size, precise enough to tell whether the size is enough."""
        if size not in self._designs:
            self._designs[size] = self._new_design(size)
        return self._designs[size]

    def _new_design(self, size: float) -> Design:
        problem = self.problem(size)
        summed = discrete_sum(problem.model) if self.criterion.on_ratio and not self.batched else None
        if summed:
            accept_error(summed, ACCEPTABLE_ERROR)
        with self._naming_size_in_errors(size):
            design = design_rule(problem, self.rule)
            distance = abs(self._log_figure(design.rates) - self.log_target)
            if summed and design.method != "exact" and distance < design.relative_error:
                # Too close to tell. Start again from a new model, which has the usual precision.
                new_problem = Variants(self.variants.source, "size").problem(self._settings(size))
                return design_rule(new_problem, self.rule)
        return design

    def sample_facts(self, problem: Problem) -> dict[str, str]:
        model = problem.model
        if self.varies == "draws":
            return {"Counts": "items drawn from one lot, without replacement"}
        trials = model.laws[0].trials if model.laws else None
        if not model.independent and trials is None:
            return {"Counts": "observations of one group, which all share one draw of the unknown"}
        if trials is None:
            return {"Counts": "independent observations of one group, against a known H0"}
        counted = "single trials"
        if trials != 1:
            counted = f"samples, each of {int(trials):,} trials ({int(trials * model.samples):,} in all)"
        return {
            "Counts": f"{counted}, of one group against a known rate",
            "A/B": "two groups need about twice as many each. Plan them with arms: see hyptool example ab",
        }

    # What is known of the error at other sizes. `ErrorFunction` says what each method returns.

    def has_saw_tooth(self, n: float) -> bool:
        return guarantees.has_saw_tooth(self._at_size_one, self.rule, n)

    def never_rises(self, n: float, margin: float) -> bool:
        return guarantees.never_rises(self._at_size_one, self.rule, self.target, n, margin)

    @cached_property
    def proved_enough(self) -> float | None:
        return guarantees.chernoff_size(self._at_size_one, self.rule, self.target)

    @property
    def has_bounded_rises(self) -> bool:
        return self._is_most_powerful and not self.batched  # with batches, checking the sizes is quick

    def largest_rise(self, n: float) -> float | None:
        # With a coin, the most powerful rule's P_Miss never rises. Going without costs at most one atom.
        summed = discrete_sum(self.problem(n).model)
        return largest_atom_bound(summed) if summed else None

    def too_slow_to_check(self, end: float) -> bool:
        if self.batched or end <= MOST_ROUGH_SIZES:
            return False
        try:
            rough = rough_rates(self.problem(end), self.rule)
        except HyptoolError:  # that size is out of reach
            return True
        return bool(rough and not rough.exact)
