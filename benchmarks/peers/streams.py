"""Charts, plans and a running test of two arms as a NumPy user writes them, each on a LazyFrame.

They are given the limits that hyptool has to design. A chart that restarts has no form in array operations.
"""

import numpy as np

WEIGHT = 0.2  # of the EWMA
EWMA_SD = np.sqrt(WEIGHT / (2 - WEIGHT))


def _column(rows, name="normal"):
    return rows.select(name).collect().to_series().to_numpy()


def cusum(rows, limit):
    sums = np.cumsum(_column(rows) - 0.5)
    return np.flatnonzero(sums - np.minimum(np.minimum.accumulate(sums), 0) >= limit)[:1]


def ewma(rows, limit):
    import polars as pl

    average = pl.col("normal").ewm_mean(alpha=WEIGHT, adjust=False)
    return rows.select((average.abs() >= limit * EWMA_SD).arg_true().first()).collect().item()


def shewhart(rows, limit):
    return np.flatnonzero(_column(rows) > limit)


def restarting_cusum(rows, limit):
    state, alarms = 0.0, []
    for row, step in enumerate((_column(rows) - 0.5).tolist()):
        state += step
        if state < 0:
            state = 0.0
        elif state >= limit:
            alarms.append(row)
            state = 0.0
    return np.array(alarms)


def restarting_shiryaev_roberts(rows, limit):
    state, alarms = 0.0, []
    for row, ratio in enumerate(np.exp(_column(rows) - 0.5).tolist()):
        state = (1 + state) * ratio
        if state >= limit:
            alarms.append(row)
            state = 0.0
    return np.array(alarms)


def restarting_ewma(rows, limit):
    state, alarms, memory = 0.0, [], 1 - WEIGHT
    for row, step in enumerate((_column(rows) * (WEIGHT / EWMA_SD)).tolist()):
        state = memory * state + step
        if abs(state) >= limit:
            alarms.append(row)
            state = 0.0
    return np.array(alarms)


def sprt(rows, shift=0.1, alpha=0.05, beta=0.1):
    """With Wald's limits."""
    llr = np.cumsum(shift * (_column(rows) - shift / 2))
    stop = np.argmax((llr <= np.log(beta / (1 - alpha))) | (llr >= np.log((1 - beta) / alpha)))
    return stop + 1, llr[stop] > 0


def staged(rows):
    defects = _column(rows, "bernoulli")
    first = defects[:5000].sum()
    return first >= 150 or (first > 80 and defects[:10_000].sum() >= 250)


def two_arms(rows, planned, alpha=1e-6):
    """The normal mixture of the z statistic's likelihood ratio, after each row."""
    arm, x = (column.to_numpy() for column in rows.select("arm", "bought").collect())
    n, treated = np.arange(1, len(x) + 1), np.cumsum(arm)
    ones, treated_ones = np.cumsum(x), np.cumsum(x * arm)
    with np.errstate(all="ignore"):
        difference = treated_ones / treated - (ones - treated_ones) / (n - treated)
        z2 = difference**2 / (ones / n * (1 - ones / n) * (1 / treated + 1 / (n - treated)))
    share = 1 / (1 + 8.2 * n / planned)
    return np.flatnonzero(np.log(share) + (1 - share) * z2 >= -2 * np.log(alpha))[:1]
