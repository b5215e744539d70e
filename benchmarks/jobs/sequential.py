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


def monitor(test, rows):
    (column, spec), source = TESTS[test], name_of(rows)
    peers = {"Polars + SciPy": f"{PEER} monitor {test} {source} {column}"}
    if (test, rows) == ("sprt", LARGE):
        peers["hyptool pvalue"] = (
            f"hyptool pvalue --null 'normal(0,1)' --tail two --input {source} --column z -o out.csv"
        )
    return Job(
        f"monitor {test}, {rows:,} rows",
        f"hyptool monitor {test}.yaml {source} --column {column}",
        peers,
        prepare=lambda: (table(rows), (WORK / f"{test}.yaml").write_text(f"{spec}\nalpha: 1e-6\n")),
    )


JOBS = [
    Job(
        "peek, 10 looks",
        "hyptool peek --looks 10 --alpha 0.05 --tail two",
        {"rpact": "Rscript $PEERS/sequential.R 10"},
    ),
    Job("peek, 365 looks", "hyptool peek --looks 365 --alpha 0.05 --tail two"),
    monitor("normal", 20_000),
    monitor("sprt", LARGE),
    monitor("bernoulli", LARGE),
    Job(
        f"hyptool.monitor, {LARGE:,} values",
        f"{PEER} function hyptool {LARGE}",
        {"SciPy": f"{PEER} function peer {LARGE}"},
        self_timed=True,
    ),
]
