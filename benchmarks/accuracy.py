"""The worst relative error of each family's tails against mpmath: `python -m benchmarks.accuracy`."""

import math
import warnings
from fractions import Fraction

import numpy as np
from scipy import stats

from tests.support.accuracy import LAWS, measurements

IN_SCIPY = {
    "normal": stats.norm,
    "lognormal": lambda mu, sigma: stats.lognorm(sigma, scale=math.exp(mu)),
    "exponential": lambda rate: stats.expon(scale=1 / rate),
    "gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "chi2": lambda df, nc=0: stats.ncx2(df, nc) if nc else stats.chi2(df),
    "t": lambda df, loc=0, scale=1, nc=0: stats.nct(df, nc, loc, scale) if nc else stats.t(df, loc, scale),
    "f": lambda df1, df2, nc=0: stats.ncf(df1, df2, nc) if nc else stats.f(df1, df2),
    "uniform": lambda low, high: stats.uniform(low, high - low),
    "rayleigh": lambda sigma: stats.rayleigh(scale=sigma),
    "rice": lambda nu, sigma: stats.rice(nu / sigma, scale=sigma),
    "weibull": lambda shape, scale: stats.weibull_min(shape, scale=scale),
    "binomial": stats.binom,
    "geometric": stats.geom,
    "hypergeometric": stats.hypergeom,
}


def scipy_log_tail(family, text, x, upper):
    values = [Fraction(part) for part in text[len(family) + 1 : -1].split(",")]
    values = [int(value) if value.denominator == 1 else float(value) for value in values]
    law = (IN_SCIPY.get(family) or getattr(stats, family))(*values)
    with warnings.catch_warnings(action="ignore"):
        return law.logsf(x) if upper else law.logcdf(x)


print(
    "| family | points | hyptool | SciPy, where it answers | points that SciPy loses |\n|---|--:|--:|--:|--:|"
)
for family in LAWS:
    ours, theirs = [], []
    for text, law, x, upper, log_tail, _ in measurements(family):
        ours.append(abs(law.log_tails(np.array([x]))[upper][0] - log_tail))
        theirs.append(abs(scipy_log_tail(family, text, x, upper) - log_tail))
    answered = [math.expm1(error) for error in theirs if error < 1]
    worst = (f"{max(*errors, 1e-16):.0e}" for errors in (ours, answered))
    print(f"| {family} | {len(ours)} | {' | '.join(worst)} | {len(theirs) - len(answered)} |", flush=True)
