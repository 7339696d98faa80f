"""The compile switch. Each loop is written once, in plain Python, and compiled when the work repays the wait.

Both forms do the same arithmetic in the same order, so they give the same bits.
"""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cache, partial
from itertools import pairwise
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

import numpy as np

from spec_rl.numerics.compiling import compiled, is_kept
from spec_rl.problem.arrays import Ints

P = ParamSpec("P")
R = TypeVar("R")
T = TypeVar("T")

# Work is counted in passes through an inner loop; the interpreter does about ten million a second.
WORTH_STARTING_NUMBA = 2_500_000
WORTH_LOADING_A_KERNEL = 30_000
WORTH_A_THREAD = 150_000
TOO_LONG_TO_BLOCK = 20_000_000
BLOCK_ROWS = 1 << 16

one_thread: ContextVar[bool] = ContextVar("one_thread", default=False)
"""Set in a worker, whose neighbours have the other cores."""


class Kernel(Generic[P, R]):
    """A loop over arrays, numbers and named tuples of them. It may call plain functions, and the methods of `classes`.

    Unless its package called `keep_compiled`, it is compiled at once, so that no fault waits for a large problem.
    """

    _work_done_by_all = 0

    def __init__(self, function: Callable[P, R], classes: tuple[type, ...] = ()) -> None:
        self._function, self._classes = function, classes
        self._compiled: Callable[P, R] | None = None
        self._work_done = 0

    def sized(self, work: int) -> Callable[P, R]:
        """The form of the loop that suits this much work, and all that it was given before."""
        if not self._worth_compiling(work):
            return self.interpreted
        if self._compiled is None:
            self._compiled = compiled(self._function, self._classes)
        return self._compiled if work < TOO_LONG_TO_BLOCK else partial(interruptibly, self._compiled)

    def _worth_compiling(self, work: int) -> bool:
        forced = "never" if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0" else os.environ.get("SPEC_RL_COMPILE")
        if forced or not all(map(is_kept, (self._function, *self._classes))):
            return forced != "never"
        self._work_done += work
        Kernel._work_done_by_all += work
        started = "numba" in sys.modules or Kernel._work_done_by_all > WORTH_STARTING_NUMBA
        return started and self._work_done > WORTH_LOADING_A_KERNEL

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        function: Callable[..., R] = self._function
        return function(*map(unboxed, args)) if is_kept(function) else function(*args)


def in_parallel(
    loop: Kernel[Concatenate[int, int, P], R], first: Ints, work: int, /, *args: P.args, **kwargs: P.kwargs
) -> list[R]:
    """Run `loop(low, high, *args)` on ranges of the runs that `first` marks, each with a like share of the rows."""
    run = loop.sized(work)
    threads = 1 if one_thread.get() or work < WORTH_A_THREAD else min(_cores(), 1 + work // WORTH_A_THREAD)
    if threads == 1:
        return [run(0, len(first) - 1, *args, **kwargs)]
    shares = (np.arange(1, threads) * (int(first[-1]) / threads)).astype(first.dtype)
    mine, *others = pairwise([0, *np.searchsorted(first, shares).tolist(), len(first) - 1])
    futures = [_pool().submit(run, low, high, *args) for low, high in others]
    return [run(*mine, *args, **kwargs), *(future.result() for future in futures)]


def on_threads(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """Map a function whose time goes into NumPy, which lets other threads run meanwhile."""
    if one_thread.get() or _cores() == 1 or len(items) < 4:
        return list(map(function, items))
    return list(_pool().map(function, items))


def in_blocks(function: Callable[[slice], R], rows: int, fixed_cost: int = 0) -> list[R]:
    """Map a function over blocks of rows that stay in the processor's cache, unless each has a large fixed cost."""
    size = max(BLOCK_ROWS, 4 * fixed_cost)
    return on_threads(function, [slice(begin, begin + size) for begin in range(0, max(rows, 1), size)])


def ahead(function: Callable[[int], R], work: int) -> Callable[[], R]:
    """Start `function(work)` on another thread if that pays, and return a way to get its answer."""
    if one_thread.get() or _cores() == 1 or work < WORTH_A_THREAD // 4:
        return partial(function, work)
    answer: Callable[[], R] = _pool().submit(function, work).result
    return answer


def interruptibly(function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Make a long native call on another thread, so that this one still hears Ctrl-C."""
    from concurrent.futures import Future

    future: Future[R] = Future()

    def call() -> None:
        try:
            future.set_result(function(*args, **kwargs))
        except BaseException as failure:
            future.set_exception(failure)

    threading.Thread(target=call, daemon=True).start()
    return future.result()


def unsigned(indices: Ints) -> Ints:
    """A view that spares compiled code its test for negative indices."""
    return indices.view(np.uint32)


def signed(index: int) -> int:
    """For loops: an entry of such a view as an ordinary integer. Numba would mix the two kinds into a float."""
    return index + 0


def unboxed(argument: Any) -> Any:
    """Memory views yield Python's own numbers, which are quicker than NumPy's and never overflow."""
    if isinstance(argument, np.ndarray):
        return argument.data
    if isinstance(argument, tuple) and is_kept(type(argument)):
        return type(argument)(*map(unboxed, argument))
    return argument


@cache
def _cores() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    wanted = os.environ.get("NUMBA_NUM_THREADS", "")
    return max(int(wanted), 1) if wanted.isdecimal() else available


def _pool() -> Any:
    return _pool_of(os.getpid())  # a forked process has none of its parent's threads


@cache
def _pool_of(process: int) -> Any:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_cores())
