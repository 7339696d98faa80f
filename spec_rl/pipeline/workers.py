"""Where tasks run: here, on local processes, or on a Dask cluster. All three give the outcomes in order."""

from collections.abc import Iterable, Iterator

from spec_rl.pipeline.tasks import Outcome, Task, attempt


def run_tasks(tasks: Iterable[Task], jobs: int = 1, cluster: str | None = None) -> Iterator[Outcome]:
    if cluster is not None:
        from spec_rl.pipeline.cluster import Cluster

        return Cluster(cluster).run(tasks)
    if jobs > 1:
        from spec_rl.pipeline.processes import on_processes

        return on_processes(list(tasks), jobs)
    return map(attempt, tasks)
