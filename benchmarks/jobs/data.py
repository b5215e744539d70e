"""Rules from a file of scores, beside scikit-learn's ROC curve."""

from benchmarks.harness import WORK, Job
from benchmarks.inputs import name_of, table

SMALL, MEDIUM, LARGE = 20_000, 1_000_000, 10_000_000
PEER = "python $PEERS/data.py"


def job(title, rows, command, form="plain", peers=None):
    """In a command, {spec} is the data spec and {file} its table."""
    file = name_of(rows, form)
    spec = f"scores-{form}-{rows}.yaml"

    def prepare():
        data = f"{{file: {table(rows, form)}, score: z, label: truth, h1: 1}}"
        (WORK / spec).write_text(f"data: {data}\nalpha: 0.001\ncosts: {{false_alarm: 1, miss: 20}}\n")

    peers = {"scikit-learn": f"{PEER} with_sklearn {{file}}"} if peers is None else peers
    return Job(
        f"data {title}, {rows:,} scores",
        command.format(spec=spec, file=file),
        {name: line.format(file=file) for name, line in peers.items()},
        prepare,
    )


def function(name, count, dtype="float64"):
    ours, theirs = (f"{PEER} function {library} {count} {dtype}" for library in (name, "sklearn"))
    return Job(f"data hyptool.{name}, {count:,} {dtype}", ours, {"scikit-learn": theirs}, self_timed=True)


JOBS = [
    *(
        job(name, rows, f"hyptool {name} {{spec}}")
        for name in ("roc", "design")
        for rows in (SMALL, MEDIUM, LARGE)
    ),
    *(job(f"roc {form}", LARGE, "hyptool roc {spec}", form) for form in ("quoted", "gzipped", "parquet")),
    job("sweep of 1,000 costs", LARGE, "hyptool sweep {spec} --rule min-cost --vary costs.miss=1:1000:1000"),
    job(
        "pvalue",
        LARGE,
        "hyptool pvalue --spec {spec} --input {file} -o out.csv",
        peers={"Polars + NumPy": f"{PEER} conformal {{file}} {{file}} peer.csv"},
    ),
    *(function(name, count) for name in ("roc", "design") for count in (SMALL, LARGE)),
    function("roc", LARGE, "float32"),
]
