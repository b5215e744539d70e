"""The delimiter and the decimal mark come from a table's shape, whatever its columns are called."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyptool.tables.reader import open_table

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
@settings(max_examples=400)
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
        ("a 1 2\t0.1\nb 3 4\t0.2\n", ["column_1", "column_2"], ["a 1 2", "0.1"]),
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
