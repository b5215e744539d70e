"""Proportions, and the median of means."""

from benchmarks.harness import Job
from benchmarks.inputs import name_of, table

PEER = "python $PEERS/estimation.py"
LARGE = 10_000_000


def mean(rows, form="plain", piped=False):
    pipe, source = (f"cat {name_of(rows, form)} | ", "-") if piped else ("", name_of(rows, form))
    peers = {"Polars + NumPy": f"{pipe}{PEER} mean {source} z"}
    if (rows, form, piped) == (LARGE, "plain", False):
        peers["hyptool pvalue"] = (
            f"hyptool pvalue --null 'normal(0,1)' --tail two --input {source} --column z -o out.csv"
        )
    return Job(
        f"estimate mean {'piped' if piped else form}, {rows:,} rows",
        f"{pipe}hyptool estimate mean {source} --column z",
        peers,
        prepare=lambda: table(rows, form),
    )


JOBS = [
    *(
        Job(
            f"estimate proportion, {successes + failures:,} trials",
            f"hyptool estimate proportion --successes {successes} --failures {failures} "
            "--versus 46/130 --expect 'log(theta)'",
            {"SciPy": f"{PEER} proportion {successes} {failures}"},
        )
        for successes, failures in [(52, 68), (3 * 10**8, 7 * 10**8)]
    ),
    *(mean(rows) for rows in (20_000, 1_000_000, LARGE)),
    *(mean(LARGE, form) for form in ("gzipped", "parquet")),
    mean(LARGE, piped=True),
    *(
        Job(
            f"hyptool.estimate_{name}",
            f"{PEER} function hyptool {name}",
            {library: f"{PEER} function peer {name}"},
            self_timed=True,
        )
        for name, library in [("proportion", "SciPy"), ("mean", "NumPy")]
    ),
]
