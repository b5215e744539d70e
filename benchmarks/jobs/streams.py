"""`monitor` with control charts, plans and two arms. Each job reads every row."""

from functools import partial

from benchmarks.jobs.compare import write_visits
from benchmarks.jobs.sequential import LARGE, SMALL, write_readings
from benchmarks.tabled import command_and_function

SHIFT = {"h0": "normal(0, 1)", "h1": "normal(1, 1)"}
CHART = {**SHIFT, "weight": 0.2}  # only the EWMA has a weight
# With these limits, there is a false alarm in 500 steps.
RESTARTING = {
    "cusum": "restarting_cusum(rows, 4.38913)",
    "shiryaev-roberts": "restarting_shiryaev_roberts(rows, 279.744)",
    "ewma": "restarting_ewma(rows, 2.96218)",
    "shewhart": "shewhart(rows, 2.87816)",
}
SILENT = {"cusum": "cusum(rows, 23.5)", "ewma": "ewma(rows, 6.8)"}  # with none in the file
STAGES = [{"samples": 5000, "accept": 80, "reject": 150}, {"samples": 5000, "accept": 249, "reject": 250}]
PLANS = {
    "sprt": ("normal", {**SHIFT, "h1": "normal(0.1, 1)", "alpha": 0.05, "beta": 0.1}),
    "staged": ("bernoulli", {"h0": "bernoulli(0.02)", "h1": "bernoulli(0.03)", "stages": STAGES}),
}
ARMS = {"arms": {"control": "bernoulli(0.05)", "treatment": "bernoulli(0.051)"}, "alpha": 1e-6}


def on_readings(name, spec, peer, column="normal", **options):
    for rows in (SMALL, LARGE):
        source, prepare = f"readings-{rows}.csv", partial(write_readings, rows)
        label, peers = f"{name}, {rows:,} rows", {"Polars + NumPy": peer}
        yield from command_and_function(
            "monitor", label, source, prepare, "streams", peers, spec, column=column, **options
        )


def two_arms(rows):
    source, prepare = f"visits-{rows}.csv", partial(write_visits, rows)
    peers, spec = {"Polars + NumPy": f"two_arms(rows, {rows})"}, {**ARMS, "samples": rows // 2}
    return command_and_function(
        "monitor",
        f"two arms, {rows:,} rows",
        source,
        prepare,
        "streams",
        peers,
        spec,
        arm="arm",
        column="bought",
    )


JOBS = [*two_arms(SMALL), *two_arms(LARGE)]
for rule, peer in RESTARTING.items():
    JOBS += on_readings(f"{rule} restarting", {**CHART, "run_length": 500}, peer, rule=rule, restart=True)
for rule, peer in SILENT.items():
    JOBS += on_readings(f"{rule} without alarm", {**CHART, "run_length": 1e11}, peer, rule=rule)
for rule, (column, spec) in PLANS.items():
    JOBS += on_readings(f"plan {rule}", spec, f"{rule}(rows)", column, rule=rule)
