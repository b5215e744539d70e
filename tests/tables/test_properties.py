"""The reader and writer against Python's csv, float and json, on random tables."""

import csv
import io
import json
import math
import random
from contextlib import suppress

import mpmath
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyptool import HyptoolError
from hyptool.tables.bytes.cells import Cells, join
from hyptool.tables.bytes.digits import format_numbers
from hyptool.tables.bytes.fields import MalformedError, end_of_records, split
from hyptool.tables.dialect import Dialect, unquoted
from hyptool.tables.read.values import plain_numbers

CELLS = st.text('ab1 ,;\t|"\n\r\\é#', max_size=6)


def parsed(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@given(
    rows=st.lists(st.tuples(CELLS, st.floats(0, 1), CELLS), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t|"),
    newline=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]),
    block_bytes=st.sampled_from([5, 40, 4000]),
)
@settings(max_examples=200)
def test_cells_pass_through_every_format(doubled, rows, delimiter, newline, quoting, block_bytes):
    def line(row):
        csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row)
        return text.getvalue()[:-2] + newline

    content = "".join(map(line, [("a", "p", "b"), *rows]))
    for format, separator in ((None, delimiter), ("csv", ","), ("tsv", "\t")):
        written = parsed(doubled(content, format, block_bytes=block_bytes).decode(), separator)
        assert [row[:-1] for row in written] == parsed(content, delimiter)
        assert [float(row[-1]) for row in written[1:]] == pytest.approx(
            [2 * p for _, p, _ in rows], rel=1e-11, abs=0
        )
    objects = map(json.loads, doubled(content, "json", block_bytes=block_bytes).splitlines())
    assert [(str(row["a"] or ""), row["p"]) for row in objects] == [(a.strip(" "), p) for a, p, _ in rows]
    frame = pl.read_parquet(doubled(content, "parquet", block_bytes=block_bytes))
    assert [(str(b or ""), float(p)) for _, p, b, _ in frame.rows()] == [
        (b.strip(" "), p) for _, p, b in rows
    ]


def test_quotes_are_followed_as_csv_follows_them():
    generator, agreed = random.Random(1), 0
    for _ in range(6000):
        text = "".join(generator.choices('a,"\n', [3, 2, 3, 1], k=generator.randint(1, 14))) + "\n"
        rows = [row for row in parsed(text + "end\n") if row]
        closed = rows.pop() == ["end"]
        assert (end_of_records(text.encode(), Dialect()) == len(text)) == closed, text
        if closed and len({len(row) for row in rows}) == 1:
            try:
                fields = split(text.encode(), Dialect(), len(rows[0]))
            except MalformedError:
                assert any("\n" in cell for row in rows for cell in row), text
                continue
            cells = [unquoted(cell).decode() for cell in fields.cells().tolist()]
            assert [cell for cell in cells if cell] == [cell for row in rows for cell in row if cell], text
            agreed += 1
    assert agreed > 1000


def test_any_bytes_give_a_result_or_a_refusal(doubled):
    generator = random.Random(2)
    pieces = [*b'p 0.5 1 , , ; | " # e - % NA \xe9 \xef\xbb\xbf sep='.split(), b" ", b"\t", b"\r", b"\0"]
    accepted = 0
    for _ in range(700):
        content = b"".join(generator.choices([*pieces, *[b"\n"] * 5], k=generator.randint(0, 14)))
        with suppress(HyptoolError):
            format = generator.choice([None, "csv", "json", "table"])
            assert isinstance(doubled(content, format, block_bytes=generator.choice([3, 999])), bytes)
            accepted += 1
    assert accepted >= 20  # few random texts are tables, but to refuse them all is wrong


def test_numbers_are_read_as_float_reads_them():
    generator = random.Random(3)
    texts = [
        "".join(generator.choices("0123456789.-+e 0123456789\r\td", k=generator.randint(0, 18)))
        for _ in range(20_000)
    ]
    texts += [f"{generator.gauss(0, 1) * 10 ** generator.randint(-3, 9):.{n % 12}f}" for n in range(20_000)]
    texts += [repr(generator.random() * 10.0 ** generator.randint(-320, 300)) for _ in range(10_000)]
    texts += [f"{generator.random() * 10.0 ** generator.randint(-30, 30):+.{n % 20}E}" for n in range(20_000)]
    halfway = [
        (2 * generator.getrandbits(52) + 2**53 + 1) * 5**places for places in range(4) for _ in range(500)
    ]
    texts += [f"{whole + step}e-{n // 500}" for n, whole in enumerate(halfway) for step in (-1, 0, 1)]
    values, others = plain_numbers(Cells.of([text.encode() for text in texts]), False)
    read = np.delete(np.arange(len(texts)), others)
    assert values[read].tolist() == [float(texts[row]) for row in read]
    assert np.count_nonzero(others >= 20_000) == 0


@pytest.mark.parametrize("other", ["7", "", "-1", "1.5", "1e2", "NA", "1a", "9/", "1234"])
def test_short_counts_are_read_as_float_reads_them(other):
    texts = [*map(str, range(1000)), "007", other]
    values, others = plain_numbers(Cells.of([text.encode() for text in texts]), False)
    assert len(others) < 10
    assert np.delete(values, others).tolist() == list(map(float, np.delete(texts, others)))


@pytest.mark.parametrize("digits", [6, 12, 15])
def test_numbers_are_written_to_their_digits(digits):
    generator = np.random.default_rng(4)
    exponents = np.concatenate([generator.integers(-300, 290, 5000), generator.integers(-25, 5, 15_000)])
    mantissas = generator.integers(-(10**digits), 10**digits, 20_000) // 10 ** generator.integers(
        0, digits, 20_000
    )
    values = [float(f"{m}e{e}") for m, e in zip(mantissas, exponents, strict=True)]
    values += [float(f"{m}e{e}") for m in (1, "9" * digits) for e in range(-300, 290)]
    expected = [
        f"{value:.{digits}g}".replace("e+", "e").replace("e0", "e").replace("e-0", "e-") for value in values
    ]
    assert [cell.decode() for cell in format_numbers(np.array(values), digits, b".").tolist()] == expected


def test_rounding_carries_into_the_exponent():
    cells = format_numbers(
        np.array([0.9999999999999, 0.045000000000000005, -0.0, 9.9999999999999e-5]), 12, b","
    )
    assert cells.tolist() == [b"1", b"0,045", b"0", b"0,0001"]


def test_numbers_below_the_smallest_double_are_written_from_their_logs():
    logs = np.array([-710.0, -804.6084420137538, -1e6, -400 * math.log(10), -5e13, -np.inf])
    for scale in (1, 1e10):
        *cells, zero = format_numbers(np.zeros(6), 12, b".", logs * scale).tolist()
        with mpmath.workdps(50):
            errors = [
                mpmath.log(mpmath.mpf(c.decode())) / (x * scale) - 1
                for c, x in zip(cells, logs, strict=False)
            ]
        assert max(map(abs, errors)) < 1e-14
        assert zero == b"0"


def test_one_long_cell_does_not_widen_the_rest():
    texts = [b"x" * (3_000_000 if row == 777 else row % 9) for row in range(50_000)]
    assert join([b"<", Cells.of(texts), b">"]).tobytes() == b"".join(b"<%b>" % text for text in texts)


def test_an_exponent_is_read_in_a_long_column_that_has_no_other():
    texts = ["0.25"] * 5000
    texts[1], texts[4002] = "1.5e-300", "-7E2"
    values, others = plain_numbers(Cells.of([text.encode() for text in texts]), False)
    assert values.tolist() == list(map(float, texts))
    assert not len(others)
