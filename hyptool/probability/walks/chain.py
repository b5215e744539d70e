"""A walk on finitely many states, and what linear algebra gives of it.

The states may be the nodes of a quadrature, so an entry of the matrix need not be a probability.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hyptool.errors import HyptoolError
from hyptool.numerics.exact import EPSILON, Array, as_floats, ignore_float_errors
from hyptool.probability.walks.linear_systems import LEAST_FACTORED, dense_solver, solve_dense, sparse_solver

SHIFT = 1e-11  # added to I - K in inverse iteration, lest a very long run length make it singular
LONG_RUN = 1e9  # steps; a longer run length is solved again, with more care for rounding
SETTLED = 1e-9  # the change in a distribution at which an iteration has converged
ITERATIONS_PER_SQUARING = 12
MOST_SQUARINGS = 30
MOST_INVERSE_ITERATIONS = 400  # with a sparse matrix, which cannot be squared
FACTORED_ITERATIONS = 60  # with the LU factors of a dense matrix, before the inverse is squared instead
MOST_PRODUCTS = 3e9  # multiplications in stepping through a horizon: some seconds
STEP_OVERHEAD = 10_000  # Python's time for one step, in multiplications
MATRIX_SPEEDUP = 8  # a multiplication is this much faster in a product of two matrices
STEPS_PER_CHECK = 16
NEGLIGIBLE = 1e-30  # a state's probability, relative to that of all


class TooManyStepsError(HyptoolError):
    """A chain is too large to follow through so many steps."""


class Chain:
    """State 0 is the start. Each row of `moves` and its two chances of stopping add up to 1.

    Attributes:
        moves: the matrix K of moves between states; a NumPy array, or a SciPy sparse one for counts.
        above, below: the chance of stopping at each barrier in the next step, from each state.
        carried: the value to which each state adds its next step.
    """

    def __init__(self, moves: Any, above: Array, below: Array, carried: Array) -> None:
        self.moves, self.above, self.below, self.carried = moves, above, below, carried

    @property
    def dense(self) -> bool:
        return isinstance(self.moves, np.ndarray)

    @property
    def stopping(self) -> Array:
        """The chance of stopping in the next step, from each state."""
        return as_floats(self.above + self.below)

    def _at_start(self) -> Array:
        """Return the distribution of the state before the first step."""
        return as_floats(np.eye(1, len(self.above))[0])

    @ignore_float_errors
    def run_lengths(self) -> Array:
        """Return the mean number of steps until the walk stops, from each state.

        It solves (I - K) L = 1. For a long run I - K is nearly singular, and its row sums, the chances of
        stopping, are lost to rounding. So write L = L[0] + v with v[0] = 0. Then (I - K) v + L[0] * stopping
        = 1, where the chances enter with all their digits. For a CUSUM, this makes L[0] the mean length of an
        excursion from 0 over its chance of ending in an alarm.
        """
        stopping = self.stopping
        if not stopping.any():
            return np.full(len(stopping), np.inf)
        solution = self._solver(first_column=stopping)(np.ones(len(stopping)))
        lengths = solution + solution[0]
        lengths[0] = solution[0]
        if self.dense and not 0 < lengths[0] < LONG_RUN:
            return self._run_lengths_from_commonest(stopping)
        return as_floats(lengths)

    def _run_lengths_from_commonest(self, stopping: Array) -> Array:
        """Return `run_lengths`, with the state that is visited most in place of state 0.

        If the walk settles far from its start, v is so large there that its rounding would swamp the rest.
        """
        size = len(stopping)
        commonest = self._solver(shift=1 / LONG_RUN, transposed=True)(self._at_start()).argmax()
        matrix = np.eye(size) - self.moves
        matrix[:, commonest] = stopping
        solution = solve_dense(matrix, np.ones(size))
        return as_floats(np.where(np.arange(size) == commonest, 0, solution) + solution[commonest])

    def totals(self, gains: Array) -> Array:
        """Return the expected sum of `gains` over the states visited from the start, for each column."""
        visits = self._solver(transposed=True)(self._at_start())
        return as_floats(visits @ gains if np.isfinite(visits).all() else np.full(gains.shape[1], np.inf))

    def quasi_stationary(self) -> Array:
        """Return the distribution of the state after a long time, given that the walk has not stopped.

        It is the leading left eigenvector of K, found by inverse iteration.
        """
        size = len(self.above)
        distribution = self._at_start()
        if not self.dense or size >= LEAST_FACTORED:
            solve = self._solver(shift=SHIFT, transposed=True)
            most = FACTORED_ITERATIONS if self.dense else MOST_INVERSE_ITERATIONS
            distribution, settled = _iterated(solve, distribution, most)
            if settled:
                return distribution
            if not self.dense:
                return np.full(size, np.nan)
        inverse = np.linalg.inv((1 + SHIFT) * np.eye(size) - self.moves.T)
        for _ in range(MOST_SQUARINGS):
            distribution, settled = _iterated(inverse.dot, distribution, ITERATIONS_PER_SQUARING)
            if settled:
                break
            inverse = inverse / np.abs(inverse).max()
            inverse = inverse @ inverse
        return as_floats(distribution)

    def within(self, steps: int, gains: Array) -> tuple[Array, Array]:
        """Return the expected sums of the columns of `gains` over the first steps, and the state after them.

        The state is a row of K^steps, so it adds up to the chance that the walk has not stopped.
        """
        size = len(self.above)
        squaring_is_quicker = steps > size * math.log2(steps + 1) / MATRIX_SPEEDUP
        if self.dense and squaring_is_quicker:
            return self._within_by_squaring(steps, gains)
        transposed, largest_gains = self.moves.T, np.abs(gains).max(axis=0)
        state, total = self._at_start(), np.zeros(gains.shape[1])
        for done in range(1, steps + 1):
            # The shape takes about as many steps to settle as there are states.
            if max(done, min(steps, size)) * (self.moves.size + STEP_OVERHEAD) > MOST_PRODUCTS:
                raise TooManyStepsError(
                    f"{steps:,} steps are too many to follow with these counts. Use fewer."
                )
            total += state @ gains
            previous, state = state, transposed @ state
            if done % STEPS_PER_CHECK:
                continue
            most_to_come = np.abs(state).sum() * (steps - done) * largest_gains
            if _same_shape(previous, state) or (most_to_come <= EPSILON * total).all():
                return self._with_geometric_rest(total, state, steps - done, gains)
        return total, state

    def _with_geometric_rest(
        self, total: Array, state: Array, steps: int, gains: Array
    ) -> tuple[Array, Array]:
        """Return `within` after some further steps, each of which only scales the state by one factor."""
        stopping = float(state @ self.stopping)
        hazard = min(stopping / state.sum(), 1 - EPSILON) if stopping > 0 else 0.0
        log_survival = steps * math.log1p(-hazard)
        visits = -math.expm1(log_survival) / hazard if hazard else steps
        return total + visits * (state @ gains), state * math.exp(log_survival)

    def _within_by_squaring(self, steps: int, gains: Array) -> tuple[Array, Array]:
        """Return `within`, from the powers K, K^2, K^4, ... that the binary digits of `steps` pick."""
        state, total = self._at_start(), np.zeros(gains.shape[1])
        power, stopping = self.moves, self.stopping
        while steps:
            if steps % 2:
                total, state = total + state @ gains, state @ power
            steps //= 2
            gains, stopping = gains + power @ gains, stopping + power @ stopping
            power = power @ power
            # Rounding in the row sums would double with every squaring, and swamp a rare alarm.
            rare = stopping < 0.5
            power[rare] *= ((1 - stopping[rare]) / power[rare].sum(axis=1))[:, None]
        return total, state

    def _solver(
        self, first_column: Array | None = None, shift: float = 0.0, transposed: bool = False
    ) -> Callable[[Array], Array]:
        """Return the function that solves a system in (1 + shift) I - K, with its first column replaced."""
        size = len(self.above)
        if self.dense:
            matrix = -self.moves
            matrix.flat[:: size + 1] += 1 + shift
            if first_column is not None:
                matrix[:, 0] = first_column
            return dense_solver(matrix.T if transposed else matrix)
        from scipy import sparse

        matrix = sparse.csc_array((1 + shift) * sparse.identity(size) - self.moves)
        if first_column is not None:
            matrix = sparse.hstack([sparse.csc_array(first_column[:, None]), matrix[:, 1:]], format="csc")
        return sparse_solver(matrix, transposed)


def _same_shape(first: Array, second: Array) -> bool:
    """Return whether two measures are proportional, also on their rare states."""
    first, second = first * second.sum(), second * first.sum()
    return bool(np.all(np.abs(first - second) <= SETTLED * np.abs(first) + NEGLIGIBLE * abs(first.sum())))


def _iterated(apply: Callable[[Array], Array], distribution: Array, most: int) -> tuple[Array, bool]:
    """Return the distribution after applying the map and rescaling until it settles, and whether it did."""
    for _ in range(most):
        previous, distribution = distribution, apply(distribution)
        distribution /= distribution.sum()
        if np.abs(distribution - previous).sum() < SETTLED:
            return distribution, True
    return distribution, False


def both_sides(one: Chain, other: Chain) -> Chain:
    """Return the chain of two CUSUMs that run together, whose steps never add up to more than 0.

    When one of them alarms, the other is then at 0. So any expectation from the states (a, b) has the form
    u(a, 0) + u(0, b) - u(0, 0), and the states on the two axes are enough. They are (0, 0), the rest of
    `one`, and the rest of `other`.
    """
    size, other_size = len(one.above), len(other.above)
    rows = np.append(np.arange(size), np.zeros(other_size - 1, int))
    other_rows = np.append(np.zeros(size, int), np.arange(1, other_size))
    first, second = one.moves[rows], other.moves[other_rows]
    if one.dense and other.dense:
        moves = np.hstack([first[:, :1] + second[:, :1] - 1, first[:, 1:], second[:, 1:]])
    else:
        from scipy import sparse

        first, second = sparse.csc_array(first), sparse.csc_array(second)
        to_start = sparse.csc_array((first[:, :1] + second[:, :1]).toarray() - 1)
        moves = sparse.hstack([to_start, first[:, 1:], second[:, 1:]], format="csr")
    return Chain(moves, one.above[rows], other.above[other_rows], one.carried[rows])
