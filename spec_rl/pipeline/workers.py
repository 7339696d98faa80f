"""Where tasks run: here, on local processes, or on a Dask cluster. All three give the outcomes in order."""

from collections.abc import Generator, Iterable

from spec_rl.pipeline.tasks import Outcome, Task, attempt


def run_tasks(tasks: Iterable[Task], jobs: int = 1, cluster: str | None = None) -> Generator[Outcome, None, None]:
    if cluster is not None:
        from spec_rl.pipeline.cluster import Cluster

        yield from Cluster(cluster).run(tasks)
    elif jobs > 1:
        from spec_rl.pipeline.processes import on_processes

        yield from on_processes(list(tasks), jobs)
    else:
        yield from map(attempt, tasks)
