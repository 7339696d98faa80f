"""Where tasks run: here, on local processes, or on a Dask cluster. All three give the outcomes in order."""

import math
import os
import time
from collections.abc import Generator, Iterable

from spec_rl.pipeline.tasks import Outcome, Task, attempt

WORTH_PROCESSES = 4.0
"""Seconds of work."""


def run_tasks(
    tasks: Iterable[Task], count: int, jobs: int | None = 1, cluster: str | None = None
) -> Generator[Outcome, None, None]:
    """With no `jobs`, they run here until it shows that the rest would repay a process on each core."""
    tasks = iter(tasks)
    if jobs is None and cluster is None:
        quickest = math.inf
        for done, task in enumerate(tasks, 1):
            began, outcome = time.perf_counter(), attempt(task)
            quickest = min(quickest, time.perf_counter() - began)  # the others may have had to compile
            yield outcome
            if done > 1 and quickest * (count - done) > WORTH_PROCESSES:
                break
        else:
            return
    if cluster is not None:
        from spec_rl.pipeline.cluster import Cluster

        yield from Cluster(cluster).run(tasks)
    elif (jobs := min(jobs or os.cpu_count() or 1, count)) > 1:
        from spec_rl.pipeline.processes import on_processes

        yield from on_processes(list(tasks), jobs)
    else:
        yield from map(attempt, tasks)
