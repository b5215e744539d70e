"""Random hypotheses, both as a spec writes them and as SciPy's laws."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from tests.support.brute import short


class Mixture:
    def __init__(self, share, first, second):
        self.parts = [(1 - share, first), (share, second)]
        self.discrete = is_discrete(first)

    def rvs(self, size, random_state):
        (_, first), (share, second) = self.parts
        x = first.rvs(size, random_state=random_state)
        replaced = random_state.random(size) < share
        x[replaced] = second.rvs(replaced.sum(), random_state=random_state)
        return x

    def logpdf(self, x):
        return np.logaddexp(*(math.log(share) + log_density(law, x) for share, law in self.parts))

    def mean(self):
        return sum(share * law.mean() for share, law in self.parts)

    def var(self):
        return sum(share * (law.var() + (law.mean() - self.mean()) ** 2) for share, law in self.parts)


class PoissonOfUniform:
    """A Poisson count whose rate is uniform from 0 to `high`."""

    discrete = True

    def __init__(self, high):
        self.high = high

    def rvs(self, size, random_state):
        return random_state.poisson(random_state.uniform(0, self.high, size))

    def logpdf(self, x):
        return np.log(special.gammainc(x + 1, self.high) / self.high)

    def mean(self):
        return self.high / 2

    def var(self):
        return self.high / 2 + self.high**2 / 12


def is_discrete(law):
    return getattr(law, "discrete", hasattr(law, "pmf"))


def log_density(law, x):
    if not is_discrete(law):
        return law.logpdf(x)
    at_counts = law.logpmf if hasattr(law, "pmf") else law.logpdf
    return at_counts(np.arange(x.max() + 1))[x]


# The hypotheses differ in a, which is from 0.6 to 8, and share b, which is from 0.7 to 3.
SYMMETRIC = {
    "normal({a}, {b} / 2)": lambda a, b: stats.norm(a, b / 2),
    "normal(100 - 10 * {a}, var=50 * {b})": lambda a, b: stats.norm(100 - 10 * a, math.sqrt(50 * b)),
    "normal({a}, sqrt({a}) / {b})": lambda a, b: stats.norm(a, math.sqrt(a) / b),
    "normal({b}, {a})": lambda a, b: stats.norm(b, a),
    "laplace({a}, {b} / 2)": lambda a, b: stats.laplace(a, b / 2),
    "laplace(0, {a})": lambda a, b: stats.laplace(0, a),
    "t(2 + {b}, {a}, 1)": lambda a, b: stats.t(2 + b, a),
    "uniform(0, {a} + {b})": lambda a, b: stats.uniform(0, a + b),
    "scipy.logistic(loc={a}, scale={b} / 3)": lambda a, b: stats.logistic(a, b / 3),
    "normal(normal({a}, 0.5), {b} / 2)": lambda a, b: stats.norm(a, math.hypot(0.5, b / 2)),
    "mixture([normal({a}, 1), normal({a}, 1 + {b})], [0.9, 0.1])": lambda a, b: Mixture(
        0.1, stats.norm(a), stats.norm(a, 1 + b)
    ),
}
SKEWED = {
    "gamma({a} * {b}, 1)": lambda a, b: stats.gamma(a * b),
    "gamma({b}, scale={a})": lambda a, b: stats.gamma(b, scale=a),
    "exponential({a})": lambda a, b: stats.expon(scale=1 / a),
    "lognormal(log({a}), {b} / 3)": lambda a, b: stats.lognorm(b / 3, scale=a),
    "beta({a}, 1 + {b})": lambda a, b: stats.beta(a, 1 + b),
    "weibull({b}, {a})": lambda a, b: stats.weibull_min(b, scale=a),
    "rayleigh({a})": lambda a, b: stats.rayleigh(scale=a),
    "rice({a}, {b} / 2)": lambda a, b: stats.rice(2 * a / b, scale=b / 2),
    "chi2(2, nc={a}^2)": lambda a, b: stats.ncx2(2, a * a),
    "chi2(2, nc=exponential(mean={a}^2))": lambda a, b: stats.expon(scale=2 + a * a),
    "exponential(gamma(3 + {b}, {a}))": lambda a, b: stats.lomax(3 + b, scale=a),
    "normal(exponential(mean={a}), {b} / 2)": lambda a, b: stats.exponnorm(2 * a / b, scale=b / 2),
    "mixture([normal(0, 1), normal(2 * {a}, {b} / 2)], [0.6, 0.4])": lambda a, b: Mixture(
        0.4, stats.norm(), stats.norm(2 * a, b / 2)
    ),
    "mixture([normal(0, 1), normal(1 + {b}, 1)], [1 - {a} / 9, {a} / 9])": lambda a, b: Mixture(
        a / 9, stats.norm(), stats.norm(1 + b)
    ),
}
COUNTS = {
    "poisson({a})": lambda a, b: stats.poisson(a),
    "poisson(10 * {b} + 4 * {a})": lambda a, b: stats.poisson(10 * b + 4 * a),
    "binomial(12, {a} / 10)": lambda a, b: stats.binom(12, a / 10),
    "bernoulli({a} / 9)": lambda a, b: stats.bernoulli(a / 9),
    "geometric({a} / 9)": lambda a, b: stats.geom(a / 9),
    "poisson(gamma(2 * {b}, scale={a}))": lambda a, b: stats.nbinom(2 * b, 1 / (1 + a)),
    "poisson(uniform(0, 3 * {a}))": lambda a, b: PoissonOfUniform(3 * a),
    "binomial(10, beta({a}, 2 * {b}))": lambda a, b: stats.betabinom(10, a, 2 * b),
    "table({{0: 1 - {a} / 9, 1: {a} / 12, 3: {a} / 36}})": lambda a, b: stats.rv_discrete(
        values=([0, 1, 3], [1 - a / 9, a / 12, a / 36])
    )(),
    "mixture([poisson(0), poisson({a} * {b})], [0.3, 0.7])": lambda a, b: Mixture(
        0.7, stats.poisson(0), stats.poisson(a * b)
    ),
}
FAMILIES = SYMMETRIC | SKEWED | COUNTS


def pick(random, options):
    options = list(options)
    return options[random.integers(len(options))]


def random_levels(random, count):
    """Values of a, far enough apart to be told from each other, in random order."""
    ratio = random.uniform(1.6, 3) if count == 2 else random.uniform(3.5, 6.5) ** (1 / (count - 1))
    levels = random.uniform(0.6, 1.2) * ratio ** random.permutation(count)
    return [round(float(level), 2) for level in levels]


@dataclass
class Scenario:
    """`laws` has, for each hypothesis, the law of each feature. `spec` says the same."""

    spec: dict
    laws: list
    random: np.random.Generator

    @property
    def samples(self):
        return self.spec.get("samples", 1)

    @property
    def discrete(self):
        return is_discrete(self.laws[0][0])

    @property
    def draws_per_step(self):
        return self.samples * len(self.laws[0])

    def draw(self, hypothesis, steps):
        """For each feature, the observations of so many steps."""
        return [law.rvs(self.samples * steps, random_state=self.random) for law in self.laws[hypothesis]]

    def log_likelihood(self, hypothesis, drawn):
        with np.errstate(divide="ignore"):
            terms = sum(map(log_density, self.laws[hypothesis], drawn))
        return terms.reshape(self.samples, -1).sum(axis=0)

    def statistic(self, name, drawn):
        if name == "llr":
            return self.log_likelihood(1, drawn) - self.log_likelihood(0, drawn)
        total = drawn[0].reshape(self.samples, -1).sum(axis=0)
        return total / self.samples if name == "mean" else total

    def reading(self, drawn):
        """A step's x: the sum of counts, or else the mean."""
        return self.statistic("sum" if self.discrete else "mean", drawn)

    def moments_of_reading(self, hypothesis):
        (law,), scale = self.laws[hypothesis], self.samples if self.discrete else 1
        return float(scale * law.mean()), scale * math.sqrt(law.var() / self.samples)


def random_laws(random, count, families=FAMILIES):
    """The texts of so many laws of one family, and SciPy's laws."""
    text, b = pick(random, families), short(random, 0.7, 3)
    levels = random_levels(random, count)
    return [text.format(a=a, b=b) for a in levels], [families[text](a, b) for a in levels]


def random_mvnormals(random, count):
    columns = pick(random, [2, 2, 3])

    def covariance():
        root = np.eye(columns) + np.tril(random.integers(-4, 7, (columns, columns))) / 10
        return (root @ root.T).round(2).tolist()

    shared = covariance() if random.random() < 0.7 else None
    means = (random.integers(-15, 16, (count, columns)) / 10).tolist()
    texts = [{"dist": "mvnormal", "mean": mean, "cov": shared or covariance()} for mean in means]
    return texts, [stats.multivariate_normal(text["mean"], text["cov"]) for text in texts]


def random_samples(random):
    return pick(random, [1, 1, 1, 1, 2, 3, 5])


def one_variable(random, families=FAMILIES):
    (h0, h1), laws = random_laws(random, 2, families)
    return Scenario({"h0": h0, "h1": h1, "samples": random_samples(random)}, [[law] for law in laws], random)


def any_pair(random):
    """Two hypotheses: of one variable, of independent features, or of correlated columns."""
    chance = random.random()
    if chance < 0.8:
        return one_variable(random)
    if chance < 0.85:
        (h0, h1), laws = random_mvnormals(random, 2)
        return Scenario({"h0": h0, "h1": h1}, [[law] for law in laws], random)
    texts, laws = zip(*(random_laws(random, 2) for _ in range(random.integers(2, 4))), strict=True)
    features = {f"f{number}": {"h0": h0, "h1": h1} for number, (h0, h1) in enumerate(texts)}
    return Scenario({"features": features}, list(zip(*laws, strict=True)), random)


def many_hypotheses(random):
    count = int(random.integers(3, 6))
    texts, laws = (random_mvnormals if random.random() < 0.25 else random_laws)(random, count)
    spec = {"hypotheses": dict(zip("abcde", texts, strict=False)), "samples": random_samples(random)}
    return Scenario(spec, [[law] for law in laws], random)
