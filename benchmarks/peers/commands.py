"""What a SciPy user would write for sweep, roc, size, simulate and sample: commands.py JOB [ARGUMENT]..."""

import sys
import time

import numpy as np


def sweep(points):
    """Neyman-Pearson at 0.05 for normal(0, 1) against normal(mean, 2): one root search for each point."""
    from scipy import optimize, stats

    def outside(radius, vertex):
        return stats.norm.cdf(vertex - radius) + stats.norm.sf(vertex + radius) - 0.05

    for mean in np.linspace(0.1, 5, int(points)):
        vertex = -mean / 3
        radius = optimize.brentq(outside, 0, 20, args=(vertex,))
        print(mean, stats.norm.cdf(vertex + radius, mean, 2) - stats.norm.cdf(vertex - radius, mean, 2))


def roc():
    from scipy import integrate, stats

    h0, h1 = stats.norm(0, 3), stats.norm(8, 3)
    cuts = np.linspace(24, -16, 330)
    np.savetxt(sys.stdout, np.column_stack([h0.sf(cuts), h1.sf(cuts), cuts]))
    print(integrate.quad(lambda x: h0.pdf(x) * h1.sf(x), -np.inf, np.inf)[0])


def size(p0, p1, largest):
    """Every size up to `largest`, for a power of 0.8 at 0.05."""
    from scipy import stats

    n = np.arange(1, int(largest) + 1)
    enough = stats.binom.sf(stats.binom.isf(0.05, n, float(p0)), n, float(p1)) >= 0.8
    print(n[enough][0], n[~enough][-1] + 1)


def simulate(trials):
    from scipy import stats

    random, trials = np.random.default_rng(0), int(trials)
    clean, smoky = random.normal(0, 3, trials), random.normal(8, 3, trials)
    for cut in (4, 7.3125, 2.9115, 4):
        for errors in (np.count_nonzero(clean > cut), np.count_nonzero(smoky <= cut)):
            print(errors / trials, stats.binomtest(errors, trials).proportion_ci(0.999))


def function(library, points):
    """Prints the seconds that the sweep takes, once its library is loaded."""
    import contextlib
    import io

    if library == "scipy":
        import scipy.optimize
        import scipy.stats  # noqa: F401

        def work():
            with contextlib.redirect_stdout(io.StringIO()):
                sweep(points)
    else:
        from hyptool import sweep as swept

        def work():
            spec = {"h0": "normal(0, 1)", "h1": "normal(1, 2)", "alpha": 0.05}
            swept(spec, f"h1.mean=0.1:5:{points}", "neyman-pearson")

    start = time.perf_counter()
    work()
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
