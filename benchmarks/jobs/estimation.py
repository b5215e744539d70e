"""Proportions, and the median of means."""

from benchmarks.harness import Job
from benchmarks.inputs import name_of, table

PEER = "python $PEERS/estimation.py"
LARGE = 10_000_000

JOBS = [
    Job(
        "estimate proportion, --versus and --expect",
        "hyptool estimate proportion --successes 52 --failures 68 --versus 46/130 --expect 'log(theta)'",
        {"SciPy": f"{PEER} proportion 52 68"},
    ),
    Job(
        f"estimate mean, {LARGE:,} rows",
        f"hyptool estimate mean {name_of(LARGE)} --column z",
        {"Polars + NumPy": f"{PEER} mean {name_of(LARGE)} z"},
        prepare=lambda: table(LARGE),
    ),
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
