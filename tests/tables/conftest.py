import io

import pytest

from hyptool.tables.read.reader import open_table
from hyptool.tables.write.encoder import Encoder
from hyptool.tables.write.writer import writing_to


def is_p(name):
    return name.lower() == "p"


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "t.csv"

    def save(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(saved):
    """The numbers in a table's p column, with None for missing ones."""

    def numbers(content, column=None, **options):
        with open_table(saved(content), is_p, column, **options) as table:
            index = table.pick(column, is_p)
            values = [value for part in table.parts() for value in part.load().numbers(index).tolist()]
        return [None if value != value else value for value in values]

    return numbers


@pytest.fixture(scope="session")
def doubled(saved):
    """The bytes of a table with twice its p appended, as column q."""

    def write(content, format=None, header=True, name="", **options):
        with open_table(saved(content), is_p, bare="p", **options) as table:
            column, encoder = table.pick(None, is_p), Encoder(table.layout, ["q"], format, header)
            with writing_to(encoder, file := io.BytesIO(), name) as put:
                for chunk in table.map(lambda batch: encoder.encode(batch, [2 * batch.numbers(column)])):
                    put(chunk)
        return file.getvalue()

    return write
