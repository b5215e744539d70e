import random
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from hyptool import HyptoolError
from hyptool.numerics.exact import ParameterBatch, as_batch
from hyptool.numerics.expressions import evaluate, parse_expression
from hyptool.numerics.rounding import rounded_batch

NAMES = {"p": Fraction(1, 10), "lambda": Fraction(7, 2), "N": Fraction(12)}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("p * p", "1/100"),
        ("1/6 + 5%", "13/60"),
        ("1/2%", "1/200"),
        ("1 / (2%)", 50),
        ("-2^2", -4),
        ("2^3**2", 512),
        ("2^-2", "1/4"),
        ("(-2)^3", -8),
        ("(-1)^1e300", 1),
        ("8^(1/3)", 2),
        ("sqrt(4/9)", "2/3"),
        ("log10(1e-30)", -30),
        ("20dB", 100),
        ("-10 DB", "1/10"),
        ("2 * -10dB", "1/5"),
        ("-(10dB)", -10),
        ("N - 10dB", 2),
        ("(N) -10dB", 2),
        ("max(p, lambda, 2) - MIN(N, 010)", "-13/2"),
        ("abs(\N{MINUS SIGN}3)", 3),
        ("0^0", 1),
    ],
)
def test_rational_values_are_exact(text, value):
    assert evaluate(text, NAMES) == Fraction(value)


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("1 - exp(-1e-200)", lambda: -mpmath.expm1(mpmath.mpf("-1e-200"))),
        ("log(1 + 3e-29)", lambda: mpmath.log1p(mpmath.mpf("3e-29"))),
        ("1 - (1 - 1e-90)^(1/7)", lambda: mpmath.mpf("1e-90") / 7),
        ("(1 - 1e-6)^1e6", lambda: (1 - mpmath.mpf("1e-6")) ** 10**6),
        ("exp(-100000)", lambda: mpmath.exp(-100000)),
        ("-3dB * pi", lambda: 10 ** mpmath.mpf("-0.3") * mpmath.pi),
    ],
)
def test_other_values_keep_their_digits(text, truth):
    with mpmath.workdps(80):
        assert abs(mpmath.fdiv(*evaluate(text, {}).as_integer_ratio()) / truth() - 1) < 1e-25


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("9**9**9**9", "too large"),
        ("1e300 * 1e300 / 1e300", "too large"),
        ("4000dB", "too large"),
        ("(1/3)^1e9", "out of range"),
        ("1e-100000 * 1e-100000", "out of range"),
        ("exp(-1e300)", "out of range"),
        ("(2/3)^8000 * (5/7)^4000", "4,000 digits"),
        ("1 / (p - p)", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("log(0)", "log"),
        ("sqrt(-p)", "square root"),
        ("(-8)^(1/3)", "not whole"),
        ("2 * 1/2%", "ambiguous"),
        ("lamda", "Did you mean 'lambda'"),
        ("sqr(2)", "Did you mean 'sqrt'"),
        ("log(2, 3)", "one argument"),
        ("1+" * 250 + "1", "the most is 500"),
        ("-" * 200 + "1", "nested"),
        *(
            (text, "not a number")
            for text in ("", "2p", "p < 1", "p.real", "1,5", "2(3)", "1_0", "max(*p, 1)")
        ),
        ("__import__('os')", "not a number"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(HyptoolError, match=message):
        evaluate(text, NAMES)


def test_names_arrays_and_batches():
    expression = parse_expression("b * log(a) / b + pi * 0")
    assert expression.names() == ["b", "a"]
    values = expression.evaluate({"a": np.array([np.e, -1, 0, np.nan]), "b": Fraction(1, 3)})
    np.testing.assert_allclose(values, [1, np.nan, np.nan, np.nan])
    assert type(expression.evaluate({"a": as_batch([1, 2]), "b": Fraction(3)})) is ParameterBatch


def random_expression(rng, depth):
    """Text, and a function that gives its value in mpmath without the parser."""
    if not depth or rng.random() < 0.2:
        leaves = {
            "3": "3",
            "0.25": "0.25",
            "5%": "0.05",
            "2e-3": "0.002",
            "p": "0.1",
            "lambda": "3.5",
            "N": "12",
        }
        text = rng.choice([*leaves, "3dB"])
        return text, lambda: 10 ** mpmath.mpf("0.3") if text == "3dB" else mpmath.mpf(leaves[text])
    (a, f), (b, g) = random_expression(rng, depth - 1), random_expression(rng, depth - 1)
    return rng.choice(
        [
            (f"({a} + {b})", lambda: f() + g()),
            (f"({a}-{b})", lambda: f() - g()),
            (f"({a}*{b})", lambda: f() * g()),
            (f"({a} / ({b}))", lambda: f() / g()),
            (f"({a}^{b})", lambda: f() ** g()),
            (f"(-({a}))", lambda: -f()),
            (f"sqrt({a})", lambda: mpmath.sqrt(f())),
            (f"exp({a})", lambda: mpmath.exp(f())),
            (f"log({a})", lambda: mpmath.log(f())),
            (f"log10({a})", lambda: mpmath.log10(f())),
            (f"abs({a})", lambda: abs(f())),
            (f"min({a}, {b})", lambda: min(f(), g())),
            (f"max({a},{b})", lambda: max(f(), g())),
        ]
    )


def test_random_expressions_match_mpmath_and_doubles_stay_within_their_bounds():
    rng, accepted = random.Random(1), 0
    batches = {name: rounded_batch(np.array([float(value)])) for name, value in NAMES.items()}
    for _ in range(1000):
        text, truth = random_expression(rng, 4)
        try:
            value = evaluate(text, NAMES)
        except HyptoolError:
            continue
        accepted += 1
        with mpmath.workdps(150):
            assert abs(mpmath.fdiv(*value.as_integer_ratio()) - truth()) <= 1e-20 * abs(truth()) + 1e-35, text
        batch = evaluate(text, batches)
        if not isinstance(batch, Fraction) and np.isfinite(batch + batch.error).all():
            assert abs(batch.item() - float(value)) <= 2 * batch.error.item() + 1e-35, text
    assert accepted > 600


def test_any_run_of_tokens_has_a_value_or_is_refused():
    rng, accepted = random.Random(2), 0
    tokens = [
        "p",
        "9",
        "0",
        ".5",
        "1e308",
        "1e-99999",
        "%",
        "dB",
        "exp(",
        "max(",
        "**",
        "and",
        *"()+-*/^<,. \0é²",
    ]
    for _ in range(10_000):
        try:
            value = evaluate("".join(rng.choices(tokens, k=rng.randint(1, 5))), NAMES)
        except HyptoolError:
            continue
        accepted += 1
        assert isinstance(value, Fraction)
    assert accepted > 400
