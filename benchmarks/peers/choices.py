"""Many hypotheses or actions, as a SciPy user works them out."""

import numpy as np
from scipy import integrate, stats


def _least_cost(weighted_costs, means, sd):
    """The integral of the cheapest action's cost. It does not say where each action is taken."""

    def cheapest(x):
        return (weighted_costs @ stats.norm.pdf(x, means, sd)).min()

    return integrate.quad(cheapest, min(means) - 10 * sd, max(means) + 10 * sd, limit=500)[0]


def three_actions():
    costs = np.array([[0, 0, 50], [0.2, 0.2, 2], [1, 1, 0]])
    return _least_cost(costs * [0.85, 0.1, 0.05], [0, 4, 8], 3)


def graded_actions(count):
    levels = np.arange(count)
    return _least_cost(np.abs(levels[:, None] - levels) / count, levels, 1)


def confusion(count, sd):
    """Of equally spaced levels, where the user knows that the boundaries lie halfway."""
    edges = np.concatenate([[-np.inf], np.arange(count - 1) + 0.5, [np.inf]])
    return np.diff(stats.norm.cdf(edges, np.arange(count)[:, None], sd))


def square_confusion(side, sd):
    """Of a square of symbols, whose two axes are independent."""
    return np.kron(confusion(side, sd), confusion(side, sd))
