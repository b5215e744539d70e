import operator

import numpy as np
import pytest

import hyptool
from hyptool import HyptoolError
from hyptool.tables.read.filters import Filter
from hyptool.tables.read.reader import open_table

CELLS = ["1", "1.0", "007", "10", "NA", "", "1e-400", "0", "9007199254740993", "9007199254740992"]


@pytest.fixture
def kept(tmp_path):
    """The cells that meet the conditions, which a file and an array must agree on."""

    def kept(cells, *where):
        (tmp_path / "t.csv").write_text("id,v\n" + "".join(f"r,{cell}\n" for cell in cells))
        with open_table(tmp_path / "t.csv", lambda name: name == "v") as table:
            left_out = np.concatenate(list(table.map(Filter.parse(where).bound_to(table).left_out)))
        assert (Filter.parse(where).left_out_of([np.array(cells, object)] * len(where)) == left_out).all()
        return np.array(cells)[~left_out].tolist()

    return kept


@pytest.mark.parametrize(
    ("cells", "where", "expected"),
    [
        (CELLS, "v=1", ["1", "1.0"]),
        (CELLS, 'v="1"', ["1"]),
        (CELLS, "v == 7", ["007"]),
        (CELLS, "v<=0", ["0"]),
        (CELLS, "v>9007199254740992", ["9007199254740993"]),
        (CELLS, "v=NA", ["NA", ""]),
        (CELLS, "v=", ["NA", ""]),
        (CELLS, "v='NA'", ["NA"]),
        (["1", "X", ""], "v!=1", ["X", ""]),
        (["OK", "ok", " OK ", "NA"], "v=OK", ["OK", " OK "]),
        (["TRUE", "True", "false"], "v=true", ["TRUE", "True"]),
        (["2026-01-31 10:00", "2026-02-01", ""], "v<=2026-01-31", ["2026-01-31 10:00"]),
    ],
)
def test_comparisons(kept, cells, where, expected):
    assert kept(cells, where) == expected


@pytest.mark.parametrize(
    ("sign", "compare"),
    [("=", operator.eq), ("!=", operator.ne), ("<", operator.lt), ("<=", operator.le), (">=", operator.ge)],
)
def test_numbers_compare_as_in_python(kept, sign, compare):
    values = np.random.default_rng(0).integers(-9, 9, 200) / 10
    truth = compare(values, 0.3)
    assert kept(values.astype(str).tolist(), f"v{sign}0.3") == values[truth].astype(str).tolist()
    assert (Filter.parse(f"v{sign}0.3").left_out_of([values]) == ~truth).all()


def test_text_in_an_ordering_is_an_error_only_where_the_row_could_count(kept):
    assert kept(["5", "X", "1"], "v>2", "v!=X") == ["5"]
    with pytest.raises(HyptoolError, match=r"line 3.*'X'.*needs a number"):
        kept(["5", "X", "1"], "v>2")


def test_a_cell_that_may_hold_thousands_is_not_silently_unequal(kept):
    with pytest.raises(HyptoolError, match="1,500"):
        kept(["0.5", '"1,500"'], "v=1500")


@pytest.mark.parametrize("where", ["v", "=1", "v<abc", "v>1 and v<3", "v<>1", [True], 5])
def test_malformed_conditions(where):
    with pytest.raises(HyptoolError, match="where"):
        Filter.parse(where)


def test_a_total_that_meets_the_filter_is_still_refused(tmp_path):
    (path := tmp_path / "t.csv").write_text("id,n,x\na,20,1\nb,5,2\nc,30,4\nTotal,55,7\n")
    with pytest.raises(HyptoolError, match="total of the rows above"):
        hyptool.estimate_mean(path, column="x", where="n>10")
    assert hyptool.estimate_mean(path, column="x", where=["n>10", "id!=Total"]).mean == 2.5
