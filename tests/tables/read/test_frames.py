"""Columns of labels in memory give the cells that a file would have."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hyptool.tables.dialect import unquoted
from hyptool.tables.read.frame_table import FrameTable

WORDS = ["b", "a,c", "b", 'say "x"']
LATE = ["a"] * 600 + ["b"]


@pytest.mark.parametrize(
    ("column", "texts"),
    [
        (np.array([127, -128, 127], np.int8), ["127", "-128", "127"]),
        (np.array([2**64 - 1, 2**64 - 2], np.uint64), [str(2**64 - 1), str(2**64 - 2)]),
        (np.array([2**63 - 1, -(2**63)]), [str(2**63 - 1), str(-(2**63))]),
        (np.array([True, False, True]), ["true", "false", "true"]),
        (pl.Series([5, None, 3]), ["5", "", "3"]),
        (pl.Series([*WORDS, None, ""]), [*WORDS, "", ""]),
        (pl.Series(LATE), LATE),
        (pl.Series([True, None, False]), ["true", "", "false"]),
        (np.array(WORDS), WORDS),
        (np.array(LATE), LATE),
        (pl.Series(WORDS, dtype=pl.Categorical), WORDS),
        (pl.Series(WORDS, dtype=pl.Enum(["unused", *sorted(set(WORDS))])), WORDS),
        (pd.Series(WORDS, dtype="category"), WORDS),
        (pd.Series([*WORDS, None], dtype="string"), [*WORDS, ""]),
        (pd.Series([None, None], dtype="string"), ["", ""]),
        (pd.Series([2, None, 1, 2], dtype="category"), ["2", "", "1", "2"]),
        (pd.Categorical([1, "1", "a"]), ["1", "1", "a"]),
    ],
)
def test_each_row_has_its_own_label(column, texts):
    (part,) = FrameTable({"arm": column}).parts()
    labels = part.load().labels(0, missing=frozenset())
    assert [labels.texts()[code] for code in labels.codes] == texts
    assert part.load().text(0, 1) == texts[1]
    spelt = part.load().spellings(0)
    assert [unquoted(spelt.names[code]).decode() for code in spelt.codes] == texts
