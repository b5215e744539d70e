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


def _by_score(source, *others):
    import polars as pl

    return (
        column.to_numpy() for column in pl.scan_csv(source).select("z", "truth", *others).sort("z").collect()
    )


def amounts(source, false_alarm=lambda amount: 1):
    """The cut with the lowest total cost. It takes no care over equal scores."""
    scores, is_h1, amount = _by_score(source, "p")
    return scores[(is_h1 * (20 + 100 * amount) - (1 - is_h1) * false_alarm(amount)).cumsum().argmin()]


def two_amounts(source):
    return amounts(source, lambda amount: 1 + amount)


def bands(source):
    """The cheapest cut between each two neighbouring actions."""
    scores, is_h1 = _by_score(source)
    return [scores[extra.cumsum().argmin()] for extra in (60 * is_h1 - 3, 3 - 15 * (1 - is_h1))]


if __name__ == "__main__":
    print(area(*columns(sys.argv[1])))
