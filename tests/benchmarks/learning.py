"""Steps a second of each learner, against mdplib's Q-learning: python tests/benchmarks/learning.py

Ours is the whole of `spec_rl.solve` with default options but the number of episodes, grading included.
"""

import numpy as np
from mdp._core import _mdp_core as mdplib
from timing import row, timed
from workloads import garnet, maze

import spec_rl

LEARNERS = ("q-learning", "sarsa", "expected-sarsa", "double-q-learning", "td-lambda", "mc-control")
STEPS = 20_000_000


def mdplib_rate(pairs, steps):
    entries = pairs.transitions.tocoo()
    rows = np.column_stack(
        [pairs.state[entries.row], pairs.action[entries.row], entries.col, entries.data, pairs.reward[entries.row]]
    )
    index, size = mdplib.build_transition_index(rows), entries.shape[1]
    runs = [
        timed(lambda: mdplib.qlearning_cpp(rows, index, size, pairs.discount, 0.3, 0.1, 0, steps, 0)) for _ in range(3)
    ]
    return runs[0][1]["n_iter"] / min(seconds for seconds, _ in runs)


def our_rate(pairs, name):
    problem = pairs.problem()
    if name == "td-lambda":
        problem = spec_rl.Problem(problem.source, problem.discount, policy=spec_rl.Policy.uniform(problem.model))
    runs = [timed(lambda: spec_rl.solve(problem, name, episodes=STEPS // 20, max_steps=20)) for _ in range(3)]
    return runs[0][1].visits.sum() / min(seconds for seconds, _ in runs)


if __name__ == "__main__":
    row("millions of steps a second", "mdplib", *LEARNERS, "ratio")
    for label, pairs, steps in (
        ("maze(8)", maze(8), STEPS),
        ("garnet(1000)", garnet(1000), STEPS),
        ("garnet(100000)", garnet(), STEPS // 2),
    ):
        theirs, ours = mdplib_rate(pairs, steps), [our_rate(pairs, name) for name in LEARNERS]
        row(label, *(f"{rate / 1e6:.1f}" for rate in (theirs, *ours)), f"{ours[0] / theirs:.1f}x")
