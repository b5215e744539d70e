"""A sum of just two continuous values, by one integral: the first's density times the second's tail.

It is slower than a window, but no singularity troubles it.
"""

import math
from collections.abc import Sequence

import numpy as np

from hyptool.numerics.exact import Array, as_floats, ignore_float_errors
from hyptool.numerics.logspace import log_sum
from hyptool.probability.sums.mesh import FEWEST_DOUBLES, quartered, roughness
from hyptool.probability.sums.sum_tails import SumTails
from hyptool.probability.sums.term import Term
from hyptool.probability.sums.weighted_points import flattened, joined

MOST_ADDED = 400  # panels; an integrand that needs more is lost in rounding
TOLERANCE = 1e-11  # for one panel, as a share of the tail


class Direct:
    """For thresholds within `radius` of `at`, where the tail on the side `sign` is the smaller."""

    def __init__(self, terms: Sequence[Term], sign: int, at: float, radius: float) -> None:
        self.first, self.second = terms[0], terms[-1]
        self.sign, self.at, self.radius, self.mesh = sign, at, radius, terms[0].mesh

    @staticmethod
    def serves(terms: Sequence[Term]) -> bool:
        plain = all(term.whole and term.continuous and not len(term.atoms.y) for term in terms)
        return plain and sum(term.count for term in terms) == 2

    @ignore_float_errors
    def tails(self, t: Array, rough: bool) -> SumTails:
        log_p, log_error = as_floats([self._tail(float(each)) for each in t]).T
        return SumTails.of(self.sign, log_p, log_error)

    def _tail(self, t: float) -> tuple[float, float]:
        first = self.first
        for _ in range(25):
            mesh = self.mesh
            y, log_w, _ = joined(flattened(mesh), first.lumps)
            logs = log_w + self.second.log_smooth_tail(self.sign, self.sign * (t - y))
            log_p = float(log_sum(logs))
            errors = roughness(
                mesh, np.exp(logs[: mesh.y.size] - log_p).reshape(mesh.y.shape), as_floats(1e-12)
            )
            rough = (errors > TOLERANCE) & (mesh.doubles() > FEWEST_DOUBLES)
            lost = len(rough) > len(first.mesh.low) + MOST_ADDED or rough.sum() > MOST_ADDED // 4
            if lost or not rough.any():
                break
            self.mesh = quartered(first.score, first.law, mesh, rough)
        log_p -= first.log_finite
        return log_p, log_p + math.log(30 * errors.sum() + 1e-9) if log_p > -math.inf else math.inf
