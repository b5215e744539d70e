"""`pvalue` on a million rows, under every kind of null."""

from functools import partial

from benchmarks.harness import WORK, Job

ROWS = 1_000_000

# Each null, and the right tail at x as a SciPy user writes it.
NULLS = {
    "normal(0, 1)": "stats.norm.sf(x)",
    "lognormal(0, 1)": "stats.lognorm.sf(x, 1)",
    "exponential(1)": "stats.expon.sf(x)",
    "gamma(3, 1)": "stats.gamma.sf(x, 3)",
    "gamma(0.3, 1)": "stats.gamma.sf(x, 0.3)",
    "chi2(1)": "stats.chi2.sf(x, 1)",
    "chi2(5)": "stats.chi2.sf(x, 5)",
    "chi2(4, 10)": "stats.ncx2.sf(x, 4, 10)",
    "t(12)": "stats.t.sf(x, 12)",
    "beta(2, 5)": "stats.beta.sf(x, 2, 5)",
    "beta(2.5, 40.5)": "stats.beta.sf(x, 2.5, 40.5)",
    "uniform(0, 10)": "stats.uniform.sf(x, 0, 10)",
    "laplace(0, 1)": "stats.laplace.sf(x)",
    "cauchy(0, 1)": "stats.cauchy.sf(x)",
    "rayleigh(1)": "stats.rayleigh.sf(x)",
    "rice(2, 1)": "stats.rice.sf(x, 2)",
    "weibull(1.5, 1)": "stats.weibull_min.sf(x, 1.5)",
    "bernoulli(0.1)": "stats.bernoulli.sf(x - 1, 0.1)",
    "binomial(500, 0.1)": "stats.binom.sf(x - 1, 500, 0.1)",
    "poisson(20)": "stats.poisson.sf(x - 1, 20)",
    "geometric(0.01)": "stats.geom.sf(x - 1, 0.01)",
    "hypergeometric(200, 30, 50)": "stats.hypergeom.sf(x - 1, 200, 30, 50)",
    "mixture([normal(0, 1), normal(1, 3)], [0.9, 0.1])": (
        "0.9 * stats.norm.sf(x) + 0.1 * stats.norm.sf(x, 1, 3)"
    ),
    "table({0: 0.5, 1: 0.3, 5: 0.2})": "stats.rv_discrete(values=([0, 1, 5], [0.5, 0.3, 0.2])).sf(x - 1)",
    "moments(0, 1)": "1 / (1 + x.clip(0) ** 2)",
    "scipy.gumbel_r()": "stats.gumbel_r.sf(x)",
}


def write_draws(name: str, null: str) -> None:
    import numpy as np
    import polars as pl

    from hyptool.spec.laws import parse_law

    if not (WORK / name).exists():
        law = parse_law(null.replace("moments", "normal"), "null")
        x = pl.Series("x", law.draw(np.random.default_rng(5), ROWS))
        (x.cast(int) if law.discrete else x.round_sig_figs(7)).to_frame().write_csv(WORK / name)


def under(null: str, tail: str) -> Job:
    name = "draws-" + "".join(letter if letter.isalnum() else "_" for letter in null) + ".csv"
    return Job(
        f"pvalue, 1M rows under {null}",
        f"hyptool pvalue --null '{null}' --tail right --input {name} -o out.csv",
        {"Polars": f"python $PEERS/rows.py pvalue {name} out.csv '{tail}'"},
        partial(write_draws, name, null),
    )


JOBS = [under(null, tail) for null, tail in NULLS.items()]
