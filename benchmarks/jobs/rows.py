"""`pvalue` and `decide`: every form of table."""

from functools import partial

from benchmarks.harness import Job
from benchmarks.inputs import name_of, table

MILLION = 1_000_000
PVALUE = "hyptool pvalue --null 'normal(0, 1)' --tail two --column z"
POLARS = "python $PEERS/pvalue_polars.py"
SPEC = "echo '{h0: normal(0, 1), h1: normal(3.5, 1), priors: {h1: 2%}, rule: map}'"


def on_table(label: str, rows: int, form: str = "plain", written: str = "csv", slow: bool = False) -> Job:
    files = name_of(rows, form), f"out.{written}"
    peers = {}
    if form not in ("aligned", "semicolons"):
        peers["Polars"] = "{} {} {}".format(POLARS, *files)
    if form == "aligned" or rows < 50_000:  # elsewhere Polars is the one to beat
        peers["R"] = "Rscript $PEERS/pvalue.R {} {}".format(*files)
    command = "{} --input {} -o {}".format(PVALUE, *files)
    return Job(f"pvalue, {label}", command, peers, partial(table, rows, form), slow=slow)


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
