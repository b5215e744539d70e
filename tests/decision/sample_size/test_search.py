"""The search over whole numbers, on errors that have nothing to do with samples."""

import math

import numpy as np
import pytest

from hyptool.decision.sample_size.error_function import ErrorFunction
from hyptool.decision.sample_size.strategy import find_crossings


class Formula(ErrorFunction):
    log_target = math.log(0.1)
    largest = 1e6

    def __init__(self, error, batched=True):
        self.error, self.batched = error, batched
        self.tried = set()

    def log_errors(self, n):
        self.tried.update(n.tolist())
        return np.log(self.error(n))

    def unreachable(self, largest_tried, least_log_error, limit):
        return LookupError(f"up to {largest_tried:.0f} the best is {math.exp(least_log_error):.2f}")


@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("period", [1, 3, 7, 13])
def test_a_saw_tooth_of_unknown_shape_matches_brute_force(period, batched):
    def error(n):
        return (4.03 + n % period / 5) / n

    n = np.arange(1, 10_000)
    enough = error(n) <= 0.1
    found = find_crossings(Formula(error, batched))
    assert (found.first, found.stable) == (n[enough][0], n[~enough][-1] + 1)


def test_an_unreachable_target_is_explained_by_the_function():
    with pytest.raises(LookupError, match=r"up to 1000000 the best is 0\.20"):
        find_crossings(Formula(lambda n: 0.2 + 0.5 / n))


def test_only_what_was_checked_is_said_to_be():
    function = Formula(lambda n: np.where(np.isin(n, [30, 140, 690, 1000]), 0.2, 0.05))
    stability = find_crossings(function).stability
    end = int(stability.removeprefix("checked every size up to ").replace(",", ""))
    assert end > 690
    assert function.tried >= set(range(1, end + 1))
