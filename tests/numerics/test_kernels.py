import json
import os
import subprocess

import pytest
from workloads import FAMILIES

import spec_rl
from spec_rl.extension.registry import installed
from support import COMMAND, SPECS, answer


def both_ways(monkeypatch, solve):
    found = []
    for mode in ("never", "always"):
        monkeypatch.setenv("SPEC_RL_COMPILE", mode)
        found.append(solve())
    return found


@pytest.mark.parametrize("name", installed().algorithms)
def test_compiled_and_interpreted_loops_give_the_same_bits(name, monkeypatch):
    options = {} if installed().find(name).supports.exact else {"episodes": 1700}
    plain, compiled = both_ways(monkeypatch, lambda: answer(SPECS / "coupons.toml", name, **options))
    assert plain == compiled


@pytest.mark.parametrize(("family", "size"), [("garnet", 110), ("maze", 12), ("voyage", 11)])
def test_so_do_the_planners_fast_methods(family, size, monkeypatch):
    pairs = FAMILIES[family](size)
    problem = spec_rl.Problem(spec_rl.Model.from_pairs(*pairs[:4], terminal=pairs.terminal), pairs.discount)
    plain, compiled = both_ways(monkeypatch, lambda: answer(problem, tolerance=1e-6))
    assert plain == compiled


def test_the_number_of_threads_changes_no_byte():
    outputs = [
        subprocess.run(
            [*COMMAND, "solve", SPECS / "car-rental.toml", "--format", "json"],
            env=os.environ | {"NUMBA_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads},
            capture_output=True,
            check=True,
        ).stdout
        for threads in ("1", "3")
    ]
    assert outputs[0] == outputs[1] and json.loads(outputs[0])["results"]
