"""What a rule costs on a file, where a cost may differ from row to row."""

from collections.abc import Sequence

import numpy as np

from hyptool.decision.empirical.bands import ClassRows
from hyptool.decision.empirical.ranking import Ranking
from hyptool.decision.problem import Problem
from hyptool.decision.row_costs import SAVING, ActionCosts, cheapest_actions
from hyptool.decision.rule import Rates, Solution
from hyptool.decision.vocabulary import Costs, Priors
from hyptool.numerics.exact import Array, Exact, as_floats


def row_weights(priors: Priors, sizes: Sequence[int]) -> list[Exact]:
    """Return the weight of one row of each class, which gives the classes the shares of the priors."""
    return [prior * sum(sizes) / size for prior, size in zip(priors, sizes, strict=True)]


def class_rows(ranking: Ranking, priors: Priors) -> list[ClassRows]:
    classes = ranking.h0, ranking.h1
    weights = map(float, row_weights(priors, [len(scores) for scores in classes]))
    return [ClassRows(*each) for each in zip(classes, ranking.columns, weights, strict=True)]


def bayes_actions(rows: ClassRows, costs: ActionCosts) -> Array:
    """Return each row's cheapest action, where its score is P(H1 | row)."""
    return cheapest_actions(costs, (1 - rows.scores, rows.scores), rows.columns)


def costs_by_action(classes: Sequence[ClassRows], costs: ActionCosts, choices: Sequence[Array]) -> Array:
    """Return the weighted cost of the rows that each action takes, with a column for each hypothesis.

    `choices` holds, for each class, the place of each row's action.
    """
    totals = np.empty((len(costs), len(classes)))
    for action, hypothesis in np.ndindex(totals.shape):
        taken = choices[hypothesis] == action
        totals[action, hypothesis] = classes[hypothesis].total(costs[action][hypothesis], taken)
    return totals


def money_caught(h1: ClassRows, costs: ActionCosts, choices: Array) -> float:
    """Return what the first action would have cost on the H1 rows that other actions take."""
    return h1.total(costs[0][1], choices > 0)


def money_of_rule(ranking: Ranking, problem: Problem, solution: Solution) -> dict[str, Array]:
    """Return the figures of cost on the file, by name. `ranking` holds the scores as the file gives them."""
    assert problem.priors
    sizes = len(ranking.h0), len(ranking.h1)
    if problem.costs:
        return {"total_cost": _total_cost(problem.priors, problem.costs, sizes, solution.rates)}
    if not problem.row_costs:
        return {}
    classes, rule = class_rows(ranking, problem.priors), solution.rule()
    if rule.statistic == SAVING:
        alarms = [bayes_actions(rows, problem.action_costs) == 1 for rows in classes]
    else:
        alarms = [rule.rejects(rows.scores) for rows in classes]
    spent = costs_by_action(classes, problem.action_costs, alarms)
    figures = {
        "expected_cost": spent.sum() / sum(sizes),
        "total_cost": spent.sum(),
        "money_caught": money_caught(classes[1], problem.action_costs, alarms[1]),
        "money_lost": spent[0, 1],
    }
    return {name: as_floats([without_rounding_error(value)]) for name, value in figures.items()}


def without_rounding_error(value: float) -> float:
    """Return the value to 14 digits, so that a sum of prices is 5426.31 and not 5426.3099999999995."""
    return float(f"{value:.14g}")


def _total_cost(priors: Priors, costs: Costs, sizes: Sequence[int], rates: Rates) -> Array:
    """Return the cost on the file of errors that all rows price alike, for each problem of a batch."""
    by_class = zip(costs, row_weights(priors, sizes), sizes, (rates.log_fa, rates.log_miss), strict=True)
    return as_floats(
        sum(
            as_floats(cost * weight) * np.rint(size * np.exp(as_floats(log)))
            for cost, weight, size, log in by_class
        )
    )
