"""Rules and their errors as a SciPy user works them out."""

import math

import numpy as np
from scipy import optimize, stats

ODDS = (1, 0.95 / 0.05, 0.95 / (0.05 * 50))  # the smoke detector's ml, map and min-cost
ALPHA = 1e-9


def smoke(mean=8):
    """The three thresholds have a formula, and minimax needs a search."""
    clean, smoky = stats.norm(0, 3), stats.norm(mean, 3)
    cuts = [mean / 2 + 3**2 / mean * math.log(odds) for odds in ODDS]
    cuts.append(optimize.brentq(lambda cut: clean.sf(cut) - smoky.cdf(cut), -10, 20))
    return [(cut, clean.sf(cut), smoky.cdf(cut)) for cut in cuts]


class Mixture:
    def __init__(self, laws, weights):
        self.parts = list(zip(weights, laws, strict=True))

    def logpdf(self, x):
        return np.logaddexp.reduce([math.log(weight) + law.logpdf(x) for weight, law in self.parts])

    def cdf(self, x):
        return sum(weight * law.cdf(x) for weight, law in self.parts)

    def sf(self, x):
        return sum(weight * law.sf(x) for weight, law in self.parts)


def six_rules(h0, h1, low, high):
    """Any two densities: find the crossings on a grid, refine each, and search for the threshold."""
    grid = np.sinh(np.linspace(math.asinh(low), math.asinh(high), 2000))

    def errors_of(score):
        heights = score(grid)

        def errors(threshold):
            above = heights > threshold
            cells = np.flatnonzero(np.diff(above))
            roots = [optimize.brentq(lambda x: score(x) - threshold, *grid[i : i + 2]) for i in cells]
            edges = np.array([-np.inf, *roots, np.inf])
            alarm = above[np.append(0, cells + 1)]
            return _between(h0, edges)[alarm].sum(), _between(h1, edges)[~alarm].sum()

        return errors, (heights.min() - 1, heights.max() + 1)

    def at_alpha(errors, span):
        return errors(optimize.brentq(lambda t: errors(t)[0] - ALPHA, *span))

    errors, span = errors_of(lambda x: np.maximum(h1.logpdf(x) - h0.logpdf(x), -700))
    return [
        at_alpha(*errors_of(lambda x: -h0.logpdf(x))),
        *(errors(math.log(odds)) for odds in ODDS),
        at_alpha(errors, span),
        errors(optimize.brentq(lambda t: np.subtract(*errors(t)), *span)),
    ]


def _between(law, edges):
    below, above = law.cdf(edges), law.sf(edges)
    return np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))


def six_rules_on_counts(h0, h1):
    """List every outcome that matters, and sort."""
    means = h0.mean(), h1.mean()
    x = np.arange(int(min(means) - 12 * h0.std()), max(means) + 12 * h1.std())
    log_f0, log_f1 = h0.logpmf(x), h1.logpmf(x)

    def errors_of(score):
        order = np.argsort(-score)
        return np.cumsum(np.exp(log_f0[order])), 1 - np.cumsum(np.exp(log_f1[order]))

    def at(errors, index):
        return errors[0][index - 1], errors[1][index - 1]

    unlikely, errors = errors_of(-log_f0), errors_of(log_f1 - log_f0)
    return [
        at(unlikely, np.searchsorted(unlikely[0], ALPHA)),
        *(at(errors, np.count_nonzero(log_f1 - log_f0 > math.log(odds))) for odds in ODDS),
        at(errors, np.searchsorted(errors[0], ALPHA)),
        at(errors, np.searchsorted(errors[0] - errors[1], 0)),
    ]


def save_rule(spec, reject):
    import yaml

    with open("peer.yaml", "w") as file:
        yaml.safe_dump(spec | {"reject": reject}, file)
