"""Tasks on a Dask cluster, whose workers need not share this disk.

A scheduler unpickles the calls that it is sent. Ours travel inside bytes, so that only the workers need spec-rl.
"""

import operator
import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

from spec_rl.diagnostics import SpecError, missing_extra
from spec_rl.extension.registry import installed
from spec_rl.pipeline.tasks import Outcome, Task, attempt, on_worker, outcome_of, shared_source, worker_fault
from spec_rl.sources.build import Built, input_files
from spec_rl.spec.overrides import algorithm_entries

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 20
"""How long a cluster may be without workers."""


class Cluster:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise missing_extra("`--cluster` needs Dask", "cluster") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError) as failure:
            advice = "Start one with `dask scheduler`, or correct the address."
            raise SpecError(worker_fault(f"No Dask scheduler answers at {address} ({failure}). {advice}")) from None
        self._executor, self._last_seen = self._client.get_executor(pure=False), time.monotonic()
        self._built: Built | None = None
        self._sent_source: Any = None

    def run(self, tasks: Iterable[Task]) -> Iterator[Outcome]:
        waiting: deque[tuple[Task, Callable[[], Outcome]]] = deque()
        try:
            in_flight = 32 * max(sum(self._client.nthreads().values()), 2)
            for task in tasks:
                waiting.append((task, self._submit(task)))
                if len(waiting) >= in_flight:
                    yield outcome_of(*waiting.popleft())
            while waiting:
                yield outcome_of(*waiting.popleft())
        finally:
            self._client.close(timeout=CONNECT_SECONDS)

    def _submit(self, task: Task) -> Callable[[], Outcome]:
        """A source that reads files is built here, and sent once for all the tasks that share it."""
        document, source = task.document, None
        if input_files(document.data, document.folder):
            if (built := shared_source(task)) is None:  # its faults are in files that only this machine has
                return partial(attempt, task)
            if built is not self._built:
                self._built, self._sent_source = built, self._send(built)
            source = self._sent_source
        names = [str(entry["name"]) for entry in algorithm_entries(document.data) if isinstance(entry, dict)]
        call = self._send(partial(on_worker, replace(task, needs=installed().offers(names, document.data))))
        return partial(self._wait, task, self._executor.submit(operator.call, call, source))

    def _send(self, content: object) -> Any:
        """Dask warns of a large call and proposes `scatter`, but what is scattered dies with its worker."""

        def unpack(packed: bytes) -> object:  # local, so that it travels by value
            import_module("spec_rl")  # first, since threads that began with different submodules could deadlock
            return pickle.loads(packed)

        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return self._client.submit(unpack, pickle.dumps(content), pure=False)

    def _wait(self, task: Task, future: Future[Outcome]) -> Outcome:
        while not future.done():
            if self._client.status == "running" and self._client.nthreads():
                self._last_seen = time.monotonic()
            elif time.monotonic() - self._last_seen > PATIENCE_SECONDS:
                message = "The cluster has no workers. Start some with `dask worker ADDRESS`."
                return Outcome(diagnostics=[worker_fault(message, task.document.file)])
            wait([future], timeout=1)
        return future.result()
