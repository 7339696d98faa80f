"""Logs as analysts have them, each drawn from a process whose truth is known.

A trial takes a random generator, and returns an interval from the default answer (or None) and the true figure.
"""

from functools import partial

import numpy as np
import polars as pl

import spec_rl


def solve(columns, keys, algorithm=None, discount=1, options=None, **settings):
    log = spec_rl.read_log(pl.DataFrame(columns), **keys)
    return spec_rl.solve(spec_rl.Problem(log, discount, **settings), algorithm, **options or {})


def rows_of(lengths):
    """Each row's episode, and its place in it."""
    episode = np.repeat(np.arange(len(lengths)), lengths)
    return episode, np.arange(len(episode)) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def pick(rng, chances):
    """One draw for each row of probabilities."""
    return (chances.cumsum(axis=1)[:, :-1] < rng.random((len(chances), 1))).sum(axis=1)


class Process:
    """A random decision process that ends with a fixed chance at each step, and its exact values."""

    def __init__(self, rng, states, actions, ends, *, effect=1.0, mixing=1.0, noise="normal"):
        self.moves = rng.dirichlet(np.full(states, mixing), (states, actions))
        self.means = rng.normal(0, effect, (states, actions))
        self.ends, self.noise, self.start = np.broadcast_to(ends, states), noise, np.full(states, 1 / states)
        self.logging = np.full((states, actions), 1 / actions)

    def value(self, policy, discount=1):
        onward = discount * np.einsum("sa,sat->st", policy, self.moves) * (1 - self.ends)[:, None]
        reward = (policy * self.means).sum(axis=1)
        return self.start @ np.linalg.solve(np.eye(len(reward)) - onward, reward)

    def play(self, rng, limits):
        """The columns of episodes that are cut after `limits` steps."""
        episode, state, parts = np.arange(len(limits)), rng.choice(len(self.start), len(limits), p=self.start), []
        for step in range(limits.max()):
            action = pick(rng, self.logging[state])
            noise = rng.standard_normal(len(state))
            reward = self.means[state, action] + (noise if self.noise == "normal" else np.exp(noise) - np.exp(0.5))
            ended, after = rng.random(len(state)) < self.ends[state], pick(rng, self.moves[state, action])
            columns = (episode, step + 0 * episode, state, action, self.logging[state, action], reward, after, ended)
            parts.append(columns)
            goes_on = ~ended & (step + 1 < limits[episode])
            if not len(episode := episode[goes_on]):
                break
            state = after[goes_on]
        names = ("episode", "step", "state", "action", "propensity", "reward", "next_state", "terminated")
        return dict(zip(names, map(np.concatenate, zip(*parts))))


def export(rng, form, churn=0.05, months=12, customers=3000):
    """Subscribers join in any month and pay 10 until they leave. The export stops on a date."""
    life, joined = rng.geometric(churn, customers), rng.integers(0, months, customers)
    paid, left = np.minimum(life, months - joined), life <= months - joined - form.endswith("late")
    if form.startswith("flag"):
        episode, step = rows_of(paid)
        columns = {"episode": episode, "state": 0 * step, "reward": 10 + 0 * step}
        columns["terminated"] = left[episode] & (step == paid[episode] - 1)
        dates = {"step": joined[episode] + step} if form.endswith("late") else {}
        return solve(columns | dates, {}).start_interval, 10 / churn
    episode, step = rows_of(paid + left)
    gone = step == paid[episode]
    columns = {"episode": episode, "step": joined[episode] + step, "state": np.where(gone, "gone", "paying")}
    return solve(columns | {"reward": 10 * ~gone}, {"terminal": ["gone"]}).start_interval, 10 / churn


def short_windows(rng, algorithm=None, policy=False, episodes=3000):
    """Five states, seen for one to three steps, with a flag and no next state."""
    process = Process(rng, 5, 2, rng.uniform(0.05, 0.3, 5), effect=3)
    columns = process.play(rng, rng.integers(1, 4, episodes))
    del columns["next_state"]
    target = np.tile([0.2, 0.8], (5, 1)) if policy else process.logging
    written = {state: {0: 0.2, 1: 0.8} for state in range(5)} if policy else None
    return solve(columns, {}, algorithm, 0.95, policy=written).start_interval, process.value(target, 0.95)


def two_kinds(rng, kinds, customers=3000):
    """Half the subscribers are loyal, and the state does not say which."""
    churn = rng.choice(kinds, customers)
    life, window = rng.geometric(churn), rng.integers(1, 13, customers)
    episode, step = rows_of(np.minimum(life, window))
    columns = {"episode": episode, "state": 0 * step, "reward": 10 + 0 * step, "terminated": step == life[episode] - 1}
    return solve(columns, {}).start_interval, np.mean(10 / np.array(kinds))


def momentum(rng, customers=3000):
    """Whoever came to the basket from an offer is likelier to leave, and the state does not say who did."""
    process = Process(rng, 4, 1, [0.02, 0.02, 0.5, 0.02])
    process.moves[:, 0] = [[0, 0, 1, 0], [0, 0, 0, 1], [0.9, 0.1, 0, 0], [0.05, 0.95, 0, 0]]
    process.means[:, 0], process.start = 5, np.array([0.5, 0.5, 0, 0])
    columns = process.play(rng, rng.integers(2, 9, customers))
    columns |= {role: np.minimum(columns[role], 2) for role in ("state", "next_state")}
    return solve(columns, {}).start_interval, process.value(process.logging)


def revenue(rng, visits, buy, spread):
    """Few visitors buy, and a few of those spend a lot."""
    reward = (rng.random(visits) < buy) * 50 * np.exp(spread * rng.standard_normal(visits))
    result = solve({"state": ["page"] * visits, "reward": reward}, {"one_step": True})
    return result.start_interval, buy * 50 * np.exp(spread**2 / 2)


def small_segment(rng, visits, buy, spread):
    """One segment is small, beside a large one whose customers spend half as much."""
    small = np.arange(2000 + visits) < visits
    reward = (rng.random(len(small)) < buy) * np.where(small, 50, 25) * np.exp(spread * rng.standard_normal(len(small)))
    low, high = solve({"state": 1 - small, "reward": reward}, {"one_step": True}).intervals[0]
    return None if np.isnan(low) else (low, high), buy * 50 * np.exp(spread**2 / 2)


def split_test(rng, visits, share, old, new, spread=0):
    """A share of the visitors saw the new page."""
    shown = rng.random(visits) < share
    spent = (rng.random(visits) < np.where(shown, new, old)) * np.exp(spread * rng.standard_normal(visits))
    columns = {"state": ["page"] * visits, "action": np.where(shown, "new", "old"), "reward": spent}
    columns["propensity"] = np.where(shown, share, 1 - share)
    result = solve(columns, {"one_step": True}, policy={"page": "new"})
    return result.off_policy.difference_interval, (1 - share) * (new - old) * np.exp(spread**2 / 2)


def rare_disaster(rng, algorithm, visits=600):
    """The new way is a little cheaper on most days, and twice as likely to cost 500."""
    shown = rng.random(visits) < 0.25
    cost = rng.gamma(4, 2.5, visits) - 2 * shown + 500 * (rng.random(visits) < 0.01 * (1 + shown))
    columns = {"state": [0] * visits, "action": 1 * shown, "propensity": np.where(shown, 0.25, 0.75), "reward": cost}
    result = solve(columns, {"one_step": True}, algorithm, objective="minimize", policy=None if algorithm else {0: 1})
    return result.off_policy.difference_interval, 2.25 if not algorithm or result.policy[0] else -0.75


def ramp_up(rng, algorithm, visits=4000):
    """The new page is worse, but was shown more in the second week, when everyone bought more."""
    late = np.arange(visits) >= visits / 2
    share = np.where(late, 0.9, 0.1)
    shown = rng.random(visits) < share
    columns = {"state": ["page"] * visits, "action": 1 * shown, "propensity": np.where(shown, share, 1 - share)}
    columns["reward"] = 1.0 * (rng.random(visits) < 0.1 + 0.3 * late - 0.05 * shown)
    result = solve(columns, {"one_step": True}, algorithm, policy={"page": 1} if algorithm != "optimal" else None)
    return result.start_interval, 0.25 - 0.05 * (algorithm != "optimal" or result.policy[0])


def long_episodes(rng, ends, algorithm, episodes=5000):
    """A fair coin chose each action, and none matters: every policy is worth 0.8."""
    lengths = rng.geometric(ends, episodes)
    episode, step = rows_of(lengths)
    columns = {"episode": episode, "state": 0 * step, "action": rng.integers(0, 2, len(step))}
    columns["propensity"] = 0.5 + 0 * step
    columns["reward"] = 1.0 * (step == lengths[episode] - 1) * (rng.random(len(step)) < 0.8)
    return solve(columns, {"ending": "terminated"}, algorithm, policy={"0": "1"}).start_interval, 0.8


def other_policy(rng, algorithm, episodes, ends, noise="normal", options=None):
    """A policy that prefers one of three actions, on a new process each time."""
    process, shares = Process(rng, 6, 3, ends, noise=noise), [0.7, 0.2, 0.1]
    policy = {state: dict(enumerate(shares)) for state in range(6)}
    result = solve(process.play(rng, np.full(episodes, 10**6)), {}, algorithm, 0.95, options, policy=policy)
    truth = process.value(np.tile(shares, (6, 1)), 0.95) - process.value(process.logging, 0.95)
    return result.off_policy.difference_interval, truth


def recommendation(rng, episodes, states, actions, *, limit=10**6, habit=0, algorithm="optimal", ends=0.2, **process):
    """The truth is what the recommended policy really earns. The logged one takes the first action by `habit`."""
    process, discount = Process(rng, states, actions, ends, **process), 1 if ends else 0.9
    process.logging = (1 - habit) * process.logging + habit * np.eye(actions)[0]
    columns = process.play(rng, np.full(episodes, limit))
    result = solve(columns, {}, algorithm, discount)
    chosen = np.zeros(states, int)
    chosen[result.states.labels] = result.choices.actions.labels[result.policy]
    if episodes == 1:  # it cannot show where others would start
        process.start = np.eye(states)[columns["state"][0]]
    return result.start_interval, process.value(np.eye(actions)[chosen], discount)


# name: (the trial, the most intervals that may miss, the fewest that must be given)
TRIALS = {
    "export with a `terminated` flag": (partial(export, form="flag"), 0.08, 0.99),
    "export whose last month has no flags yet": (partial(export, form="flag late"), 0.08, 0.99),
    "export with closing rows": (partial(export, form="closed"), 0.08, 0.99),
    "export whose last month has none yet": (partial(export, form="closed late"), 0.08, 0.99),
    "export with about ten endings": (partial(export, form="flag", churn=0.005, customers=300), 0.08, 0.9),
    "five states seen for 1 to 3 steps": (short_windows, 0.08, 0.98),
    "the same, for another policy": (partial(short_windows, policy=True), 0.08, 0.98),
    "not Markov: customers who leave at 2% or 30%": (partial(two_kinds, kinds=[0.02, 0.3]), 0.08, 0),
    # Too slight for this many episodes to show. It is here to measure what is lost, and no method could pass it.
    "not Markov: at 3% or 8%": (partial(two_kinds, kinds=[0.03, 0.08]), 1, 0),
    "not Markov: the previous page matters": (momentum, 0.08, 0),
    "revenue from 2% of 1,000 visits": (partial(revenue, visits=1000, buy=0.02, spread=1.5), 0.1, 0.9),
    "revenue from 2% of 250 visits": (partial(revenue, visits=250, buy=0.02, spread=1), 0.1, 0.4),
    "100 lognormal amounts": (partial(revenue, visits=100, buy=1, spread=1.5), 0.1, 0.9),
    "5 lognormal amounts": (partial(revenue, visits=5, buy=1, spread=1), 0.12, 0.9),
    "a segment of 5 among 2,000": (partial(small_segment, visits=5, buy=1, spread=1), 0.08, 0.9),
    "a segment of 50, where 2% buy": (partial(small_segment, visits=50, buy=0.02, spread=1), 0.08, 0.9),
    "split test of identical pages": (partial(split_test, visits=5000, share=0.05, old=0.005, new=0.005), 0.08, 0),
    "the same, on revenue": (partial(split_test, visits=5000, share=0.1, old=0.02, new=0.02, spread=1.5), 0.08, 0),
    "split test of 100 visits": (partial(split_test, visits=100, share=0.5, old=0.1, new=0.4), 0.08, 0.9),
    "split test, 5% against 7%": (partial(split_test, visits=20_000, share=0.2, old=0.05, new=0.07), 0.08, 0.99),
    "split test with a rare disaster": (partial(rare_disaster, algorithm=None), 0.08, 0.9),
    "split test that ramps up": (partial(ramp_up, algorithm=None), 0.08, 0.98),
    "importance sampling, short episodes": (
        partial(long_episodes, ends=0.8, algorithm="importance-sampling"),
        0.08,
        0.9,
    ),
    "importance sampling, middling ones": (partial(long_episodes, ends=0.52, algorithm="importance-sampling"), 0.08, 0),
    "importance sampling, long ones": (partial(long_episodes, ends=0.3, algorithm="importance-sampling"), 0.08, 0),
    "doubly robust, long episodes": (partial(long_episodes, ends=0.3, algorithm="doubly-robust"), 0.08, 0.9),
    "doubly robust, 200 episodes, skewed": (
        partial(other_policy, algorithm=None, episodes=200, ends=0.4, noise="skewed"),
        0.08,
        0.9,
    ),
    "importance sampling, 400 episodes": (
        partial(other_policy, algorithm="importance-sampling", episodes=400, ends=0.4),
        0.08,
        0,
    ),
    "recommendation, actions that hardly differ": (
        partial(recommendation, episodes=1500, states=40, actions=6, effect=0.1),
        0.1,
        0.9,
    ),
    "recommendation, clear differences": (partial(recommendation, episodes=500, states=10, actions=3), 0.1, 0.9),
    "recommendation, 4 steps a pair": (
        partial(recommendation, episodes=300, states=60, actions=6, effect=0.5, mixing=0.1),
        0.1,
        0.9,
    ),
    "recommendation, a logger of habit": (
        partial(recommendation, episodes=600, states=15, actions=4, effect=0.4, habit=0.8, noise="skewed"),
        0.1,
        0.9,
    ),
    "recommendation, one long episode": (
        partial(recommendation, episodes=1, states=8, actions=3, effect=0.3, ends=0, limit=1000),
        0.1,
        0.9,
    ),
    "recommendation, a ramped split test": (partial(ramp_up, algorithm="optimal"), 0.1, 0.9),
    "recommendation's gain, with a rare disaster": (partial(rare_disaster, algorithm="optimal"), 0.1, 0.9),
    "recommendation by Q-learning": (
        partial(recommendation, episodes=300, states=10, actions=4, effect=0.3, algorithm="q-learning"),
        0.1,
        0.9,
    ),
}


def shares(trial, logs, seed=0):
    """Of the logs: those whose interval missed the truth, and those that were given one."""
    rng = np.random.default_rng(seed)
    found = [trial(rng) for _ in range(logs)]
    missed = [ends is not None and not ends[0] <= truth <= ends[1] for ends, truth in found]
    return np.mean(missed), np.mean([ends is not None for ends, _ in found])
