"""Exploring a spec: sweep, roc, size, simulate and sample."""

from benchmarks.harness import Job

PEER, SMOKE = "python $PEERS/commands.py", "$ROOT/specs/smoke.yaml"


def on_pair(command, h0, h1, alpha=0.05):
    return f"echo '{{h0: {h0}, h1: {h1}, alpha: {alpha}, rule: neyman-pearson}}' | hyptool {command} -"


def sweep(points):
    return on_pair(f"sweep --vary h1.mean=0.1:5:{points}", "normal(0, 1)", "normal(1, 2)")


def size(p0, p1, largest):
    ours = on_pair("size --power 0.8", f"bernoulli({p0})", f"bernoulli({p1})")
    return Job(f"size, {p0} against {p1}", ours, {"SciPy": f"{PEER} size {p0} {p1} {largest}"})


JOBS = [
    *(Job(f"sweep, {n:,} points", sweep(n), {"SciPy": f"{PEER} sweep {n}"}) for n in (100, 10_000)),
    Job("sweep, 1,000,000 points", sweep(1_000_000)),
    Job(
        "sweep, Rayleigh against Rice, 1,000 points",
        on_pair("sweep --vary h1.nu=1:8:1000", "rayleigh(1)", "rice(1, 1)", 1e-6),
        {"SciPy, by formula": f"{PEER} sweep_radar 1000"},
    ),
    Job(
        "hyptool.sweep, 1,000 points",
        f"{PEER} function hyptool 1000",
        {"SciPy": f"{PEER} function scipy 1000"},
        self_timed=True,
    ),
    Job("roc, smoke", f"hyptool roc {SMOKE}", {"SciPy": f"{PEER} roc"}),
    size(0.001, 0.002, 25_000),
    size(0.00001, 0.00002, 2_500_000),
    size(0.5, 0.503, 500_000),
    *(
        Job(
            f"simulate, {n:,} trials",
            f"hyptool simulate {SMOKE} --trials {n}",
            {"SciPy": f"{PEER} simulate {n}"},
        )
        for n in (100_000, 20_000_000)
    ),
    Job(
        "sample, 10,000,000 rows",
        f"hyptool sample {SMOKE} --h0 5e6 --h1 5e6 -o out.csv",
        {"NumPy + Polars": f"{PEER} sample 10000000"},
    ),
]
