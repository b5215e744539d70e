"""The chain of a sum of steps of the form offset + span * count, when the count has many values.

After n steps from the start, the sum lies in *layer* n: n * offset + span * (whole numbers). Every layer
leads to the next by the same convolution, so no matrix is needed. The last layer, which the walk hardly ever
reaches, leads back to the start.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hyptool.numerics.exact import Array, as_floats
from hyptool.probability.walks.chain import Chain
from hyptool.probability.walks.discretise import matrix_of
from hyptool.probability.walks.step import StepLaw
from hyptool.probability.walks.walk import Walk


class Layers(NamedTuple):
    """The first `depth` layers. The offset is at most half a span from 0."""

    offset: float
    span: float
    depth: int

    def width(self, walk: Walk) -> int:
        """Return the most values that a layer has between the barriers."""
        return math.floor(walk.width / self.span) + 1

    def firsts(self, walk: Walk) -> Array:
        """Return the total count of the lowest state in each layer."""
        shifts = self.offset * np.arange(1, self.depth + 1)
        return np.asarray(np.floor((walk.lower - shifts) / self.span) + 1, int)

    def states(self, walk: Walk) -> Array:
        """Return a row of sums for each layer. A row's last may be past the upper barrier."""
        counts = self.firsts(walk)[:, None] + np.arange(self.width(walk))
        return as_floats(self.offset * np.arange(1, self.depth + 1)[:, None] + self.span * counts)


class LayeredChain(Chain):
    """The states are the start, and then the layers in turn."""

    def __init__(self, walk: Walk, step: StepLaw, layers: Layers) -> None:
        states, firsts, width = layers.states(walk), layers.firsts(walk), layers.width(walk)
        carried = np.append(0, states)
        below, above = step.up_to(walk.lower - carried), step.above(walk.upper - carried)
        self._inside = states <= walk.upper
        self._restarts = below.copy() if walk.restarts else np.zeros(len(carried))
        self._restarts[-width:] += np.maximum(1 - above - below, 0)[-width:]
        super().__init__(None, above, np.zeros(len(carried)) if walk.restarts else below, carried)

        counts = np.rint((step.values - layers.offset) / layers.span)
        near = np.abs(counts) <= width + 1  # any other takes every state past a barrier
        self._radius = int(np.abs(counts[near]).max(initial=1))
        self._kernel = np.bincount(
            counts[near].astype(int) + self._radius, step.weights[near], 2 * self._radius + 1
        )
        self._lags = np.diff(firsts).tolist()  # from a layer to the next: -1, 0 or 1
        self._from_start = np.zeros(states.shape)
        reached = np.arange(-self._radius, self._radius + 1)
        self._from_start[0] = (
            np.interp(firsts[0] + np.arange(width), reached, self._kernel, 0, 0) * self._inside[0]
        )

    def within(self, steps: int, gains: Array) -> tuple[Array, Array]:
        """Return what `Chain.within` does, from the far smaller chain on the number of the layer."""
        reached = self._forwards(self._from_start, 1.0)
        chances = reached.sum(axis=1)
        shapes = reached / np.where(chances > 0, chances, 1)[:, None]

        def by_layer(values: Array) -> Array:
            return np.append(values[0], (shapes * values[1:].reshape(shapes.shape)).sum(axis=1))

        size = len(chances) + 1
        onwards = np.nan_to_num(chances / np.append(1, chances[:-1]), posinf=0)
        ages = np.arange(size)
        entries = [(ages[:-1], ages[1:], onwards), (ages, np.zeros(size, int), by_layer(self._restarts))]
        chain = Chain(matrix_of(entries, size), by_layer(self.above), by_layer(self.below), ages)
        totals, state = chain.within(steps, np.column_stack([by_layer(column) for column in gains.T]))
        return totals, np.append(state[0], state[1:, None] * shapes)

    def _solver(
        self, first_column: Array | None = None, shift: float = 0.0, transposed: bool = False
    ) -> Callable[[Array], Array]:
        """Apart from the start, which is eliminated, the system is triangular, and one sweep solves it."""
        if first_column is None:
            first_column = (1 + shift) * self._at_start() - self._restarts
        shape = self._inside.shape
        column, row = first_column[1:].reshape(shape), -self._from_start
        sweep: Callable[[Array, float], Array] = self._backwards
        if transposed:
            column, row, sweep = row, column, self._forwards
        through_start = sweep(column, 1 + shift)
        pivot = first_column[0] - np.vdot(row, through_start)

        def solve(right: Array) -> Array:
            rest = sweep(right[1:].reshape(shape), 1 + shift)
            at_start = (right[0] - np.vdot(row, rest)) / pivot
            return np.append(at_start, rest - at_start * through_start)

        return solve

    def _backwards(self, gains: Array, diagonal: float) -> Array:
        """Return u with diagonal * u = gains + (the expectation of u in the next layer)."""
        u = gains * self._inside / diagonal
        kernel = self._kernel[::-1] / diagonal
        for layer in reversed(range(len(u) - 1)):
            u[layer] += _convolved(u[layer + 1], kernel, -self._lags[layer]) * self._inside[layer]
        return as_floats(u)

    def _forwards(self, sources: Array, diagonal: float) -> Array:
        """Return p with diagonal * p = sources + (what p sends on from the layer before)."""
        p = sources * self._inside / diagonal
        kernel = self._kernel / diagonal
        for layer in range(len(p) - 1):
            p[layer + 1] += _convolved(p[layer], kernel, self._lags[layer]) * self._inside[layer + 1]
        return as_floats(p)


def _convolved(layer: Array, kernel: Array, lag: int) -> Array:
    """Return the layer convolved with a centred kernel, at its own places plus `lag`."""
    start, width = len(kernel) // 2 + lag, len(layer)
    if len(kernel) > 2 * width:  # half of the full convolution would fall outside the layer
        return np.convolve(layer, kernel[start - width + 1 : start + width], "valid")
    return np.convolve(layer, kernel)[start : start + width]
