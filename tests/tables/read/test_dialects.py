"""The delimiter and the decimal mark come from a table's shape, whatever its columns are called."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hyptool
from hyptool import HyptoolError
from hyptool.tables.read.delimiter import find_delimiter
from hyptool.tables.read.options import ReadOptions
from hyptool.tables.read.reader import open_table

NAMES = st.sampled_from(["p", "x", "Welch p", "fraud score", "p of x", "day 7"])
WORDS = st.sampled_from(["p", "x", "score", "Welch", "p-value", "é", "of", "7", "0.5", "2026-01-03", "10:15"])
NUMBERS = st.sampled_from(["0.25", "1e-3", "12", "-3.5"])


def phrases(length):
    words = st.lists(WORDS, min_size=length, max_size=length)
    return st.builds(str.join, st.sampled_from([" ", " ", "  "]), words)


@st.composite
def tables(draw):
    """A column's cells mostly have equally many words, so that spaces split the rows evenly too."""
    width, height = draw(st.integers(2, 4)), draw(st.integers(1, 5))
    names = [draw(NAMES) for _ in range(width)]
    kinds = [phrases(1), phrases(2), phrases(3), phrases(1) | phrases(2) | st.just(""), NUMBERS]
    columns = [draw(st.sampled_from(kinds)) for _ in range(width - 1)]
    columns.insert(draw(st.integers(0, width - 1)), NUMBERS)
    return names, [[draw(column) for column in columns] for _ in range(height)]


def read_back(path, column=None):
    with open_table(path, lambda name: name in ("p", "x", "score"), column) as table:
        batches = [part.load() for part in table.parts()]
    width = len(table.names)
    rows = [[batch.text(at, row) for at in range(width)] for batch in batches for row in range(len(batch))]
    return list(table.names), rows


@given(
    table=tables(),
    delimiter=st.sampled_from(["\t", ",", ";", ", "]),
    title=st.sampled_from(["", "# made by hand\n", "Batch seven\n\n", "All p values\n\n"]),
    column=st.sampled_from([None, "p", "score", "2"]),
)
@settings(max_examples=200)
def test_a_table_reads_back_as_written(saved, table, delimiter, title, column):
    names, rows = table
    text = title + "".join(delimiter.join(cells) + "\n" for cells in [names, *rows])
    assert read_back(saved(text), column) == (names, rows)


@pytest.mark.parametrize(
    ("text", "names", "first_row"),
    [
        ("Welch p\tt\ng1\t0.1\t2\n", ["", "Welch p", "t"], ["g1", "0.1", "2"]),
        ("Welch p,t\ng 1,0.1,2\n", ["", "Welch p", "t"], ["g 1", "0.1", "2"]),
        ("Trial\nid\toutcome\nrun 1\tyes\nrun 2\tno\n", ["id", "outcome"], ["run 1", "yes"]),
        ("Trial 2\n\nmy id,dye\nrun 1 a,red\nrun 2 b,blue\n", ["my id", "dye"], ["run 1 a", "red"]),
        ("id;kind\na;score\nb;rank\n", ["id", "kind"], ["a", "score"]),
        ("a 1 2\t0.1\nb 3 4\t0.2\n", ["column_1", "column_2"], ["a 1 2", "0.1"]),
        ("a;b,0.1\nc;d,0.2\n", ["column_1", "column_2"], ["a;b", "0.1"]),
        ("sp|P1|X 0.1\nsp|P2|Y 0.2\n", ["column_1", "column_2"], ["sp|P1|X", "0.1"]),
        ("Batch seven\n\n0.1\ta\n0.2\tb\n", ["column_1", "column_2"], ["0.1", "a"]),
        ("Screen, May\np\n0,04\n0,5\n", ["p"], ["0,04"]),
        ("# dose, p\na;0,1\nb;0,2\n", ["column_1", "column_2"], ["a", "0,1"]),
        ("id,day 7\na,run 1\nb,run 2\n", ["id", "day 7"], ["a", "run 1"]),
        ("a|0,1\nb|0,2\n", ["column_1", "column_2"], ["a", "0,1"]),
        ("id v\na 0,01\nb 0,25\n", ["id", "v"], ["a", "0,01"]),
        ("id v\nsp|P1|X 0.01\nsp|P2|Y 0.25\n", ["id", "v"], ["sp|P1|X", "0.01"]),
        ("id alleles v\nrs1 A,G 0.01\nrs2 C,T 0.25\n", ["id", "alleles", "v"], ["rs1", "A,G", "0.01"]),
        ("id\t\tv x\na\t\t0.1 1\nb\t\t0.2 1\nlong_name\t0.3 1\n", ["id", "v", "x"], ["a", "0.1", "1"]),
        ("Welch p\n0.1\n0.2\n", ["Welch p"], ["0.1"]),
        ("x\nlight red\ndark blue\n", ["x"], ["light red"]),
        ("v\n1,234.5\n2,345.6\n", ["v"], ["1,234.5"]),
        ("5 %\n6 %\n", ["x"], ["5 %"]),
    ],
)
def test_cells_may_hold_other_delimiters(saved, text, names, first_row):
    found, rows = read_back(saved(text))
    assert (found, rows[0]) == (names, first_row)


def test_a_name_is_not_split_to_find_a_column(saved):
    path = saved("order\tfraud score\tamount\ttime\n1\t0.2\t40\t2026-01-03 10:15\n")
    rule = {"data": {"score": "score"}, "rule": "given", "reject": "score > 0.5"}
    assert hyptool.decide(rule, path, column="fraud score").alarm.tolist() == [False]
    with pytest.raises(HyptoolError, match="from: order, fraud score, amount, time"):
        hyptool.decide(rule, path)


@pytest.mark.parametrize(
    ("text", "decimal", "values"),
    [
        ("id;p\na;1.234\nb;2.500\n", "point", [1.234, 2.5]),
        ("id;p\na;1.234\nb;2.500\n", "comma", [1234, 2500]),
        ("id;p\na;1.234\nb;0.500\n", None, [1.234, 0.5]),
        ("w;p\n2.5;1.234\n", None, [1.234]),
        ("w;p\n2,5;1.234\n", None, [1234]),
        ("id;p\n" + "a;1.234\n" * 500 + "b;0.5\n", None, [1.234] * 500 + [0.5]),
        ('id,p\na,"1,234"\nb,0.5\n', "point", [1234, 0.5]),
        ("1,5\n2,7\n", "comma", [1.5, 2.7]),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_the_decimal_mark_is_shown_or_given(read, text, decimal, values):
    assert read(text, options=ReadOptions(decimal=decimal)) == values


def test_decimal_points_make_pairs_two_columns(read):
    assert read("1,5\n2,7\n", column="1", options=ReadOptions(decimal="point")) == [1, 2]


def test_a_cell_that_contradicts_the_mark_is_refused(read):
    with pytest.raises(HyptoolError, match=r"line 3.*'0\.5'.* decimal comma"):
        read("id;p\na;1.234\nb;0.5\n", options=ReadOptions(decimal="comma"))


def test_a_spec_names_the_mark_and_its_saved_rule_keeps_it(saved, tmp_path):
    data = {"file": saved("id;score\n" + "".join(f"a;1.{n:03}\n" for n in range(100)))}
    with pytest.raises(HyptoolError, match=r"data\.decimal"):
        hyptool.design({"data": data, "alpha": 0.2})
    hyptool.save_rule(
        hyptool.design({"data": data | {"decimal": "comma"}, "alpha": 0.2}), rule := tmp_path / "rule.yaml"
    )
    assert "decimal: comma" in rule.read_text()
    assert hyptool.decide(rule, [1000, 1099]).alarm.tolist() == [False, True]


ANNOTATIONS = "#!{Type}E\tN\tT\n#!{C:Group}control\t\t\n#!{N:Dose}1\t\t\n# checked\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_annotations_stay_under_the_header_and_are_no_rows(saved, tmp_path, newline):
    path = saved(f"s1\tWelch p\tid\n{ANNOTATIONS}3\t0.01\ta\n4\t0.5\tb\n".replace("\n", newline))
    found = hyptool.adjust_files(path, output=(output := tmp_path / "out.csv"))
    assert (found.tests, found.missing) == (2, 0)
    assert output.read_bytes().decode().replace(newline, "\n") == (
        f"s1\tWelch p\tid\tp_adjusted\treject\n{ANNOTATIONS}3\t0.01\ta\t0.02\ttrue\n4\t0.5\tb\t0.5\tfalse\n"
    )
    hyptool.adjust_files(path, output=output, format="csv")
    assert "#" not in output.read_text()
    assert hyptool.estimate_mean(path, column=1).mean == 3.5


@pytest.mark.parametrize(
    ("first", "missing"), [("#1001,0.03", 0), ("#1001,", 1), ("#A7,NA", 1), ("#A7,.1", 0)]
)
def test_ids_may_start_with_a_hash(saved, first, missing):
    found = hyptool.adjust_files(saved(f"order,p\n{first}\n#1002,0.5\n"))
    assert (found.tests, found.missing) == (2 - missing, missing)


def test_lines_are_counted_past_annotations(saved):
    with pytest.raises(HyptoolError, match="line 4, column 'p': found 'N'"):
        hyptool.adjust_files(saved("id,p\n#T,N\na,0.1\n#T,N\n"))


def test_a_filter_reads_numbers_with_the_given_mark(saved):
    path = saved("n;p\n1.234;0,01\n999;0,5\n")
    assert hyptool.adjust_files(path, where="n>1000", decimal="comma").tests == 1


@pytest.mark.parametrize(
    ("text", "last_column"),
    [
        ("Run of May, lot B\na;1,5\nb;2,5\n", ["1,5", "2,5"]),
        ("Readings, May\n1,5;2,5\n3,5;4,5\n", ["2,5", "4,5"]),
        ("p-Wert, zweiseitig\n0,5\n0,25\n", ["0,5", "0,25"]),
        ("Weight, kg\n1,05\n3,5\n", ["1,05", "3,5"]),
        ('"Weight, kg"\n1,5\n3,5\n', ["1,5", "3,5"]),
        ("x, y\n1.5,2\n3.5,4\n", ["2", "4"]),
        ("x, y\n1, 2\n3, 4\n", ["2", "4"]),
        ("x,y\n1,2\n3,4\n", ["2", "4"]),
    ],
)
def test_a_comma_in_a_title_or_a_name_splits_no_number(saved, text, last_column):
    assert [row[-1] for row in read_back(saved(text))[1]] == last_column


def test_pairs_under_a_name_with_a_comma_need_the_mark(saved):
    path = saved("Weight, kg\n1,5\n3,5\n")
    with pytest.raises(HyptoolError, match="one number or two"):
        hyptool.estimate_mean(path, column=1)
    assert hyptool.estimate_mean(path, column=1, decimal="comma").mean == 2.5
    assert hyptool.estimate_mean(path, column=1, decimal="point").mean == 2


@pytest.mark.parametrize(
    "text", ["n\tp\n30,5\t0.2\n1.500\t0.3\n", "n;p\n30,5;0.2\n1.500;0.3\n", "n;p\n30.5;0,2\n1,500;0,3\n"]
)
def test_a_column_with_the_other_mark_leaves_thousands_in_doubt(saved, text):
    with pytest.raises(HyptoolError, match="500', which could hold decimals or thousands"):
        hyptool.adjust_files(saved(text), where="n>2")


@pytest.mark.parametrize(
    "text", ["p\n<0,001\n0,5\n", "<0,001\n0,5\n", "p\n<,001\n,5\n", "id;p\na;<0.001\nb;1.000\n"]
)
def test_a_bound_shows_the_decimal_mark(saved, text):
    summary = hyptool.adjust_files(saved(text))
    assert (summary.tests, summary.bounded_below, summary.rejected) == (2, 1, 1)


def test_a_bound_that_reads_either_way_shows_no_mark(saved):
    with pytest.raises(HyptoolError, match="decimals or thousands"):
        hyptool.estimate_mean(saved("limit;x\n<1.000;1.500\n<1.000;2.500\n"), column="x")


def test_rows_that_split_on_both_pipes_and_spaces_need_a_header(doubled):
    rows = b"gi|123|x 0.5\ngi|124|y 0.25\n"
    with pytest.raises(HyptoolError, match="both on pipes and on spaces"):
        doubled(rows)
    assert doubled(b"id p\n" + rows, "csv") == b"id,p,q\ngi|123|x,0.5,1\ngi|124|y,0.25,0.5\n"
    for plain in (b"a | 0.5\nb | 0.25\n", b"a| 0.5\nb| 0.25\n", b"New York|0.5\nSan Jose|0.25\n"):
        assert find_delimiter(plain, b"\n", None).delimiter == b"|"
