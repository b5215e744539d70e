import bz2
import gzip
import lzma
import pickle
from decimal import Decimal

import numpy as np
import pytest

from hyptool import HyptoolError
from hyptool.tables.read.labels import merge_labels
from hyptool.tables.read.reader import Store, open_table
from hyptool.tables.read.source import zstd_module

CLEAN = "gène,p\nA,0.01\nB,0.25\nC,1\n"
VALUES = [0.01, 0.25, 1]
LONG = "id,p\n" + "".join(f"g{row},0.{row}\n" for row in range(3000))

FORMS = {
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  id      p \n   A   0.01 \n   B   0.25 \n   C      1 \n",
    "aligned with tabs": "id \t p\nA  0.01\nB\t\t0.25\nC 1\n",
    "aligned with quotes": '"id"  "p"\n"A 1"  0.01\n"B"   0.25\n"C  c"     1\n',
    "semicolons": "id;p\nA;0,01\nB;0,25\nC;1\n",
    "semicolons with points": CLEAN.replace(",", ";"),
    "tabs with decimal commas": "id\tp\nA\t0,01\nB\t0,25\nC\t1\n",
    "quoted decimal commas": 'id,p\nA,"0,01"\nB,"0,25"\nC,1\n',
    "commas in a tab file": "id\tp\na,b,c\t0.01\nd,e,f\t0.25\ng,h,i\t1\n",
    "semicolons in a comma file": "id,p\na;b,0.01\nd;e,0.25\ng;h,1\n",
    "spaces in a comma file": "gene name,p\na 1,0.01\nd 2,0.25\ng 3,1\n",
    "Excel's sep line": "sep=;\nid;p\nA;0,01\nB;0,25\nC;1\n",
    "a bare list": "0.01\n0.25\n1",
    "a bare list with decimal commas": "0,01\n0,25\n1\n",
    "a named list with decimal commas": "p\n0,01\n0,25\n1\n",
    "a list with a name of two words": "my values\n0.01\n0.25\n1\n",
    "a padded list": "  0.01\n  0.25\n     1\n",
    "a list under a title": "Screen of 3 May\n\nscore\n0.01\n0.25\n1\n",
    "a list under a comment": "# made by hand\n0.01\n0.25\n1\n",
    "R's short header": 'p\n"a"\t0.01\n"b"\t0.25\n"c"\t1\n',
    "R's short header with spaces": '"t" "p"\n"1" 5 0.01\n"2" 6 0.25\n"3" 7 1\n',
    "a list with a name that starts with a digit": "2024 scores\n0.01\n0.25\n1\n",
    "pandas' index": ",p\n0,0.01\n1,0.25\n2,1\n",
    "a hash header": "##a=1\n##b=<p,2>\n#CHROM\tP\n1\t0.01\n1\t0.25\nX\t1\n",
    "p after the hash": "#p,id\n0.01,a\n0.25,b\n1,c\n",
    "NumPy's header": "# id p\n1 0.01\n2 0.25\n3 1\n",
    "many comments": "##contig=<ID=1,length=5>\n" * 9000 + CLEAN,
    "a comment with a quote": '# "draft\n' + CLEAN,
    "a title": "Screen of 3 May\n\n" + CLEAN,
    "a title with a comma": "Screen, May\n" + CLEAN,
    "a title that names p": "All p values\nid p\nA 0.01\nB 0.25\nC 1\n",
    "a padded title": "Screen,\n,\n" + CLEAN,
    "settings on top": "alpha,0.05\ndate,2024\n\n" + CLEAN,
    "numbers as names": "2019,2020,p\n1,2,0.01\n3,4,0.25\n5,6,1\n",
    "blank rows": '\n\nid,p\n\nA,0.01\n,\n , \n"",""\nB,0.25\n,,,\n\t\nC,1\n\n\n',
    "spaces around cells": ' id , p \n "A,a" , 0.01 \n B , "0.25" \nC, 1\n',
    "line breaks in cells": '"the\nid",p\n"A\n0.9,x",0.01\n"B""\r\n",0.25\nC,1\n',
    "stray quotes": 'id,p\n5" disk,0.01\n3" disk,0.25\nC,1\n',
    "trailing delimiters": "id,p,\nA,0.01,\nB,0.25,\nC,1,\n",
    "trailing delimiters in the rows only": "id,p\nA,0.01,\nB,0.25,\nC,1,\n",
    "R's short header with commas": "t,p\na,5,0.01\nb,6,0.25\nc,7,1\n",
    "a million empty rows": CLEAN + ",\r\n" * 1_000_000,
    "long padding": CLEAN.replace("0.25", " " * 900_000 + "0.25" + " " * 900_000 + "\r" * 900_000),
    "R's short header with trailing tabs": "t\tp\t\na\t5\t0.01\t\nb\t6\t0.25\t\nc\t7\t1\t\n",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR with LF in a cell": 'id,p\r"A\na",0.01\rB,0.25\rC,1\r',
    "mixed line ends": "id,p\r\nA,0.01\nB,0.25\r\r\nC,1",
    "percentages": "id,p\nA,1%\nB,25 %\nC,1e2%\n",
    **{
        name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252", "mac_roman", "cp850")
    },
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bgzip": gzip.compress(b"id,p\nA,0.") + gzip.compress(b"01\nB,0.25\nC,1\n") + gzip.compress(b""),
    "gzip of utf-16": gzip.compress(CLEAN.encode("utf-16")),
    "zstd": zstd_module().compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_numbers(read, form, block_bytes):
    assert read(FORMS[form], block_bytes=block_bytes * (1 if len(FORMS[form]) < 999 else 999)) == VALUES


@pytest.mark.parametrize("word", ["", "NA", "nan", "NaN", "N/A", "#N/A", "#na", ".", "NULL", '"NA"', " NA "])
def test_missing_cells(read, word):
    assert read(f"id,p\na,{word}\nb,0.5\n") == [None, 0.5]


def test_a_bare_list_may_start_with_a_missing_value(read):
    assert read("NA\n0.5\n") == [None, 0.5]


def test_columns_without_a_header_go_by_number(read):
    assert read("a,0.1\nb,0.2\n", column="2") == [0.1, 0.2]
    assert read("1,5\n2,7\n", column="2") == [5, 7]
    assert read("1,5 2,5\n3,5 4,5\n", column="1") == [1.5, 3.5]


@pytest.mark.parametrize("first", ["a,0.1", "a,0.1x,4"])
def test_a_bad_first_row_is_not_lost_as_the_header(read, first):
    with pytest.raises(HyptoolError, match="line 1"):
        read(first + "\nb,0.2,5\nc,0.3,6\n", column="2")


def test_columns_that_pandas_has_numbered_are_not_a_row(read):
    assert read(",0\n0,0.3\n1,0.4\n", column="2") == [0.3, 0.4]
    assert read(",0\nb,0.3\nc,0.4\n", column="2") == [0, 0.3, 0.4]


@pytest.mark.parametrize("name", ["°C", "µm ±", "gène", "€ – “x”"])  # noqa: RUF001
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_short_names_keep_their_letters(doubled, name, encoding):
    content = f"{name},p\n{name},0.5\n".encode(encoding)
    assert doubled(content, "csv").decode() == f"{name},p,q\n{name},0.5,1\n"


def test_thousands_separators_are_read_where_they_are_clear(read):
    assert read('id,p\na,"1,234.5"\nb,"1,234,567"\nc,0.5\n') == [1234.5, 1234567, 0.5]
    assert read("id;p\na;1.234,5\nb;1,234\nc;0,5\n") == [1234.5, 1.234, 0.5]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "7\n", "line 3002: found '7', but it has 1 cell where the table has 2"),
        (LONG + "7,0.1,x\n8\n", "line 3002: found '7,0.1,x', but it has 3 cells"),
        (LONG.replace(",", "  ") + "7\n", "line 3002: found '7'"),
        ("id,p\n7\na,0.5\nb,0.5\n", "line 2: found '7'"),
        ("id,p\na,0.1,x\nb,0.5\nc,0.5\n", "line 2: found 'a,0.1,x'"),
        ('id,p\n"a\nb",0.5\n\nc,<0.001\n', "line 5, column 'p': found '<0.001', which is not a number"),
        ("<0.001\n0.5\n", "line 1: found '<0.001'"),
        *(
            (f"{cell}\n0.5\n", "line 1: found")
            for cell in [
                "0.0l",
                "0.1 (significant)",
                "O.01",
                "1O",
                "$5",
                "p<0.01",
                "p=.03",
                "-",
                "n.s.",
                "None",
            ]
        ),
        ("p\n0.1;0.2\n0.3;0.4\n", "line 2: found '0.1;0.2'"),
        ("1,5\n2,7\n3,4\n", "one number or two"),
        ("id;p\na;1.234\nb;999\n", "decimals or thousands"),
        ("score\nabc\n0.5\n", "line 2: found 'abc'"),
        ("0.1\n0.2\np\n0.3\n", "line 3: found 'p'"),
        ("a,0.1\nb,0.2\nid,p\nc,0.3\nd,0.4\n", "no column has a name"),
        ("id,p\na,0.1\n\nid,p\nc,0.3\n", "line 4, column 'p': found 'p'"),
        ("id,score\np,0.1\nq,0.2\n", "from: id, score"),
        ("#NUM!\n0.5\n", "line 1: found '#NUM!'"),
        ("id,p\na,0,01\nb,0,1\n", "line 2: found 'a,0,01', but it has 3 cells"),
        ("id,p\na,0.1\n# end\n", "line 3: found '# end'"),
        ("[\n0.1\n]", "holds JSON"),
        ("99\nfoo\n", "line 2: found 'foo'"),
        ("se,p,\ng1,0.2,0.01\ng2,0.3,0.5\n", "move the names one place"),
        ("p\n1%5\n", "found '1%5'"),
        ("p\n1_0\n", "found '1_0'"),
        ("p\n0x10\n", "found '0x10'"),
        ("p\n1e99999999999999999999\n", "not a number"),
        ("p\n1e999\n", "too large"),
        (LONG + '"a,0.5\nb,0.5\n', "line 3002: .* never closed"),
        ('id,p\n"a,0.1\nb,0.2\n"c,0.3\n', "line 2: .* never closed"),
        ('id,p\na,"1,234"\nb,0.5\n', "decimals or thousands"),
        ("id;p\na;1.234\nb;2.500\n", "decimals or thousands.*`decimal="),
        ("1,234\n5,678\n", "decimals or thousands"),
        ("id,p\na,0.25\nb,0.5\nTotal,0.75\n", "line 4, .* total of the rows above"),
        (LONG + "a,\0\0\0\n", "line 3002: .* zero byte"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (bytes(range(256)), "not a table"),
        (gzip.compress(LONG.encode())[:-200], "cut short"),
        (gzip.compress(LONG.encode())[:-8] + bytes(8), "damaged"),
        (zstd_module().compress(LONG.encode())[:-9], "cut short"),
        (CLEAN.encode("utf-16")[:-1], "not valid utf-16"),
        (b"PAR1\x15 and no more", "damaged or cut short"),
        (b"PK\x03\x04 and no more", "damaged"),
        ("a,b\n1,2\n", "`column='NAME'` or NUMBER, from: a, b"),
        ("p,id,P\n1,2,3\n", "several columns .* from: p, P"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_bad_tables_are_refused_with_their_place(read, content, message):
    with pytest.raises(HyptoolError, match=rf"t\.csv.*{message}"):
        read(content, block_bytes=4000)


def test_a_column_is_found_by_name_before_number(saved):
    with open_table(saved("id,3,Score,a,a\nx,1,2,3,4\n")) as table:
        assert [table.find(wanted) for wanted in ("3", 3, "score", "4")] == [1, 2, 2, 3]
        with pytest.raises(HyptoolError, match="Use by 4 or 5"):
            table.find("a", "by")
        with pytest.raises(HyptoolError, match="no column '6'"):
            table.find("6")


def test_labels_are_values_and_not_a_header(saved):
    with open_table(saved("red\ngreen\nred\n"), labels=["Red", "green"]) as table:
        (batch,) = (part.load() for part in table.parts())
    assert (table.names, batch.labels(0).codes.tolist()) == (("x",), [0, 1, 0])


def test_labels_merge_across_batches(saved):
    words = ["b", "a long label, this one", "NA", 'say "é"', "b", "", "a"] * 40
    content = "g,p\n" + "".join('"{}",1\n'.format(word.replace('"', '""')) for word in words)
    with open_table(saved(content), block_bytes=50) as table:
        labels = merge_labels(list(table.map(lambda batch: batch.labels(0))))
    assert labels.texts() == ["b", "a long label, this one", 'say "é"', "a"]
    assert labels.codes.tolist() == [0, 1, -1, 2, 0, -1, 3] * 40


def test_exact_cells_survive_below_the_smallest_double(saved):
    with open_table(saved("id;p\na;1,5E-400\nb;0\nc;2,50000000000000000001%\n")) as table:
        (batch,) = (part.load() for part in table.parts())
    assert batch.decimals(1, np.arange(3)) == [Decimal("1.5e-400"), 0, Decimal("0.0250000000000000000001")]
    assert batch.logs(1, np.arange(2)) == pytest.approx([np.log(1.5) - 400 * np.log(10), -np.inf], rel=1e-15)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parts_can_be_read_again_elsewhere_in_little_memory(saved, tmp_path, pack):
    with open_table(saved(pack(LONG.encode())), block_bytes=2000) as table:
        sent = [pickle.dumps(part) for part in table.parts(Store(tmp_path, 3000))]
    assert sum(map(len, sent)) < len(LONG) / 2
    values = np.concatenate([pickle.loads(part).load().numbers(1) for part in sent])
    assert values.tolist() == [float(f"0.{row}") for row in range(3000)]


def test_a_file_that_changes_between_passes_is_refused(saved, tmp_path):
    with open_table(saved(CLEAN)) as table:
        (part,) = table.parts(Store(tmp_path, 0))
    saved(CLEAN + "D,0.5\n")
    with pytest.raises(HyptoolError, match="changed while"):
        part.load()


def test_a_row_without_end_is_refused(read, monkeypatch):
    monkeypatch.setattr("hyptool.tables.read.text_table.LONGEST_RECORD", 1 << 17)
    with pytest.raises(HyptoolError, match=r"line 3002: this row is over"):
        read(LONG + '"' + "a,0.5\n" * 100_000, block_bytes=4000)


def test_cells_of_one_character(read):
    assert read("p\n0\n1\n.\n9\n") == [0, 1, None, 9]
    with pytest.raises(HyptoolError, match="line 3: found ':'"):
        read("p\n0\n:\n")


def test_too_many_columns_are_refused(read):
    with pytest.raises(HyptoolError, match="over 1,000,000 columns"):
        read("p" + ",x" * 10**6 + "\n0.5" + ",1" * 10**6 + "\n")


def test_rows_of_empty_quotes_are_blank(read):
    assert read('"id","p"\n"a","0.5"\n' + '"",""\n' * 100_000 + '"b","1"\n') == [0.5, 1]
