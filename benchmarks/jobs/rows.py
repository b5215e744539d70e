"""`pvalue` and `decide`: every form of table."""

from functools import partial

from benchmarks.harness import Job
from benchmarks.inputs import name_of, table
from benchmarks.jobs.design import in_python

MILLION = 1_000_000
PVALUE = "hyptool pvalue --null 'normal(0, 1)' --tail two --column z"
TEXT_FORMS = ("plain", "15-digit", "quoted", "all-quoted", "semicolons", "gzipped", "aligned")
POLARS = "python $PEERS/rows.py pvalue"
SPEC = {"h0": "normal(0, 1)", "h1": "normal(3.5, 1)", "priors": {"h1": 0.02}, "rule": "map"}


def on_table(label: str, rows: int, form: str = "plain", written: str = "csv") -> Job:
    files = name_of(rows, form), f"out.{written}"
    peers = {}
    if form != "aligned":
        peers["Polars"] = "{} {} {}".format(POLARS, *files)
    if form == "aligned" or (form == "plain" and rows < 50_000):  # elsewhere Polars is the one to beat
        peers["R"] = "Rscript $PEERS/pvalue.R {} {}".format(*files)
    command = "{} --input {} -o {}".format(PVALUE, *files)
    return Job(f"pvalue, {label}", command, peers, partial(table, rows, form))


def function(name: str, count: int, ours: str, theirs: str) -> Job:
    setup = f"import numpy; z = numpy.random.default_rng(1).normal(size={count})"
    return in_python(f"hyptool.{name}, {count:,} values", ours, "rows", theirs, setup)


def deciding(label: str, rows: int, form: str, group: str = "") -> Job:
    name = name_of(rows, form)
    return Job(
        f"decide, {label}",
        f'echo "{SPEC}" | hyptool decide - {name} --column z {group and "--by"} {group} -o out.csv',
        {"Polars": f"python $PEERS/rows.py decide {name} out.csv {group}"},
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
    *(on_table(f"2M rows, {form}", 2 * MILLION, form) for form in TEXT_FORMS),
    on_table("2M rows, Parquet", 2 * MILLION, "parquet", "parquet"),
    on_table("2M rows, to JSON", 2 * MILLION, written="json"),
    on_table("20,000 rows, JSON Lines", 20_000, "json", "json"),
    on_table("1M rows, JSON Lines", MILLION, "json", "json"),
    on_table("200 columns", 50_000, "wide"),
    on_table("xlsx", 100_000, "xlsx"),
    Job(
        "pvalue, 2M rows, piped",
        f"cat {name_of(2 * MILLION)} | {PVALUE} > out.csv",
        {"Polars": f"cat {name_of(2 * MILLION)} | {POLARS} - out.csv"},
        partial(table, 2 * MILLION),
    ),
    deciding("20,000 rows", 20_000, "plain"),
    deciding("10M rows", 10 * MILLION, "plain"),
    deciding("2M rows in 20,000 samples", 2 * MILLION, "grouped", "gene"),
    *(
        function(name, count, *calls)
        for name, calls in {
            "pvalue": ("hyptool.pvalue(z, 'normal(0, 1)', tail='two')", "two_sided(z)"),
            "decide": (f"hyptool.decide({SPEC}, z)", "posterior(log_ratio(z)) > 0.5"),
        }.items()
        for count in (20_000, 10 * MILLION)
    ),
]
