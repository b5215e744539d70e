"""`solve` finds the nearest of the hundreds of crossings of a saw-tooth. The truth lists them all."""

import numpy as np
import pytest
from scipy import special, stats

import hyptool

TEST = {"alpha": 0.05, "tail": "right"}


@pytest.mark.parametrize(("p0", "p1", "start"), [(0.01, 0.0105, 5000), (0.3, 0.302, 900_000)])
def test_the_nearest_whole_number_is_found(p0, p1, start):
    spec = {"h0": f"bernoulli({p0})", "h1": f"bernoulli({p1})", "samples": start} | TEST
    found = hyptool.solve(spec, "samples", power=0.8).value
    n = found + np.arange(-2500, 2500)
    meets = stats.binom.sf(stats.binom.isf(0.05, n, p0), n, p1) >= 0.8
    beside_a_failure = n[1:-1][meets[1:-1] & ~(meets[:-2] & meets[2:])]
    assert found == min(beside_a_failure, key=lambda each: abs(each - start))


def test_the_nearest_jump_is_found():
    signal = 559
    spec = {"let": {"blank": signal**2 / 16}, "h0": "poisson(blank)", "h1": f"poisson(blank + {signal})"}
    found = hyptool.solve(spec | TEST, "blank", power=0.8)
    counts = stats.poisson.isf(0.05, found.value) + np.arange(-3000, 3000)
    jumps = special.gammaincinv(counts, 0.05)  # beyond each, that count no longer rejects
    falls_short = stats.poisson.sf(counts, jumps + signal) < 0.8
    assert found.value == pytest.approx(jumps[falls_short][0], abs=0.002)
