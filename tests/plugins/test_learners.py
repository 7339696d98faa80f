import numpy as np
import pytest

import spec_rl
from support import ROOMS, SPECS, answer, codes, episodes, fault, model, run

COIN = model(("s", "flip", "s", 0.5, 1), ("s", "flip", "end", 0.5, 0), ("s", "stop", "end", 1, 0.2), terminal=["end"])


def test_ties_are_broken_at_random():
    spec = model(("in", "a-stay", "in", 1, 0), ("in", "b-leave", "out", 1, 1), terminal=["out"])
    found = answer(spec, "q-learning", epsilon=0, learning_rate=1, episodes=50, max_steps=20)
    assert (found["values"]["in"], found["policy"]) == (1, {"in": "b-leave"})


def test_exploration_and_ties_are_uniform():
    spec = model(*[("s", action, "end", 1, reward) for action, reward in zip("abcd", (1, 1, 0, 0))], terminal=["end"])
    trace = answer(spec, "q-learning", epsilon=0.4, learning_rate=1, initial_q=2, episodes=10_000, trace=True)["trace"]
    shares = [sum(line["action"] == action for line in trace) / len(trace) for action in "abcd"]
    assert shares == pytest.approx([0.4, 0.4, 0.1, 0.1], abs=0.02)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalking-v1", "Taxi-v4"])
def test_default_q_learning_loses_under_one_percent(name, seed, tmp_path):
    run("import", name, "-o", tmp_path / "a.toml", "--discount", 0.99 if "Lake" in name else 1)
    grade = spec_rl.solve(tmp_path / "a.toml", "q-learning", seed=seed).grade
    assert grade.policy_loss < 0.01 * abs(grade.exact_start_value)


def test_on_the_cliff_sarsa_keeps_away_and_earns_more_while_learning():
    problem = spec_rl.load(SPECS / "cliff-walking.toml")
    off_policy, on_policy = (
        spec_rl.solve(problem, name, starts="start", epsilon=0.1) for name in ("q-learning", "sarsa")
    )
    assert off_policy.grade.policy_loss == 0 < on_policy.grade.policy_loss < 10
    assert on_policy.curve.mean_reward > off_policy.curve.mean_reward
    assert "on-policy-values" in codes(on_policy.diagnostics)


def test_double_q_learning_is_less_optimistic_than_q_learning():
    bets = [("casino", f"bet{index}", "end", 0.5, reward) for index in range(8) for reward in (-1.1, 0.9)]
    problem = spec_rl.load(model(("door", "enter", "casino", 1, 0), *bets, discount=1, terminal=["end"]))
    single, double = (
        np.mean(
            [spec_rl.solve(problem, name, learning_rate=0.1, episodes=400, seed=seed).values[0] for seed in range(20)]
        )
        for name in ("q-learning", "double-q-learning")
    )
    assert double <= -0.1 < single  # the truth is -0.1


@pytest.mark.parametrize(
    ("spec", "options", "code"),
    [
        (COIN, {"learning_rate": 1, "episodes": 9}, "rate-too-high"),
        (ROOMS, {"replay": [[1, 5]]}, "untried-entries"),
        (ROOMS, {"replay": [[0, 4]]}, "no-reward-seen"),
        (ROOMS, {"passes": 3}, "unused-option"),
        (model(("s", "wait", "s", 1, 0), ("s", "go", "e", 1, 1), discount=1, terminal=["e"]), {}, "free-loop"),
        (episodes([("a", "x", 1), ("a", "x", 1), ("a",)], discount=0.9), {"passes": 2}, "not-settled"),
    ],
)
def test_warnings(spec, options, code):
    assert code in codes(spec_rl.solve(spec, "q-learning", **options).diagnostics)


def test_a_replay_must_follow_edges():
    assert 'from "0" to "5"' in fault(ROOMS, replay=[[0, 5]]).message


def test_exactly_the_episodes_asked_for_are_played_and_tracing_changes_nothing():
    plain, traced = (
        spec_rl.solve(COIN, "q-learning", episodes=2001, max_steps=1, trace=trace) for trace in (False, True)
    )
    assert plain.visits.sum() == 2001 == len(traced.trace)
    assert (plain.q == traced.q).all()


def test_a_learner_on_a_problem_with_no_finite_answer_is_refused():
    assert fault(model(("s", "go", "s", 1, 1), discount=1), "q-learning", episodes=3).code == "no-finite-answer"
    assert fault(episodes([("a", "x", 1), ("a",)]), "q-learning").code == "no-finite-answer"
