import json

import pytest


def test_a_format_may_be_in_capitals(shell):
    assert json.loads(shell("echo 0.5 | hyptool bh --format JSON").stdout)["p_adjusted"] == 0.5


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("design", "SPEC"),
        ("help", "'--help'"),
        ("bh 0.01 0.02", "| hyptool bh"),
        ("adjust --method fdr_by", "mean 'by'"),
        ("bh --format xml", "'json', 'parquet'"),
        ("design none.yaml --plot a.doc", ".png"),
    ],
)
def test_a_missing_or_unknown_value_is_refused(shell, command, named):
    result = shell(f"hyptool {command}")
    assert result.returncode == 2
    assert named in result.stderr
