import numpy as np
import pytest
from scipy import stats

import spec_rl
from support import answer, codes, episodes, model


def test_first_visit_is_not_last_visit():
    assert answer(episodes("X+5 -> Y+1 -> X+2 -> end"))["values"] == {"X": 8, "Y": 3}


def test_symmetric_returns_get_students_interval():
    returns = stats.norm.ppf(np.arange(0.5, 200) / 200)
    found = answer(episodes(*(f"a{value:+}" for value in returns)), confidence=0.9)
    expected = stats.t.interval(0.9, 199, 0, stats.sem(returns))
    assert found["intervals"]["a"] == pytest.approx(expected, rel=0.01) == found["start_interval"]


def test_skewed_returns_get_more_room_on_the_side_of_their_tail():
    returns = 10 - stats.lognorm.ppf(np.arange(0.5, 200) / 200, 1)
    low, high = answer(episodes(*(f"a{value:+}" for value in returns)))["start_interval"]
    students = stats.t.interval(0.95, 199, returns.mean(), stats.sem(returns))
    assert low < students[0] - 0.3 * stats.sem(returns) and high == pytest.approx(students[1], rel=0.001)


def test_a_state_that_never_paid_may_pay_as_the_others_do():
    found = answer(episodes(*["new+0"] * 250, *["old+0"] * 990, *["old+40"] * 10))["intervals"]["new"]
    assert found == pytest.approx([0, 40 * stats.beta.ppf(0.975, 1, 250)], rel=0.02)


def test_every_visit_shows_when_it_disagrees_with_first_visit():
    result = spec_rl.solve(episodes(*[f"a+{9 + e % 2} -> a+0" for e in range(40)]), "every-visit-mc")
    low, high = result.intervals[0]
    assert low < result.values[0] == 4.75 < 9.5 < high and "not-markov" in codes(result.diagnostics)


@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_successes_get_agresti_coull_even_when_a_state_has_none(objective):
    found = answer(episodes(*["a+0"] * 10, "b+1", objective=objective))["intervals"]
    assert found == {"a": pytest.approx([0, 0.3209], abs=1e-4), "b": None}


def test_identical_returns_give_no_interval():
    result = spec_rl.solve(episodes(*["a+0.1 -> b+0.2"] * 4, "c+1"))
    assert result.to_dict()["intervals"] == {"a": None, "b": None, "c": None}
    assert codes(result.diagnostics) == ["few-episodes", "no-interval"]


def test_a_cut_episode_is_not_read_as_an_ending():
    for method in ("first-visit-mc", "every-visit-mc", "optimal", "td-lambda"):
        assert answer(episodes("up+1 -> up+1 -> up+1 -> up", discount=0.9), method)["values"]["up"] == pytest.approx(10)


def test_a_value_that_only_cut_episodes_lean_on_is_unknown():
    assert answer(episodes("a+1 -> a", "b+1 -> a", "c+2"))["values"] == {"a": None, "b": None, "c": 2}


def test_a_long_discounted_episode_loses_no_precision():
    found = answer(episodes(" -> ".join(["a+1"] * 3000 + ["b+1"]), discount=0.5))
    assert found["values"] == pytest.approx({"a": 2, "b": 1}, abs=1e-14)


def test_on_a_model_a_goal_keeps_its_value_and_the_answer_is_graded():
    found = answer(
        model(("a", "go", "g", 1, 1), ("g", "go", "g", 1, 2), discount=0.5, goals=["g"]), "first-visit-mc", episodes=50
    )
    assert found["values"] == pytest.approx({"a": 3, "g": 4})
    assert found["grade"]["value_error"] < 1e-9
