"""The search of `solve`, on functions whose solutions are known."""

import math

import numpy as np
import pytest

from hyptool.decision.solving.equation import Equation
from hyptool.decision.solving.nearest import NearestSolution


class Formula(Equation):
    def __init__(self, function, start, whole=False, at_least=True, saw_tooth=False):
        self.function, self.start, self.whole, self.at_least = function, start, whole, at_least
        self.low, self.high, self.first_step = -1e150, 1e150, max(abs(start) / 2, whole) or 1
        self.batched, self.may_have_saw_tooth = True, saw_tooth

    def excess(self, values):
        with np.errstate(all="ignore"):
            return self.function(values)


def solved(*arguments, **options):
    return NearestSolution(Formula(*arguments, **options)).find()


def test_the_nearer_of_two_solutions_on_random_parabolas():
    random = np.random.default_rng(0)
    for _ in range(60):
        centre, start = random.normal(0, 10, 2)
        half_width = 10 ** random.uniform(-3, 1)
        root = solved(lambda x, c=centre, h=half_width: np.arcsinh((x - c) ** 2 - h * h), start)
        assert root.value == pytest.approx(centre + math.copysign(half_width, start - centre), rel=1e-8)


@pytest.mark.parametrize("solution", [1e-140, 1e-12, 0.3, 1e9, 1e140])
def test_a_solution_at_any_scale_where_only_positive_values_are_valid(solution):
    root = solved(lambda x: np.log(np.where(x > 0, x, np.nan) / solution), 1.0)
    assert root.value == pytest.approx(solution, rel=1e-11, abs=0)
    assert root.across is None


def test_a_jump_gives_the_side_that_meets_the_target():
    above = solved(lambda x: np.floor(x) - 6.5, 1.0)
    assert 7 - 1e-10 < above.across < 7 <= above.value < 7 + 1e-10
    below = solved(lambda x: np.floor(x) - 6.5, 1.0, at_least=False)
    assert 7 - 1e-10 < below.value < 7 <= below.across < 7 + 1e-10


@pytest.mark.parametrize(("start", "nearest"), [(1.0, 3), (40.0, 9), (5.5, 5.5)])
def test_a_plateau_on_the_target_gives_its_nearest_point(start, nearest):
    root = solved(lambda x: np.minimum(x - 3, 0) + np.maximum(x - 9, 0), start)
    assert root.value == pytest.approx(nearest, rel=1e-8)


def test_it_crosses_a_gap_and_a_level_stretch():
    root = solved(lambda x: np.where((x > 2) & (x < 50), np.nan, np.maximum(x, 1e6) / 2e6 - 1), 1.0)
    assert root.value == pytest.approx(2e6)


def test_a_saw_tooth_of_whole_numbers_against_brute_force():
    def figure(n):
        return np.where(n >= 1, n / 40 - (n % 17) / 9 - 5.003, np.nan)

    n = np.arange(1.0, 1000)
    meets = figure(n) > 0
    beside_a_miss = n[1:-1][meets[1:-1] & ~(meets[:-2] & meets[2:])]
    for start in (3.0, 150.0, 230.0, 900.0):
        root = solved(figure, start, whole=True)
        assert abs(root.value - start) == np.abs(beside_a_miss - start).min()


def test_the_closest_approach_to_a_target_out_of_reach():
    search = NearestSolution(Formula(lambda x: 2 + np.log1p((x - 7.3) ** 2), 1.0))
    assert search.find() is None
    assert search.closest() == pytest.approx(7.3, abs=2e-3)
