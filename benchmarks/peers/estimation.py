"""Estimates as a SciPy user writes them: python estimation.py JOB ARGUMENT..."""

import sys
import time

import numpy as np


def _proportion(successes, failures):
    from scipy import optimize, stats

    posterior, other = stats.beta(successes + 1, failures + 1), stats.beta(47, 85)
    shortest = optimize.minimize_scalar(
        lambda p: posterior.ppf(p + 0.95) - posterior.ppf(p), bounds=(0, 0.05)
    )
    return (
        posterior.interval(0.95),
        posterior.ppf([shortest.x, shortest.x + 0.95]),
        stats.binomtest(successes, successes + failures).proportion_ci(),
        posterior.expect(np.log),
        posterior.expect(other.cdf),
    )


def _mean(values):
    blocks = np.array_split(np.random.default_rng(0).permutation(values), 25)
    return values.mean(), np.median([block.mean() for block in blocks])


def proportion(successes, failures):
    print(*_proportion(int(successes), int(failures)))


def mean(path, column):
    import polars as pl

    print(*_mean(pl.read_csv(path, columns=[column])[column].to_numpy()))


def function(library, name):
    """Prints the seconds of one call, once warm."""
    import hyptool

    values = np.random.default_rng(1).standard_t(3, 10_000_000 if name == "mean" else 0)
    run = {
        ("hyptool", "mean"): lambda: hyptool.estimate_mean(values),
        ("peer", "mean"): lambda: _mean(values),
        ("hyptool", "proportion"): lambda: hyptool.estimate_proportion(
            successes=52, failures=68, versus=(46, 130), expect="log(theta)"
        ),
        ("peer", "proportion"): lambda: _proportion(52, 68),
    }[library, name]
    run()
    start = time.perf_counter()
    run()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
