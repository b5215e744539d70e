import numpy as np
import pytest

from hyptool.tables.bytes.cells import Cells
from hyptool.tables.read.labels import FEW_LABELS, PROBED_CELLS, distinct

NAMES = [b"control", b"", b"treatment", b"treatment 2", b"a", b"ab", b"a label of over sixteen bytes", b"b"]


@pytest.mark.parametrize("kinds", [0, 1, 2, FEW_LABELS, FEW_LABELS + 1])
@pytest.mark.parametrize("late", [[], [b"controls"], [b"contro", b"control"]])
def test_labels_are_in_order_of_first_appearance(kinds, late):
    drawn = np.random.default_rng(kinds).integers(max(kinds, 1), size=kinds * PROBED_CELLS)
    texts = [NAMES[index] for index in drawn] + late
    labels = distinct(Cells.of(texts))
    assert labels.names.tolist() == list(dict.fromkeys(texts))
    assert labels.names[labels.codes].tolist() == texts
