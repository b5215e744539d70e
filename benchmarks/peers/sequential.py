"""Sequential tests as a NumPy user writes them: python sequential.py JOB ARGUMENT..."""

import json
import sys
from functools import partial

import numpy as np
from warm import print_seconds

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


def _rate_factor(events, expected):
    from scipy.special import gammaln

    return _report(expected + gammaln(events + 1) - (events + 1) * np.log1p(expected))


def _poisson(x, rate=3):
    return _rate_factor(np.cumsum(x), rate * np.arange(1, len(x) + 1))


def _exponential(x, rate=2):
    return _rate_factor(np.arange(1, len(x) + 1), rate * np.cumsum(x))


TESTS = {
    "sprt": _sprt,
    "normal": _normal,
    "bernoulli": _bernoulli,
    "poisson": _poisson,
    "exponential": _exponential,
}


def _peek(looks, alpha=0.05):
    """Armitage's recursion for the density of the running sum, with enough nodes for 6 digits."""
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri, roots_legendre

    nodes, weights = roots_legendre(10 + int(10 * np.sqrt(looks)))
    times = np.arange(1, looks + 1) / looks

    def walk(choose):
        sums, mass, spent, boundary = np.zeros(1), np.ones(1), 0, []
        for look in range(looks):

            def crossing(z, sums=sums, mass=mass, look=look):
                return 2 * mass @ ndtr(sums - z * np.sqrt(look + 1))

            boundary.append(choose(look, crossing))
            spent += crossing(boundary[-1])
            edge = min(boundary[-1], 8) * np.sqrt(look + 1)
            density = np.exp(-((edge * nodes[:, None] - sums) ** 2) / 2) @ mass / np.sqrt(2 * np.pi)
            sums, mass = edge * nodes, edge * weights * density
        return spent, boundary

    def shaped(shape):
        return shape * brentq(lambda c: walk(lambda k, _: c * shape[k])[0] - alpha, 1.9, 3.5, xtol=1e-7)

    def spending(spent):
        released = np.diff(spent, prepend=0)
        return walk(lambda k, crossing: brentq(lambda z: crossing(z) - released[k], 0, 50, xtol=1e-7))[1]

    return (
        walk(lambda *_: -ndtri(alpha / 2))[0],
        shaped(times**0),
        shaped(times**-0.5),
        spending(alpha * np.log1p((np.e - 1) * times)),
        spending(4 * ndtr(ndtri(alpha / 4) / np.sqrt(times))),
    )


def _inflation(boundary, power=0.9, alpha=0.05):
    """The largest sample that gives this power, over a fixed test's, by the same recursion with a drift."""
    from scipy.optimize import brentq
    from scipy.special import ndtr, ndtri, roots_legendre

    looks = len(boundary)
    nodes, weights = roots_legendre(10 + int(10 * np.sqrt(looks)))

    def shortfall(drift):
        sums, mass, crossed = np.zeros(1), np.ones(1), 0
        for edge in np.minimum(boundary, 8) * np.sqrt(np.arange(1, looks + 1)):
            crossed += mass @ ndtr(sums + drift - edge)
            density = np.exp(-((edge * nodes[:, None] - sums - drift) ** 2) / 2) @ mass / np.sqrt(2 * np.pi)
            sums, mass = edge * nodes, edge * weights * density
        return power - crossed

    fixed = (ndtri(power) - ndtri(alpha / 2)) / np.sqrt(looks)
    return (brentq(shortfall, fixed, 1.5 * fixed, xtol=1e-8) / fixed) ** 2


def _peek_with_power(looks):
    return [_inflation(boundary) for boundary in _peek(looks)[1:]]


def peek(looks):
    print(*_peek(int(looks)))


def peek_with_power(looks):
    print(*_peek_with_power(int(looks)))


def monitor(test, path, column):
    import polars as pl

    print(*TESTS[test](pl.read_csv(path, columns=[column])[column].to_numpy()))


def time_peek(library, looks):
    import hyptool

    print_seconds(partial(partial(hyptool.peek, tail="two") if library == "hyptool" else _peek, int(looks)))


def time_peek_with_power(library, looks):
    import hyptool

    ours = partial(hyptool.peek, tail="two", power=0.9)
    print_seconds(partial(ours if library == "hyptool" else _peek_with_power, int(looks)))


def time_monitor(library, test, count, spec):
    import hyptool

    random = np.random.default_rng(1)
    x = {
        "bernoulli": partial(random.binomial, 1, 0.02),
        "poisson": partial(random.poisson, 3),
        "exponential": partial(random.exponential, 1 / 2),
    }.get(test, random.standard_normal)(int(count))
    spec = json.loads(spec)
    print_seconds(partial(hyptool.monitor, spec, x) if library == "hyptool" else partial(TESTS[test], x))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
