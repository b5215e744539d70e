"""Exact numbers and batches share one arithmetic."""

from fractions import Fraction

import pytest

from hyptool.numerics.exact import ParameterBatch, as_batch


def test_a_fraction_and_a_batch_give_a_batch_of_floats():
    batch, quarter = as_batch([1, 2]), Fraction(1, 4)
    for result, expected in ((batch - quarter, [0.75, 1.75]), (quarter / batch, [0.25, 0.125])):
        assert isinstance(result, ParameterBatch)
        assert result.dtype == float
        assert result.tolist() == expected


def test_a_batch_is_not_changed_in_place():
    batch = as_batch([1, 2])
    with pytest.raises(TypeError):
        batch += 1
    assert batch.tolist() == [1, 2]
