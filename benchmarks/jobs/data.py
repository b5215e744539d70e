"""Rules from a file of scores, beside scikit-learn's ROC curve."""

from benchmarks.harness import WORK, Job
from benchmarks.inputs import name_of, table

SMALL, LARGE = 20_000, 10_000_000
PEER = "python $PEERS/data.py"


def command(name, rows):
    spec = f"scores-{rows}.yaml"

    def prepare():
        data = f"{{file: {table(rows, 'plain')}, score: z, label: truth, h1: 1}}"
        (WORK / spec).write_text(f"data: {data}\nalpha: 0.001\ncosts: {{false_alarm: 1, miss: 20}}\n")

    peers = {"scikit-learn": f"{PEER} with_sklearn {name_of(rows, 'plain')}"}
    return Job(f"data {name}, {rows:,} scores", f"hyptool {name} {spec}", peers, prepare)


def function(name, count):
    ours, theirs = (f"{PEER} function {library} {count}" for library in (name, "sklearn"))
    return Job(f"data hyptool.{name}, {count:,} scores", ours, {"scikit-learn": theirs}, self_timed=True)


JOBS = [command("roc", LARGE), command("design", LARGE), function("design", SMALL), function("roc", LARGE)]
