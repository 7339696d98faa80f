"""Steps a second of each learner, against mdplib's Q-learning: python tests/benchmarks/learning.py

Ours is the whole of `spec_rl.solve` with default options but the number of episodes, grading included.
"""

import sys

import numpy as np
from mdp._core import _mdp_core as mdplib
from timing import row, timed
from workloads import garnet, maze

import spec_rl

LEARNERS = {
    **{name: (name, {}) for name in ("q-learning", "sarsa", "expected-sarsa", "double-q-learning", "mc-control")},
    "dyna-q, no planning": ("dyna-q", {"planning_steps": 0}),
    "dyna-q, for each update": ("dyna-q", {}),
    **{f"{name}, 1 step": (name, {"steps": 1}) for name in ("n-step-td", "n-step-sarsa")},
    **{
        f"{name}, lambda {decay}": (name, {"lambda": decay})
        for name in ("td-lambda", "sarsa-lambda")
        for decay in (0, 0.8)
    },
    **{f"q-learning, {way}": ("q-learning", {"exploration": way}) for way in ("softmax", "ucb")},
    "q-learning, a rate of 1 / n": ("q-learning", {"learning_rate": "1 / n"}),
}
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


def our_rate(pairs, name, options):
    problem = pairs.problem()
    if name in ("td-lambda", "n-step-td"):
        problem = spec_rl.Problem(problem.source, problem.discount, policy=spec_rl.Policy.uniform(problem.model))
    runs = [
        timed(lambda: spec_rl.solve(problem, name, episodes=STEPS // 20, max_steps=20, **options)) for _ in range(3)
    ]
    return runs[0][1].visits.sum() / min(seconds for seconds, _ in runs)


if __name__ == "__main__":
    models = {"maze(8)": maze(8), "garnet(1000)": garnet(1000), "garnet(100000)": garnet()}
    row("millions of updates a second", *models)
    steps = (STEPS, STEPS, STEPS // 2)
    row("mdplib", *(f"{rate / 1e6:.1f}" for rate in map(mdplib_rate, models.values(), steps)))
    for label in sys.argv[1:] or LEARNERS:
        row(label, *(f"{our_rate(pairs, *LEARNERS[label]) / 1e6:.1f}" for pairs in models.values()))
