"""The exact power of Fisher's two-sided test on equal arms, as a SciPy user works it out."""

from bisect import bisect_left

import numpy as np
from scipy import stats

ALPHA = 0.05


def fisher_power(p0, p1, n):
    """With equal arms the law of a table given its total is symmetric, so each tail gets alpha / 2."""
    x, y = (np.arange(stats.binom.ppf(1e-10, n, p), stats.binom.isf(1e-10, n, p) + 1) for p in (p0, p1))
    totals = np.arange(x[0] + y[0], x[-1] + y[-1] + 1)
    # The highest count that is significantly low, from the normal approximation and then exactly.
    sds = np.sqrt(totals * (2 * n - totals) / (2 * n - 1)) / 2
    critical = np.floor(totals / 2 + stats.norm.ppf(ALPHA / 2) * sds - 0.5)
    critical += stats.hypergeom.cdf(critical + 1, 2 * n, n, totals) <= ALPHA / 2
    critical -= stats.hypergeom.cdf(critical, 2 * n, n, totals) > ALPHA / 2
    rejects = np.minimum.outer(x, y) <= critical[(np.add.outer(x, y) - totals[0]).astype(int)]
    return stats.binom.pmf(x, n, p0) @ rejects @ stats.binom.pmf(y, n, p1)


def fisher_size(p0, p1, power=0.8):
    """By bisection near the textbook formula. It does not check that larger sizes hold the power."""
    z = stats.norm.isf(ALPHA / 2) + stats.norm.ppf(power)
    guess = int(z**2 * (p0 * (1 - p0) + p1 * (1 - p1)) / (p1 - p0) ** 2)
    sizes = range(guess, int(1.02 * guess) + 20)
    return sizes[bisect_left(sizes, True, key=lambda n: fisher_power(p0, p1, n) >= power)]
