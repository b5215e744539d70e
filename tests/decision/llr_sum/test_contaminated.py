"""Both hypotheses share a contaminating component, so log L piles up beside 0."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import hyptool
from tests.support.effort import recorded_effort

OUTLIERS = {
    "uniform(-50, 50)": stats.uniform(-50, 100),
    "normal(0, 10)": stats.norm(0, 10),
    "cauchy(0, 1)": stats.cauchy(),
}
FAR = 30  # past this, log L is 0 to over 100 decimals


class Contaminated:
    """The truth, by nested quadrature and by simulation."""

    def __init__(self, outliers, share, shift):
        self.outliers, self.share, self.shift = OUTLIERS[outliers], share, shift
        self.spec = {
            h: {"dist": "mixture", "of": [f"normal({mean}, 1)", outliers], "weights": [1 - share, share]}
            for h, mean in (("h0", 0), ("h1", shift))
        }
        x = np.linspace(-6, shift + 6, 1000)
        slopes = np.sign(np.diff(self.llr(x)))
        turns = [
            optimize.minimize_scalar(lambda x, s=slopes[k]: -s * self.llr(x), bracket=tuple(x[k : k + 3])).x
            for k in np.flatnonzero(np.diff(slopes))
        ]
        self.ends = np.array([-FAR, *turns, FAR])  # of the monotone pieces
        self.rises = np.diff(self.llr(self.ends))[:, None] > 0

    def density(self, x, h):
        normal = np.exp(-((x - h * self.shift) ** 2) / 2) / np.sqrt(2 * np.pi)
        return (1 - self.share) * normal + self.share * self.outliers.pdf(x)

    def cdf(self, x, h):
        return (1 - self.share) * special.ndtr(x - h * self.shift) + self.share * self.outliers.cdf(x)

    def llr(self, x):
        gain = np.exp(-((x - self.shift) ** 2) / 2) - np.exp(-(x**2) / 2)
        return np.log1p((1 - self.share) * gain / np.sqrt(2 * np.pi) / self.density(x, 0))

    def crossings(self, level):
        """In each monotone piece, by bisection."""
        low, high = self.ends[:-1, None], self.ends[1:, None]
        for _ in range(52):
            middle = (low + high) / 2
            past = (self.llr(middle) > level) == self.rises
            low, high = np.where(past, low, middle), np.where(past, middle, high)
        return low

    def one_above(self, level, h):
        cuts, ends = self.cdf(self.crossings(level), h), self.cdf(self.ends, h)[:, None]
        inside = np.where(self.rises, ends[1:] - cuts, cuts - ends[:-1]).sum(axis=0)
        return inside + (level < 0) * (ends[0] + 1 - ends[-1])

    def two_above(self, t, h):
        """The tanh-sinh rule, between the points at which the inner tail is singular."""
        singular = self.crossings(t - np.append(self.llr(self.ends[1:-1]), 0))
        edges = np.unique(np.concatenate([singular.ravel(), self.ends, np.arange(-12, 17), [-20, 22]]))
        u = np.arange(-36, 37) / 12
        nodes = np.tanh(np.pi / 2 * np.sinh(u))
        weights = np.pi / 24 * np.cosh(u) / np.cosh(np.pi / 2 * np.sinh(u)) ** 2
        half = np.diff(edges)[:, None] / 2
        x, w = (edges[:-1, None] + half * (1 + nodes)).ravel(), (half * weights).ravel()
        outside = self.cdf(-FAR, h) + 1 - self.cdf(FAR, h)
        inside = (w * self.density(x, h)) @ self.one_above(t - self.llr(x), h)
        return inside + outside * self.one_above(np.array([t]), h)[0]

    def draw(self, h, size, random):
        outliers = self.outliers.rvs(size, random_state=random)
        return np.where(random.random(size) < self.share, outliers, random.normal(h * self.shift, 1, size))


def rates(design, above):
    """P_FA and P_Miss of a rule "llr > cut", where a cut on the pile at 0 is clear of it by 1e-9."""
    (region,) = design.reject
    chances = above(region.low or (-1e-9 if region.low_closed else 1e-9))
    for coin in design.randomize:
        chances = chances + float(coin.probability) * (above(coin.low or -1e-9) - chances)
    return [chances[0], 1 - chances[1]]


@pytest.mark.parametrize(
    "case",
    [
        ("uniform(-50, 50)", 0.01, 1),
        ("normal(0, 10)", 0.1, 5),
        ("normal(0, 10)", 0.006, 2.7),
        ("cauchy(0, 1)", 0.001, 0.5),
    ],
)
def test_two_samples_against_nested_quadrature(case, caplog):
    truth = Contaminated(*case)
    with recorded_effort(caplog) as effort:
        designs = hyptool.design(truth.spec | {"samples": 2, "alpha": 0.05}).designs
    for design in designs:
        expected = rates(design, lambda t: np.array([truth.two_above(t, h) for h in (0, 1)]))
        assert [design.p_fa, design.p_miss] == pytest.approx(expected, rel=design.relative_error, abs=0)
        assert design.relative_error < 1e-6
    assert max(effort.grid_sizes) <= 1 << 16


@pytest.mark.parametrize("samples", [3, 5])
def test_more_samples_against_simulation(samples):
    truth, random, draws = Contaminated("uniform(-50, 50)", 0.1, 5), np.random.default_rng(1), 400_000
    sums = np.array([truth.llr(truth.draw(h, (samples, draws), random)).sum(axis=0) for h in (0, 1)])
    for design in hyptool.design(truth.spec | {"samples": samples, "alpha": 0.001}).designs:
        found = rates(design, lambda t: (sums > t).mean(axis=1))
        for p, seen in zip([design.p_fa, design.p_miss], found, strict=True):
            assert abs(seen - p) < 4.5 * np.sqrt(p / draws)


def test_a_rule_on_the_pile_keeps_its_rates_when_it_is_given_back():
    spec = Contaminated("uniform(-50, 50)", 0.1, 2).spec | {"samples": 2}
    (best,) = hyptool.design(spec, "ml").designs
    (given,) = hyptool.design(spec | {"reject": "llr > 0"}, "given").designs
    assert [given.p_fa, given.p_miss] == pytest.approx([best.p_fa, best.p_miss], rel=1e-7)


def test_an_atom_inside_the_pile_against_simulation():
    """Past the uniform's ends only the wide normal is left, and log L is level."""
    parts, weights = ["uniform(-50, 50)", "normal(0, 10)"], [0.8, 0.1, 0.1]
    spec = {
        h: {"dist": "mixture", "of": [f"normal({mean}, 1)", *parts], "weights": weights}
        for h, mean in (("h0", 0), ("h1", 2))
    }
    random, size, sums = np.random.default_rng(2), (2, 400_000), []
    for mean in (0, 2):
        draws = [random.normal(mean, 1, size), random.uniform(-50, 50, size), random.normal(0, 10, size)]
        x = np.choose(random.choice(3, size, p=weights), draws)
        shared = 0.1 * sum(OUTLIERS[part].pdf(x) for part in parts)
        f0, f1 = (0.8 * stats.norm.pdf(x, center) + shared for center in (0, 2))
        sums.append(np.log(f1 / f0).sum(axis=0))
    for design in hyptool.design(spec | {"samples": 2, "alpha": 0.01}).designs:
        found = rates(design, lambda t: (np.array(sums) > t).mean(axis=1))
        for p, seen in zip([design.p_fa, design.p_miss], found, strict=True):
            assert abs(seen - p) < 4.5 * np.sqrt(p / size[1])
        assert design.relative_error < 1e-6
