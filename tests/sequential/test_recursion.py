import numpy as np
import pytest

from hyptool.sequential.recursion import Recursion, states_after


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9, 0.98, 1.0])
@pytest.mark.parametrize("limit", [4, 12, np.inf])
@pytest.mark.parametrize("count", [0, 100, 6400, 20_011])
def test_segments_give_the_bits_of_a_loop_however_slowly_the_start_is_forgotten(memory, limit, count):
    recursion = Recursion(
        lambda state, step: memory * state + step if abs(state) < limit else step,
        lambda states, steps: np.where(np.abs(states) < limit, memory * states + steps, steps),
    )
    steps, state = np.random.default_rng(count).normal(size=count), 0.3
    expected = [state := recursion.of_numbers(state, step) for step in steps.tolist()]
    assert states_after(recursion, 0.3, steps).tolist() == expected
