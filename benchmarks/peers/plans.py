"""Sequential plans with their true errors, as a SciPy user works them out."""

import numpy as np
from scipy import optimize, stats

ALPHA, BETA = 0.05, 0.1
WALD = np.log([BETA / (1 - ALPHA), (1 - BETA) / ALPHA])


def simon(p0, p1, largest):
    """The two-stage plan with the least mean sample under H0, of those with up to `largest` in all."""
    counts = np.arange(largest + 1)
    masses = [stats.binom.pmf(counts, counts[:, None], p) for p in (p0, p1)]
    above = [stats.binom.sf(np.arange(-largest, largest + 1), counts[:, None], p) for p in (p0, p1)]
    best = (np.inf,)
    for first in range(1, largest):
        if first > best[0]:
            break
        # Stopping early on more than `most` successes would miss too often.
        most = int(stats.binom.ppf(BETA, first, p1))
        if not most:
            continue
        for second in range(1, largest - first + 1):
            going_on = above[0][first, largest : largest + most]
            mean_samples = first + second * going_on
            if mean_samples[-1] > best[0]:
                break
            highest = int((first + second) * p1) + 1
            needed = largest + np.arange(highest // 2, highest) - counts[: first + 1, None]
            size, power = (
                np.cumsum((mass[first, : first + 1, None] * tail[second, needed])[::-1], axis=0)[::-1][1:]
                for mass, tail in zip(masses, above, strict=True)
            )
            for stop in np.flatnonzero(((size <= ALPHA) & (power >= 1 - BETA))[:most].any(axis=1)):
                best = min(best, (mean_samples[stop], first, stop, first + second))
    return best


def _normal_walk(lower, upper, mean, sd):
    """The chance of leaving above and the mean steps, by Nystrom's method."""
    nodes, weights = np.polynomial.legendre.leggauss(60)
    x = np.append((lower + upper) / 2 + (upper - lower) / 2 * nodes, 0)
    moves = stats.norm.pdf(x - x[:, None], mean, sd) * np.append(weights * (upper - lower) / 2, 0)
    gains = np.column_stack([stats.norm.sf(upper - x, mean, sd), np.ones(len(x))])
    return np.linalg.solve(np.eye(len(x)) - moves, gains)[-1]


def normal_sprt(shift):
    """The limits whose true errors are alpha and beta, and the mean samples under H1."""

    def excess(limits):
        (p_fa, _), (power, _) = (_normal_walk(*limits, sign * shift**2 / 2, shift) for sign in (-1, 1))
        return np.log([p_fa / ALPHA, (1 - power) / BETA])

    limits = optimize.fsolve(excess, WALD)
    return limits, _normal_walk(*limits, shift**2 / 2, shift)[1]


def sprt_shift(samples):
    return optimize.brentq(lambda shift: normal_sprt(shift)[1] - samples, 0.2, 1.5, xtol=1e-8)


def _count_walk(lower, upper, up, down, p):
    """The chances of leaving above and below, by following the law of the successes step by step."""
    mass, fewest, steps, above, below = np.ones(1), 0, 0, 0.0, 0.0
    while mass.sum() > 1e-7:
        mass, steps = np.convolve(mass, [1 - p, p]), steps + 1
        if (fewest + len(mass) - 1) * (up - down) + steps * down >= upper:
            above, mass = above + mass[-1], mass[:-1]
        if fewest * (up - down) + steps * down <= lower:
            below, mass, fewest = below + mass[0], mass[1:], fewest + 1
    return above, below


def sprt_on_counts(p0, p1):
    """Limits to 3 decimals, by solving for each in turn, twice over."""
    steps = np.log([p1 / p0, (1 - p1) / (1 - p0)]).tolist()
    lower, upper = WALD.tolist()
    for _ in range(2):
        upper = optimize.brentq(
            lambda at, lower=lower: _count_walk(lower, at, *steps, p0)[0] - ALPHA, 1.5, 3.5, xtol=1e-3
        )
        lower = optimize.brentq(
            lambda at, upper=upper: _count_walk(at, upper, *steps, p1)[1] - BETA, -3, -1.5, xtol=1e-3
        )
    return lower, upper
