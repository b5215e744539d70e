"""Error rates found without the engine: by fractions, and by adaptive quadrature."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction

import numpy as np

from hyptool.probability.llr.log_ratio import log_ratio


def ratio_law(pairs):
    """{L: [P0, P1]} for independent pairs of pmfs, in fractions. L may be 0 or inf."""
    law = {Fraction(1): [Fraction(1), Fraction(1)]}
    for pmf0, pmf1 in pairs:
        sums = defaultdict(lambda: [0, 0])
        for (p0, p1), (q0, q1) in itertools.product(law.values(), zip(pmf0, pmf1, strict=True)):
            if p0 * q0 or p1 * q1:
                cell = sums[p1 * q1 / (p0 * q0) if p0 * q0 else math.inf]
                cell[0] += p0 * q0
                cell[1] += p1 * q1
        law = dict(sums)
    return law


def neyman_pearson(law, alpha):
    """P_FA, P_Miss and the coin."""
    p_fa = power = Fraction(0)
    for ratio, (p0, p1) in sorted(law.items(), reverse=True):
        if ratio and p_fa + p0 > alpha:
            coin = (alpha - p_fa) / p0
            return alpha, 1 - power - coin * p1, coin
        if ratio:
            p_fa, power = p_fa + p0, power + p1
    return p_fa, 1 - power, 0


def integral(f, edges, tolerance=1e-10):
    """Gauss-Legendre on panels, halved where two levels disagree."""
    nodes, weights = np.polynomial.legendre.leggauss(5)
    ends = np.array([-1 + 1e-9, 1 - 1e-9])

    def gauss(low, high):
        x = (low + high)[:, None] / 2 + (high - low)[:, None] / 2 * np.append(nodes, ends)
        heights = np.nan_to_num(f(x.ravel()), posinf=0).reshape(x.shape)
        unseen = (heights[:, :5].max(axis=1) == 0) * heights[:, 5:].max(axis=1)
        return heights[:, :5] @ weights * (high - low) / 2, unseen * (high - low)

    low, high, done = edges[:-1], edges[1:], 0.0
    whole, _ = gauss(low, high)
    for _ in range(60):
        middle = (low + high) / 2
        (left, hidden_left), (right, hidden_right) = gauss(low, middle), gauss(middle, high)
        doubt = np.abs(left + right - whole) + hidden_left + hidden_right
        again = doubt > tolerance * (done + (left + right).sum()) / 100
        done += (left + right)[~again].sum()
        low, high = np.append(low[again], middle[again]), np.append(middle[again], high[again])
        whole = np.append(left[again], right[again])
        if not 0 < len(low) < 20_000:
            break
    return done + whole.sum()


@np.errstate(all="ignore")
def two_term_error(first, second, threshold, hypothesis):
    """P_FA or P_Miss of llr > threshold, for one observation of each of two continuous pairs."""
    outer, inner = log_ratio(*first), log_ratio(*second)

    def integrand(x):
        y = first[1].log_density(x) - first[0].log_density(x)
        cuts = inner.cuts(np.nan_to_num(threshold - y, posinf=1e300, neginf=-1e300))
        wrong = inner.below(cuts) if hypothesis else inner.above(cuts)
        return np.exp(first[hypothesis].log_density(x) + second[hypothesis].log_between(*wrong)).sum(axis=0)

    # The integrand has a kink wherever the inner score is asked for its value at a turning point.
    turns = np.concatenate([inner.right[:, 0], np.clip(inner.outcomes.breaks()[:, 0], -1e6, 1e6)])
    turns = np.concatenate([np.nextafter(turns, -np.inf), np.nextafter(turns, np.inf)])
    levels = second[1].log_density(turns) - second[0].log_density(turns)
    kinks = outer.cuts(threshold - np.append(levels[np.isfinite(levels)], 0)).reshape(-1, 1)
    edges = np.unique(
        np.concatenate([outer.outcomes.fine_grid(), outer.outcomes.breaks(), outer.right, kinks])
    )
    return integral(integrand, edges[np.isfinite(edges)])
