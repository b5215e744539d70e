"""What an analyst would write for a file of scores. Usage: data.py FUNCTION ARGUMENT..."""

import sys
import time


def columns(source):
    import polars as pl

    frame = pl.read_csv(source, columns=["z", "truth"])
    return frame.get_column("truth").to_numpy(), frame.get_column("z").to_numpy()


def area(labels, scores):
    from sklearn import metrics

    p_fa, p_detect, _ = metrics.roc_curve(labels, scores)
    return metrics.auc(p_fa, p_detect)


def with_sklearn(source):
    print(area(*columns(source)))


def function(library, count):
    """Prints the seconds that one call takes, after a first one that loads its modules."""
    import numpy as np

    def ours(labels, scores):
        import hyptool

        spec = {"data": {"score": scores, "label": labels}, "alpha": 0.05}
        return hyptool.roc(spec) if library == "roc" else hyptool.design(spec, "neyman-pearson")

    random = np.random.default_rng(3)
    labels = (random.random(int(count)) < 0.1).astype(np.int64)
    scores = random.normal(2 * labels)
    call = area if library == "sklearn" else ours
    call(labels[:1000], scores[:1000])
    start = time.perf_counter()
    call(labels, scores)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
