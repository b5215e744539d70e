"""The error of one rule of a spec, as a function of the sample size.

`Sizing` is the `ErrorFunction` that `size` searches. It finds the error at a size in the quickest of four
ways that applies:

1. for a test on a sum of counts, from the critical values alone, at many sizes at once;
2. where the solver takes batches, by solving the spec at many sizes at once;
3. for a discrete sum of log L, from bounds, if they lie on one side of the target;
4. by a full design.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property

import numpy as np

from hyptool.decision.criteria import CRITERIA, check_inputs
from hyptool.decision.design import EQUAL_PRIORS, Design, design_rule, log_figures
from hyptool.decision.problem import Problem, Tail
from hyptool.decision.results import Axis
from hyptool.decision.rule import Rates
from hyptool.decision.sample_size import guarantees
from hyptool.decision.sample_size.coarse_bounds import (
    accept_error,
    discrete_sum,
    largest_atom_bound,
    rough_rates,
)
from hyptool.decision.sample_size.count_errors import CountTest
from hyptool.decision.sample_size.error_function import ErrorFunction
from hyptool.decision.sample_size.guarantees import Target
from hyptool.errors import HyptoolError, argument, located, worded
from hyptool.numerics.exact import Array, as_batch, as_floats
from hyptool.numerics.logspace import log_complement
from hyptool.numerics.numbers import Probability, exact_log, format_number
from hyptool.pipelines.variants import Variants, batch_size
from hyptool.probability.distribution import Distribution
from hyptool.probability.family import MOST_TRIALS
from hyptool.progress import progress
from hyptool.spec.overrides import with_settings
from hyptool.spec.reader import ParsedSpec, read_problem

# For discrete sums of log L whose atoms are too many to list:
MOST_ROUGH_SIZES = 40  # the most sizes worth checking for a saw-tooth
ACCEPTABLE_ERROR = 2e-4  # a design's relative error; one more digit would take most of the time

# A plot shows the sizes up to PLOT_REACH times the answer, or up to SHORTEST_PLOT, at so many points.
PLOT_REACH, SHORTEST_PLOT = 1.4, 8
BATCHED_PLOT_POINTS, SLOW_PLOT_POINTS = 3000, 60


class Sizing(ErrorFunction):
    """The `target`'s figure for the spec's rule, without a coin, at each sample size.

    `advance` is told how many sizes have been tried, for a progress bar.
    """

    def __init__(self, source: ParsedSpec, target: Target, advance: Callable[[float], None]) -> None:
        as_written = read_problem(source)
        self.target, self.advance = target, advance
        self.log_target = exact_log(target.most)
        self.rule = _chosen_rule(as_written, target)
        self.criterion = CRITERIA[self.rule]
        with located(as_written.source):
            as_written.model.check_has_sample_size()
            check_inputs(as_written, self.rule)

        # The size is the value of these keys of the spec.
        if guarantees.draws_from_lot(as_written.model):
            self.varies, self.keys = "draws", ["h0.draws", "h1.draws"]
            self.largest = float(min(map(guarantees.lot_size, as_written.model.laws)))
        else:
            self.varies, self.keys = "samples", ["samples"]
            self.largest = float(MOST_TRIALS)

        settings: dict[str, str | None] = {"rule": self.rule, "randomize": "false"}
        if not self.criterion.is_given:
            settings["reject"] = None  # its statistic may suit only one size
        self.variants = Variants(source._replace(tree=with_settings(source.tree, settings, "size")), "size")
        self.batched = batch_size(self.problem(min(2, self.largest)), [self.rule]) > 1
        self._at_size_one = self.problem(1)
        laws = self._at_size_one.model.laws
        self.cannot_improve = len(laws) == 2 and laws[0].same_as(laws[1])
        self._count_test = self._as_count_test()
        if self._count_test and self._count_test.has_bounds:
            self.block_bounds = self._count_test.bounds
        self._is_most_powerful = self.criterion.is_most_powerful and target.figure == "p_miss"
        self.lower_bounds: dict[float, float] = {}
        self.upper_bounds: dict[float, float] = {}
        self._designs: dict[float, Design] = {}

    def problem(self, size: float) -> Problem:
        return self.variants.problem(self._settings(size))

    def _settings(self, size: float) -> dict[str, str]:
        return dict.fromkeys(self.keys, f"{size:.0f}")

    def _naming_size_in_errors(self, size: float) -> AbstractContextManager[None]:
        return located(f"{self._at_size_one.source}, at {self.keys[0]}={size:.0f}")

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

    def log_errors(self, n: Array) -> Array:
        if not self.batched:
            return as_floats([self._log_error_alone(size) for size in n.tolist()])
        log_errors = self._count_test.log_miss(n) if self._count_test else np.full(len(n), np.nan)
        unsolved = np.flatnonzero(np.isnan(log_errors))
        if len(unsolved):
            # Every key has the sizes as its values, and all the keys move together.
            axes = [Axis(key, n, lambda row: f"{n[row]:.0f}", np.zeros(len(n), bool)) for key in self.keys]
            (figures,) = self.variants.solve(
                [self.rule], axes, np.tile(unsolved, (len(axes), 1)), self.advance
            )
            log_errors[unsolved] = figures[self.target.figure]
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

    def trace(self, first: int, stable: int) -> tuple[Array, Array]:
        """Return sizes for a plot, with the two answers among them, and the log error at each."""
        end = min(max(round(PLOT_REACH * stable), SHORTEST_PLOT), self.largest)
        spaced = np.rint(np.linspace(1, end, BATCHED_PLOT_POINTS if self.batched else SLOW_PLOT_POINTS))
        sizes = np.unique([*spaced, first, max(stable - 1, 1), stable])
        with progress("Tracing", len(sizes)) as advance:
            self.advance = advance
            return sizes, self.log_errors(sizes)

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

    def unreachable(
        self, largest_tried: float, least_log_error: float, limit: HyptoolError | None
    ) -> Exception:
        if self.target.figure == "p_err":
            name, wanted, log_best = "p_err", self.target.most, least_log_error
        else:
            name, wanted = "power", 1 - self.target.most
            log_best = float(log_complement(as_floats(least_log_error)))
        return HyptoolError(
            worded(
                "{}: no size up to {:,.0f} reaches {} with the rule {}; the best is {}. {}",
                argument(name),
                largest_tried,
                format_number(wanted),
                self.rule,
                format_number(Probability.from_log(log_best), 4),
                self._why_unreachable(limit),
            )
        )

    def _why_unreachable(self, limit: HyptoolError | None) -> str:
        if limit:
            return worded("Larger sizes are out of reach: {}", limit.message)
        if self.cannot_improve:
            return "h0 and h1 are the same distribution. Change one."
        problem = self._at_size_one
        if self.target.figure == "p_err" and self.criterion.spends_alpha:
            from_false_alarms = (problem.priors or EQUAL_PRIORS).h0 * (problem.alpha or 0)
            if from_false_alarms >= self.target.most:
                return worded(
                    "False alarms at alpha add {}. Lower alpha, or use `rule='ml'`.",
                    format_number(from_false_alarms, 4),
                )
        return "Check that h1 differs from h0 in the way that the rule looks for, or ease the target."


def _chosen_rule(problem: Problem, target: Target) -> str:
    """Return the spec's rule if it names just one, and otherwise the usual rule for the target."""
    if len(problem.rules) == 1:
        return problem.rules[0]
    if target.figure == "p_err":
        return "map" if problem.priors else "ml"
    return "significance" if problem.tail else "neyman-pearson"
