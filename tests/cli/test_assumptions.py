import csv

import pytest


@pytest.mark.parametrize(
    ("command", "assumptions"),
    [
        ("design s.yaml", ["H0: normal(mean=0, sd=3)", "Figures are exact", "Ties in L"]),
        ("design s.yaml --rule ml --explain", ["Priors: "]),
        ("size s.yaml --p-err 0.01", ["H1: normal(mean=8, sd=3)", "flips no coin"]),
        ("simulate s.yaml --trials 100", ["seed 0", "Clopper-Pearson"]),
        ("peek --looks 40 --tail two", ["z statistic", "choose one boundary before the first look"]),
        ("monitor s.yaml x.txt --set alpha=0.01", ["so P_FA <= alpha"]),
        ("estimate mean x.txt --sd 9", ["independent rows with one mean"]),
        ("estimate proportion --flips HHT", ["prior beta(a=1, b=1)", "Clopper-Pearson"]),
    ],
)
def test_csv_has_its_assumptions_on_stderr(shell, command, assumptions):
    result = shell(f"hyptool example smoke > s.yaml; seq 30 > x.txt; hyptool {command} --format csv")
    assert len({len(row) for row in csv.reader(result.stdout.splitlines())}) == 1
    for assumption in assumptions:
        assert result.stderr.count(assumption) == 1
    assert "--format csv" not in result.stderr
