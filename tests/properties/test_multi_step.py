"""The multi-step learners against the textbook's loops, and the limits where one method becomes another."""

from collections import defaultdict
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spec_rl
from spec_rl.testing import log_specs, models
from support import answer

SHORT = {"episodes": 20, "max_steps": 8, "learning_rate": 0.25, "starts": "start"}
LOGS = log_specs(actions=True, discounts=[0.5, 1.0])
PLAYABLE = models().filter(lambda problem: problem.model.start[~problem.model.terminal].any())


def pairs_and_rewards(spec):
    for steps in spec["log"]["episodes"]:
        yield [(step["state"], step["action"]) for step in steps] + [None], [step["reward"] for step in steps]


def assert_learned(q, spec, method, **options):
    found = answer(spec, method, passes=1, **options)["q"]
    assert {pair: found[pair[0]][pair[1]] for pair in q if pair} == pytest.approx(
        {pair: value for pair, value in q.items() if pair}, abs=1e-6
    )


@given(LOGS, st.sampled_from([0, 0.5, 1]))
def test_sarsa_lambda_is_the_textbook_loop(spec, decay):
    q, gamma = defaultdict(float), spec["discount"]
    for pairs, rewards in pairs_and_rewards(spec):
        z = defaultdict(float)
        for t, reward in enumerate(rewards):
            delta = reward + gamma * q[pairs[t + 1]] - q[pairs[t]]
            z[pairs[t]] += 1
            for pair in z:
                q[pair] += 0.1 * delta * z[pair]
                z[pair] *= gamma * decay
    assert_learned(q, spec, "sarsa-lambda", learning_rate=0.1, **{"lambda": decay})


@given(LOGS, st.sampled_from([1, 2, 3, 50]))
def test_n_step_sarsa_with_a_formula_for_its_rate_is_the_textbook_loop(spec, steps):
    q, updates, gamma = defaultdict(float), defaultdict(int), spec["discount"]
    for episode, (pairs, rewards) in enumerate(pairs_and_rewards(spec), 1):
        for t, pair in enumerate(pairs[:-1]):
            end, updates[pair] = min(t + steps, len(rewards)), updates[pair] + 1
            target = sum(gamma ** (k - t) * rewards[k] for k in range(t, end)) + gamma ** (end - t) * q[pairs[end]]
            q[pair] += (target - q[pair]) / (updates[pair] + episode)
    assert_learned(q, spec, "n-step-sarsa", steps=steps, learning_rate="1 / (n + episode)")


@given(log_specs(discounts=[0.5, 1.0]))
def test_a_long_enough_return_at_the_rate_one_over_n_is_every_visit_monte_carlo(spec):
    found = answer(spec, "n-step-td", steps=1000, learning_rate="1 / n", passes=1)
    assert found["values"] == pytest.approx(answer(spec, "every-visit-mc")["values"], abs=1e-9)


@pytest.mark.parametrize(
    ("method", "options", "limit"),
    [
        ("n-step-sarsa", {"steps": 1}, "sarsa"),
        ("sarsa-lambda", {"lambda": 0}, "sarsa"),
        ("dyna-q", {"planning_steps": 0}, "q-learning"),
        ("q-learning", {"learning_rate": "0.25 + 0 * n", "epsilon": "0.2 + 0 * episode"}, "q-learning"),
    ],
)
@given(problem=PLAYABLE)
def test_one_controller_becomes_another(problem, method, options, limit):
    shared = {**SHORT, "epsilon": 0.2}
    found = spec_rl.solve(problem, method, **shared | options)
    assert found.q == pytest.approx(spec_rl.solve(problem, limit, **shared).q, abs=1e-9)


@given(models(max_actions=1))
def test_td_zero_is_one_step_td(problem):
    shared = {**SHORT, "starts": "anywhere"}
    assert spec_rl.solve(problem, "td-lambda", **shared, **{"lambda": 0}).values == pytest.approx(
        spec_rl.solve(problem, "n-step-td", steps=1, **shared).values, abs=1e-9
    )


@given(models(), st.integers(1, 6))
def test_k_sweeps_are_a_horizon_of_k_and_as_far_off_as_they_say(problem, sweeps):
    found, exact = spec_rl.solve(problem, "value-iteration", sweeps=sweeps), spec_rl.solve(problem)
    assert found.values == pytest.approx(spec_rl.solve(replace(problem, horizon=sweeps)).values, abs=1e-9)
    assert abs(found.values - exact.values).max() <= found.error_bound
