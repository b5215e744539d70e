"""What an analyst would write for a file of scores. Usage: data.py FILE"""

import sys


def columns(source):
    import polars as pl

    frame = pl.read_csv(source, columns=["z", "truth"])
    return frame.get_column("truth").to_numpy(), frame.get_column("z").to_numpy()


def area(labels, scores):
    from sklearn import metrics

    p_fa, p_detect, _ = metrics.roc_curve(labels, scores)
    return metrics.auc(p_fa, p_detect)


if __name__ == "__main__":
    print(area(*columns(sys.argv[1])))
