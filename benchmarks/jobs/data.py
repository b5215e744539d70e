"""Rules from a file of scores, beside scikit-learn's ROC curve."""

from dataclasses import replace

from benchmarks.harness import WORK, Job
from benchmarks.inputs import name_of, table
from benchmarks.jobs.design import in_python, script

SMALL, LARGE = 20_000, 10_000_000
PEER = "python $PEERS/data.py"


def command(name, rows):
    spec = f"scores-{rows}.yaml"

    def prepare():
        data = f"{{file: {table(rows, 'plain')}, score: z, label: truth, h1: 1}}"
        (WORK / spec).write_text(f"data: {data}\nalpha: 0.001\ncosts: {{false_alarm: 1, miss: 20}}\n")

    peers = {"scikit-learn": f"{PEER} {name_of(rows, 'plain')}"}
    return Job(f"data {name}, {rows:,} scores", f"hyptool {name} {spec}", peers, prepare)


def with_costs(name, costs, rows):
    """Beside a script, and the plain design on the same scores. The column p stands in for an amount."""
    source, spec, plain = name_of(rows), f"{name.replace(' ', '-')}-{rows}.yaml", f"one-cut-{rows}.yaml"

    def prepare():
        data = f"data: {{file: {table(rows)}, score: z, label: truth, h1: 1}}\nrule: min-cost\n"
        (WORK / spec).write_text(f"{data}{costs}\n")
        (WORK / plain).write_text(f"{data}costs: {{false_alarm: 1, miss: 20}}\n")

    peer = f"{name.replace(' ', '_')}({source!r})"
    peers = {
        "Polars + NumPy": script("data", f"print({peer})"),
        "one cut at fixed costs": f"hyptool design {plain}",
    }
    yield Job(f"data {name}, {rows:,} scores", f"hyptool design {spec}", peers, prepare)
    label = f"data hyptool.design {name}, {rows:,} scores"
    yield replace(
        in_python(label, f"hyptool.design({spec!r})", "data", peer, peer="Polars + NumPy"), prepare=prepare
    )


def function(name, count):
    setup = (
        "import numpy as np; random = np.random.default_rng(3); "
        f"labels = (random.random({count}) < 0.1).astype(np.int64); scores = random.normal(2 * labels)"
    )
    ours = f"hyptool.{name}(dict(data=dict(score=scores, label=labels), alpha=0.05, rule='neyman-pearson'))"
    return in_python(
        f"data hyptool.{name}, {count:,} scores", ours, "data", "area(labels, scores)", setup, "scikit-learn"
    )


JOBS = [
    job(name, rows) for job in (command, function) for name in ("roc", "design") for rows in (SMALL, LARGE)
]
COSTS = {
    "amounts": "costs: {false_alarm: 1, miss: 20 + 100 * p}",
    "two amounts": "costs: {false_alarm: 1 + p, miss: 20 + 100 * p}",
    "bands": "actions: {approve: {h1: 60}, review: {h0: 3, h1: 3}, block: {h0: 15}}",
}
JOBS += [
    job for name, costs in COSTS.items() for rows in (SMALL, LARGE) for job in with_costs(name, costs, rows)
]
