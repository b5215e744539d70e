"""What the commands write for a data spec."""

import pytest

SCORES = "score,y\n0.1234,0\n0.2345,0\n0.3456,1\n0.4567,0\n0.5678,1\n0.0123,0\n0.0456,1\n"


@pytest.fixture(autouse=True)
def _spec(tmp_path):
    (tmp_path / "in").mkdir()
    for name in ("a.csv", "b.csv"):
        (tmp_path / "in" / name).write_text(SCORES)
    (tmp_path / "in/s.yaml").write_text("data: {file: a.csv, label: y}\ncosts: {false_alarm: 1, miss: 2}\n")
    (tmp_path / "link.png").symlink_to("in/a.csv")


@pytest.mark.parametrize(
    "command",
    [
        "design in/s.yaml -o in/a.csv",
        "design in/s.yaml --plot link.png",
        "design in/s.yaml --rule ml --save rule.yaml -o in/../in/a.csv",
        "roc in/s.yaml -o in/a.csv",
        "sweep in/s.yaml --vary costs.miss=1:9:9 -o in/a.csv",
        "sweep in/s.yaml --vary data.file=a.csv,b.csv -o in/b.csv",
    ],
)
def test_no_output_replaces_the_scores(shell, tmp_path, command):
    result = shell(f"hyptool {command}")
    assert (result.returncode, result.stdout) == (2, "")
    assert "is an input" in result.stderr
    assert {path.read_text() for path in tmp_path.glob("in/*.csv")} == {SCORES}
    assert not (tmp_path / "rule.yaml").exists()


def test_a_sweep_stays_a_table_at_80_columns(shell):
    result = shell(
        "hyptool sweep in/s.yaml --vary costs.false_alarm=1,2 --vary priors.h1=1/3,1/7 --format table"
    )
    header = result.stdout.splitlines()[0].split()
    assert header == ["costs.false_alarm", "priors.h1", "rule", "p_fa", "p_miss", "power", "reject"]
    assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize("command", ["design", "roc", "sweep --vary costs.miss=1,2"])
def test_rates_are_labelled_in_sample(shell, command):
    result = shell(f"hyptool {command} in/s.yaml")
    assert "in-sample" in result.stdout + result.stderr
