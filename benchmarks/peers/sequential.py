"""Sequential tests as a NumPy user writes them: python sequential.py JOB ARGUMENT..."""

import sys
import time

import numpy as np

ALPHA = 1e-6


def _report(llr):
    crossed = np.flatnonzero(llr >= -np.log(ALPHA))
    samples = crossed[0] + 1 if len(crossed) else len(llr)
    return samples, min(1, np.exp(-llr[:samples].max()))


def _sprt(z):
    from scipy.stats import norm

    return _report(np.cumsum(norm.logpdf(z, 1) - norm.logpdf(z)))


def _normal(z):
    from scipy.special import log_ndtr

    precision = np.arange(2, len(z) + 2)
    score = np.cumsum(z) / np.sqrt(precision)
    return _report(np.log(2 / np.sqrt(precision)) + score**2 / 2 + log_ndtr(-score))


def _bernoulli(x, p=0.02):
    from scipy.special import betaln

    ones = np.cumsum(x)
    zeros = np.arange(1, len(x) + 1) - ones
    return _report(betaln(ones + 1, zeros + 1) - ones * np.log(p) - zeros * np.log1p(-p))


TESTS = {"sprt": _sprt, "normal": _normal, "bernoulli": _bernoulli}


def monitor(test, path, column):
    import polars as pl

    print(*TESTS[test](pl.read_csv(path, columns=[column])[column].to_numpy()))


def function(library, count):
    """Prints the seconds that the left-tailed normal mixture takes, once warm."""
    z = np.random.default_rng(1).standard_normal(int(count))
    run = _normal
    if library == "hyptool":
        import hyptool

        def run(z):
            return hyptool.monitor({"h0": "normal(0, 1)", "alpha": ALPHA, "tail": "left"}, z)

    run(z[:10])
    start = time.perf_counter()
    run(z)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
