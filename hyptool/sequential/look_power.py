"""What planned looks cost in samples: the largest and the mean sample, over a fixed test's of equal power.

Under H1, Z(t) has the mean drift * sqrt(t), and the drift's square grows in step with the sample. The chance
that a path now at z has not stopped is the same for every drift, since Z is sufficient. So the integration of
`looks` is done once, and each drift only changes the normal density that it is weighted with.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, ndtri_exp

from hyptool.numerics.exact import Array
from hyptool.sequential.boundaries import secant
from hyptool.sequential.looks import SQRT_2PI, Survivors, survivors_by_look


class RelativeSizes(NamedTuple):
    largest: float
    mean_h1: float


def relative_sizes(
    times: Sequence[float], boundaries: Array, log_alpha: float, sides: int, power: float
) -> RelativeSizes:
    """Return the sample sizes that give this power, as multiples of the fixed test's.

    `log_alpha` is that of one side. Power is the chance of crossing the boundary on the side of the effect.
    """
    times = [time / times[-1] for time in times]
    survivors = list(survivors_by_look(times, boundaries, sides))
    z_power = float(ndtri(power))
    fixed_drift = z_power - float(ndtri_exp(log_alpha))

    def excess(drift: float) -> float:
        return -float(ndtri(_miss(times, boundaries, survivors, sides, drift))) - z_power

    drift = secant(excess, fixed_drift, slope=1)
    mean_time = times[0]
    for (earlier, later), paths in zip(pairwise(times), survivors, strict=True):
        mean_time += (later - earlier) * float(_masses(paths, drift).sum())
    largest = (drift / fixed_drift) ** 2
    return RelativeSizes(largest, largest * mean_time)


def _masses(paths: Survivors, drift: float) -> Array:
    """Return, at each node, its share of the probability of not having stopped."""
    density: Array = np.exp(-((paths.z - drift * math.sqrt(paths.time)) ** 2) / 2) / SQRT_2PI
    return paths.weighted * density


def _miss(
    times: Sequence[float], boundaries: Array, survivors: Sequence[Survivors], sides: int, drift: float
) -> float:
    """Return the chance of never crossing the upper boundary: of ending below it, or of stopping below 0."""

    def arrives_below(look: int, z: float) -> float:
        time = times[look]
        if look == 0:
            return float(ndtr(z - drift * math.sqrt(time)))
        paths = survivors[look - 1]
        gap = time - paths.time
        needed = z * math.sqrt(time) - paths.z * math.sqrt(paths.time)
        return float(_masses(paths, drift) @ ndtr((needed - drift * gap) / math.sqrt(gap)))

    last = len(times) - 1
    miss = arrives_below(last, boundaries[last])
    if sides == 2:
        miss += sum(arrives_below(look, -boundaries[look]) for look in range(last))
    return miss
