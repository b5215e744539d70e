"""What `simulate` and `sample` share: their limits, and random blocks that threads can draw in any order."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from hyptool.decision.problem import Model
from hyptool.errors import HyptoolError

BLOCK = 1 << 16  # values
MOST_PER_DECISION, MOST_DRAWS = 10**7, 10**11


def check_drawable(model: Model, hypotheses: Iterable[int]) -> None:
    """The model refuses now, before any output, if it cannot draw."""
    for hypothesis in hypotheses:
        model.draw(hypothesis, np.random.default_rng(0), 1)


def block_size(model: Model, decisions: int) -> int:
    """How many of the decisions to draw at once. Refuses if they take too many raw values."""
    width = int(model.samples) * len(model.columns)
    if width > MOST_PER_DECISION:
        raise HyptoolError(
            f"one decision takes {width:,} raw values, and the limit for drawing is {MOST_PER_DECISION:,}. "
            "Use fewer samples."
        )
    if width * decisions > MOST_DRAWS:
        raise HyptoolError(f"that takes {width * decisions:,} draws, and the limit is 1e11. Ask for fewer.")
    # Each column costs a call, so a block of very many features grows rather than gets too few rows.
    return max(1, BLOCK // (int(model.samples) * min(len(model.columns), 64)))


def blocks(counts: Sequence[int], size: int, seed: int) -> Iterator[tuple[int, int, np.random.Generator]]:
    """A hypothesis, a number of decisions, and a random stream of their own."""
    for hypothesis, count in enumerate(counts):
        for index, start in enumerate(range(0, count, size)):
            stream = np.random.SeedSequence(seed, spawn_key=(hypothesis, index))
            yield hypothesis, min(size, count - start), np.random.default_rng(stream)
