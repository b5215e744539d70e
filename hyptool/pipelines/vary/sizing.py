"""The error of one rule of a spec, as a function of a whole number in that spec.

Nothing is assumed of how the number enters the spec, or of the kind of design. `SampleSizing` knows more,
where the number is the sample size of one binary decision.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from hyptool.decision.criteria import CRITERIA
from hyptool.decision.design import design_of_any_kind
from hyptool.decision.figures import EQUAL_PRIORS
from hyptool.decision.problem import Problem
from hyptool.decision.remarks import CLEARLY_LESS, OTHER_SIDE, follows_tail, tail_warning
from hyptool.decision.sample_size.error_function import ErrorFunction
from hyptool.decision.sample_size.guarantees import Target
from hyptool.errors import HyptoolError, argument, located, worded
from hyptool.numerics.exact import Array, as_floats
from hyptool.numerics.logspace import log_complement
from hyptool.numerics.numbers import Probability, exact_log, format_number
from hyptool.pipelines.vary.variants import Variants
from hyptool.probability.family import MOST_TRIALS
from hyptool.progress import progress
from hyptool.spec.reader import ParsedSpec

# A plot shows the sizes up to PLOT_REACH times the answer, or up to SHORTEST_PLOT, at so many points.
PLOT_REACH, SHORTEST_PLOT = 1.4, 8
BATCHED_PLOT_POINTS, SLOW_PLOT_POINTS = 3000, 60


class Sizing(ErrorFunction):
    """The `target`'s figure for a rule, at each size that the `keys` of the spec may take together.

    The spec must be valid at the size `valid`. Sizes too small for it fall short. `advance` is told how many
    sizes have been tried, for a progress bar.
    """

    def __init__(
        self,
        source: ParsedSpec,
        rule: str,
        target: Target,
        keys: Sequence[str],
        valid: float,
        advance: Callable[[float], None],
    ) -> None:
        self.rule, self.criterion = rule, CRITERIA[rule]
        self.target, self.log_target = target, exact_log(target.most)
        self.keys, self.varies = keys, keys[0]
        self.advance = advance
        self.variants = Variants(source, "size")
        self.typical = self.problem(valid)
        self.smallest = self._last_valid(valid, 1)
        self.largest = self._last_valid(valid, MOST_TRIALS)
        self.batched = self.variants.is_batched(rule, keys, min(self.smallest + 1, self.largest))

    def problem(self, size: float) -> Problem:
        return self.variants.problem(self._settings(size))

    def _settings(self, size: float) -> dict[str, str]:
        return dict.fromkeys(self.keys, f"{size:.0f}")

    def _naming_size_in_errors(self, size: float) -> AbstractContextManager[None]:
        return located(f"{self.typical.source}, at {self.keys[0]}={size:.0f}")

    def _last_valid(self, valid: float, end: float) -> float:
        """Return the size nearest to `end` at which the spec can be read, by bisection from a valid one."""
        size = invalid = float(end)
        while size != valid:
            try:
                self.problem(size)
            except HyptoolError:
                invalid = size
            else:
                valid = size
            size = valid + int((invalid - valid) / 2)
        return valid

    def log_errors(self, n: Array) -> Array:
        log_errors = np.zeros(len(n))
        if (valid := n >= self.smallest).any():
            log_errors[valid] = self._valid_log_errors(n[valid])
        return log_errors

    def _valid_log_errors(self, n: Array) -> Array:
        """Return the log error at sizes from `smallest` on. A subclass may know a quicker way."""
        return self._solve(n)

    def _solve(self, n: Array) -> Array:
        """Return the log error at each size, from the spec's full solution there."""
        figures = self.variants.solve_along(self.rule, self.keys, n, lambda k: f"{n[k]:.0f}", self.advance)
        if self.target.figure not in figures:
            raise HyptoolError(self._no_such_figure("p_err" in figures))
        return figures[self.target.figure]

    def _no_such_figure(self, has_p_err: bool) -> str:
        """Return the message for a target that a choice among hypotheses or actions does not have."""
        if has_p_err:
            return worded("a choice among hypotheses has no power. Give `p_err` instead.")
        return worded(
            "a choice among actions has no power or P_ERR. Use solve, with {} {}.",
            argument("for_", self.varies),
            argument("target", "expected_cost=0.1"),
        )

    def design(self, size: float) -> Any:
        """Return the design at a size, precise enough to tell whether the size is enough."""
        with self._naming_size_in_errors(size):
            return design_of_any_kind(self.problem(size), self.rule)

    def trace(self, first: int, stable: int) -> tuple[Array, Array]:
        """Return sizes for a plot, with the two answers among them, and the log error at each."""
        end = min(max(round(PLOT_REACH * stable), SHORTEST_PLOT), self.largest)
        spaced = np.linspace(self.smallest, end, BATCHED_PLOT_POINTS if self.batched else SLOW_PLOT_POINTS)
        sizes = np.unique([*np.rint(spaced), first, max(stable - 1, self.smallest), stable])
        with progress("Tracing", len(sizes)) as advance:
            self.advance = advance
            return sizes, self.log_errors(sizes)

    def sample_facts(self, problem: Problem) -> dict[str, str]:
        """Return what the size counts, in words, where that is known."""
        return {}

    def has_saw_tooth(self, n: float) -> bool:
        return self.typical.model.discrete

    def never_rises(self, n: float, margin: float) -> bool:
        """The choice among hypotheses with the fewest errors could always ignore an extra observation."""
        problem, criterion = self.typical, self.criterion
        suits_priors = "priors" in criterion.needs or not problem.hypothesis_priors
        has_fewest_errors = bool(problem.model.only_rules) and suits_priors and not criterion.minimises_cost
        return has_fewest_errors and self.varies == "samples"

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
                self._wrong_tail(least_log_error, limit) or self._why_unreachable(limit),
            )
        )

    def _wrong_tail(self, least_log_error: float, limit: HyptoolError | None) -> str | None:
        """Return a warning if no size gives a one-sided test even a power of alpha."""
        problem = self.typical
        is_one_sided = problem.tail in OTHER_SIDE and follows_tail(problem, self.rule)
        if limit or self.cannot_improve or self.target.figure == "p_err" or not is_one_sided:
            return None
        is_biased = -np.expm1(least_log_error) < CLEARLY_LESS * (problem.alpha or 0)
        return tail_warning(problem, self.rule) if is_biased else None

    def _why_unreachable(self, limit: HyptoolError | None) -> str:
        if limit:
            return worded("Larger sizes are out of reach: {}", limit.message)
        if self.cannot_improve:
            return "h0 and h1 are the same distribution. Change one."
        problem = self.typical
        if self.target.figure == "p_err" and self.criterion.spends_alpha:
            from_false_alarms = (problem.priors or EQUAL_PRIORS).h0 * (problem.alpha or 0)
            if from_false_alarms >= self.target.most:
                return worded(
                    "False alarms at alpha add {}. Lower alpha, or use `rule='ml'`.",
                    format_number(from_false_alarms, 4),
                )
        if key := self.criterion.own_key:
            return worded(
                "At every size it keeps to {}, which bounds its errors. Change that, or `rule`.",
                key,
            )
        return "Check that h1 differs from h0 in the way that the rule looks for, or ease the target."
