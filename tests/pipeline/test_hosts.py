"""As a library, in a program that has threads and processes of its own."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from threadpoolctl import threadpool_info

from spec_rl.numerics.linear import LinearSystem

FORKING = """import os, signal, sys, spec_rl
spec = {"discount": 1, "log": {"file": sys.argv[1], "ending": "terminated"}}
spec_rl.solve(spec)
if os.fork() == 0:
    signal.alarm(20)
    spec_rl.solve(spec)
os.wait()
"""


def test_threaded_solves_leave_blas_its_threads():
    system = LinearSystem(np.arange(201), np.arange(200), np.full(200, 0.5))
    before = threadpool_info()
    with ThreadPoolExecutor(4) as threads:
        for _ in range(20):
            list(threads.map(system.solve, np.ones((20, 200))))
            assert threadpool_info() == before


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_forked_child_is_told_to_use_spawn(kind, tmp_path):
    path = tmp_path / f"log.{kind}"
    getattr(pl.DataFrame({"episode": [1], "state": ["a"], "reward": [1]}), f"write_{kind}")(path)
    assert '"spawn"' in subprocess.run([sys.executable, "-c", FORKING, path], capture_output=True, text=True).stderr
