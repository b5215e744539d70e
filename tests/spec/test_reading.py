import json
from fractions import Fraction

import jsonschema
import numpy as np
import pytest
import yaml
from scipy import stats

import hyptool
from hyptool import HyptoolError
from hyptool.numerics.numbers import Probability, format_number, parse_number
from hyptool.probability.region import region_text
from hyptool.spec.examples import titles
from hyptool.spec.reader import load

PAIR = "h0: normal(0, 3)\nh1: normal(8, 3)\n"


@pytest.fixture
def read(tmp_path):
    def read(text, settings=(), encoding="utf-8"):
        (tmp_path / "s.yaml").write_bytes(text.encode(encoding))
        return load(tmp_path / "s.yaml", settings)

    return read


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.05", "1/20"),
        ("5e-8", "1/20000000"),
        ("-.5", "-1/2"),
        ("1/6", "1/6"),
        ("5 %", "1/20"),
        ("010", "10"),
        (0.1, "1/10"),
    ],
)
def test_numbers(text, value):
    assert parse_number(text) == Fraction(value)


@pytest.mark.parametrize(
    "text", ["", ".nan", "inf", "1/0", "0x10", "1e999", "1e-99999999", "1,5", "1_0", "--1", True]
)
def test_not_numbers(text):
    with pytest.raises(HyptoolError):
        parse_number(text)


def test_numbers_are_written_without_noise_or_underflow():
    written = [format_number(x) for x in (4.0, -0.0, 1e-7, 1e22, Probability.from_log(np.log(0.05)))]
    assert written == ["4", "0", "1e-7", "1e22", "0.05"]
    assert str(Probability.from_log(-1000)) == "5.07595889755e-435"


@pytest.mark.parametrize(
    "text",
    [
        "{h0: normal(0, 3), h1: normal(mean=8, sd=3)}",
        "{h0: mixture([normal(0, 3), normal(0, 3)], [1/2, 50%]), h1: normal(8, var: 9)}",
        "H0: {Dist: Normal, Mean: 0, SD: 3}\r\nH1: NORMAL (8,3)\r\n",
        "---\nh0: &base {dist: normal, mean: 0, sd: 3}\nh1: {<<: *base, mean: 8}\nalpha:\n---\n",
        "h0:\tnormal(0, 3)\t# a tab\n\t\nh1:\N{NO-BREAK SPACE}normal(8, 3)\r",
        "h0: normal(\n  0,\n  sd=3\n)  # (a\nh1: {dist: normal, mean: 8,  # b)\n  sd: 3}\n",
        "{name: ':(', h0: normal(0, 3), costs:{miss: 1, false_alarm: 1}, h1: normal(8, 3), alpha:}",
        "name: Unit (old\nh0: normal(0, 3)\nh1: normal(8, 3)\n# :)\n",
        "h0: normal(0,\n  3)\nh1:\n  dist: scipy.norm\n  loc: 8\n  scale: 3\n",
        "{h0: normal(0,\n  3), h1: normal(8, 3)}",
        "name: Two rates, ratio:[3]\nh0: normal(0, 3)\nh1: normal(8, 3)",
        json.dumps({"name": "\N{FIRE}", "h0": "normal(0, 3)", "h1": "normal(8, 3)"}),
    ],
)
@pytest.mark.parametrize("libyaml", sorted({False, yaml.__with_libyaml__}))
def test_ways_to_write_the_same_pair(read, text, libyaml, monkeypatch):
    monkeypatch.setattr(yaml, "__with_libyaml__", libyaml)
    model = read(text).model
    assert (model.h0.moments(), model.h1.moments()) == ((0, 9), (8, 9))


@pytest.mark.parametrize("labels", [("sad :(", "happy :)"), ("(0,5]", "other)")])
def test_a_parenthesis_in_a_label_leaves_the_next_line_alone(read, labels):
    model = read(f"h0:\n  dist: table\n  pmf:\n    {labels[0]}: 0.5\n    {labels[1]}: 0.5").model
    assert model.h0.labels == labels


def test_a_long_list_of_outcomes(read):
    assert len(read(f"h0: poisson(3)\nreject: {list(range(0, 100_002, 2))}").reject.region) == 50_001


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(read, encoding):
    assert (
        read(f"name: Détecteur (5 µm, 20 °C) n° 2\n{PAIR}", encoding=encoding).name
        == "Détecteur (5 µm, 20 °C) n° 2"
    )


def test_short_utf_8_is_not_taken_for_a_code_page(read):
    assert read("name: ≥\nh0: normal(0,1)\n").name == "≥"


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("x >= 6", "x >= 6"),
        ("6<X", "x > 6"),
        ("1 < x <= 3 or x > 2.5", "x > 1"),
        ("|x - 130| >= 2  # unquoted", "x <= 128 or x >= 132"),
        ("abs(x + 1) < 1/2", "-1.5 < x < -0.5"),
        ("(x > 1 and x < 2) or x = 5", "1 < x < 2 or x = 5"),
        ("x != 0", "x < 0 or x > 0"),
        ("x in {3, 1}", "x = 1 or x = 3"),
        ("|x| > -1", "always"),
        ("x > 2 and x < 1", "never"),
        ("x > inf", "never"),
        ("x > -inf", "always"),
    ],
)
def test_regions(read, text, region):
    assert region_text(read(f"{PAIR}reject: {text}\n").reject.region, "x") == region


def test_a_mean_of_counts_becomes_their_sum_exactly(read):
    given = read("h0: bernoulli(0.2)\nsamples: 30\nreject: mean >= 0.1\n").reject
    assert region_text(given.region, given.statistic) == "sum >= 3"


def test_set_wins_over_another_way_to_say_the_same(read):
    text = "h0: normal(0, var=9)\nh1: mixture([t(3), normal(6, 1)], [0.5, 0.5])\npriors: {h0: 0.9, h1: 0.1}"
    problem = read(
        text, ["H0.sd=2", "h1.of.1.mean=4", "priors.h1=1/4", "costs.miss=3", "costs.false_alarm=1"]
    )
    assert (problem.model.h0.moments()[1], problem.model.h1.moments()[0]) == (4, 2)
    assert (problem.priors, problem.costs) == ((0.75, 0.25), (1, 3))


def test_alpha_as_a_frequency(read):
    assert read(f"{PAIR}rate: 2/min\nalpha: 3 per day\n").alpha == Fraction(3, 2880)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{PAIR}prior: {{h0: 0.9}}", ["line 3", "'prior'", "'priors'"]),
        (f"{PAIR}Alpha: 0.1\nalpha: 0.2", ["line 4", "twice"]),
        (f"{PAIR}alpha: 5", ["line 3", "alpha", "'5'", "5%"]),
        (f"{PAIR}alpha: 0,05", ["line 3", "'0,05'"]),
        (f"{PAIR}priors: {{h0: 0,9}}", ["line 3", "point"]),
        (f"{PAIR}priors: {{h0:0.9}}", ["line 3", "space"]),
        (f"{PAIR}alpha: 1/day", ["line 3", "rate"]),
        (f"{PAIR}rate: 10", ["line 3", "unit"]),
        (f"{PAIR}costs: {{false_alarm: 0, miss: 0}}", ["line 3", "both are 0"]),
        (f"{PAIR}rule: mpa", ["line 3", "'map'"]),
        (f"{PAIR}rule: map", ["line 3", "priors"]),
        (f"{PAIR}samples: 2.5", ["line 3", "'2.5'"]),
        (f"{PAIR}samples: 4\nreject: x > 1", ["line 4", "mean"]),
        (f"{PAIR}reject: x => 1", ["line 3", "x >= 6"]),
        (f"{PAIR}tail: two-sided", ["line 3", "'two'"]),
        (f"{PAIR}reject: [1, 3]", ["line 3", "interval"]),
        (f"{PAIR}reject: 3 < x < 1", ["line 3", "'or'"]),
        (f"{PAIR}reject: >= 6", ["line 3", "x >= 6"]),
        ("h0:\n  dist: normal\n  mean: 0\n  sd: -3", ["line 4", "h0.sd", "'-3'", "above 0"]),
        ("h0: normal(0,\n  1\n)\nalpha: 5", ["line 4", "alpha"]),
        ("name: Unit 3: smoke\nh0: normal(0, 1)", ["line 1", "quotes around"]),
        ("h0: Gaussian(0, 1)", ["line 1", "mean 'normal'?"]),
        (f"{PAIR}mean: 3", ["line 3", "h1.mean"]),
        (f"{PAIR}rule: bayes", ["line 3", "mean 'min-cost'?"]),
        (f"{PAIR}rule: neyman-pearson", ["line 3", "set='alpha=0.05'"]),
        (f"{PAIR}samples: 1,000", ["line 3", "without commas"]),
        ("h0: normal(0)", ["line 1", "sd or var"]),
        ("h0: normal(0,5, 3)", ["line 1", "normal(mean, sd)"]),
        ("h0:normal(0, 1)\nalpha: 0.1", ["line 1", "space"]),
        ("h0:\n\tdist: normal", ["line 2", "tabs"]),
        ("h0:\n  dist: normal\n\tmean: 0", ["line 3", "tabs"]),
        ('name: "\\Uffffffff"', ["characters"]),
        ('name: "\\U00ffffff"', ["characters"]),
        ("h0: uniform(2, 1)", ["line 1", "low=2"]),
        ("h0: scipy.logistik(0, 1)", ["line 1", "'logistic'"]),
        ("h0: scipy.beta(-1, 1)", ["line 1", "scipy.stats.beta"]),
        ("h0: table({1: 0.5, 1.0: 0.5})", ["line 1", "same number"]),
        ("h0: table({a: 1})\ntail: left", ["line 2", "two-likelihood"]),
        ("h0: table({a: 1})\nh1: poisson(1)", ["line 2", "labels"]),
        ("h0: cauchy(0, 1)\ntail: two-distance", ["line 2", "no mean"]),
        ("h0: t(2)\napproximation: clt", ["line 2", "variance"]),
        ("h0: mixture([poisson(1), normal(0, 1)], [0.5, 0.5])", ["line 1", "discrete"]),
        ("h0: &a [*a]", ["line 1", "inside itself"]),
        ("h0: " + "[" * 5000, ["line 1", "32 levels"]),
        ("h0: " + "mixture([" * 200 + "normal(0, 1)" + "], [1])" * 200, ["line 1", "limit"]),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)),
            ["500,000 values"],
        ),
        ("#" * (3 << 20), ["2 MB"]),
        (f"{PAIR}---\n{PAIR}", ["line 4", "second document"]),
        ("- a\n- b", ["mapping"]),
        ("# only a comment", ["empty"]),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_a_mistake_names_the_file_the_line_the_value_and_the_fix(read, text, words):
    with pytest.raises(HyptoolError) as error:
        read(text)
    assert all(word in str(error.value) for word in ["s.yaml", *words]), error.value


def test_the_wrong_file(tmp_path):
    (tmp_path / "s.yaml").write_text(PAIR)
    (tmp_path / "t.csv").write_text("score\n1\n")
    for name, fix in [("s", r"mean .*s\.yaml\?"), ("u.yaml", "hyptool example"), ("t.csv", "data: {file")]:
        with pytest.raises(HyptoolError, match=fix):
            load(tmp_path / name)


def test_frozen_scipy_laws_are_hypotheses():
    frozen = hyptool.design({"h0": stats.norm(0, 3), "h1": stats.norm(loc=8, scale=3), "samples": 4}, "ml")[
        "ml"
    ]
    assert (frozen.statistic, frozen.p_fa) == ("mean", pytest.approx(stats.norm.sf(8 / 3)))
    own = stats.rv_discrete(values=([0, 1, 5], [0.5, 0.3, 0.2]))()
    assert hyptool.design({"h0": own, "reject": "x > 0"})["given"].p_fa == pytest.approx(0.5)


@pytest.mark.parametrize("name", [name for name in titles() if "." not in name])
def test_the_schema_accepts_every_example(name):
    """Editors read plain YAML, so the examples must be that too."""
    jsonschema.validate(yaml.safe_load(hyptool.example(name)), json.loads(json.dumps(hyptool.schema())))


@pytest.mark.parametrize(
    "spec", [{"h0": "normal(0, 1)", "prior": 1}, {"h0": {"dist": "normal", "mean": 0}}, {}]
)
def test_the_schema_finds_mistakes(spec):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec, hyptool.schema())
