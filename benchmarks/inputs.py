"""The tables that benchmarks read: one association scan, saved in each form that users have."""

import gzip
import shutil
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import WORK

STEP = 1_000_000


def scan(start: int, stop: int):
    """Variants with a z score and its p-value. One in fifty is a true effect."""
    import numpy as np
    import polars as pl
    from scipy.special import erfc

    random, number = np.random.default_rng([7, start]), np.arange(start, stop)
    truth = (random.random(len(number)) < 1 / 50).astype(np.int8)
    z = np.round(random.normal(3.5 * truth), 5)
    return pl.DataFrame(
        {
            "id": "rs" + pl.Series(number).cast(pl.String),
            "chr": 1 + number % 22,
            "truth": truth,
            "z": z,
            "p": pl.Series(erfc(np.abs(z) / np.sqrt(2))).round_sig_figs(6),
        }
    )


def _text(path: Path, rows: int, change: Callable = lambda frame: frame, **options) -> None:
    with path.open("wb") as file:
        for start in range(0, rows, STEP):
            frame = change(scan(start, min(start + STEP, rows)))
            frame.write_csv(file, include_header=start == 0, **options)


def _padded(frame):
    import polars as pl

    return frame.select(
        pl.col(name).cast(pl.String).str.pad_start(11).alias(name.rjust(11)) for name in frame.columns
    )


def _wide(frame):
    import polars as pl

    return frame.with_columns((pl.col("z") * k).round(3).alias(f"sample{k}") for k in range(1, 196))


def _grouped(frame):
    import polars as pl

    return frame.with_columns(gene=pl.format("ENSG{}", pl.col("id").hash(1) % 20_000))


def _as_r_writes(frame):
    """Fifteen digits, and a tenth of the p missing, as from DESeq2."""
    import polars as pl

    return frame.with_columns(
        z=(pl.col("z") / 1.01).round_sig_figs(15),
        p=pl.when(pl.col("id").hash(1) % 10 > 0).then(pl.col("p") ** 1.01).round_sig_figs(15),
    )


def _gzipped(path: Path, rows: int) -> None:
    with (WORK / table(rows)).open("rb") as plain, gzip.open(path, "wb", compresslevel=4) as packed:
        shutil.copyfileobj(plain, packed)


def _parquet(path: Path, rows: int) -> None:
    import polars as pl

    pl.scan_csv(WORK / table(rows)).sink_parquet(path)


def _json_lines(path: Path, rows: int) -> None:
    import polars as pl

    pl.scan_csv(WORK / table(rows)).sink_ndjson(path)


def _workbook(path: Path, rows: int) -> None:
    with path.open("wb") as file:
        scan(0, rows).write_excel(file)


FORMS: dict[str, tuple[str, Callable[[Path, int], None]]] = {
    "plain": ("csv", _text),
    "quoted": ("csv", lambda path, rows: _text(path, rows, quote_style="non_numeric")),
    "all-quoted": ("csv", lambda path, rows: _text(path, rows, quote_style="always")),
    "semicolons": ("csv", lambda path, rows: _text(path, rows, separator=";", decimal_comma=True)),
    "aligned": ("txt", lambda path, rows: _text(path, rows, _padded, separator=" ", quote_style="never")),
    "wide": ("csv", lambda path, rows: _text(path, rows, _wide)),  # 200 columns
    "grouped": ("csv", lambda path, rows: _text(path, rows, _grouped)),  # 20,000 genes
    "15-digit": ("csv", lambda path, rows: _text(path, rows, _as_r_writes, null_value="NA")),
    "exponents": ("csv", lambda path, rows: _text(path, rows, float_scientific=True, float_precision=3)),
    "gzipped": ("csv.gz", _gzipped),
    "parquet": ("parquet", _parquet),
    "json": ("jsonl", _json_lines),
    "xlsx": ("xlsx", _workbook),
}


def name_of(rows: int, form: str = "plain") -> str:
    return f"{form}-{rows}.{FORMS[form][0]}"


def table(rows: int, form: str = "plain") -> str:
    """Writes the table into WORK, unless it is there, and gives its name. Columns: id, chr, truth, z, p."""
    path = WORK / name_of(rows, form)
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(f"draft-{path.name}")
        FORMS[form][1](draft, rows)
        draft.replace(path)
    return path.name
