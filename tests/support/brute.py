"""Random problems, and their errors by brute force on SciPy's laws."""

import numpy as np
from scipy import stats


def short(random, low, high):
    return float(f"{random.uniform(low, high):.2g}")


def continuous_law(random, mixing=True):
    """A shorthand, and the same law as weighted SciPy components."""
    at, size, shape = short(random, -2, 3), short(random, 0.3, 3), short(random, 0.6, 6)
    other = short(random, 0.6, 6)
    choices = [
        (f"normal({at}, {size})", lambda: stats.norm(at, size)),
        (f"lognormal({at / 2}, {size / 2})", lambda: stats.lognorm(size / 2, scale=np.exp(at / 2))),
        (f"exponential({size})", lambda: stats.expon(scale=1 / size)),
        (f"gamma({shape}, {size})", lambda: stats.gamma(shape, scale=1 / size)),
        (f"chi2({shape + 1}, {other})", lambda: stats.ncx2(shape + 1, other)),
        (f"t({shape}, {at}, {size})", lambda: stats.t(shape, at, size)),
        (f"beta({shape}, {other})", lambda: stats.beta(shape, other)),
        (f"uniform({at}, {at + size:.4g})", lambda: stats.uniform(at, size)),
        (f"laplace({at}, {size})", lambda: stats.laplace(at, size)),
        (f"laplace({at}, 1)", lambda: stats.laplace(at, 1)),
        (f"cauchy({at}, {size})", lambda: stats.cauchy(at, size)),
        (f"rayleigh({size})", lambda: stats.rayleigh(scale=size)),
        (f"rice({shape}, {size})", lambda: stats.rice(shape / size, scale=size)),
        (f"weibull({shape}, {size})", lambda: stats.weibull_min(shape, scale=size)),
    ]
    return _one_or_mixed(random, choices, continuous_law if mixing else None)


def discrete_law(random, mixing=True):
    p, n, rate = short(random, 0.05, 0.95), int(random.integers(1, 40)), short(random, 0.1, 20)
    good, draws = (int(count) for count in random.integers(1, 50, 2))
    outcomes = np.sort(random.choice(12, 4, replace=False))
    tenths = random.multinomial(10, [0.25] * 4)
    pmf = ", ".join(f"{x}: {count / 10}" for x, count in zip(outcomes, tenths, strict=True))
    choices = [
        (f"bernoulli({p})", lambda: stats.bernoulli(p)),
        (f"binomial({n}, {p})", lambda: stats.binom(n, p)),
        (f"binomial(12, {p})", lambda: stats.binom(12, p)),
        (f"poisson({rate})", lambda: stats.poisson(rate)),
        (f"geometric({p})", lambda: stats.geom(p)),
        (f"hypergeometric(60, {good}, {draws})", lambda: stats.hypergeom(60, good, draws)),
        (f"table({{{pmf}}})", lambda: stats.rv_discrete(values=(outcomes, tenths / 10))),
    ]
    return _one_or_mixed(random, choices, discrete_law if mixing else None)


def _one_or_mixed(random, choices, component):
    if component and random.random() < 0.2:
        (a, [(_, first)]), (b, [(_, second)]) = component(random, False), component(random, False)
        return f"mixture([{a}, {b}], [0.3, 0.7])", [(0.3, first), (0.7, second)]
    text, build = choices[random.integers(len(choices))]
    return text, [(1, build())]


def related_laws(random, discrete):
    """Two mixtures from one small stock of components, some of them shifted SciPy laws."""
    at, shape = int(random.integers(0, 3)), short(random, 1.2, 3)
    name, shapes = (
        [("nbinom", (3, 0.4)), ("randint", (0, 7)), ("betabinom", (9, shape, 0.5)), ("randint", (0, 1))]
        if discrete
        else [("dgamma", (shape,)), ("trapezoid", (0.2, 0.7)), ("pareto", (shape,)), ("uniform", ())]
    )[random.integers(4)]
    draw = discrete_law if discrete else continuous_law
    stock = [draw(random, False), draw(random, False)]
    text = f"scipy.{name}({', '.join([*map(str, shapes), f'loc={at}'])})"
    stock.append((text, [(1, getattr(stats, name)(*shapes, loc=at))]))

    def mixture():
        weights = (random.multinomial(4, [1 / 3] * 3) / 4).tolist()
        parts = [(weight, law) for weight, (_, [(_, law)]) in zip(weights, stock, strict=True)]
        return f"mixture([{', '.join(text for text, _ in stock)}], {weights})", parts

    return mixture(), mixture()


def mixed(parts, method, x):
    with np.errstate(all="ignore"):
        return sum(weight * getattr(law, method)(x) for weight, law in parts)


def cells(h0, h1, discrete):
    """The probabilities of many small cells under each law, and a point in each."""
    if discrete:
        x = np.arange(0.0, 1000)
        return mixed(h0, "pmf", x), mixed(h1, "pmf", x), x
    levels = np.concatenate([np.geomspace(1e-9, 1e-3, 100), np.linspace(0, 1, 3001)])
    edges = np.concatenate([law.ppf(side) for _, law in (*h0, *h1) for side in (levels, 1 - levels[:100])])
    edges = np.unique([-np.inf, *edges, np.inf])
    return *(np.maximum(np.diff(mixed(parts, "cdf", edges)), 0) for parts in (h0, h1)), edges[1:]


def alarm_probability(design, parts, discrete):
    """Of the printed rule, under one law."""
    if discrete:
        x = np.arange(0.0, 1000)
        chance = sum(
            piece.contains(x) * getattr(piece, "probability", 1)
            for piece in (*design.reject, *design.randomize)
        )
        return np.sum(mixed(parts, "pmf", x) * chance)
    ends = [piece.ends() for piece in design.reject]
    return sum(mixed(parts, "cdf", high) - mixed(parts, "cdf", low) for low, high in ends)


def best_power(p0, p1, alpha):
    """Fill alpha with the cells of the highest ratio first."""
    order = np.argsort(np.arctan2(p0, p1))
    spent, gained = np.cumsum([0, *p0[order]]), np.cumsum([0, *p1[order]])
    return np.interp(alpha, spent, gained)
