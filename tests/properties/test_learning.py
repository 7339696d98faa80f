from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spec_rl
from spec_rl.testing import log_specs, models
from spec_rl_td.parts.step_size import StepSize
from spec_rl_td.parts.table import QTable
from spec_rl_td.parts.trace import Trace
from spec_rl_td.q_learning import QLearningAgent
from support import answer

SHORT = {"episodes": 30, "max_steps": 8, "learning_rate": 0.5}


@given(models(deterministic=True), st.data())
def test_one_update_leaves_the_optimal_q_of_a_deterministic_model_unchanged(problem, data):
    model, exact = problem.model, spec_rl.solve(problem)
    table, pair = QTable.filled(model.first_pair, 0, batch=False), data.draw(st.integers(0, len(model.reward) - 1))
    table.q[:], table.max[:] = exact.q, exact.values
    step_size = StepSize(data.draw(st.floats(0.1, 1)), 1, True, np.zeros(len(exact.q)))
    moved = (model.pair_state[pair], pair, model.reward[pair], model.successor[pair])
    agent = QLearningAgent(table, step_size, Trace.empty(False), problem.discount, None, ())
    agent.update(spec_rl.Step(*moved, -1, False, True, 0, 1.0))
    assert table.q == pytest.approx(exact.q, abs=1e-12)


@given(models(deterministic=True), st.integers(0, 9))
def test_q_learning_reaches_the_optimal_q_of_a_deterministic_model(problem, seed):
    assert spec_rl.solve(problem, "q-learning", seed=seed).q == pytest.approx(spec_rl.solve(problem).q, abs=1e-9)


@given(models())
def test_expected_sarsa_that_never_explores_is_q_learning(problem):
    greedy = {**SHORT, "epsilon": 0.0}
    assert (
        spec_rl.solve(problem, "expected-sarsa", **greedy).q == spec_rl.solve(problem, "q-learning", **greedy).q
    ).all()


@given(models(max_actions=1), st.sampled_from(["sarsa", "expected-sarsa"]))
def test_with_nothing_to_choose_sarsa_is_q_learning(problem, method):
    assert spec_rl.solve(problem, method, **SHORT).q == pytest.approx(spec_rl.solve(problem, "q-learning", **SHORT).q)


@given(models(max_actions=1))
def test_with_nothing_to_choose_mc_control_is_td_one(problem):
    whole = {**SHORT, "episodes": 1, "max_steps": 1}
    assert spec_rl.solve(problem, "mc-control", **whole).values == pytest.approx(
        spec_rl.solve(problem, "td-lambda", **whole, **{"lambda": 1}).values
    )


@given(log_specs(cuts=True, discounts=[0.5, 0.9]))
def test_on_a_log_td_one_is_every_visit_monte_carlo_and_td_zero_is_the_counted_model(spec):
    for decay, other in ((1, "every-visit-mc"), (0, "policy-evaluation")):
        assert answer(spec, "td-lambda", **{"lambda": decay})["values"] == pytest.approx(
            answer(spec, other)["values"], abs=1e-6
        )


@given(log_specs(actions=True, cuts=True, discounts=[0.5, 0.9]), st.sampled_from(["q-learning", "double-q-learning"]))
def test_on_a_log_q_learning_settles_on_the_counted_optimum(spec, method):
    problem = spec_rl.load(spec)
    assert spec_rl.solve(problem, method).q == pytest.approx(
        spec_rl.solve(problem, "optimal", cautious=False).q, abs=1e-6
    )


@given(log_specs(actions=True, discounts=[0.5, 1.0]), st.sampled_from(["q-learning", "sarsa"]))
def test_a_fixed_rate_over_a_log_is_the_textbook_loop(spec, method):
    steps_of = spec["log"]["episodes"]
    q = {}
    for step in (step for steps in steps_of for step in steps):
        q.setdefault(step["state"], {})[step["action"]] = 0.0
    for steps in steps_of * 2:
        for step, after in zip(steps, [*steps[1:], None]):
            ahead = (
                0
                if after is None
                else q[after["state"]][after["action"]]
                if method == "sarsa"
                else max(q[after["state"]].values())
            )
            q[step["state"]][step["action"]] += 0.25 * (
                step["reward"] + spec["discount"] * ahead - q[step["state"]][step["action"]]
            )
    found = answer(spec, method, learning_rate=0.25, passes=2)["q"]
    assert all(found[state] == pytest.approx(q[state], abs=1e-12) for state in q)


@given(models(), st.sampled_from(["q-learning", "sarsa", "mc-control"]))
def test_minimising_costs_is_maximising_their_negatives(problem, method):
    costs = replace(problem, source=problem.model.negated(), objective="minimize")
    gains = spec_rl.solve(problem, method, **SHORT, initial_q=2).q
    assert np.array_equal(spec_rl.solve(costs, method, **SHORT, initial_q=-2).q, -gains)
