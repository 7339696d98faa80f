"""How often 95% intervals hold the truth on simulated logs: python tests/benchmarks/calibration.py [TRIALS]"""

import sys
from dataclasses import replace

import numpy as np

import spec_rl
from spec_rl.numerics import simulate

ON_POLICY = {"first-visit": ("first-visit-mc", {}), "every-visit": ("every-visit-mc", {})}
OFF_POLICY = {
    "ordinary IS": ("importance-sampling", {"weighted": False}),
    "weighted IS": ("importance-sampling", {}),
    "doubly robust": ("doubly-robust", {}),
    "doubly robust, counted propensities": ("doubly-robust", {"propensity": "estimate"}),
}


def random_walk():
    """Five states between two ends, and a reward of 1 for leaving on the right."""
    edges = [
        {"from": s, "to": s + move, "probability": 0.5, "reward": int(s + move == 6)}
        for s in range(1, 6)
        for move in (-1, 1)
    ]
    return spec_rl.load({"discount": 1, "model": {"edges": edges, "terminal": [0, 6], "start": 3}})


def shop():
    """Four states and two actions, with random moves and rewards, and an ending at every step."""
    rng = np.random.default_rng(1)
    edges = [
        {
            "from": state,
            "action": action,
            "to": successor,
            "probability": chance,
            "reward": rng.normal(state + action, 2),
        }
        for state in range(4)
        for action in range(2)
        for successor, chance in enumerate([*0.75 * rng.dirichlet([2] * 4), 0.25])
    ]
    policy = {state: {0: 0.35, 1: 0.65} for state in range(4)}
    spec = {"discount": 0.95, "policy": policy, "model": {"edges": edges, "terminal": [4], "start": 0}}
    return spec_rl.load(spec)


def coverage(problem, method, options, max_steps, episodes, trials):
    """The share of the intervals given that hold the truth: for the states, the start and the difference."""
    off_policy = method in ("importance-sampling", "doubly-robust")
    truth = spec_rl.solve(problem, "policy-evaluation")
    logged = spec_rl.solve(replace(problem, policy=spec_rl.Policy.uniform(problem.model)), "policy-evaluation")
    hits = {"states": [], "start": [], "difference": []}
    for seed in range(trials):
        behaviour = None if off_policy else problem.policy
        log = simulate(
            problem.model, behaviour, episodes=episodes, steps=0, max_steps=max_steps, anywhere=False, seed=seed
        )
        result = spec_rl.solve(
            spec_rl.Problem(log, problem.discount, policy=problem.policy if off_policy else None), method, **options
        )
        found = {
            "states": zip(result.intervals[~log.terminal], truth.values[~log.terminal]),
            "start": [(result.start_interval, truth.start_value)],
            "difference": [(result.off_policy.difference_interval, truth.start_value - logged.start_value)]
            if off_policy
            else [],
        }
        for kind, cases in found.items():
            hits[kind] += [
                ends[0] <= true <= ends[1] for ends, true in cases if ends is not None and not np.isnan(ends[0])
            ]
    return {kind: np.mean(held) for kind, held in hits.items() if held}


def clean_logs(trials):
    print("| problem | method | states | start | difference |\n| --- | --- | --- | --- | --- |")
    for name, problem, methods, episodes in (
        ("random walk", random_walk(), ON_POLICY, 300),
        ("shop", shop(), ON_POLICY, 400),
        ("shop", shop(), OFF_POLICY, 1500),
    ):
        for label, (method, options) in methods.items():
            for ending, max_steps in (("whole", 10**6), ("cut at 5 steps", 5)):
                shares = coverage(problem, method, options, max_steps, episodes, trials)
                cells = [f"{shares[kind]:.1%}" if kind in shares else "-" for kind in ("states", "start", "difference")]
                print(f"| {name}, {episodes:,} {ending} | {label} | {' | '.join(cells)} |", flush=True)


def awkward_logs(trials):
    """Returns the trials that fall short."""
    from trials import TRIALS, shares

    print("| log | given | of those, held |\n| --- | --- | --- |")
    short = []
    for name, (trial, most_missed, fewest_given) in TRIALS.items():
        missed, given = shares(trial, trials)
        print(f"| {name} | {given:.1%} | {f'{1 - missed / given:.1%}' if given else '-'} |", flush=True)
        short += [name] * bool(missed > most_missed or given < fewest_given)
    return short


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    clean_logs(count)
    print()
    sys.exit(f"short: {'; '.join(short)}" if (short := awkward_logs(count)) else 0)
