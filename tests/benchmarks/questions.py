"""What a measure, a forecast, a constraint and joint draws cost: `python tests/benchmarks/questions.py [NAME...]`."""

# ruff: noqa: B023

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import workloads
from scipy import sparse
from scipy.optimize import linprog
from timing import COMMAND, row, timed, whole_process

import spec_rl
from spec_rl.exact.fixed import FixedPolicy
from spec_rl.pipeline.api import loaded
from spec_rl.problem.questions import Bound, Measure, Quantity, Questions
from spec_rl.questions.forecast import outlook_of

SPECS = Path(__file__).parents[2] / "specs"
FAMILIES = ("garnet", "maze", "inventory", "forest", "queue", "voyage")
PATIENCE = 120


def best_of(function, runs=5):
    return min(timed(function)[0] for _ in range(runs + 1))


def asking(pairs, amounts, constraints=None):
    problem = loaded(pairs.problem()).problem
    questions = Questions({"use": Measure((Quantity(amounts),))}, constraints=constraints or {}, source=problem.source)
    return replace(problem, questions=questions)


def beside_the_solve():
    row("model", "solve", "a measure", "a forecast")
    for name in FAMILIES:
        problem = getattr(workloads, name)().problem()
        solve, policy = best_of(lambda: spec_rl.solve(problem)), spec_rl.solve(problem).as_policy(problem.model)
        quantity = Quantity(np.random.default_rng(0).random(len(problem.model.reward)))
        measure = best_of(lambda: FixedPolicy(problem, policy).totals(quantity))
        forecast = best_of(lambda: outlook_of(FixedPolicy(problem, policy)), 2)
        row(name, f"{1000 * solve:.0f} ms", *(f"{one / solve:.2f}" for one in (measure, forecast)))


def from_rules():
    row("spec", "whole command", "with a measure", "forecast")
    for name, formula in (("inventory", "order > 0"), ("car-rental", "abs(move)"), ("storage", "1")):
        spec = SPECS / f"{name}.toml"
        commands = (["solve", spec], ["solve", spec, "--set", f'measures.m="{formula}"'], ["forecast", spec])
        row(name, *(f"{whole_process(COMMAND, *command)[0]:.2f} s" for command in commands))


def constrained():
    row("model", "states", "spec-rl", "HiGHS", "ratio")
    for pairs in (workloads.garnet(1_000), workloads.garnet(), workloads.maze(317), workloads.forest(100_000)):
        model = pairs.problem().model
        use = np.random.default_rng(0).random(len(model.reward))
        limit = 0.9 * spec_rl.solve(asking(pairs, use)).measures["use"]
        problem = asking(pairs, use, {"use": [Bound(-1, limit)]})
        ours, result = min((timed(lambda: spec_rl.solve(problem)) for _ in range(2)), key=lambda one: one[0])
        size, acting = len(model.states), ~model.terminal
        moves = sparse.csr_array((model.probability, model.successor, model.first_outcome), (len(use), size))
        owner = sparse.csr_array((np.ones(len(use)), (model.pair_state, np.arange(len(use)))), (size, len(use)))
        flow, start = (owner - pairs.discount * moves.T).tocsr()[acting], model.start[acting] * size
        runs = [
            timed(
                lambda: linprog(
                    -model.reward,
                    use[None],
                    [limit * size],
                    flow,
                    start,
                    method=method,
                    options={"time_limit": PATIENCE},
                )
            )
            for method in ("highs-ipm", "highs-ds")
        ]
        solved = [(time, found) for time, found in runs if found.status == 0]
        assert all(abs(found.fun / size + result.start_value) < 1e-5 * abs(result.start_value) for _, found in solved)
        theirs, over = min([time for time, _ in solved] or [PATIENCE]), "over " * (not solved)
        row(result.work, f"{size:,}", f"{ours:.2f} s", f"{over}{theirs:.1f} s", f"{over}{theirs / ours:.0f}x")


def draws():
    for jobs in (1, 2):
        time, _ = whole_process(COMMAND, "sensitivity", SPECS / "prevention.toml", "--jobs", jobs, runs=1)
        row(f"1,000 draws, --jobs {jobs}", f"{time:.1f} s")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("beside_the_solve", "from_rules", "draws", "constrained"):
        globals()[name]()
