"""A new constraint is one small class, and both solvers then meet it."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import optimize, stats

from hyptool.decision.alarm_constraints import LeastPower, LeastPrecision, MostAlarms
from hyptool.decision.llr_sum.rules import SummedLlrRules
from hyptool.decision.univariate.constrained_threshold import constrained_rule
from hyptool.probability.families.binomial import Binomial
from hyptool.probability.families.normal import Normal
from hyptool.probability.families.uniform import Uniform
from hyptool.probability.llr.log_ratio import log_ratio
from hyptool.probability.sums.llr_terms import Pair

HALF = Fraction(1, 2)


def on_one_variable(laws, constraint, randomize=True):
    return constrained_rule(log_ratio(*laws), constraint, "x", randomize)


def on_summed_llr(laws, constraint, randomize=True):
    return SummedLlrRules.of([Pair(*laws, 1)]).constrained_rule(constraint, randomize)


def fa_and_power(solution):
    return np.exp([solution.rates.log_fa.item(), solution.rates.log_power.item()])


both_solvers = pytest.mark.parametrize("solve", [on_one_variable, on_summed_llr])
COUNTS = Binomial(Fraction(10), Fraction(1, 5)), Binomial(Fraction(10), Fraction(1, 2))
# Each constraint, and the same as a * P_FA + b * power = c.
each_constraint = pytest.mark.parametrize(
    ("constraint", "a", "b", "c"),
    [
        (LeastPower(Fraction(9, 10)), 0, 1, 0.9),
        (MostAlarms(Fraction(1, 10), HALF, HALF), 0.5, 0.5, 0.1),
        (LeastPrecision(Fraction(9, 10), HALF, HALF), 0.9, -0.1, 0),
    ],
)


@both_solvers
@each_constraint
def test_counts_agree_with_a_linear_program(solve, constraint, a, b, c):
    f0, f1 = (stats.binom.pmf(np.arange(11), 10, p) for p in (0.2, 0.5))
    objective = f0 if a == 0 else -f1
    best = optimize.linprog(objective, A_eq=[a * f0 + b * f1], b_eq=[c], bounds=(0, 1)).x
    assert fa_and_power(solve(COUNTS, constraint)) == pytest.approx([best @ f0, best @ f1], rel=1e-8)


@both_solvers
@each_constraint
def test_normals_agree_with_a_root_search(solve, constraint, a, b, c):
    cut = optimize.brentq(lambda x: a * stats.norm.sf(x) + b * stats.norm.sf(x - 2) - c, -5, 5)
    solution = solve((Normal(Fraction(0), Fraction(1)), Normal(Fraction(2), Fraction(1))), constraint)
    assert fa_and_power(solution) == pytest.approx(stats.norm.sf([cut, cut - 2]), rel=1e-6)


@both_solvers
@pytest.mark.parametrize(("power", "least_count"), [(Fraction(9, 10), 3), (Fraction(848, 1024), 4)])
def test_a_lower_limit_is_reached_without_a_coin(solve, power, least_count):
    solution = solve(COUNTS, LeastPower(power), randomize=False)
    assert fa_and_power(solution) == pytest.approx(stats.binom.sf(least_count - 1, 10, [0.2, 0.5]))


@both_solvers
@pytest.mark.parametrize("shift", [1, 5])
def test_power_that_costs_no_false_alarms(solve, shift):
    laws = Uniform(Fraction(0), Fraction(2)), Uniform(Fraction(shift), Fraction(shift + 2))
    p_fa, power = fa_and_power(solve(laws, LeastPower(Fraction(1, 4))))
    assert p_fa == 0
    assert power >= 0.25 - 1e-12


@both_solvers
def test_a_capacity_that_infinite_llr_alone_exceeds(solve):
    laws = Uniform(Fraction(0), Fraction(2)), Uniform(Fraction(1), Fraction(3))
    assert fa_and_power(solve(laws, MostAlarms(Fraction(1, 10), HALF, HALF))) == pytest.approx([0, 0.2])
