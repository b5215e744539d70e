import contextlib
import math
from fractions import Fraction

import mpmath
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import beta, digamma
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.estimation.closed_form import closed_form
from hyptool.estimation.expectation import expectation, value_at
from hyptool.estimation.expression import parse_function


def expected(text, a, b):
    return expectation(parse_function(text), Fraction(str(a)), Fraction(str(b)))


@pytest.mark.parametrize(
    ("text", "a", "b", "truth"),
    [
        ("theta**3", 2, 5, 2 * 3 * 4 / (7 * 8 * 9)),
        ("log(theta)", 4e8, 6e8, digamma(4e8) - digamma(1e9)),
        ("log(theta)", 0.001, 3, digamma(0.001) - digamma(3.001)),
        ("log(1 - theta)", 3, 0.001, digamma(0.001) - digamma(3.001)),
        ("1 / theta", 1.01, 4, 401),
        ("theta / (1 - theta)", 4, 1.5, 8),
        ("1 / (1 - theta^2)", 1, 2, 2 * math.log(2)),
        ("sqrt(theta * (1 - theta))", 0.5, 0.5, 1 / math.pi),
        ("0.5 < theta < 0.500001", 1, 1, 1e-6),
        ("(theta - .3)**2 < 1e-12", 1, 1, 2e-6),
        ("theta < 10% or theta > 4/5", 1, 1, 0.3),
        ("max(0, 100 * theta - 30)", 1, 1, 24.5),
        ("min(1 / theta, 100, 200)", 1, 1, 1 + math.log(100)),
        ("abs(theta - .5)**-.5", 1, 1, math.sqrt(8)),
        ("log(abs(theta - .5))", 1, 1, math.log(0.5) - 1),
        ("1 + 1e6 * exp(-1e12 * (theta - .3)**2)", 1, 1, 1 + math.sqrt(math.pi)),
        ("exp(-1 / theta)", 1, 1, mpmath.expint(2, 1)),
        ("theta - .3", 3e8 + 1, 7e8 + 1, 0.4 / (1e9 + 2)),
        ("theta - .5", 7, 7, 0),
    ],
)
def test_agrees_with_closed_forms(text, a, b, truth):
    assert expected(text, a, b) == pytest.approx(float(truth), rel=1e-10, abs=0)


@pytest.mark.parametrize(
    ("text", "a", "b", "truth"),
    [
        ("theta > 0.9", 1000, 1000, mpmath.betainc(1000, 1000, 0, 0.1, regularized=True)),
        ("theta**1e6", 1000, 1000, beta(1001000, 1000) / beta(1000, 1000)),
        ("exp(1000 * theta)", 3, 4, mpmath.hyp1f1(3, 7, 1000)),
    ],
)
def test_values_beyond_doubles_keep_their_digits(text, a, b, truth):
    assert expected(text, a, b).log == pytest.approx(float(mpmath.log(truth)), rel=1e-13)


@pytest.mark.parametrize(
    ("text", "a", "b", "message"),
    [
        ("1 / theta", 1, 4, "diverges near theta = 0,"),
        ("theta**-5", 5, 4, "diverges near theta = 0,"),
        ("theta / (1 - theta)", 4, 1, "diverges near theta = 1,"),
        ("exp(1 / theta)", 1e9, 1e9, "diverges near theta = 0,"),
        ("1 / (theta - 0.5)", 3e5, 7e5, "diverges near theta = 0.5,"),
        ("1 / (theta**2 - 0.6 * theta + 0.09)", 7e5, 3, "diverges near theta = 0.3,"),
        ("9**9**9**9", 1, 1, "diverges"),
        ("log(theta - 0.1)", 3e5, 7e5, "undefined"),
        ("max(sqrt(theta - 0.5), 0)", 2, 2, "undefined"),
    ],
)
def test_refuses_what_has_no_expectation(text, a, b, message):
    with pytest.raises(HyptoolError, match=message):
        expected(text, a, b)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-theta^2", -0.36),
        ("2**3**2", 512),
        ("THETA >= 60%", 1),
        ("theta > .6", 0),
        ("007 * theta", 4.2),
        ("(-2)**3", -8),
        ("log(theta - 3/5)", -math.inf),
        ("0 / (theta - .6)", None),
    ],
)
def test_values_follow_the_usual_arithmetic(text, value):
    assert value_at(parse_function(text), Fraction(3, 5)) == value


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "p",
            "theta.real",
            "theta[0]",
            "open('f')",
            "sin(theta)",
            "log(theta, 2)",
            "min(theta)",
            "2 theta",
        ),
        *("2theta", "1 2", "theta // 2", "theta % 2", "lambda: 1", "1j", "0x10", "1, 2", "...", "log(x=1)"),
        *("theta if 1 else 0", "theta is 1", "-" * 400 + "1", "(" * 240 + "1" + ")" * 240, "1+" * 300 + "1"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(HyptoolError):
        parse_function(text)


TOKENS = ["theta", "1", "0", ".5", "1e308", "5%", "log(", "exp(", "max(", "**", "and", *"()+-*/<>=,. e"]


def test_any_text_parses_or_is_refused():
    accepted = []

    @settings(max_examples=300)
    @given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text(max_size=12) | EXPRESSIONS)
    def check(text):
        with contextlib.suppress(HyptoolError):
            assert isinstance(value_at(parse_function(text), Fraction(1, 3)), float | None)
            accepted.append(text)

    check()
    assert len(accepted) >= 50


EXPRESSIONS = st.recursive(
    st.sampled_from(["theta", "theta", "0", "0.3", "2", "1e9"]),
    lambda inner: (
        st.builds("({} {} {})".format, inner, st.sampled_from(["+", "-", "*", "/", "**", "<"]), inner)
        | st.builds("{}({})".format, st.sampled_from(["log", "exp", "sqrt", "abs"]), inner)
    ),
    max_leaves=6,
)


def test_any_function_held_between_two_limits_averages_between_them():
    accepted = []

    @settings(max_examples=30)
    @given(EXPRESSIONS)
    def check(text):
        with contextlib.suppress(HyptoolError):
            assert 0.25 <= expected(f"max(0.25, min({text}, 4))", 2, 3) <= 4
            accepted.append(text)

    check()
    assert len(accepted) >= 15


def test_a_cluster_of_zeros_is_found_in_full():
    zeros = [0.301, 0.302, 0.303, 0.304]
    text = "*".join(f"(theta - {zero})" for zero in zeros) + " < 0"
    result = hyptool.estimate_proportion(successes=3, failures=2, expect=text)
    assert result.expect == pytest.approx(stats.beta(4, 3).cdf(zeros) @ [-1, 1, -1, 1], rel=1e-10)


def test_cancellation_under_a_posterior_piled_at_an_end_is_refused():
    def average(text):
        return hyptool.estimate_proportion(flips="", prior="beta(0.001, 0.001)", expect=text).expect

    assert average("1 - theta > 0") == pytest.approx(1, rel=1e-10)
    with pytest.raises(HyptoolError, match="loses its digits near theta = 1"):
        average("1 - theta**2 > 0")


@pytest.mark.parametrize("text", ["max(theta, theta * 0.1 * 10)", "min(theta, sqrt(theta)**2)"])
def test_rounding_is_not_taken_for_a_bend(text):
    assert hyptool.estimate_proportion(flips="HHTHT", expect=text).expect == pytest.approx(4 / 7, rel=1e-12)


@pytest.mark.parametrize(("a", "b"), [("3.5", "9"), ("4e8", "6e8")])
@pytest.mark.parametrize(
    "text",
    [
        "7",
        "(2 * theta - 1)**5 / 3",
        "(1 - theta)**3 * theta**-2",
        "log(theta / (1 - theta))",
        "-theta * log(theta) - (1 - theta) * log(1 - theta)",
        "log(theta**2) / (2 * (1 - theta))",
    ],
)
def test_closed_forms_agree_with_quadrature(text, a, b):
    f, a, b = parse_function(text), Fraction(a), Fraction(b)
    mode = (a - 1) / (a + b - 2)
    truth = expectation(f, a, b), value_at(f, mode)
    assert closed_form(f, a, b, mode) == pytest.approx(truth, rel=1e-11, abs=0)


@pytest.mark.parametrize(
    "text",
    [
        "theta**-1e13",
        "(1 - theta)**-2",  # diverges
        "log(theta)",  # the two digammas cancel
        "log(1 - theta)**2",
        "log(-theta)",
        "log(2 * theta)",
        "1 / (theta - theta)",
        "1 / (1 + theta)",
        "theta**0.5",
        "((1 + theta)**50)**50",
        "(1e-100000**50)**50",
        "(1 - theta)**40",  # below any double
    ],
)
def test_an_unreliable_closed_form_is_left_to_quadrature(text):
    assert closed_form(parse_function(text), Fraction(10**12), Fraction(2), 1 - Fraction(1, 10**12)) is None


def test_as_many_bends_as_the_longest_text_can_spell_out():
    bends = [k / 100 for k in range(1, 32)]
    text = "+".join(f"abs(theta-{bend})" for bend in bends)
    assert expected(text, 1, 1) == pytest.approx(sum(c**2 + (1 - c) ** 2 for c in bends) / 2, rel=1e-10)


def test_digammas_that_cancel_at_their_zero_keep_the_digits():
    with mpmath.workdps(40):
        a, excess = mpmath.mpf("1.461632144968"), mpmath.mpf("1e-11")
        truth = float((a + excess) / excess * (digamma(a) - digamma(a + excess)))
    prior = "beta(1.461632144968, 1.00000000001)"
    result = hyptool.estimate_proportion(flips="", prior=prior, expect="log(theta) / (1 - theta)")
    assert result.expect == pytest.approx(truth, rel=1e-11)
