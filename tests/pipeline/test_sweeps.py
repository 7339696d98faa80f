import os
import pickle
import subprocess
import sys
import time

import pytest

from spec_rl.pipeline.batch import Request, run_specs
from spec_rl.pipeline.cluster import Cluster
from spec_rl.spec.discovery import find_specs
from support import COMMAND, ROOMS, SPECS, run, run_json

SPEC = """discount = 0.9
algorithm = ["optimal", { name = "q-learning", episodes = 200 }]
[model]
edges = "edges.csv"
[sweep]
discount = { from = 0.1, to = 0.7, step = 0.3 }
algorithm.seed = [1, 2]
"""
EDGES = "from,action,to,probability,reward\na,now,a,1,1\na,later,b,1,0\nb,cash,a,0.5,2\nb,cash,a,0.5,4\n"


@pytest.fixture
def spec(write):
    write("edges.csv", EDGES)
    return write("a.toml", SPEC)


def test_every_combination_is_one_run_and_the_summary_shows_the_change(spec):
    _, report = run_json("solve", spec)
    assert [one["sweep"] for one in report["results"][::2]] == [
        {"discount": d, "algorithm.seed": s} for d in (0.1, 0.4, 0.7) for s in (1, 2)
    ]
    changed = [line.split()[:2] for line in run("solve", spec).stdout.splitlines() if "a: now -> later" in line]
    assert changed[0] == ["optimal", "0.7"]


def test_a_key_that_is_set_is_no_longer_swept(spec):
    _, report = run_json("solve", spec, "--set", "discount=0")
    assert [one["values"]["a"] for one in report["results"]] == pytest.approx([1] * 4)


def test_a_failed_run_is_reported_and_the_others_are_kept(spec):
    status, report = run_json("solve", spec, "-a", "optimal", "--set", "sweep={discount = [0.5, 1, 2]}")
    assert (status, len(report["results"])) == (1, 1)
    assert [one["message"].rpartition("(")[2] for one in report["diagnostics"]] == [
        "in the run with discount = 1)",
        "in the run with discount = 2)",
    ]


@pytest.mark.parametrize(
    "sweep",
    [
        "{discount = {from = 0, to = 1, step = 1e-9}}",
        "{discount = []}",
        "{discount = {from = 1, to = 0}}",
        "{discont = [0.5]}",
    ],
)
def test_bad_sweeps(spec, sweep):
    assert run_json("solve", spec, "--set", f"sweep={sweep}")[0] == 1


def test_processes_give_the_same_bytes(spec):
    assert run("solve", spec, "--format", "json", "--jobs", 2).stdout == run("solve", spec, "--format", "json").stdout


@pytest.fixture
def cluster(tmp_path_factory):
    """A scheduler on loopback, and a way to start workers in a folder that lacks the user's files."""
    from distributed import Client, LocalCluster

    started = []
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local,
        Client(local, set_as_default=False) as client,
    ):

        def add_worker():
            arguments = [
                "worker",
                local.scheduler_address,
                "--nthreads=1",
                "--no-nanny",
                "--no-dashboard",
                "--host=127.0.0.1",
            ]
            started.append(
                subprocess.Popen(
                    [sys.executable, "-m", "dask", *arguments],
                    cwd=tmp_path_factory.mktemp("worker"),
                    stderr=subprocess.DEVNULL,
                )
            )
            client.wait_for_workers(len(started), timeout=60)
            return started[-1]

        yield local.scheduler_address, add_worker, client
        for worker in started:
            worker.kill()
            worker.wait()


def test_a_cluster_gives_the_same_bytes_although_a_worker_is_killed(spec, cluster):
    address, add_worker, client = cluster
    doomed, _ = add_worker(), add_worker()
    arguments = ["solve", spec, "--format", "json", "--set", "algorithm.episodes=300000"]
    with subprocess.Popen([*COMMAND, *arguments, "--cluster", address], stdout=subprocess.PIPE, text=True) as process:
        while not all(client.processing().values()):
            assert process.poll() is None
            time.sleep(0.01)
        doomed.kill()
        assert process.communicate(timeout=120)[0] == run(*arguments).stdout


def test_a_report_and_its_draws_are_the_same_from_a_cluster(cluster, tmp_path):
    address, add_worker, _ = cluster
    add_worker()
    for name, options in (("here", []), ("there", ["--cluster", address])):
        assert run("report", SPECS / "prevention.toml", "--draws", 5, "-o", tmp_path / name, *options).exit_code == 0
    assert (tmp_path / "here").read_bytes() == (tmp_path / "there").read_bytes()


def test_a_plugin_that_a_worker_lacks_is_named(spec, cluster, tmp_path):
    address, add_worker, _ = cluster
    add_worker()
    (tmp_path / "mine-1.dist-info").mkdir()
    (tmp_path / "mine-1.dist-info/METADATA").write_text("Name: mine\nVersion: 1\n")
    (tmp_path / "mine-1.dist-info/entry_points.txt").write_text("[spec_rl]\nmine = mine\n")
    (tmp_path / "mine.py").write_text("import spec_rl\n@spec_rl.hookimpl\ndef spec_rl_check(problem): return []\n")
    finished = subprocess.run(
        [*COMMAND, "solve", spec, "--cluster", address],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 2 and 'A worker lacks the check of the plugin "mine"' in finished.stderr


def test_a_cluster_with_no_workers_and_no_cluster_at_all(spec, cluster, monkeypatch):
    monkeypatch.setattr("spec_rl.pipeline.cluster.PATIENCE_SECONDS", 0)
    monkeypatch.setattr("spec_rl.pipeline.cluster.CONNECT_SECONDS", 2)
    address, _, client = cluster
    assert "no workers" in run("solve", spec, "--cluster", address).stderr
    client.cluster.close()
    finished = run("solve", spec, "--cluster", address)
    assert finished.exit_code == 2 and "No Dask scheduler answers" in finished.stderr


def test_a_source_is_sent_once(spec, cluster, monkeypatch):
    address, add_worker, _ = cluster
    add_worker()
    sent, send = [], Cluster._send
    monkeypatch.setattr(Cluster, "_send", lambda self, content: sent.append(content) or send(self, content))
    assert run("solve", spec, "--cluster", address).exit_code == 0
    assert [b"first_pair" in pickle.dumps(content) for content in sent] == [True] + [False] * 6


def test_the_scheduler_needs_no_spec_rl(spec):
    from distributed import Client

    without = "import sys; sys.modules['spec_rl'] = None; from dask.__main__ import main; main()"
    common = ["--host=127.0.0.1", "--no-dashboard", "--scheduler-file=scheduler.json"]
    commands = [["-c", without, "scheduler", "--port=0"], ["-m", "dask", "worker", "--no-nanny"]]
    started = [subprocess.Popen([sys.executable, *one, *common], stderr=subprocess.DEVNULL) for one in commands]
    try:
        with Client(scheduler_file="scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(1, timeout=60)
            finished = run("solve", spec, "--cluster", client.scheduler.address)
            assert finished.stdout == run("solve", spec).stdout, finished.stderr
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_an_algorithm_named_on_the_command_line_is_not_swept():
    _, report = run_json("solve", ROOMS, "--set", 'sweep={"algorithm.name"=["sarsa", "q-learning"]}', "-a", "optimal")
    assert [result["algorithm"] for result in report["results"]] == ["optimal"]


def test_a_summary_keeps_no_arrays_and_says_the_same(tmp_path):
    spec = SPECS / "machine-replacement.toml"
    kept = run_specs(find_specs([str(spec)]), Request("solve", summary_only=True)).results
    assert len(kept) == 7 and not any(len(result.values) or result.q is not None for result in kept)
    assert run("solve", spec).stdout == run("solve", spec, "-o", tmp_path / "a.csv").stdout
