import pickle
from fractions import Fraction

import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.spec.reader import load

LET = "let: {a: 2, b: a^2, q: 1/b, s: 5, N: 20, n: N / 2}\n"
PAIR = "h0: normal(0, 1)\nh1: normal(1, 1)\n"


@pytest.fixture
def spec(tmp_path):
    def write(text):
        (tmp_path / "s.yaml").write_text(text, "utf-8")
        return tmp_path / "s.yaml"

    return write


@pytest.mark.parametrize(
    ("named", "plain"),
    [
        (
            "h0: {dist: normal, mean: max(a, b), sd: sqrt(b)}\nh1: normal(-a, var=b)",
            "h0: normal(4, 2)\nh1: normal(-2, 2)",
        ),
        ("h0: binomial(n, q)\nh1: binomial(N / a, 2 * q)", "h0: binomial(10, 0.25)\nh1: binomial(10, 0.5)"),
        (
            "h0: table({a: q, b: 1 - q})\nh1: table({a: 1 - q, b: q})\nreject: [a]",
            "h0: table({a: 0.25, b: 0.75})\nh1: table({a: 0.75, b: 0.25})\nreject: [a]",
        ),
        (
            "h0: mixture([normal(0, 1), normal(a, b)], [1 - q, q])\nreject: x > a",
            "h0: mixture([normal(0, 1), normal(2, 4)], [0.75, 0.25])\nreject: x > 2",
        ),
        (
            "h0: mvnormal([0, 0], [[a, q], [q, b]], [a, b])\nh1: mvnormal([a, -q], [[a, q], [q, b]], [a, b])",
            "h0: mvnormal([0, 0], [[2, .25], [.25, 4]], [a, b])\n"
            "h1: mvnormal([2, -.25], [[2, .25], [.25, 4]], [a, b])",
        ),
        (
            "features: {a: {h0: bernoulli(q), h1: bernoulli(1 - q)}}",
            "features: {a: {h0: bernoulli(.25), h1: bernoulli(.75)}}",
        ),
        (
            PAIR + "priors: {h1: q}\ncosts: {false_alarm: a, miss: 10dB}\nalpha: q / N\nsamples: n",
            PAIR + "priors: {h1: .25}\ncosts: {false_alarm: 2, miss: 10}\nalpha: .0125\nsamples: 10",
        ),
        (PAIR + "rate: N/s\nalpha: a * b per year", PAIR + "rate: 20/s\nalpha: 8/year"),
        (PAIR + "rate: N Hz\nalpha: q / a", PAIR + "rate: 20Hz\nalpha: 1/8"),
        (PAIR + "reject: '|X - a + 1| > 2 * q OR N < x'", PAIR + "reject: '|x - 1| > 0.5'"),
        (PAIR + "reject: (sqrt(b)) < x < (N - n)", PAIR + "reject: 2 < x < 10"),
        (PAIR + "reject: abs(x - min(a, b)) <= abs(q)", PAIR + "reject: 1.75 <= x <= 2.25"),
    ],
)
def test_an_expression_gives_what_its_value_gives(spec, named, plain):
    assert hyptool.design(spec(LET + named)).designs == hyptool.design(spec(plain)).designs


def test_settings_reach_later_names_and_the_report(spec):
    result = hyptool.design(
        spec("let: {snr: 0dB, d: sqrt(snr)}\nh0: normal(0, 1)\nh1: normal(d, 1)"), set=["snr=20dB"]
    )
    assert result.understood["Let"] == "snr = 20dB = 100; d = sqrt(snr) = 10"
    assert result.understood["H1"] == "normal(mean=10, sd=1)"
    assert pickle.loads(pickle.dumps(result)).designs == result.designs


def test_a_saved_rule_keeps_its_names(spec, tmp_path):
    designs = hyptool.design(
        spec(LET + "h0: normal(0, a)\nh1: normal(max(a, b), a)"), rule="ml", set={"a": "10dB"}
    )
    hyptool.save_rule(designs, tmp_path / "rule.yaml")
    again = hyptool.design(tmp_path / "rule.yaml")["given"]
    assert (again.reject[0].low, again.power) == (50, pytest.approx(designs["ml"].power, rel=1e-12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("let: {snr: 1}\nh0: normal(2 * srn, 1)", "s.yaml, line 2, h0.mean: 'srn'.*Did you mean 'snr'"),
        ("let:\n  a: b\n  b: 1\n" + PAIR, "line 2, let.a: 'b' has no value yet"),
        ("let: {a: a}\n" + PAIR, "no value yet"),
        ("let: {a: }\n" + PAIR, "no value"),
        ("let: [1]\n" + PAIR, "must be a mapping"),
        ("let: {2a: 1}\n" + PAIR, "not a name"),
        *(
            (f"let: {{{name}: 1}}\n" + PAIR, "already a")
            for name in ("Alpha", "log", "pi", "year", "dB", "mean")
        ),
        ("let: {days: 30}\n" + PAIR + "rate: 100 / days", "both a unit and a name"),
        (LET + PAIR + "samples: q", "'q', which is 0.25, but it must be a whole number"),
        (LET + PAIR + "alpha: a", "above 0 and below 1"),
        (LET + PAIR + "reject: x > nn", "Did you mean 'n'"),
        (LET + "h0: poisson(1)\nreject: [a]", "not a number"),
    ],
)
def test_mistakes(spec, text, message):
    with pytest.raises(HyptoolError, match=message):
        load(spec(text))


def test_a_misspelt_setting_gets_the_nearest_name(spec):
    with pytest.raises(HyptoolError, match="Did you mean 'pulses'"):
        load(spec("let: {pulses: 1}\n" + PAIR), ["pulse=2"])


def test_the_largest_probability_takes_up_the_difference():
    problem = load(
        {"h0": "table({0: 0.333333, 1: 1e-9, 2: 0.666666})", "priors": {"h0": 0.9999995, "h1": 1e-6}}
    )
    assert list(problem.model.h0.pmf.values()) == [Fraction(p) for p in ("0.333333", "1e-9", "0.666666999")]
    assert problem.priors == (Fraction("0.999999"), Fraction("1e-6"))
    mixture = load({"h0": "mixture([normal(0, 1), normal(1, 1)], [0.25, 0.750001])"}).model.h0
    assert [weight for weight, _ in mixture.components()] == [Fraction(1, 4), Fraction(3, 4)]
    with pytest.raises(HyptoolError, match="add up to"):
        load({"h0": "table({0: 0.5, 1: 0.499998})"})


def test_many_names_with_huge_exponents_are_refused_early(spec):
    names = "".join(f"  a{place}: {place + 1}e-99999\n" for place in range(1000))
    with pytest.raises(HyptoolError, match=r"line 2\d\b.*digits in all"):
        load(spec(f"let:\n{names}{PAIR}"))


def test_a_comma_in_a_number_of_let_is_named(spec):
    with pytest.raises(HyptoolError, match="without commas"):
        load(spec(f"let: {{n: 1,000}}\n{PAIR}"))
