"""Planned looks, and monitors that never reach a decision and so read every row."""

from benchmarks.harness import WORK, Job
from benchmarks.inputs import name_of, table

PEER = "python $PEERS/sequential.py"
LARGE = 10_000_000
TESTS = {
    "sprt": ("z", "h0: normal(0, 1)\nh1: normal(1, 1)"),
    "normal": ("z", "h0: normal(0, 1)\ntail: left"),
    "bernoulli": ("truth", "h0: bernoulli(0.02)\ntail: two"),
}


def monitor(test, rows, form="plain", piped=False):
    column, spec = TESTS[test]
    pipe, source = (f"cat {name_of(rows, form)} | ", "-") if piped else ("", name_of(rows, form))
    peers = {"Polars + SciPy": f"{pipe}{PEER} monitor {test} {source} {column}"}
    if (test, rows, form, piped) == ("sprt", LARGE, "plain", False):
        peers["hyptool pvalue"] = (
            f"hyptool pvalue --null 'normal(0,1)' --tail two --input {source} --column z -o out.csv"
        )
    return Job(
        f"monitor {test} {'piped' if piped else form}, {rows:,} rows",
        f"{pipe}hyptool monitor {test}.yaml {source} --column {column}",
        peers,
        prepare=lambda: (table(rows, form), (WORK / f"{test}.yaml").write_text(f"{spec}\nalpha: 1e-6\n")),
    )


JOBS = [
    *(
        Job(
            f"peek, {looks:,} looks",
            f"hyptool peek --looks {looks} --alpha 0.05 --tail two",
            {"rpact": f"Rscript $PEERS/sequential.R {looks}"} if looks <= 20 else {},
        )
        for looks in (10, 20, 365, 1000)
    ),
    *(monitor("sprt", rows) for rows in (20_000, 1_000_000)),
    *(monitor(test, LARGE) for test in TESTS),
    *(monitor("sprt", LARGE, form) for form in ("quoted", "gzipped", "parquet")),
    monitor("sprt", LARGE, piped=True),
    *(
        Job(
            f"hyptool.monitor, {count:,} values",
            f"{PEER} function hyptool {count}",
            {"SciPy": f"{PEER} function peer {count}"},
            self_timed=True,
        )
        for count in (100_000, LARGE)
    ),
]
