"""Proportions, and the median of means."""

from benchmarks.harness import Job
from benchmarks.inputs import name_of, table

PEER = "python $PEERS/estimation.py"
SMALL, LARGE = 20_000, 10_000_000
FUNCTIONS = {"log": "log(theta)", "payoff": "max(0, 100 * theta - 30)"}  # with a closed form, and without


def on_table(command, rows, column, peer):
    source = name_of(rows)
    return Job(
        f"estimate {command}, {rows:,} rows",
        f"hyptool estimate {command} {source} --column {column}",
        {peer: f"{PEER} {command}_of_column {source} {column}"},
        prepare=lambda: table(rows),
    )


def in_python(name, arguments, peer):
    ours, theirs = (f"{PEER} function {library} {arguments}" for library in ("hyptool", "peer"))
    return Job(f"hyptool.estimate_{name}", ours, {peer: theirs}, self_timed=True)


JOBS = [
    *(
        Job(
            f"estimate proportion, --versus and {text}",
            f"hyptool estimate proportion --successes 52 --failures 68 --versus 46/130 --expect '{text}'",
            {"SciPy": f"{PEER} proportion {name}"},
        )
        for name, text in FUNCTIONS.items()
    ),
    on_table("proportion", LARGE, "truth", "Polars + SciPy"),
    *(on_table("mean", rows, "z", "Polars + NumPy") for rows in (SMALL, LARGE)),
    *(
        in_python(f"proportion, versus and {text}", f"proportion {name} '{text}'", "SciPy")
        for name, text in FUNCTIONS.items()
    ),
    in_python(f"proportion, {LARGE:,} flips", f"flips {LARGE}", "SciPy"),
    *(in_python(f"mean, {rows:,} values", f"mean {rows}", "NumPy") for rows in (SMALL, LARGE)),
]
