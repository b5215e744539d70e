"""Rules from a file of scores, beside scikit-learn's ROC curve."""

from benchmarks.harness import WORK, Job
from benchmarks.inputs import name_of, table
from benchmarks.jobs.design import in_python

SMALL, LARGE = 20_000, 10_000_000
PEER = "python $PEERS/data.py"


def command(name, rows):
    spec = f"scores-{rows}.yaml"

    def prepare():
        data = f"{{file: {table(rows, 'plain')}, score: z, label: truth, h1: 1}}"
        (WORK / spec).write_text(f"data: {data}\nalpha: 0.001\ncosts: {{false_alarm: 1, miss: 20}}\n")

    peers = {"scikit-learn": f"{PEER} {name_of(rows, 'plain')}"}
    return Job(f"data {name}, {rows:,} scores", f"hyptool {name} {spec}", peers, prepare)


def with_costs(name, costs):
    """Beside the plain design on the same scores. The column p stands in for an amount."""

    def prepare():
        data = f"data: {{file: {table(LARGE, 'plain')}, score: z, label: truth, h1: 1}}\nrule: min-cost\n"
        (WORK / f"{name}.yaml").write_text(f"{data}{costs}\n")
        (WORK / "one-cut.yaml").write_text(f"{data}costs: {{false_alarm: 1, miss: 20}}\n")

    peers = {"one cut at fixed costs": "hyptool design one-cut.yaml"}
    return Job(f"data {name}, {LARGE:,} scores", f"hyptool design {name}.yaml", peers, prepare)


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
JOBS += [
    with_costs("amounts", "costs: {false_alarm: 1, miss: 20 + 100 * p}"),
    with_costs("bands", "actions: {approve: {h1: 60}, review: {h0: 3, h1: 3}, block: {h0: 15}}"),
]
