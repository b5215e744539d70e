"""Solvers of a chain's linear systems, by LU factors. A singular system has an infinite solution."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hyptool.numerics.exact import Array

LEAST_FACTORED = 700  # states of a dense matrix whose LU factors save more time than SciPy takes to load
MOST_RETURNED_TO = 1500  # states at the end of a nearly triangular matrix, whose block is dense


def dense_solver(matrix: Array) -> Callable[[Array], Array]:
    """Return the function that solves a system in this matrix, with the result of `solve_dense`."""
    if len(matrix) < LEAST_FACTORED:
        return partial(solve_dense, matrix)
    from scipy.linalg.lapack import dgetrf, dgetrs

    factors, pivots, is_singular = dgetrf(matrix)
    return lambda right: np.full(right.shape, np.inf) if is_singular else dgetrs(factors, pivots, right)[0]


def sparse_solver(matrix: Any, transposed: bool) -> Callable[[Array], Array]:
    """Return the function that solves a system in this sparse matrix, or in its transpose.

    Off a lattice, most states are only reached from earlier ones. With the others moved to the end, the
    matrix is nearly triangular, and its factors fill in far less than in the order that SuperLU would choose.
    """
    from scipy.sparse.linalg import splu

    rows, columns = matrix.nonzero()
    returned_to = np.zeros(matrix.shape[0], bool)
    returned_to[columns[rows > columns]] = True
    order = np.argsort(returned_to, kind="stable")
    nearly_triangular = returned_to.sum() <= MOST_RETURNED_TO
    try:
        factors = splu(
            matrix[order][:, order].tocsc(),
            permc_spec="NATURAL" if nearly_triangular else "COLAMD",
            diag_pivot_thresh=0.1,
            panel_size=2 if nearly_triangular else None,  # blocks of columns pay only where factors fill in
        )
    except RuntimeError:  # it is singular
        return lambda right: np.full(right.shape, np.inf)

    def solve(right: Array) -> Array:
        solution = np.empty(right.shape)
        solution[order] = factors.solve(right[order], trans="T" if transposed else "N")
        return solution

    return solve


def solve_dense(matrix: Array, right: Array) -> Array:
    """Return the solution of a linear system. It is infinite if there is none: the walk never stops."""
    try:
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        return np.full(right.shape, np.inf)
