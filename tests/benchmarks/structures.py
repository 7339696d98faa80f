"""`optimal` against policy iteration with SciPy: python tests/benchmarks/structures.py [SHAPE[:SIZE[:SEED]]...]

The script proves no bound. It is what a user would otherwise write, and is stopped after a minute.
"""

import math
import multiprocessing
import sys
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve
from shapes import SHAPES
from timing import row, timed

import spec_rl

LONGEST_SECONDS = 60


def by_script(pairs):
    """The values of the states that act, or the gain. Every state has the same number of actions."""
    acting = np.unique(pairs.state)
    moves, reward = pairs.transitions[:, acting], pairs.reward.reshape(len(acting), -1)
    states, average = np.arange(len(acting)), pairs.discount is None
    policy = np.full(len(acting), reward.shape[1] - 1 if average else 0)
    while True:
        system = sparse.eye_array(len(acting)) - moves[states * reward.shape[1] + policy]
        if average:  # the first value is 0, and the gain takes its place
            system = sparse.hstack([np.ones((len(acting), 1)), system.tocsc()[:, 1:]])
        solved = spsolve(system.tocsc(), reward[states, policy])
        q = reward + (moves @ (solved * (states > 0) if average else solved)).reshape(reward.shape)
        switching = q.max(axis=1) > q[states, policy] + 1e-13 * abs(solved).max()
        if not switching.any():
            return solved[0] if average else solved
        policy[switching] = q.argmax(axis=1)[switching]


def time_script(pairs):
    return timed(partial(by_script, pairs))


def main(instances):
    row("shape", "states", "spec-rl", "script", "ratio")
    for instance in instances:
        shape, *arguments = instance.split(":")
        pairs = SHAPES[shape](*map(int, arguments))
        runs = [timed(partial(spec_rl.solve, pairs.problem())) for _ in range(3)]
        ours, result = min(seconds for seconds, _ in runs), runs[0][1]
        found = result.gain if pairs.discount is None else result.values[np.unique(pairs.state)]
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            try:
                theirs, answer = pool.apply_async(time_script, [pairs]).get(LONGEST_SECONDS)
            except multiprocessing.TimeoutError:
                theirs = math.inf
        agree = theirs < math.inf and np.abs(found - answer).max() <= 1e-4 * np.abs(found).max()
        cells = (
            (f"{theirs:.3f} s", f"{theirs / ours:.1f}x") if agree else ("wrong" if theirs < math.inf else "stopped", "")
        )
        row(instance, f"{len(result.values):,}", f"{ours:.3f} s", *cells)


if __name__ == "__main__":
    main(sys.argv[1:] or SHAPES)
