import pytest


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("bh --column a --column b", "--column"),
        ("bh -o a.csv --output=b.csv", "--output"),
        ("pvalue -1 --null 'normal(0, 1)' --tail left --tail right", "--tail"),
        ("estimate mean --column a --column b", "--column"),
    ],
)
def test_two_values_for_one_option_are_refused(shell, command, option):
    result = shell(f"hyptool {command}", "a,b\n0.1,0.2\n")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{option} takes one value" in result.stderr


def test_the_same_value_or_flag_may_be_repeated(shell):
    result = shell("hyptool bh --column a --column a --no-header --no-header", "a,b\n0.1,0.2\n")
    assert result.stdout == "0.1,0.2,0.1,false\n"
