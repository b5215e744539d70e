"""Rows far below the head of a file can show that the earlier ones were misread."""

import pytest

import hyptool
from hyptool import HyptoolError


def test_a_late_decimal_comma_puts_earlier_points_in_doubt(tmp_path):
    (path := tmp_path / "t.tsv").write_text("id\tx\n" + "a\t1.500\n" * 300 + "z\t30,5\n")
    with pytest.raises(HyptoolError, match=r"line 302.*Keep to one mark"):
        hyptool.estimate_mean(path)
    assert hyptool.estimate_mean(path, decimal="comma").mean == pytest.approx((300 * 1500 + 30.5) / 301)


def test_a_date_shows_no_decimal_mark(tmp_path):
    (path := tmp_path / "t.csv").write_text("day;x\n01.02;1.234\n02.02;2.500\n")
    with pytest.raises(HyptoolError, match="decimals or thousands"):
        hyptool.estimate_mean(path)


def test_the_total_of_a_long_table_is_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,x\n" + "a,2\n" * 200_000 + "Total,400000\n")
    with pytest.raises(HyptoolError, match=r"line 200002.*total of the rows above"):
        hyptool.estimate_mean(path)


def test_a_category_named_total_is_data(tmp_path):
    (path := tmp_path / "t.csv").write_text("kind,x\n" + "HDL,2\nTotal,4\n" * 100_000)
    assert hyptool.estimate_mean(path).mean == 3


@pytest.mark.parametrize(("delimiter", "late"), [("\t", ["1.234", "1,5"]), (";", ["1,234", "1.5"])])
def test_both_marks_below_whole_numbers_are_refused(tmp_path, delimiter, late):
    cells = ["x", *["7"] * 30_000, *late]
    (path := tmp_path / "t.txt").write_text("".join(f"id{delimiter}{cell}\n" for cell in cells))
    with pytest.raises(HyptoolError, match=r"line 30002.*decimals or thousands"):
        hyptool.estimate_mean(path, column="x")


def test_scores_that_would_tie_at_0_are_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("score,label\n0,1\n1e-400,0\n1e-500,1\n0.5,0\n")
    with pytest.raises(HyptoolError, match=r"line 3.*too close to 0"):
        hyptool.design({"data": {"file": path, "label": "label"}, "tail": "left"}, rule="ml")


def far_apart(tmp_path, usual, first, last):
    """Returns a table in which the rows `first` and `last` are in different blocks, far below the head."""
    filler = f"a;{usual};{usual}\n" * 80_000
    (path := tmp_path / "t.csv").write_text(f"arm;x;y\n{filler}b;{first}\n{filler}b;{last}\n")
    return path


@pytest.mark.parametrize(
    ("usual", "first", "last", "line"),
    [("0.5", "1.234", "12,5", 80002), ("0.5", "12,5", "-123.456", 160003), ("7", "1,234", "1.5", 80002)],
)
def test_both_marks_are_refused_however_far_apart(tmp_path, usual, first, last, line):
    path = far_apart(tmp_path, usual, f"{first};1", f"{last};1")
    with pytest.raises(HyptoolError, match=rf"line {line}, column 'x'.*has both marks"):
        hyptool.estimate_mean(path, column="x")


@pytest.mark.parametrize("first", ["0.234;1", "01.234;1", "1234.567;1", "1.2e1;1", "1;1.234"])
def test_a_far_decimal_comma_leaves_other_shapes_and_columns_alone(tmp_path, first):
    path = far_apart(tmp_path, "0.5", first, "12,5;1")
    means = hyptool.compare(path, arm="arm", column=["x", "y"]).mean_treatment
    x, y = map(float, first.split(";"))
    assert means == pytest.approx([(x + 12.5) / 2, (y + 1) / 2])
