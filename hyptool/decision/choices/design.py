"""The design of a rule that chooses among hypotheses or actions, with the figures of its confusion matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from hyptool.decision.accuracy import SMALLEST_LOG, allowed_error, rate_too_small
from hyptool.decision.choices.line import held_partition
from hyptool.decision.choices.table import CostTable, Partition, cost_table, priors_of
from hyptool.decision.choices.two_hypotheses import llr_partition
from hyptool.decision.criteria import CRITERIA
from hyptool.decision.holding import HoldableDesign
from hyptool.decision.problem import Model, Problem
from hyptool.decision.rule import WORST_ERROR
from hyptool.errors import HyptoolError, worded
from hyptool.numerics.exact import Array, as_floats, ignore_float_errors, ln
from hyptool.numerics.logspace import log_sum
from hyptool.numerics.numbers import SECONDS, Positive, Probability, rounded_up
from hyptool.probability.region import Region

MOST_TABULATED = 100  # entries of a confusion matrix; a larger one would swamp the table of a sweep


@dataclass(frozen=True)
class ChoiceDesign(HoldableDesign):
    """A rule with several choices, under the names of the JSON. A figure that does not apply is None."""

    kind: ClassVar[str] = "choices"

    rule: str
    statistic: str | None  # None if no single statistic decides
    regions: dict[str, Region] | None  # of the statistic, by choice
    confusion: dict[str, dict[str, Probability]]  # confusion[hypothesis][choice] is P(choice | hypothesis)
    shares: dict[str, Probability]  # of all decisions, by choice
    p_err: Probability | None  # if the choices are the hypotheses
    expected_cost: Positive | None  # if they are actions
    best_fixed_action: str | None  # the cheapest action for one who sees no data
    best_fixed_cost: Positive | None
    never_chosen: tuple[str, ...]
    rate_unit: str | None
    counts_per_unit: dict[str, Positive] | None  # how often each choice is made in one `rate_unit`
    method: str
    relative_error: float
    table: CostTable = field(repr=False, compare=False)
    partition: Partition = field(repr=False, compare=False)
    model: Model = field(repr=False, compare=False)  # for which it was designed

    def figures(self) -> dict[str, float]:
        """Return the numbers by name, with those of each choice as in `shares.alarm`."""
        groups: dict[str, Any] = {"shares": self.shares, "counts_per_unit": self.counts_per_unit or {}}
        if len(self.confusion) * len(self.shares) <= MOST_TABULATED:
            groups |= {f"confusion.{truth}": row for truth, row in self.confusion.items()}
        nested = {f"{key}.{name}": value for key, group in groups.items() for name, value in group.items()}
        return super().figures() | nested

    def held(self, problem: Problem) -> "ChoiceDesign":
        """Return the same regions with their figures under the laws, priors and costs of another problem."""
        table, statistic = cost_table(problem, self.rule), problem.model.sufficient_statistic
        if self.partition.regions is None:
            raise HyptoolError(
                worded(
                    "`hold` keeps the regions of one statistic, and these hypotheses have none. Leave it out."
                )
            )
        if self.statistic == "llr":  # L stays that of the laws that it was designed for
            errors_of = partial(self.model.given_llr_rule, problem.model)
            partition = llr_partition(self.partition.regions, errors_of, problem.model.discrete)
        elif not (statistic and statistic.has_closed_form and statistic.name == self.statistic):
            raise HyptoolError(
                f"the held rule is on {self.statistic}, which is not the statistic at this point."
            )
        elif statistic.laws[0].labels != self.partition.labels:
            raise HyptoolError(worded("`hold` needs the same labels at every point."))
        else:
            partition = held_partition(self.partition, statistic.laws)
        return design_of_partition(problem, self.rule, table, partition)

    def saved_keys(self) -> dict[str, Any]:
        """The laws, priors and costs of the spec fix the rule, which has no number of its own."""
        return {"rule": self.rule}


def design_choices(problem: Problem, rule: str) -> ChoiceDesign:
    """Return the rule `ml`, `map` or `min-cost`, from the solver that the model names."""
    table = cost_table(problem, rule)
    return design_of_partition(
        problem, rule, table, resolve_name(problem.model.choice_solver)(problem, table)
    )


@ignore_float_errors
def design_of_partition(problem: Problem, rule: str, table: CostTable, partition: Partition) -> ChoiceDesign:
    """Return the figures that follow from the confusion matrix, the priors and the costs."""
    _check_accuracy(rule, partition)
    names, choices, priors = problem.model.hypothesis_names, table.choices, priors_of(problem)
    log_joint = partition.log_confusion + as_floats([ln(prior) for prior in priors])[:, None]
    log_shares = log_sum(log_joint)

    p_err = expected_cost = best_action = best_cost = None
    if set(choices) == set(names):
        is_wrong = np.array(names)[:, None] != np.array(choices)
        p_err = _probability(log_sum(log_joint[is_wrong]).item())
    if CRITERIA[rule].minimises_cost:
        log_costs = np.log(as_floats(table.costs))
        expected_cost = Positive.from_log(log_sum((log_joint + log_costs.T).ravel()).item())
        fixed = table.costs_if_always_chosen()
        best_action, best_cost = choices[fixed.index(min(fixed))], Positive.exactly(min(fixed))

    counts = None
    if problem.rate is not None:
        log_counts = log_shares + ln(problem.rate * SECONDS[problem.rate_unit])
        counts = dict(zip(choices, map(Positive.from_log, log_counts.tolist()), strict=True))
    is_unused = (partition.log_confusion == -np.inf).all(axis=0)
    return ChoiceDesign(
        rule=rule,
        statistic=partition.statistic,
        regions=None if partition.regions is None else dict(zip(choices, partition.regions, strict=True)),
        confusion={
            name: _by_choice(choices, row) for name, row in zip(names, partition.log_confusion, strict=True)
        },
        shares=_by_choice(choices, log_shares),
        p_err=p_err,
        expected_cost=expected_cost,
        best_fixed_action=best_action,
        best_fixed_cost=best_cost,
        never_chosen=tuple(choices[place] for place in np.flatnonzero(is_unused)),
        rate_unit=problem.rate_unit if counts else None,
        counts_per_unit=counts,
        method=partition.method,
        relative_error=rounded_up(partition.relative_error),
        table=table,
        partition=partition,
        model=problem.model,
    )


def _probability(log: float) -> Probability:
    return Probability.from_log(min(log, 0))


def _by_choice(choices: Sequence[str], logs: Array) -> dict[str, Probability]:
    return dict(zip(choices, map(_probability, logs.tolist()), strict=True))


def _check_accuracy(rule: str, partition: Partition) -> None:
    """Refuse probabilities that are too uncertain to report. A simulation judges its own."""
    logs = partition.log_confusion
    smallest = logs[logs > -np.inf].min()
    if smallest < SMALLEST_LOG:
        raise rate_too_small(rule)
    is_accurate = partition.relative_error < allowed_error(WORST_ERROR, smallest) and not np.isnan(logs).any()
    if partition.trials is None and not is_accurate:
        raise HyptoolError(
            f"a boundary of the rule {rule} needs more than 16 digits, so its errors cannot be vouched for. "
            "Measure from a nearer origin."
        )
