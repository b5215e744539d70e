"""`compare`: logs of two arms under each test, and matrices of genes."""

from functools import partial

from benchmarks.harness import WORK, Job
from benchmarks.jobs.design import in_python, script
from benchmarks.tabled import command_and_function

SMALL, MEDIUM, LARGE = 20_000, 1_000_000, 10_000_000
SAMPLES_PER_ARM = 50
VISITS_PER_USER = 5


def write_visits(rows):
    """The two arms do not differ."""
    import numpy as np
    import polars as pl

    if not (path := WORK / f"visits-{rows}.csv").exists():
        random = np.random.default_rng(11)
        bought = random.binomial(1, 0.05, rows)
        spent = np.round(bought * random.lognormal(3, 1, rows), 2)
        visits = {"visit": np.arange(rows), "arm": random.binomial(1, 0.5, rows), "bought": bought}
        pl.DataFrame({**visits, "spent": spent}).write_csv(draft := path.with_suffix(".draft"))
        draft.replace(path)


def write_sessions(rows):
    """With users, countries, exposures and paired readings."""
    import numpy as np
    import polars as pl

    if not (path := WORK / f"sessions-{rows}.csv").exists():
        random = np.random.default_rng(13)
        user, hours = random.integers(0, rows // VISITS_PER_USER, rows), random.uniform(1, 9, rows).round(1)
        sessions = {
            "user": user,
            "arm": np.array(["control", "treated"])[user % 2],
            "country": random.integers(0, 50, rows),
            "hours": hours,
            "errors": random.poisson(hours / 10),
            "before": random.normal(70, 10, rows).round(2),
            "after": random.normal(70, 10, rows).round(2),
        }
        pl.DataFrame(sessions).write_csv(draft := path.with_suffix(".draft"))
        draft.replace(path)


def write_genes(genes):
    import numpy as np
    import polars as pl

    random = np.random.default_rng(12)
    arm_of = {f"{arm}{number}": arm for arm in ("control", "treated") for number in range(SAMPLES_PER_ARM)}
    levels = {sample: np.round(random.normal(8, 1, genes), 4) for sample in arm_of}
    names = [f"gene{number}" for number in range(genes)]
    pl.DataFrame({"gene": names, **levels}).write_csv(WORK / f"genes-{genes}.csv")
    pl.DataFrame({"sample": list(arm_of), "arm": list(arm_of.values())}).write_csv(WORK / "samples.csv")


def on_log(name, write, large, peers, **options):
    for rows in (SMALL, large):
        source = f"{write.__name__.removeprefix('write_')}-{rows}.csv"
        yield from command_and_function(
            "compare", f"{name}, {rows:,} rows", source, partial(write, rows), "compare", peers, **options
        )


def on_matrix(genes):
    name = f"matrix, {genes:,} by {2 * SAMPLES_PER_ARM}"
    source, prepare = f"genes-{genes}.csv", partial(write_genes, genes)
    peers = {"SciPy": "by_row(rows)"}
    return command_and_function(
        "compare", name, source, prepare, "compare", peers, arms="samples.csv", arm="arm"
    )


def on_arrays(rows):
    setup = (
        "import numpy; from scipy.stats import ttest_ind; random = numpy.random.default_rng(1); "
        f"x, arm = random.normal(size={rows}), random.integers(0, 2, {rows})"
    )
    ours = "hyptool.compare({'arm': arm, 'x': x}, arm='arm')"
    theirs = "ttest_ind(x[arm == 0], x[arm == 1], equal_var=False)"
    return in_python(f"hyptool.compare Welch, arrays of {rows:,}", ours, "compare", theirs, setup)


def polars(function):
    return {"Polars + SciPy": f"{function}(rows)"}


WELCH = polars("welch") | {"tea-tasting": "with_tea_tasting(rows)"}
SPENT, AFTER = {"arm": "arm", "column": "spent"}, {"arm": "arm", "column": "after"}
FISHER = "from scipy.stats import fisher_exact; print(fisher_exact([[8502, 36198], [8279, 37210]]))"
JOBS = [
    *on_log("Welch", write_visits, LARGE, WELCH, **SPENT),
    *on_log("Fisher", write_visits, LARGE, polars("fisher"), arm="arm", column="bought"),
    *on_log(
        "anytime", write_visits, LARGE, {"Polars": "anytime(rows)"}, **SPENT, anytime=True, planned=LARGE
    ),
    *on_log("Mann-Whitney", write_sessions, MEDIUM, polars("ranks"), **AFTER, test="mann-whitney"),
    *on_log("rates", write_sessions, MEDIUM, polars("rates"), arm="arm", column="errors", exposure="hours"),
    *on_log("pairs", write_sessions, MEDIUM, polars("pairs"), column="after", against="before"),
    *on_log("units", write_sessions, MEDIUM, polars("units"), **AFTER, unit="user"),
    *on_log("by country", write_sessions, MEDIUM, polars("by_country"), **AFTER, by="country"),
    *on_matrix(1000),
    *on_matrix(20_000),
    on_arrays(SMALL),
    on_arrays(LARGE),
    Job(
        "compare counts", "hyptool compare --counts 8502/44700 8279/45489", {"SciPy": script("warm", FISHER)}
    ),
    Job("size, Fisher's test at 24,000 an arm", "hyptool example ab | hyptool size -", {}),
]
