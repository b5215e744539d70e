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


def check_draws(model: Model, decisions: int) -> int:
    """The number of raw values behind one decision."""
    width = int(model.samples) * len(model.columns)
    if width > MOST_PER_DECISION:
        raise HyptoolError(
            f"one decision takes {width:,} raw values, and the limit for drawing is {MOST_PER_DECISION:,}. "
            "Use fewer samples."
        )
    if width * decisions > MOST_DRAWS:
        raise HyptoolError(f"that takes {width * decisions:,} draws, and the limit is 1e11. Ask for fewer.")
    return width


def blocks(counts: Sequence[int], width: int, seed: int) -> Iterator[tuple[int, int, np.random.Generator]]:
    """A hypothesis, a number of decisions, and a random stream of their own."""
    size = max(1, BLOCK // width)
    for hypothesis, count in enumerate(counts):
        for index, start in enumerate(range(0, count, size)):
            stream = np.random.SeedSequence(seed, spawn_key=(hypothesis, index))
            yield hypothesis, min(size, count - start), np.random.default_rng(stream)
