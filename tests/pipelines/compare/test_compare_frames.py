import datetime
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hyptool

Y = [1.0, 2.5, 2.0, 4.0, 3.5, 6.0, 9.0]
P = stats.ttest_ind(Y[3:6], Y[:3], equal_var=False).pvalue


@pytest.mark.parametrize("missing", [None, np.nan, np.datetime64("NaT", "s")])
@pytest.mark.parametrize("container", [list, iter, lambda items: np.array(items, object)])
def test_the_text_none_is_an_arm_but_none_itself_is_missing(missing, container):
    arms = container(["None"] * 3 + ["Some"] * 3 + [missing])
    found = hyptool.compare({"arm": arms, "y": Y}, arm="arm")
    assert (found.control[0], found.treatment[0], found.pvalue[0]) == ("None", "Some", pytest.approx(P))


@pytest.mark.parametrize("control", [1, "1", 1.0])
def test_a_numeric_control_is_found_however_it_is_written(control):
    arms = np.array([1, 1, 1, 0, 0, 0, np.nan])
    found = hyptool.compare({"arm": arms, "y": Y}, arm="arm", control=control, tail="right")
    assert (found.control[0], found.pvalue[0]) == ("1.0", pytest.approx(P / 2))


@pytest.mark.parametrize("kind", [float, Decimal, str])
def test_items_of_any_type_keep_their_values(kind):
    days = [datetime.date(2024, 1, 1 + row // 3) for row in range(6)]
    found = hyptool.compare({"day": days, "y": list(map(kind, Y[:6]))}, arm="day")
    assert (found.control[0], found.pvalue[0]) == ("2024-01-01", pytest.approx(P))


def test_a_lazy_frame_is_a_table():
    rows = pl.LazyFrame({"arm": list("aaabbb"), "y": Y[:6]})
    assert hyptool.compare(rows, arm="arm").pvalue == pytest.approx([P])


def test_unused_columns_are_never_converted():
    class Unprintable:
        def __str__(self):
            raise AssertionError

    data = {"arm": list("aaabbb"), "y": Y[:6], "other": [Unprintable()] * 6}
    assert hyptool.compare(data, arm="arm", column="y").pvalue == pytest.approx([P])


def test_a_matrix_without_row_names_numbers_its_rows():
    matrix = {f"s{index}": [value, value * 2] for index, value in enumerate(Y[:6])}
    found = hyptool.compare(matrix, arms={"sample": list(matrix), "arm": list("aaabbb")}, arm="arm")
    assert list(found.column) == ["row 1", "row 2"]
    assert found.pvalue == pytest.approx([P, P])
