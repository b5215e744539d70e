"""Corrections: file to file, through pipes, beyond memory, and as a Python function."""

from benchmarks.harness import Job
from benchmarks.inputs import name_of, table
from hyptool.multiple.corrections import CORRECTIONS

SMALL, MEDIUM, LARGE, HUGE = 20_000, 1_000_000, 10_000_000, 100_000_000
SOME, SEVERAL = 500_000, 2_000_000
PYTHON, R = "python $PEERS/adjust.py", "Rscript $PEERS/adjust.R"
IN_R = {"bh": "BH", "by": "BY", **{name: name for name in ("bonferroni", "holm", "hochberg", "none")}}
IN_STATSMODELS = ("bonferroni", "sidak", "holm", "holm-sidak", "hochberg")


def job(title, rows, command, peers, form="plain", slow=False):
    """In a command, {} is the input."""
    source = name_of(rows, form)
    return Job(
        f"{title}, {rows:,} rows",
        command.format(source),
        {name: line.format(source) for name, line in peers.items()},
        prepare=lambda: table(rows, form),
        slow=slow,
    )


def tuned(source="{}", target="peer.csv"):
    return {"tuned Polars": f"{PYTHON} tuned {source} {target}"}


def method_peers(method, rows):
    """Hommel's method takes quadratic time in R and in statsmodels."""
    quick_enough = method == "hommel" and rows <= SMALL
    peers = {}
    if method in IN_R or quick_enough:
        peers["R"] = f"{R} {{}} peer.csv {IN_R.get(method, method)}"
    if method == "storey":  # in neither library
        peers["Polars + SciPy, bh"] = f"{PYTHON} with_scipy {{}} peer.csv"
    if method in IN_STATSMODELS or quick_enough:
        peers["Polars + statsmodels"] = f"{PYTHON} with_statsmodels {{}} peer.csv {method}"
    return peers


def function(method, count, peer):
    ours, theirs = (f"{PYTHON} function {library} {method} {count}" for library in ("hyptool", peer))
    return Job(f"hyptool.adjust {method}, {count:,} values", ours, {peer: theirs}, self_timed=True)


BH = "hyptool bh {} -o out.csv"
SCIPY = {"Polars + SciPy": f"{PYTHON} with_scipy {{}} peer.csv"}
DATA_TABLE = {"R": f"{R} {{}} peer.csv BH"}

JOBS = [
    *(job("bh", rows, BH, SCIPY | tuned() | DATA_TABLE) for rows in (SMALL, MEDIUM, LARGE)),
    *(job(f"bh {form}", SEVERAL, BH, tuned(), form) for form in ("quoted", "gzipped", "exponents")),
    *(job("bh 15-digit", rows, BH, tuned() | DATA_TABLE, "15-digit") for rows in (SOME, SEVERAL)),
    job("bh aligned", SEVERAL, "hyptool bh {} -o out.txt", DATA_TABLE, "aligned"),
    job("bh 200 columns", 50_000, BH, tuned() | DATA_TABLE, "wide"),
    job("bh xlsx", 100_000, BH, tuned(), "xlsx"),
    job("bh Parquet", SEVERAL, "hyptool bh {} -o out.parquet", tuned(target="peer.parquet"), "parquet"),
    job("bh to Parquet", SEVERAL, "hyptool bh {} -o out.parquet", tuned(target="peer.parquet")),
    job("bh to JSON", MEDIUM, "hyptool bh {} -o out.json", tuned(target="peer.json")),
    *(
        job("bh JSON Lines", rows, "hyptool bh {} -o out.json", tuned(target="peer.json"), "json")
        for rows in (SMALL, MEDIUM)
    ),
    *(
        job("bh with where", rows, f"{BH} --where 'chr<=11'", {"Polars": f"{PYTHON} filtered {{}} peer.csv"})
        for rows in (SMALL, SEVERAL)
    ),
    job(
        "bh piped",
        SEVERAL,
        "cat {} | hyptool bh > out.csv",
        {"tuned Polars": f"cat {{}} | {PYTHON} tuned - peer.csv"},
    ),
    job(
        "bh --by 20,000 groups",
        SEVERAL,
        f"{BH} --by gene",
        {"Polars": f"{PYTHON} grouped {{}} peer.csv", "R": f"{R} {{}} peer.csv BH gene"},
        "grouped",
    ),
    job("bh --plot", LARGE, f"{BH} --plot out.png", {}),
    *(
        job(
            f"adjust {method}",
            rows,
            f"hyptool adjust {{}} --method {method} -o out.csv",
            method_peers(method, rows),
        )
        for method, rows in [*((name, MEDIUM) for name in CORRECTIONS if name != "bh"), ("hommel", SMALL)]
    ),
    *(function("bh", count, "scipy") for count in (SMALL, LARGE)),
    function("holm", MEDIUM, "statsmodels"),
    function("hommel", SMALL, "statsmodels"),
    job("bh within 300 MB", LARGE, f"{BH} --max-memory 300MB", {}),
    *(job("bh within 1 GB", rows, f"{BH} --max-memory 1GB", {}, slow=rows == HUGE) for rows in (LARGE, HUGE)),
    job("bh on a local cluster", LARGE, f"{BH} --cluster local", {}, slow=True),
]
