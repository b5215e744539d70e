"""The laws and depths at which tails are measured, for the tests and for the accuracy table."""

import math

import mpmath as mp
import numpy as np

from hyptool.numerics.roots import Bracket, find_root
from hyptool.spec.laws import parse_law
from tests.support.formulas import DIGITS, truth

DEPTHS = (0.5, 2, 5, 12, 40, 250, 1000)  # a tail of 10^-depth
LAWS = {
    "normal": ["0, 1", "1e7, 0.3", "0, 1e-12"],
    "lognormal": ["0, 1", "3, 0.01", "-20, 8"],
    "exponential": ["1", "1e12"],
    "gamma": ["0.2, 1", "2.5, 3", "80, 0.1", "1e4, 1", "1e9, 1e9"],
    "chi2": ["1", "7", "2, 3", "9, 400", "60, 2", "4, 1e6", "540, 15"],
    "t": ["0.5", "3, 2, 5", "7, 0, 1, 2.5", "30", "500", "1e8", "0.4, 0, 1, -1"],
    "f": ["2, 32", "3, 12, 4", "0.5, 1", "1, 200", "0.1, 3, 0.01", "60, 7, 2"],
    "beta": ["0.5, 0.5", "2, 5", "0.3, 40", "900, 30", "1e9, 3e9"],
    "uniform": ["0, 1", "-5, 1e-3"],
    "laplace": ["0, 1", "1e6, 0.5"],
    "cauchy": ["0, 1", "-3, 1e-12"],
    "rayleigh": ["1", "1e-12"],
    "rice": ["0.1, 1", "4, 1", "300, 2"],
    "weibull": ["0.7, 2", "3, 2", "50, 1e4"],
    "bernoulli": ["0.3", "1e-40"],
    "binomial": ["20, 1/6", "1e4, 4e-5", "5000, 0.999", "1e9, 0.5001", "1e9, 3e-9"],
    "poisson": ["1e-3", "5", "700", "1e9"],
    "geometric": ["0.2", "1e-9"],
    "hypergeometric": ["500, 40, 50", "1e9, 1e7, 3000", "20000, 9000, 5000"],
}
# The largest relative error allowed. Parameters of 1e9 magnify the rounding of x some 100,000 times.
BUDGETS = {"gamma": 2e-10, "beta": 3e-10, "binomial": 2e-10, "weibull": 2e-11, "any other": 3e-12}


def probes(law):
    """Points (x, is_upper) inside the support, at each depth on each side."""
    targets = -math.log(10) * np.array(DEPTHS)
    points = set()
    for upper, sign in ((False, 1), (True, -1)):
        everywhere = Bracket(np.full(len(DEPTHS), -1e300), 1e300, -np.inf, np.inf)
        found = find_root(
            lambda x, upper=upper, sign=sign: sign * (law.log_tails(x)[upper] - targets), everywhere
        )
        for x in np.floor(found.low) if law.discrete else found.low:
            inside = law.support[0] - law.discrete < x < law.support[1]
            resolved = 1e-280 < abs(x) < 1e280 and all(abs(x - end) > 1e-6 * abs(x) for end in law.support)
            if inside and (law.discrete or resolved):
                points.add((float(x), upper))
    return sorted(points)


def measurements(family):
    """For each probe: the shorthand, the law, x, the side, and the true logs of the tail and density."""
    for arguments in LAWS[family]:
        text = f"{family}({arguments})"
        law = parse_law(text, "law")
        for x, upper in probes(law):
            with mp.workdps(DIGITS):
                exact = truth(text)
                tail = exact.upper if upper else exact.lower
                logs = float(mp.log(tail(mp.mpf(x)))), float(mp.log(exact.density(mp.mpf(x))))
            yield text, law, x, upper, *logs
