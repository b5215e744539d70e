"""Control charts: many designs, and long streams beside the plain sequential test."""

import json
import shlex

from benchmarks.harness import Job
from benchmarks.jobs.sequential import LARGE, write_readings

SPEC = shlex.quote(json.dumps({"h0": "normal(0, 1)", "h1": "normal(1, 1)", "alpha": 1e-6}))
MONITOR = f"echo {SPEC} | hyptool monitor - readings-{LARGE}.csv --column normal"


def monitor(rule, run_length):
    return Job(
        f"monitor {rule}, {LARGE:,} rows, run length {run_length:g}",
        f"{MONITOR} --rule {rule} --set run_length={run_length} --restart",
        {"hyptool's SPRT": MONITOR},
        prepare=lambda: write_readings(LARGE),
    )


JOBS = [
    Job(
        "200 CUSUM designs",
        f"echo {SPEC} | hyptool sweep - --rule cusum --set run_length=10000 --vary h1.mean=0.1:3:200",
        {"R spc": "Rscript $PEERS/charts.R 200"},
    ),
    *(
        monitor(rule, run_length)
        for rule in ("cusum", "shiryaev-roberts", "ewma", "shewhart")
        for run_length in (1e11, 500)
    ),
]
