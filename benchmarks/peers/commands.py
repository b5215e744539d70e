"""What a SciPy user would write for sweep, roc, size and simulate."""

import numpy as np
from scipy import integrate, optimize, stats


def sweep(points):
    """Neyman-Pearson at 0.05 for normal(0, 1) against normal(mean, 2): one root search for each point."""

    def outside(radius, vertex):
        return stats.norm.cdf(vertex - radius) + stats.norm.sf(vertex + radius) - 0.05

    rows = []
    for mean in np.linspace(0.1, 5, points):
        vertex = -mean / 3
        radius = optimize.brentq(outside, 0, 20, args=(vertex,))
        rows.append(
            (mean, stats.norm.cdf(vertex + radius, mean, 2) - stats.norm.cdf(vertex - radius, mean, 2))
        )
    return rows


def roc():
    h0, h1 = stats.norm(0, 3), stats.norm(8, 3)
    cuts = np.linspace(24, -16, 330)
    area = integrate.quad(lambda x: h0.pdf(x) * h1.sf(x), -np.inf, np.inf)[0]
    return np.column_stack([h0.sf(cuts), h1.sf(cuts), cuts]).tolist(), area


def roc_of_counts(n, p0, p1):
    h0, h1 = stats.binom(n, p0), stats.binom(n, p1)
    cuts = np.arange(h1.isf(1e-15), h0.ppf(1e-15), -1)
    p_fa, p_detect = h0.sf(cuts), h1.sf(cuts)
    return np.trapezoid(p_detect, p_fa)


def _first_and_stable(enough):
    return np.argmax(enough) + 1, np.flatnonzero(~enough)[-1] + 2


def size(p0, p1, largest):
    """Every size up to `largest`, for a power of 0.8 at 0.05."""
    n = np.arange(1, largest + 1)
    return _first_and_stable(stats.binom.sf(stats.binom.isf(0.05, n, p0), n, p1) >= 0.8)


def size_by_likelihood(p0, p1, largest):
    """Likewise for the two-sided test of `binomtest`, with counts under 200."""
    n, x = np.arange(1, largest + 1)[:, None], np.arange(200)
    masses = stats.binom.pmf(x, n, p0)
    order = np.argsort(masses, axis=1)
    quiet = np.cumsum(np.take_along_axis(masses, order, axis=1), axis=1) > 0.05
    return _first_and_stable((stats.binom.pmf(order, n, p1) * quiet).sum(axis=1) <= 0.2)


def simulate(trials):
    random = np.random.default_rng(0)
    clean, smoky = random.normal(0, 3, trials), random.normal(8, 3, trials)
    return [
        (errors / trials, stats.binomtest(errors, trials).proportion_ci(0.999))
        for cut in (4, 7.3125, 2.9115, 4)
        for errors in (np.count_nonzero(clean > cut), np.count_nonzero(smoky <= cut))
    ]
