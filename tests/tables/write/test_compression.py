import gzip
import io
import random
import struct

import pytest

from hyptool.tables.write.compression import compressed

END_OF_FILE = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


@pytest.mark.parametrize("size", [0, 10, 0xFF00, 300_000])
def test_bgz_is_blocks_that_state_their_size_and_an_end_mark(size):
    data = random.Random(size).randbytes(size)  # the worst case, since it does not compress
    with compressed(file := io.BytesIO(), ".bgz") as packed:
        packed.write(data[:7])
        packed.write(data[7:])
    rest, blocks = file.getvalue(), []
    assert rest.endswith(END_OF_FILE)
    while rest:
        assert rest[:16] == END_OF_FILE[:16]
        length = 1 + struct.unpack_from("<H", rest, 16)[0]
        blocks.append(gzip.decompress(rest[:length]))
        rest = rest[length:]
    assert b"".join(blocks) == data
    assert max(map(len, blocks)) <= 1 << 16


def test_a_table_is_written_as_bgz(doubled):
    written = doubled("p\n0.5\n", name="out.tsv.bgz")
    assert written.endswith(END_OF_FILE)
    assert gzip.decompress(written) == b"p,q\n0.5,1\n"
