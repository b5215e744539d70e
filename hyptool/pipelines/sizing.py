"""One rule of a spec as a function of the sample size, and the plan of the search along it."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import numpy as np

from hyptool.decision.criteria import CRITERIA, check_inputs
from hyptool.decision.design import EQUAL_PRIORS, Design, design_rule, log_figures
from hyptool.decision.empirical.model import Empirical
from hyptool.decision.problem import Problem, Tail
from hyptool.decision.results import Axis
from hyptool.decision.rule import Rates
from hyptool.decision.sample_size.coarse_bounds import accept_error, discrete_sum, heaviest_atom, rough_rates
from hyptool.decision.sample_size.critical_values import SIDES, CountTest
from hyptool.decision.sample_size.guarantees import (
    Target,
    chernoff_size,
    draws_from_lot,
    has_saw_tooth,
    never_rises,
    tested_tail,
)
from hyptool.decision.sample_size.search import NOT_CHECKED, SizeSearch
from hyptool.decision.univariate.model import OneVariable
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

# Where sizes are quick to try, and where each is a convolution.
MOST_CHECKED = {True: 100_000, False: 300}
MOST_TRACED = {True: 3000, False: 60}
CLEAN_RUN = {True: 2000, False: 20}
MOST_ROUGH = 40  # sizes worth trying for `stable_samples`, where the sums are too many to list
ACCEPTABLE_ERROR = 2e-4  # relative, in such a design: one more digit would take most of the time
FURTHEST_TOOTH = 1e7  # how far to look at every size, where none that was tried is enough
UNPROVED_REACH = 4  # with no bound to take over, look this many times as far as the last size that fell short


def _chosen_rule(problem: Problem, target: Target) -> str:
    if len(problem.rules) == 1:
        return problem.rules[0]
    if target.figure == "p_err":
        return "map" if problem.priors else "ml"
    return "significance" if problem.tail else "neyman-pearson"


class Sizing:
    def __init__(self, source: ParsedSpec, target: Target, advance: Callable[[float], None]) -> None:
        given = read_problem(source)
        self.target, self.advance, self.rule = target, advance, _chosen_rule(given, target)
        model = given.model
        with located(given.source):
            if isinstance(model, Empirical):
                raise HyptoolError(
                    "size needs distributions: a rule from data decides on one score. Use design."
                )
            if not (model.has_h1 or (isinstance(model, OneVariable) and model.h1)):
                raise HyptoolError("h1 is missing, and the size depends on what is to be detected. Add h1.")
            check_inputs(given, self.rule)
        self.keys, self.largest = ["samples"], float(MOST_TRIALS)
        if isinstance(model, OneVariable) and draws_from_lot(model):
            self.keys, self.largest = (
                ["h0.draws", "h1.draws"],
                float(min(law.parameters[0] for law in model.laws)),
            )
        unused = {} if self.rule == "given" else {"reject": None}  # its statistic may suit only one size
        tree = with_settings(source.tree, {"rule": self.rule, "randomize": "false", **unused}, "size")
        self.variants = Variants(source._replace(tree=tree), "size")
        self.quick = batch_size(self.problem(min(2, self.largest)), [self.rule]) > 1
        self.one = self.problem(1)
        self.count_test = self._count_test()
        self._designs: dict[float, Design] = {}
        self._most_powerful = self.rule == "neyman-pearson" and target.figure == "p_miss"
        self._floors: dict[float, float] = {}  # under the log error with a coin, which no smaller size beats
        self._ceilings: dict[float, float] = {}  # over the log error, at the sizes that were tried roughly

    def problem(self, size: float) -> Problem:
        return self.variants.problem(self._settings(size))

    def _settings(self, size: float) -> dict[str, str]:
        return dict.fromkeys(self.keys, f"{size:.0f}")

    def design(self, size: float) -> Design:
        """Its figures are as precise as it takes to tell whether the size is enough."""
        if size not in self._designs:
            problem = self.problem(size)
            summed = None if self.quick or not CRITERIA[self.rule].on_ratio else discrete_sum(problem.model)
            if summed:
                accept_error(summed, ACCEPTABLE_ERROR)
            with self._located(size):
                design = design_rule(problem, self.rule)
                gap = abs(self._log_figure(design.rates) - exact_log(self.target.most))
                if summed and design.method != "exact" and gap < design.relative_error:
                    afresh = Variants(self.variants.source, "size").problem(self._settings(size))
                    design = design_rule(afresh, self.rule)
            self._designs[size] = design
        return self._designs[size]

    def _located(self, size: float) -> AbstractContextManager[None]:
        return located(f"{self.one.source}, at {self.keys[0]}={size:.0f}")

    def _log_figure(self, rates: Rates) -> float:
        return float(log_figures(self.one, rates)[self.target.figure].item())

    def _count_test(self) -> CountTest | None:
        model, tail, alpha = self.one.model, tested_tail(self.one, self.rule), self.one.alpha
        if not (tail and alpha and self.quick and isinstance(model, OneVariable)):
            return None
        if tail == Tail.TWO_DISTANCE or self.target.figure != "p_miss":
            return None
        if not (model.single and model.h0.discrete) or any(law.support[0] < 0 for law in model.laws):
            return None

        def laws_at(sizes: Array) -> list[Distribution]:
            self.advance(len(sizes))
            if self.keys == ["samples"]:
                return list(map(model.with_samples(as_batch(sizes)).sampling_distribution, model.laws))
            return [law.with_parameters(*law.parameters[:2], as_batch(sizes)) for law in model.laws]

        step = max(float(law.support[1]) for law in model.laws)
        return CountTest(laws_at, alpha, tail, step, model.laws[0].sum_is_sufficient(model.laws[1]))

    def log_errors(self, sizes: Array) -> Array:
        if not self.quick:
            return as_floats([self._log_error(size) for size in sizes.tolist()])
        logs = self.count_test.log_miss(sizes) if self.count_test else np.full(len(sizes), np.nan)
        if len(rest := np.flatnonzero(np.isnan(logs))):
            axes = [Axis(key, sizes, lambda row: f"{sizes[row]:.0f}", sizes < 0) for key in self.keys]
            (figures,) = self.variants.solve([self.rule], axes, np.tile(rest, (len(axes), 1)), self.advance)
            logs[rest] = figures[self.target.figure]
        return logs

    def _log_error(self, size: float) -> float:
        """At one size: roughly, if that leaves no doubt whether it is enough."""
        self.advance(1)
        problem = self.problem(size)
        with self._located(size):
            rough = rough_rates(problem, self.rule)
        if rough:
            least, estimate, most = map(self._log_figure, (rough.least, rough.estimate, rough.most))
            if self._most_powerful:
                self._floors[size] = least
            if not least <= exact_log(self.target.most) <= most:
                self._ceilings[size] = most
                return estimate
        return self._log_figure(self.design(size).rates)

    def trace(self, first: int, stable: int) -> tuple[Array, Array]:
        end = min(max(round(1.4 * stable), 8), self.largest)
        spaced = np.rint(np.linspace(1, end, MOST_TRACED[self.quick]))
        sizes = np.unique([*spaced, first, max(stable - 1, 1), stable])
        with progress("Tracing", len(sizes)) as self.advance:
            return sizes, self.log_errors(sizes)

    def search(self) -> tuple[SizeSearch, str]:
        """The search, and what is known of the sizes past those that it tried."""
        search = SizeSearch(self.log_errors, exact_log(self.target.most), self.quick)
        proved = self.count_test and chernoff_size(self.one, self.rule, self.target)
        if proved and proved <= self.largest:  # the blocks of the check will find the answer too
            with suppress(HyptoolError):  # past some limit, which the climb will explain
                search.excess(as_floats([proved]))
        if search.first == math.inf:
            self._climb(search)
            search.refine()
            if never_rises(self.one, self.rule, self.target, search.last_short, search.margin()):
                return search, "more observations can only help this rule"
            if self._clear_of_atoms(search):
                return search, "checked those nearby; beyond them the saw-tooth is too shallow to matter"
            proved = chernoff_size(self.one, self.rule, self.target)
        if not proved:
            search.look_ahead(self.largest if self.quick else 64 * search.first)
        end = max(proved, search.first) if proved else UNPROVED_REACH * max(search.first, 8)
        for _ in range(3):
            if self._too_slow(min(end, self.largest)):
                search.check_below(CLEAN_RUN[False], self._floors)
                return search, NOT_CHECKED
            checked = self._check(search, end := min(end, self.largest))
            fails_for_good = search.last_short == max(search.tried) > end
            if proved or fails_for_good or end == self.largest or UNPROVED_REACH * search.last_short <= end:
                break
            end = (UNPROVED_REACH + 1) * search.last_short
        beyond = "; from there a Chernoff bound takes over" if proved and end < self.largest else ""
        return search, f"checked {checked} up to {end:,.0f}{beyond}"

    def _clear_of_atoms(self, search: SizeSearch) -> bool:
        """With a coin, Neyman-Pearson's power could only grow. Going without costs at most one atom."""
        if self.quick or not self._most_powerful:
            return False
        run = CLEAN_RUN[False]
        try:
            settled = search.check_below(run, self._floors)
            if not (settled and (summed := discrete_sum(self.problem(search.first).model))):
                return False
            return search.check_above(run, heaviest_atom(summed), self._ceilings)
        except HyptoolError:  # past some limit
            return False

    def _too_slow(self, end: float) -> bool:
        """Whether checking up to `end` would take many sizes whose sums are too many to list."""
        if self.quick or end <= MOST_ROUGH:
            return False
        try:
            rough = rough_rates(self.problem(end), self.rule)
        except HyptoolError:  # past some limit
            return True
        return bool(rough and not rough.exact)

    def _check(self, search: SizeSearch, end: float) -> str:
        toothed = has_saw_tooth(self.one, self.rule, search.last_short)
        if self.count_test and self.count_test.tail in SIDES:
            search.excess(as_floats([end]))
            search.check_in_blocks(self.count_test.bounds, end)
        elif toothed and end <= MOST_CHECKED[self.quick]:
            search.check_all(1, end)
        else:
            search.sample(max(1, search.first // 4), end)
            search.refine()
            if not toothed:
                return "at intervals"
            search.check_around(CLEAN_RUN[self.quick], end)
            return f"the {CLEAN_RUN[self.quick]:,} sizes on either side, and others at intervals"
        return "every size"

    def _between_rungs(self, search: SizeSearch) -> None:
        """A rule that gets worse with the size may be enough only on a tooth that the climb stepped over."""
        end = max(search.tried)
        with suppress(HyptoolError):  # past some limit
            if has_saw_tooth(self.one, self.rule, 1):
                search.check_all(1, min(CLEAN_RUN[self.quick], end))
            if search.first == math.inf and self.count_test and self.count_test.tail in SIDES:
                search.check_in_blocks(self.count_test.bounds, min(end, FURTHEST_TOOTH))

    def _climb(self, search: SizeSearch) -> None:
        obstacle = "Check that h1 differs from h0 in the way that the rule looks for, or ease the target."
        one, largest = self.one, self.largest
        model, floor = one.model, (one.priors or EQUAL_PRIORS).h0 * (one.alpha or 0)
        if self.target.figure == "p_err" and CRITERIA[self.rule].spends_alpha and floor >= self.target.most:
            obstacle = worded(
                "False alarms at alpha add {}. Lower alpha, or use `rule='ml'`.", format_number(floor, 4)
            )
        if isinstance(model, OneVariable) and model.has_h1 and model.laws[0].same_as(model.laws[1]):
            largest, obstacle = min(largest, 100), "h0 and h1 are the same distribution. Change one."
        try:
            search.climb(largest)
        except HyptoolError as error:
            if not search.tried:
                raise
            if np.all(np.diff(list(search.tried.values())[-2:]) < -1e-6):  # it was still improving
                obstacle = worded("Larger sizes are out of reach: {}", error.message)
        if search.first == math.inf:
            self._between_rungs(search)
        if search.first < math.inf:
            return
        best, most = as_floats(min(search.tried.values())), self.target.most
        name, goal = ("p_err", most) if self.target.figure == "p_err" else ("power", 1 - most)
        reached = Probability.from_log(float(best if name == "p_err" else log_complement(best)))
        raise HyptoolError(
            worded(
                "{}: no size up to {:,.0f} reaches {} with the rule {}; the best is {}. {}",
                argument(name),
                max(search.tried),
                format_number(goal),
                self.rule,
                format_number(reached, 4),
                obstacle,
            )
        )
