"""Sparse linear systems, solved to rounding by whatever suits their size and shape."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from spec_rl.numerics.bellman import expectation
from spec_rl.numerics.kernels import Kernel, on_threads, unsigned
from spec_rl.problem.arrays import MACHINE_EPSILON, Floats, Ints, magnitude, owners

NEVER_THREADED = 16
DENSE_UNKNOWNS = 600
DENSE_UNKNOWNS_FOR_MANY = 2_500

_blas_lock = threading.Lock()
"""BLAS's limit on threads is the whole process's, so solves that overlapped would restore each other's."""


class LinearSystem:
    """The equations `x = b + W x`, where row `i` of `W` is `weight` at `column` over `first[i]:first[i + 1]`."""

    def __init__(
        self, first: Ints, column: Ints, weight: Floats, factorise: bool = False, patient: bool = False
    ) -> None:
        """`patient` says that the factors are known to be large, so that iterating is worth far more time."""
        self._size, self._entries = len(first) - 1, (weight, column, first)
        self.factorise = factorise
        """Whether iterating is known to be slow, so that a large system is factorised at once."""
        self._factors: Any = None
        self._patient = patient
        self._iterations = (50 + int(self._size**0.5) // 2) * (10 if patient else 1)

    def solve(self, rhs: Floats, rough: bool = False) -> Floats:
        """`rhs` is one right-hand side, or a column for each of several. A singular system gives NaN.

        A `rough` solution has about six digits.
        """
        many = rhs.ndim > 1 and rhs.shape[1] > 16
        try:
            with _one_blas_thread() if rhs.size > NEVER_THREADED else nullcontext(), np.errstate(all="ignore"):
                if self._size <= (DENSE_UNKNOWNS_FOR_MANY if many else DENSE_UNKNOWNS):
                    return np.asarray(np.linalg.solve(self._dense(), rhs), np.float64)
                matrix, columns = self._sparse(), list(rhs.reshape(self._size, -1).T)
                solved = [self._refined(matrix, columns[0], rough)]
                if rough and self._factors:  # a few columns at once share the walk through the factors
                    parts = np.array_split(rhs.reshape(self._size, -1), 1 + len(columns) // 8, axis=1)
                    return np.concatenate([part.T for part in on_threads(self._factors.solve, parts)]).T.reshape(
                        rhs.shape
                    )
                solved += [self._refined(matrix, column, rough) for column in columns[1:]]
                return np.stack(solved).T.reshape(rhs.shape)
        except (np.linalg.LinAlgError, RuntimeError):
            return np.full(rhs.shape, np.nan)

    def _dense(self) -> Floats:
        weight, column, first = self._entries
        cells = np.bincount(owners(first) * self._size + column, -weight, self._size**2).astype(float, copy=False)
        cells[:: self._size + 1] += 1
        return cells.reshape(self._size, self._size)

    def _sparse(self) -> Any:
        from scipy.sparse import csr_array, eye_array

        return eye_array(self._size, format="csr") - csr_array(self._entries, (self._size, self._size))

    def _refined(self, matrix: Any, rhs: Floats, rough: bool) -> Floats:
        """Iterate while that converges fast, as on a graph with no locality, whose factors would fill memory."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        sweeps = LinearOperator(matrix.shape, self._swept, dtype=float) if self._patient else None
        solution, residual = np.zeros(self._size), rhs
        while (error := magnitude(residual)) > (
            1e-6 * magnitude(rhs) if rough else 2 * MACHINE_EPSILON * magnitude(solution)
        ):
            if self.factorise and self._factors is None:
                self._factors = _Factors(matrix.tocsc())
            if self._factors is None:
                step = (
                    error
                    * bicgstab(
                        matrix, residual / error, rtol=1e-7 if rough else 1e-9, maxiter=self._iterations, M=sweeps
                    )[0]
                )
            else:
                step = self._factors.solve(residual)
            left = rhs - matrix @ (solution + step)
            if np.isfinite(left).all() and magnitude(left) < error / 10:
                solution, residual = solution + step, left
            elif self._factors is None and error > 200 * MACHINE_EPSILON * magnitude(solution):
                self.factorise = True
            else:
                return solution if solution.any() else step
        return solution

    def _swept(self, rhs: Floats) -> Floats:
        """A rough solution, by a Gauss-Seidel sweep each way, which saves most iterations where a process drifts."""
        weight, solution = self._entries[0], np.zeros(self._size)
        column, first = (unsigned(indices.astype(np.int32, copy=False)) for indices in self._entries[1:])
        _sweep_both_ways.sized(2 * len(column))(first, column, weight, rhs, solution)
        return solution


@Kernel
def _sweep_both_ways(first: Ints, column: Ints, weight: Floats, rhs: Floats, solution: Floats) -> None:
    for step in range(2 * len(rhs)):
        row = max(min(step, 2 * len(rhs) - 1 - step), 0)
        solution[row] = rhs[row] + expectation(first[row], first[row + 1], column, weight, solution)


class _Factors:
    """SuperLU's, made on a thread so that Ctrl-C is heard. Only that thread can free them, so it waits to do so."""

    def __init__(self, matrix: Any) -> None:
        from concurrent.futures import Future

        from scipy.sparse.linalg import splu

        made: Future[list[Any]] = Future()
        dropped = threading.Event()

        def keep() -> None:
            try:
                made.set_result(kept := [splu(matrix)])
            except BaseException as failure:
                made.set_exception(failure)
            else:
                dropped.wait()
                kept.clear()

        weakref.finalize(self, dropped.set).atexit = False
        threading.Thread(target=keep, daemon=True).start()
        self._kept = made.result()

    def solve(self, rhs: Floats) -> Floats:
        solution: Floats = self._kept[0].solve(rhs)
        return solution


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """A threaded sum's bits depend on the number of threads."""
    with _blas_lock, _blas().limit(limits=1):
        yield


@cache
def _blas() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
