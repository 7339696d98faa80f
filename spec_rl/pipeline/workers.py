"""Where tasks run: here, on local processes, or on a Dask cluster. All three give the outcomes in order."""

from __future__ import annotations

import signal
import sys
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from spec_rl.diagnostics import Place, SpecError, error, missing_extra
from spec_rl.extension.registry import installed
from spec_rl.numerics.kernels import one_thread
from spec_rl.pipeline.status import unexpected
from spec_rl.pipeline.tasks import Outcome, Task, perform, shared_source
from spec_rl.sources.build import input_files
from spec_rl.spec.overrides import algorithm_entries

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 20
"""How long a cluster may be without workers."""


def run_tasks(tasks: Iterable[Task], jobs: int = 1, cluster: str | None = None) -> Iterator[Outcome]:
    if cluster is not None:
        return Cluster(cluster).run(tasks)
    return Processes(jobs).run(tasks) if jobs > 1 else (_guarded(task) for task in tasks)


def _guarded(task: Task) -> Outcome:
    try:
        return perform(task)
    except Exception as failure:
        return Outcome(diagnostics=[unexpected(failure, task.document.file)])


def _on_worker(task: Task) -> Outcome:
    one_thread.set(True)
    return _guarded(task)


def _failed(task: Task, code: str, message: str) -> Outcome:
    return Outcome(diagnostics=[error(code, message, Place(task.document.file))])


class Workers(ABC):
    """An executor, with a bounded number of tasks in flight."""

    executor: Executor
    in_flight: int

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        waiting: deque[tuple[Task, Future[Outcome]]] = deque()
        try:
            for task in tasks:
                waiting.append((task, self.submit(task)))
                if len(waiting) >= self.in_flight:
                    yield self._outcome(*waiting.popleft())
            while waiting:
                yield self._outcome(*waiting.popleft())
        finally:
            self.close()

    def _outcome(self, task: Task, future: Future[Outcome]) -> Outcome:
        try:
            return self.wait(task, future)
        except Exception as failure:
            message = (
                f"The run failed on a worker with {type(failure).__name__}: {str(failure)[:300]}. Check the worker."
            )
            return _failed(task, "worker-fault", message)

    @abstractmethod
    def submit(self, task: Task) -> Future[Outcome]: ...

    @abstractmethod
    def wait(self, task: Task, future: Future[Outcome]) -> Outcome: ...

    @abstractmethod
    def close(self) -> None: ...


class Processes(Workers):
    def __init__(self, jobs: int) -> None:
        self.jobs, self.in_flight, self.executor = jobs, 32 * jobs, _pool(jobs)

    def submit(self, task: Task) -> Future[Outcome]:
        from concurrent.futures import BrokenExecutor

        try:
            return self.executor.submit(_on_worker, task)
        except BrokenExecutor:
            self.executor = _pool(self.jobs)
            return self.executor.submit(_on_worker, task)

    def wait(self, task: Task, future: Future[Outcome]) -> Outcome:
        from concurrent.futures import BrokenExecutor

        try:
            return future.result()
        except BrokenExecutor:  # a dying process fails all the pool's tasks, so each is tried again on its own
            alone = _pool(1)
            try:
                return alone.submit(_on_worker, task).result()
            finally:
                alone.shutdown(wait=False)

    def close(self) -> None:
        from multiprocessing import active_children

        for process in active_children():
            process.kill()
        self.executor.shutdown(cancel_futures=True)


def _pool(jobs: int) -> Executor:
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(jobs, get_context("spawn"), _start_process)


def _start_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr  # what a plugin prints stays out of the results


class Cluster(Workers):
    """Workers need not share this disk: a source that reads files is built here, and sent."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise missing_extra("`--cluster` needs Dask", "cluster") from None
        try:
            self.client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as failure:
            message = (
                f"No Dask scheduler answers at {address} ({failure})."
                " Start one with `dask scheduler`, or correct the address."
            )
            raise SpecError(error("worker-fault", message, Place(None))) from None
        self.executor = self.client.get_executor(pure=False)
        self.in_flight = 32 * max(sum(self.client.nthreads().values()), 2)
        self._last_seen = time.monotonic()

    def submit(self, task: Task) -> Future[Outcome]:
        from concurrent.futures import Future

        document = task.document
        names = [str(entry["name"]) for entry in algorithm_entries(document.data) if isinstance(entry, dict)]
        task = replace(task, needs=installed().offers(names, document.data))
        if input_files(document.data, document.folder):
            task = replace(task, built=shared_source(task))
            if task.built is None:  # its faults are in files that only this machine has
                failed: Future[Outcome] = Future()
                failed.set_result(_guarded(task))
                return failed
        return self.executor.submit(_on_worker, task)

    def wait(self, task: Task, future: Future[Outcome]) -> Outcome:
        from concurrent.futures import wait

        while not future.done():
            if self.client.status == "running" and self.client.nthreads():
                self._last_seen = time.monotonic()
            elif time.monotonic() - self._last_seen > PATIENCE_SECONDS:
                return _failed(
                    task, "worker-fault", "The cluster has no workers. Start some with `dask worker ADDRESS`."
                )
            wait([future], timeout=1)
        return future.result()

    def close(self) -> None:
        self.client.close(timeout=CONNECT_SECONDS)
