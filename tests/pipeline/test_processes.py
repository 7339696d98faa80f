import json
import os
import subprocess
import sys

import pytest

from support import COMMAND, ROOMS

PLUGIN = """import os, spec_rl

@spec_rl.hookimpl
def spec_rl_check(problem):
    with open("runs", "a+") as runs:
        print(problem.discount, os.getpid(), file=runs, flush=True)
        runs.seek(0)
        if problem.discount == 0.2 or (problem.discount == 0.4 and runs.read().count("0.4 ") == 1):
            os._exit(1)
    return []
"""
HOST = f"""import multiprocessing, signal, time
from spec_rl.pipeline.tasks import Task
from spec_rl.pipeline.workers import run_tasks
from spec_rl.spec.document import Document

print("once")
child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[60], daemon=True)
child.start()
handlers = list(map(signal.getsignal, signal.valid_signals()))
tasks = [Task(Document.read({ROOMS!r}), None, True, False, "batch")] * 3
assert all(outcome.results for outcome in run_tasks(tasks, len(tasks), 100))
assert multiprocessing.active_children() == [child]
assert handlers == list(map(signal.getsignal, signal.valid_signals()))
"""


def test_only_the_run_that_kills_its_worker_fails_and_no_other_is_repeated(write, tmp_path):
    write("mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write("mine-1.dist-info/entry_points.txt", "[spec_rl]\nmine = mine\n")
    write("mine.py", PLUGIN)
    sweep = "sweep={discount = {from = 0.1, to = 0.9, step = 0.1}}"
    finished = subprocess.run(
        [*COMMAND, "solve", ROOMS, "-a", "optimal", "--set", sweep, "--jobs", "2", "--format", "json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
    )
    report = json.loads(finished.stdout)
    (fault,) = report["diagnostics"]
    assert (finished.returncode, finished.stderr, len(report["results"])) == (2, b"", 8)
    assert fault["code"] == "worker-fault" and "discount = 0.2" in fault["message"]
    processes = (tmp_path / "runs").read_text().split()[1::2]
    assert len(processes) == 9 + 2 and len(set(processes)) <= 2 + 3


@pytest.mark.parametrize("how", [["host.py"], ["-c", HOST]], ids=["script", "no file"])
def test_a_host_needs_no_main_guard_and_keeps_its_children_and_handlers(how, write):
    write("host.py", HOST)
    finished = subprocess.run([sys.executable, *how], capture_output=True, text=True)
    assert (finished.stdout, finished.stderr) == ("once\n", "")
