"""Clocks, and the tables that the benchmarks print."""

import os
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("spec-rl"))


def timed(function):
    began = time.perf_counter()
    answer = function()
    return time.perf_counter() - began, answer


def whole_process(*command, runs=3):
    """The best time of a few runs after a first one, and the peak memory in MB."""
    times = []
    for _ in range(runs + 1):
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.perf_counter() - began)
        process.returncode = status
        if status:
            raise RuntimeError(f"{command} failed")
    return min(times[1:] or times), usage.ru_maxrss / 1024


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
