"""`pvalue` and `decide`: every form of table, and the usual nulls."""

from functools import partial

from benchmarks.harness import WORK, Job
from benchmarks.inputs import name_of, table

MILLION = 1_000_000
PVALUE = "hyptool pvalue --null 'normal(0, 1)' --tail two --column z"
POLARS = "python $PEERS/pvalue_polars.py"
SPEC = "echo '{h0: normal(0, 1), h1: normal(3.5, 1), priors: {h1: 2%}, rule: map}'"

# Each null, with its name and parameters in SciPy.
NULLS = {
    "chi2(1)": ("chi2", 1),
    "chi2(5)": ("chi2", 5),
    "t(12)": ("t", 12),
    "gamma(3, 1)": ("gamma", 3),
    "beta(2, 5)": ("beta", 2, 5),
    "exponential(1)": ("expon",),
    "lognormal(0, 1)": ("lognorm", 1),
    "weibull(2, 1)": ("weibull_min", 2),
    "rice(2, 1)": ("rice", 2),
    "poisson(20)": ("poisson", 20),
    "binomial(500, 0.1)": ("binom", 500, 0.1),
    "scipy.gumbel_r()": ("gumbel_r",),
}
ROUTINE_NULLS = ("chi2(1)", "t(12)", "poisson(20)")


def on_table(label: str, rows: int, form: str = "plain", written: str = "csv", slow: bool = False) -> Job:
    files = name_of(rows, form), f"out.{written}"
    peers = {}
    if form not in ("aligned", "semicolons"):
        peers["Polars"] = "{} {} {}".format(POLARS, *files)
    if form == "aligned" or rows < 50_000:  # elsewhere Polars is the one to beat
        peers["R"] = "Rscript $PEERS/pvalue.R {} {}".format(*files)
    command = "{} --input {} -o {}".format(PVALUE, *files)
    return Job(f"pvalue, {label}", command, peers, partial(table, rows, form), slow=slow)


def draws(name: str, law: tuple, rows: int) -> None:
    import polars as pl
    from scipy import stats

    if not (WORK / name).exists():
        values = getattr(stats, law[0])(*law[1:]).rvs(rows, random_state=5)
        pl.DataFrame({"x": values.round(5)}).write_csv(WORK / name)


def under_null(null: str, law: tuple, rows: int = MILLION) -> Job:
    words = " ".join(map(str, law))
    name = f"draws-{rows}-{words.replace(' ', '-')}.csv"
    return Job(
        f"pvalue, {null}, {rows:,} rows",
        f"hyptool pvalue --null '{null}' --tail right --input {name} -o out.csv",
        {"Polars": f"{POLARS} {name} out.csv {words}"},
        partial(draws, name, law, rows),
        slow=null not in ROUTINE_NULLS,
    )


def timed(setup: str, call: str) -> str:
    return (
        f'python -c "import time, numpy; {setup}; z = numpy.random.default_rng(1).normal(size=10**7); '
        f'f = lambda z: {call}; f(z[:99999]); t = time.perf_counter(); f(z); print(time.perf_counter() - t)"'
    )


def deciding(label: str, rows: int, form: str, group: str = "") -> Job:
    name = name_of(rows, form)
    return Job(
        f"decide, {label}",
        f"{SPEC} | hyptool decide - {name} --column z {group and '--by'} {group} -o out.csv",
        {"Polars": f"python $PEERS/decide_polars.py {name} out.csv {group}"},
        partial(table, rows, form),
    )


JOBS = [
    Job(
        "pvalue, one value",
        "hyptool pvalue 1.96 --null 'normal(0, 1)' --tail two",
        {
            "SciPy": "python -c 'from scipy.stats import norm; print(2 * norm.sf(1.96))'",
            "R": "Rscript -e '2 * pnorm(-1.96)'",
        },
    ),
    on_table("20,000 rows", 20_000),
    on_table("10M rows", 10 * MILLION),
    *(on_table(f"2M rows, {form}", 2 * MILLION, form) for form in ("plain", "quoted", "gzipped", "aligned")),
    *(on_table(f"2M rows, {form}", 2 * MILLION, form, slow=True) for form in ("all-quoted", "semicolons")),
    on_table("2M rows, Parquet", 2 * MILLION, "parquet", "parquet"),
    on_table("2M rows, to JSON", 2 * MILLION, written="json"),
    on_table("200 columns", 50_000, "wide"),
    on_table("xlsx", 100_000, "xlsx"),
    Job(
        "pvalue, 2M rows, piped",
        f"cat {name_of(2 * MILLION)} | {PVALUE} > out.csv",
        {"Polars": f"cat {name_of(2 * MILLION)} | {POLARS} - out.csv"},
        partial(table, 2 * MILLION),
    ),
    *(under_null(null, law) for null, law in NULLS.items()),
    under_null("hypergeometric(20000, 300, 500)", ("hypergeom", 20000, 300, 500), 20_000),
    Job(
        "hyptool.pvalue, 10M values",
        timed("import hyptool", "hyptool.pvalue(z, 'normal(0, 1)', tail='two')"),
        {"SciPy": timed("from scipy.stats import norm", "2 * norm.sf(abs(z))")},
        self_timed=True,
    ),
    deciding("10M rows", 10 * MILLION, "plain"),
    deciding("2M rows in 20,000 samples", 2 * MILLION, "grouped", "gene"),
    Job(
        "hyptool.decide, 10M values",
        timed(
            "import hyptool",
            "hyptool.decide(dict(h0='normal(0, 1)', h1='normal(3.5, 1)', priors=dict(h1=0.02)), z, 'map')",
        ),
        {
            "SciPy": timed(
                "from scipy.stats import norm; from scipy.special import expit",
                "expit(norm.logpdf(z, 3.5) - norm.logpdf(z) + numpy.log(0.02 / 0.98)) > 0.5",
            )
        },
        self_timed=True,
    ),
]
