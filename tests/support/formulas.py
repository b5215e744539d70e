"""Each family as a textbook writes it, in mpmath, sharing nothing with the package."""

import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import mpmath as mp

DIGITS = 45


class Truth(NamedTuple):
    density: Callable
    lower: Callable  # P(X <= x)
    upper: Callable  # P(X > x)


def area(density, x, end):
    """The integral from x out to an end, in steps that follow the density's own rate of decay."""
    side, height = mp.sign(end - x), density(x)
    room = abs(end - x)
    nudge = min(abs(x) or 1, room) * mp.mpf(10) ** -20
    decay = abs(mp.log(density(x + side * nudge) / height)) / nudge
    step = min(1 / decay if decay else mp.inf, room, abs(x) or 1)
    while density(x + side * step / 2) < height / 10:
        step /= 2
    knots = [0, *(k for k in (1, 4, 16, 64, 256) if k * step < room), room / step]
    return mp.quad(lambda u: density(x + side * u * step) / height, knots, maxdegree=6) * height * step


def integrated(density, low, middle, high):
    def lower(x):
        return area(density, x, low) if x <= middle else 1 - area(density, x, high)

    def upper(x):
        return area(density, x, high) if x > middle else 1 - area(density, x, low)

    return Truth(density, lower, upper)


def normal(mean, sd):
    return Truth(
        lambda x: mp.npdf(x, mean, sd), lambda x: mp.ncdf(x, mean, sd), lambda x: mp.ncdf(-x, -mean, sd)
    )


def lognormal(mu, sigma):
    log = normal(mu, sigma)
    return Truth(
        lambda x: log.density(mp.log(x)) / x, lambda x: log.lower(mp.log(x)), lambda x: log.upper(mp.log(x))
    )


def gamma(shape, rate):
    constant = shape * mp.log(rate) - mp.loggamma(shape)

    def density(x):
        return mp.exp(constant + (shape - 1) * mp.log(x) - rate * x) if x > 0 else mp.mpf(0)

    if shape > 500:
        return integrated(density, 0, shape / rate, mp.inf)
    return Truth(
        density,
        lambda x: mp.gammainc(shape, 0, rate * x, regularized=True),
        lambda x: mp.gammainc(shape, rate * x, mp.inf, regularized=True),
    )


def exponential(rate):
    return weibull(1, 1 / rate)


def chi2(df, nc=0):
    if not nc:
        return gamma(df / 2, mp.mpf(0.5))

    def density(x):
        if x <= 0:
            return mp.mpf(0)
        return (
            mp.exp(-(x + nc) / 2) / 2 * (x / nc) ** (df / 4 - 0.5) * mp.besseli(df / 2 - 1, mp.sqrt(nc * x))
        )

    return integrated(density, 0, df + nc, mp.inf)


def poisson_mixture(mean, term, step=1):
    """The sum of term(j) over j = 0, step, 2 step, ..., with Poisson weights."""
    total, j = mp.mpf(0), mp.mpf(0)
    while True:
        added = mp.exp(j * mp.log(mean) - mean - mp.loggamma(j + 1)) * term(j)
        total, j = total + added, j + step
        if j > mean and abs(added) < abs(total) * mp.eps:
            return total


def incomplete_beta(a, b, x):
    """I_x(a, b) by a series of positive terms."""
    return x**a * (1 - x) ** b / (a * mp.beta(a, b)) * mp.hyp2f1(a + b, 1, a + 1, x)


def f(df1, df2, nc=0):
    a, b = df1 / 2, df2 / 2

    def mixed(term):
        return poisson_mixture(nc / 2, term) if nc else term(0)

    def density(x):
        odds = x * a / b
        return mixed(lambda j: odds ** (a + j) / (1 + odds) ** (a + j + b) / mp.beta(a + j, b)) / x

    return Truth(
        density,
        lambda x: mixed(lambda j: incomplete_beta(a + j, b, a * x / (a * x + b))),
        lambda x: mixed(lambda j: incomplete_beta(b, a + j, b / (a * x + b))),
    )


def noncentral_t(df, nc):
    """The density by a parabolic cylinder function, and the tails by Lenth's series in many more digits."""

    def density(x):
        mu = nc * x / mp.sqrt(df + x * x)
        central = t(df).density(x) * mp.exp(mu * mu / 4 - nc * nc / 2)
        return central * mp.pcfd(-df - 1, -mu) / mp.pcfd(-df - 1, 0)

    def beyond(x, nc):
        """P(T > x) for x > 0."""
        with mp.workdps(DIGITS + 10):
            y = df / (df + x * x)

            def term(j):
                return mp.sign(nc) ** int(2 * j) * incomplete_beta(df / 2, j + 0.5, y)

            return poisson_mixture(nc * nc / 2, term, 0.5) / 2

    def upper(x, nc):
        with mp.workdps(DIGITS + 10):
            return beyond(x, nc) if x > 0 else 1 - beyond(-x, -nc)

    return Truth(density, lambda x: upper(-x, -nc), lambda x: upper(x, nc))


def t(df, loc=0, scale=1, nc=0):
    if nc:
        assert (loc, scale) == (0, 1)
        return noncentral_t(df, nc)
    peak = 1 / (mp.sqrt(df) * mp.beta(df / 2, 0.5) * scale)

    def density(x):
        return peak * (1 + ((x - loc) / scale) ** 2 / df) ** (-(df + 1) / 2)

    def upper(x):
        z = (x - loc) / scale
        tail = mp.betainc(df / 2, 0.5, 0, df / (df + z * z), regularized=True) / 2
        return tail if z > 0 else 1 - tail

    return (
        integrated(density, -mp.inf, loc, mp.inf)
        if df > 100
        else Truth(density, lambda x: upper(2 * loc - x), upper)
    )


def cauchy(loc, scale):
    return t(mp.mpf(1), loc, scale)


def beta(a, b):
    constant = mp.loggamma(a + b) - mp.loggamma(a) - mp.loggamma(b)

    def density(x):
        return mp.exp(constant + (a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x)) if 0 < x < 1 else mp.mpf(0)

    if min(a, b) >= 1 and max(a, b) > 100:
        return integrated(density, 0, a / (a + b), 1)

    def upper(x):
        return mp.betainc(b, a, 0, 1 - x, regularized=True) if x > 1e-9 else 1 - lower(x)

    def lower(x):
        return mp.betainc(a, b, 0, x, regularized=True)

    return Truth(density, lower, upper)


def uniform(low, high):
    width = high - low
    return Truth(lambda x: 1 / width, lambda x: (x - low) / width, lambda x: (high - x) / width)


def laplace(loc, scale):
    def upper(x):
        return mp.exp((loc - x) / scale) / 2 if x > loc else 1 - mp.exp((x - loc) / scale) / 2

    return Truth(lambda x: mp.exp(-abs(x - loc) / scale) / 2 / scale, lambda x: upper(2 * loc - x), upper)


def weibull(shape, scale):
    return Truth(
        lambda x: shape / scale * (x / scale) ** (shape - 1) * mp.exp(-((x / scale) ** shape)),
        lambda x: -mp.expm1(-((x / scale) ** shape)),
        lambda x: mp.exp(-((x / scale) ** shape)),
    )


def rayleigh(sigma):
    return weibull(2, sigma * mp.sqrt(2))


def rice(nu, sigma):
    def density(x):
        return x / sigma**2 * mp.exp(-(x * x + nu * nu) / 2 / sigma**2) * mp.besseli(0, x * nu / sigma**2)

    return integrated(density, 0, nu + sigma, mp.inf)


def binomial(n, p):
    return Truth(
        lambda k: mp.binomial(n, k) * p**k * (1 - p) ** (n - k),
        lambda k: beta(k + 1, n - k).upper(p),
        lambda k: beta(k + 1, n - k).lower(p),
    )


def bernoulli(p):
    return Truth(lambda k: p if k else 1 - p, lambda k: 1 - p, lambda k: p)


def poisson(rate):
    return Truth(
        lambda k: mp.exp(k * mp.log(rate) - rate - mp.loggamma(k + 1)),
        lambda k: gamma(k + 1, 1).upper(rate),
        lambda k: gamma(k + 1, 1).lower(rate),
    )


def geometric(p):
    return Truth(lambda k: p * (1 - p) ** (k - 1), lambda k: 1 - (1 - p) ** k, lambda k: (1 - p) ** k)


def hypergeometric(population, successes, draws):
    def mass(k):
        return (
            mp.binomial(successes, k)
            * mp.binomial(population - successes, draws - k)
            / mp.binomial(population, draws)
        )

    def outward(k, step):
        total = mp.mpf(0)
        while (term := mass(k)) > total * mp.mpf(10) ** -20:
            total, k = total + term, k + step
        return total

    def upper(k):
        return outward(k + 1, 1) if k >= draws * successes / population else 1 - outward(k, -1)

    return Truth(
        mass, lambda k: outward(k, -1) if k < draws * successes / population else 1 - upper(k), upper
    )


def number(text):
    value = Fraction(text)
    return mp.mpf(value.numerator) / value.denominator


def truth(law):
    """For a shorthand with positional parameters, such as `normal(0, 3)`. Call it under `workdps`."""
    name, arguments = re.fullmatch(r"(\w+)\((.*)\)", law).groups()
    return globals()[name](*map(number, arguments.split(",")))
