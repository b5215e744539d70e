import csv
import io
import json
import re
from decimal import Decimal

import pytest

from hyptool import __version__
from hyptool.cli.app import COMMANDS

SMOKE = "hyptool example smoke | hyptool design -"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "smoke",
            ["x > 4 ", "x > 7.3125", "0.027493", "x > 2.9115", "0.26992", "P[H0 | alarm]", "P[cost = 50]"],
        ),
        ("die", ["x >= 7", "0.037135", "0.10184"]),
        ("voltage", ["mean <= 127.6521", "mean >= 132.3479", "Chebyshev"]),
        ("drug", ["mean <= 183.021"]),
        ("radar", ["every hour"]),
        ("counter", ["x = 8, with probability 0.76492", "no coin", "x <= 7"]),
    ],
)
def test_the_examples_fit_80_columns(shell, name, words):
    report = shell(f"hyptool example {name} | hyptool design - --explain").stdout
    assert all(word in report for word in words), report
    assert max(map(len, report.splitlines())) <= 80


@pytest.mark.parametrize("columns", ["24", "50"])
def test_no_number_is_cut_in_a_narrow_terminal(shell, columns):
    wide, narrow = (
        set(re.findall(r"\d+\.\d+", shell(SMOKE, COLUMNS=width).stdout)) for width in ("200", columns)
    )
    assert narrow == wide


def test_json_holds_numbers_below_the_smallest_double_and_infinity(shell):
    result = shell("hyptool design - --format json", "{h0: normal(0, 1), h1: normal(80, 1), priors: {h1: 0}}")
    ml, map_rule, _ = json.loads(result.stdout, parse_float=Decimal)["designs"]
    assert float(ml["p_fa"].scaleb(350)) == pytest.approx(3.655893540915, rel=1e-11)
    assert map_rule["log_threshold"] == "inf"


def test_a_name_stays_text(shell):
    spec = 'name: "=cmd|[red]\\e[2J"\nh0: normal(0, 1)\nh1: normal(1, 1)\n'
    assert "=cmd|[red]\\x1b[2J" in shell("hyptool design -", spec).stdout
    rows = list(csv.DictReader(io.StringIO(shell("hyptool design - --format csv", spec).stdout)))
    assert [(row["name"][:2], row["reject"]) for row in rows] == [("'=", "x > 0.5")] * 2


def test_output_takes_its_format_from_the_name_and_never_replaces_the_spec(shell, tmp_path):
    result = shell(
        "hyptool example smoke -o s.yaml; hyptool design s.yaml -o r.json; hyptool design s.yaml -o ./s.yaml"
    )
    assert (result.returncode, result.stdout) == (2, "")
    assert json.loads((tmp_path / "r.json").read_text())["name"] == "Smoke detector"
    assert "h0:" in (tmp_path / "s.yaml").read_text()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r.json", "s.yaml"]


@pytest.mark.parametrize(
    ("command", "word"),
    [
        ("hyptool design missing.yaml", "missing.yaml"),
        ("hyptool design .", "directory"),
        ("hyptool example smoke > s.yaml; hyptool design - -o s.yaml < s.yaml", "is the spec"),
        ("hyptool desgin", "'design'"),
        ("hyptool example smok", "'smoke'"),
        (f"{SMOKE} --set h1", "--set"),
        (f"{SMOKE} --set h1.sd=-1", "--set, h1.sd"),
        (f"{SMOKE} --rule neyman-pearson", "alpha"),
        (f"{SMOKE} -o no/such/r.json", "no/such/r.json"),
        (f"{SMOKE} --plot a.png -o ./a.png", "two outputs"),
        ("hyptool peek --looks 2 --tail two --plot a.png -o a.png", "two outputs"),
        (f"{SMOKE} --plot p.gif", ".png"),
        (f"{SMOKE} > /dev/full", "space"),
    ],
)
def test_a_mistake_is_one_line_and_exit_2(shell, command, word):
    result = shell(command)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert word in result.stderr


def test_a_closed_pipe_ends_quietly(shell):
    result = shell(f"{SMOKE} | true")
    assert (result.returncode, result.stderr) == (0, "")


def test_an_ascii_terminal_gets_a_report(shell):
    assert "x > 7.3125" in shell(f"{SMOKE} --set name=Détecteur", PYTHONIOENCODING="ascii").stdout


def test_the_smoke_detector_loads_no_heavy_library(shell):
    loaded = shell("hyptool example smoke | python -X importtime -m hyptool design -").stderr
    assert "numpy" in loaded
    assert not re.search(r"scipy|polars|matplotlib|mpmath", loaded)


def test_named_families_do_not_load_scipy_stats(shell):
    loaded = shell("hyptool example radar | python -X importtime -m hyptool design -").stderr
    assert "scipy.special" in loaded
    assert not re.search(r"scipy\.(stats|optimize)", loaded)


@pytest.mark.parametrize("command", [*(name for name in COMMANDS if name != "estimate"), "estimate mean"])
def test_help_has_examples(shell, command):
    text = shell(f"hyptool {command} --help").stdout
    assert f"  hyptool {command}" in text or f"| hyptool {command}" in text


def test_version_and_completion(shell):
    assert shell("hyptool --version").stdout == f"hyptool {__version__}\n"
    words = shell("hyptool", _HYPTOOL_COMPLETE="complete_bash", COMP_WORDS="hyptool des", COMP_CWORD="1")
    assert words.stdout.split() == ["design"]


def test_the_derivation_keeps_a_label_named_never(shell):
    spec = "{h0: table({never: 0.9, often: 0.1}), h1: table({never: 0.2, often: 0.8}), rule: ml}"
    assert "x in {never}" in shell("hyptool design - --explain", spec).stdout


@pytest.mark.parametrize("law", ["geometric(0.34)", "poisson(1)"])
def test_a_rule_that_never_alarms_is_explained_on_ordinary_outcomes(shell, law):
    report = shell("hyptool design - --explain", f"{{h0: {law}, alpha: 0.1, tail: left}}").stdout
    assert "CDF under H0  p-value" in report
    assert "e308" not in report
