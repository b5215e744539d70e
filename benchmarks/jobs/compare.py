"""`compare`: a long log of two arms, and a matrix of genes. tea-tasting is timed if it is installed."""

from importlib.util import find_spec

from benchmarks.harness import WORK, Job

PEER = "python $PEERS/compare.py"
VISITS, GENES, SAMPLES_PER_ARM = 10_000_000, 20_000, 50


def write_visits():
    import numpy as np
    import polars as pl

    if (WORK / "visits.csv").exists():
        return
    random = np.random.default_rng(11)
    bought = random.binomial(1, 0.05, VISITS)
    spent = np.round(bought * random.lognormal(3, 1, VISITS), 2)
    visits = {
        "visit": np.arange(VISITS),
        "arm": random.binomial(1, 0.5, VISITS),
        "bought": bought,
        "spent": spent,
    }
    pl.DataFrame(visits).write_csv(WORK / "draft-visits.csv")
    (WORK / "draft-visits.csv").replace(WORK / "visits.csv")


def write_genes():
    import numpy as np
    import polars as pl

    random = np.random.default_rng(12)
    arm_of = {f"{arm}{number}": arm for arm in ("control", "treated") for number in range(SAMPLES_PER_ARM)}
    levels = {sample: np.round(random.normal(8, 1, GENES), 4) for sample in arm_of}
    pl.DataFrame({"gene": [f"gene{number}" for number in range(GENES)], **levels}).write_csv(
        WORK / "genes.csv"
    )
    pl.DataFrame({"sample": list(arm_of), "arm": list(arm_of.values())}).write_csv(WORK / "samples.csv")


LOG_PEERS = {"Polars": f"{PEER} with_polars visits.csv"}
if find_spec("tea_tasting"):
    LOG_PEERS["tea-tasting"] = f"{PEER} with_tea_tasting visits.csv"

JOBS = [
    Job("compare, 10M rows", "hyptool compare visits.csv --arm arm --column spent", LOG_PEERS, write_visits),
    Job(
        "compare, a matrix of 20,000 by 100",
        "hyptool compare genes.csv --arms samples.csv --arm arm -o out.csv",
        {"SciPy": f"{PEER} by_row genes.csv peer.csv"},
        write_genes,
    ),
    Job("size, Fisher's test at 24,000 an arm", "hyptool example ab | hyptool size -", {}),
]
