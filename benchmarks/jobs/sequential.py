"""Planned looks, and monitors that never reach a decision and so read every row."""

import json
import shlex

from benchmarks.harness import WORK, Job

PEER = "python $PEERS/sequential.py"
SMALL, LARGE = 20_000, 10_000_000
TESTS = {
    "sprt": {"h0": "normal(0, 1)", "h1": "normal(1, 1)"},
    "normal": {"h0": "normal(0, 1)", "tail": "left"},
    "bernoulli": {"h0": "bernoulli(0.02)", "tail": "two"},
    "poisson": {"h0": "poisson(3)", "tail": "two"},
    "exponential": {"h0": "exponential(2)", "tail": "two"},
}


def spec(test):
    return shlex.quote(json.dumps(TESTS[test] | {"alpha": 1e-6}))


def write_readings(rows):
    """Observations under each test's H0."""
    import numpy as np
    import polars as pl

    if not (path := WORK / f"readings-{rows}.csv").exists():
        random = np.random.default_rng(7)
        columns = {
            "time": np.arange(rows),
            "normal": random.standard_normal(rows).round(5),
            "bernoulli": random.binomial(1, 0.02, rows),
            "poisson": random.poisson(3, rows),
            "exponential": random.exponential(1 / 2, rows).round(5),
        }
        pl.DataFrame(columns).write_csv(draft := path.with_suffix(".draft"))
        draft.replace(path)


def monitor(test, rows):
    source, column = f"readings-{rows}.csv", "normal" if test == "sprt" else test
    return Job(
        f"monitor {test}, {rows:,} rows",
        f"echo {spec(test)} | hyptool monitor - {source} --column {column}",
        {"Polars + SciPy": f"{PEER} monitor {test} {source} {column}"},
        prepare=lambda: write_readings(rows),
    )


def peek(looks, **peers):
    command = f"hyptool peek --looks {looks} --alpha 0.05 --tail two"
    return Job(f"peek, {looks} looks", command, {**peers, "SciPy": f"{PEER} peek {looks}"})


def peek_with_power(looks):
    name = f"peek with power, {looks} looks"
    command = f"hyptool peek --looks {looks} --alpha 0.05 --tail two --power 0.9"
    yield Job(name, command, {"SciPy": f"{PEER} peek_with_power {looks}"})
    yield in_python(f"hyptool.{name}", "time_peek_with_power", looks)


def in_python(name, function, arguments):
    ours, theirs = (f"{PEER} {function} {library} {arguments}" for library in ("hyptool", "peer"))
    return Job(name, ours, {"SciPy": theirs}, self_timed=True)


JOBS = [
    peek(10, rpact="Rscript $PEERS/sequential.R 10"),
    peek(365),
    *peek_with_power(10),
    *peek_with_power(100),
    *(in_python(f"hyptool.peek, {looks} looks", "time_peek", looks) for looks in (10, 365)),
    *(monitor(test, rows) for test in TESTS for rows in (SMALL, LARGE)),
    *(
        in_python(f"hyptool.monitor {test}, {rows:,} values", "time_monitor", f"{test} {rows} {spec(test)}")
        for test in TESTS
        for rows in (SMALL, LARGE)
    ),
]
