"""Random rows as a NumPy user draws them: python sampling.py JOB ARGUMENT..."""

import sys
from functools import partial

import numpy as np
from warm import print_seconds


def _draws(each):
    random = np.random.default_rng(0)
    return {truth: random.normal(mean, 3, each) for truth, mean in (("h0", 0), ("h1", 8))}


def _columns(each):
    draws = _draws(each)
    return np.repeat(list(draws), each), np.concatenate(list(draws.values()))


def write(each):
    import polars as pl

    draws = _draws(int(each)).items()
    parts = [pl.DataFrame({"x": x}).select(pl.lit(truth).alias("truth"), "x") for truth, x in draws]
    pl.concat(parts).write_csv("peer.csv")


def function(library, each):
    import hyptool

    ours = partial(hyptool.sample, {"h0": "normal(0, 3)", "h1": "normal(8, 3)"}, each, each)
    print_seconds(ours if library == "hyptool" else partial(_columns, int(each)))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
