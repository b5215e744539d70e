import json

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "design smoke.yaml --format json --set h1.mean=6 --rule ml -o out.json",
        "bh p.txt --alpha 1% -o out.csv",
        "estimate proportion --successes 3 --failures 2",
    ],
)
def test_good_arguments_need_no_pydantic(shell, command):
    shell("echo 0.5 > p.txt; hyptool example smoke > smoke.yaml")
    loaded = shell(f"python -X importtime -m hyptool {command}").stderr
    assert "numpy" in loaded
    assert "pydantic" not in loaded


def test_a_format_may_be_in_capitals(shell):
    assert json.loads(shell("echo 0.5 | hyptool bh --format JSON").stdout)["p_adjusted"] == 0.5


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("design", "SPEC"),
        ("help", "'--help'"),
        ("bh 0.01 0.02", "| hyptool bh"),
        ("adjust --method fdr_by", "mean 'by'"),
        ("bh --format xml", "json, parquet"),
        ("design none.yaml --plot a.doc", ".png"),
    ],
)
def test_a_missing_or_unknown_value_is_refused(shell, command, named):
    result = shell(f"hyptool {command}")
    assert result.returncode == 2
    assert named in result.stderr
