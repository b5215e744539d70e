"""Random rows from the smoke detector's spec."""

from benchmarks.harness import Job

PEER, SMOKE = "python $PEERS/sampling.py", "$ROOT/specs/smoke.yaml"
SIZES = (20_000, 10_000_000)

JOBS = [
    *(
        Job(
            f"sample, {rows:,} rows",
            f"hyptool sample {SMOKE} --h0 {rows // 2} --h1 {rows // 2} -o out.csv",
            {"NumPy + Polars": f"{PEER} write {rows // 2}"},
        )
        for rows in SIZES
    ),
    *(
        Job(
            f"hyptool.sample, {rows:,} rows",
            f"{PEER} function hyptool {rows // 2}",
            {"NumPy": f"{PEER} function peer {rows // 2}"},
            self_timed=True,
        )
        for rows in SIZES
    ),
]
