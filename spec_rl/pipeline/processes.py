"""Tasks on local processes."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager
from multiprocessing import Pipe, resource_tracker
from multiprocessing.connection import Connection

from loky import ProcessPoolExecutor, cpu_count

from spec_rl.pipeline.tasks import Outcome, Task, on_worker, outcome_of


def on_processes(tasks: Sequence[Task], jobs: int) -> Iterator[Outcome]:
    """A task whose process dies is tried once more, since something else may have killed that."""
    workers = [Worker() for _ in range(min(jobs, len(tasks), cpu_count()))]
    idle, waiting, retried = list(workers), deque(range(len(tasks))), set()
    running: dict[Future[Outcome], tuple[int, Worker]] = {}
    finished: dict[int, Future[Outcome]] = {}
    try:
        for turn, task in enumerate(tasks):
            while turn not in finished:
                while idle and waiting:
                    index, worker = waiting.popleft(), idle.pop()
                    running[worker.submit(tasks[index])] = index, worker
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    index, worker = running.pop(future)
                    idle.append(worker)
                    if isinstance(future.exception(), BrokenExecutor) and index not in retried:
                        retried.add(index)
                        waiting.appendleft(index)
                    else:
                        finished[index] = future
            yield outcome_of(task, finished.pop(turn).result)
    finally:
        for worker in workers:
            worker.stop()


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """A new process inherits this thread's mask, and so gives no traceback for a Ctrl-C during its imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # whose start would lift the mask
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class Worker:
    """A pool of one process. In a larger pool one death fails every task, and Windows allows only 61 processes."""

    def __init__(self) -> None:
        self._lifeline = Pipe(duplex=False)
        self._start()

    def _start(self) -> None:
        # loky would take a large model for a leak, and restart the process.
        self._pool = ProcessPoolExecutor(
            1, initializer=_serve, initargs=self._lifeline[:1], env={"LOKY_MAX_MEMORY_LEAK_SIZE": str(2**62)}
        )

    @_sigint_blocked()
    def submit(self, task: Task) -> Future[Outcome]:
        future: Future[Outcome]
        try:
            future = self._pool.submit(on_worker, task)
        except BrokenExecutor:
            self._start()
            future = self._pool.submit(on_worker, task)
        return future

    def stop(self) -> None:
        self._pool.shutdown(kill_workers=True)
        for end in self._lifeline:
            end.close()


def _serve(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end when it does, however that happens: its end of the pipe then closes."""

    def watch() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    sys.stdout = sys.stderr  # what a plugin prints stays out of the results
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
