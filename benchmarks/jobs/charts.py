"""Control charts: many designs, and long streams beside the plain sequential test."""

import json
import shlex

from benchmarks.harness import Job
from benchmarks.jobs.design import both_ways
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


def in_spc(code):
    return {"R spc": f"Rscript -e {shlex.quote(f'library(spc); {code}')}"}


def chart(rule, laws=("normal(0, 1)", "normal(1, 1)"), peer=None, **keys):
    spec = {"h0": laws[0], "h1": laws[1], "rule": rule, "run_length": 10000, **keys}
    return both_ways("design", f"chart, {rule}, {laws[0]}", spec, others=peer and in_spc(peer))


CUSUM = {"h0": "normal(0, 1)", "h1": "normal(1, 1)", "rule": "cusum", "run_length": 10000}
CUSUM_LIMIT = "h <- xcusum.crit(0.5, 1e4)"
JOBS = [
    *chart("cusum", peer=f"{CUSUM_LIMIT}; c(h, xcusum.arl(0.5, h, 1), xcusum.ad(0.5, h, 1))"),
    *chart(
        "ewma",
        peer="c <- xewma.crit(0.1, 1e4, sided = 'two'); "
        "c(c, xewma.arl(0.1, c, 1, sided = 'two'), xewma.ad(0.1, c, 1, sided = 'two'))",
        weight=0.1,
        tail="two",
    ),
    *chart(
        "shiryaev-roberts",
        peer="g <- xgrsr.crit(0.5, 1e4, zr = -6); "
        "c(g, xgrsr.arl(0.5, g, 1, zr = -6), xgrsr.ad(0.5, g, 1, zr = -6))",
    ),
    *(
        job
        for rule in ("cusum", "shiryaev-roberts", "ewma")
        for laws in (("poisson(4)", "poisson(6)"), ("bernoulli(0.01)", "bernoulli(0.03)"))
        for job in chart(rule, laws)
    ),
    *both_ways(
        "sweep",
        "200 CUSUM designs",
        CUSUM,
        others={"R spc": "Rscript $PEERS/charts.R 200"},
        vary="h1.mean=0.1:3:200",
    ),
    *both_ways(
        "sweep",
        "hold, a CUSUM at 200 shifts",
        CUSUM,
        others=in_spc(f"{CUSUM_LIMIT}; sapply(seq(0.1, 3, length.out = 200), xcusum.arl, k = 0.5, h = h)"),
        vary="h1.mean=0.1:3:200",
        hold=True,
    ),
    *(
        monitor(rule, run_length)
        for rule in ("cusum", "shiryaev-roberts", "ewma", "shewhart")
        for run_length in (1e11, 500)
    ),
]
