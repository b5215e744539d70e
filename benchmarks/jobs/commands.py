"""Exploring a spec: sweep, roc, size and simulate."""

from benchmarks.harness import Job

PEER, SMOKE = "python $PEERS/commands.py", "$ROOT/specs/smoke.yaml"


def on_pair(command, h0, h1):
    return f"echo '{{h0: {h0}, h1: {h1}, alpha: 0.05, rule: neyman-pearson}}' | hyptool {command} -"


JOBS = [
    Job(
        "sweep, 10,000 points",
        on_pair("sweep --vary h1.mean=0.1:5:10000", "normal(0, 1)", "normal(1, 2)"),
        {"SciPy": f"{PEER} sweep 10000"},
    ),
    Job(
        "hyptool.sweep, 1,000 points",
        f"{PEER} function hyptool 1000",
        {"SciPy": f"{PEER} function scipy 1000"},
        self_timed=True,
    ),
    Job("roc, smoke", f"hyptool roc {SMOKE}", {"SciPy": f"{PEER} roc"}),
    Job(
        "size, 0.001 against 0.002",
        on_pair("size --power 0.8", "bernoulli(0.001)", "bernoulli(0.002)"),
        {"SciPy": f"{PEER} size 0.001 0.002 25000"},
    ),
    Job(
        "simulate, 20,000,000 trials",
        f"hyptool simulate {SMOKE} --trials 2e7",
        {"SciPy": f"{PEER} simulate 20000000"},
    ),
]
