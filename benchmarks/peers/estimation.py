"""Estimates as a SciPy user writes them: python estimation.py JOB ARGUMENT..."""

import sys
from functools import partial

import numpy as np
from warm import print_seconds

FUNCTIONS = {"log": np.log, "payoff": lambda theta: max(0, 100 * theta - 30)}


def _intervals(successes, failures):
    from scipy import optimize, stats

    posterior = stats.beta(successes + 1, failures + 1)
    shortest = optimize.minimize_scalar(
        lambda p: posterior.ppf(p + 0.95) - posterior.ppf(p), bounds=(0, 0.05)
    )
    return (
        posterior.interval(0.95),
        posterior.ppf([shortest.x, shortest.x + 0.95]),
        stats.binomtest(successes, successes + failures).proportion_ci(),
    )


def _proportion(name):
    from scipy.stats import beta

    posterior = beta(53, 69)
    return *_intervals(52, 68), posterior.expect(FUNCTIONS[name]), posterior.expect(beta(47, 85).cdf)


def _flips(flips):
    successes = int(flips.sum())
    return _intervals(successes, len(flips) - successes)


def _mean(values):
    blocks = np.array_split(np.random.default_rng(0).permutation(values), 25)
    return values.mean(), np.median([block.mean() for block in blocks])


def _column(path, column):
    import polars as pl

    return pl.read_csv(path, columns=[column])[column].to_numpy()


def proportion(name):
    print(*_proportion(name))


def proportion_of_column(path, column):
    print(*_flips(_column(path, column)))


def mean_of_column(path, column):
    print(*_mean(_column(path, column)))


def function(library, job, argument, text=None):
    import hyptool

    random = np.random.default_rng(1)
    if job == "mean":
        values = random.standard_t(3, int(argument))
        ours, peer = partial(hyptool.estimate_mean, values), partial(_mean, values)
    elif job == "flips":
        flips = random.random(int(argument)) < 0.3
        ours, peer = partial(hyptool.estimate_proportion, flips=flips), partial(_flips, flips)
    else:
        ours = partial(hyptool.estimate_proportion, successes=52, failures=68, versus=(46, 130), expect=text)
        peer = partial(_proportion, argument)
    print_seconds(ours if library == "hyptool" else peer)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
