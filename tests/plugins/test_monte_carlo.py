import pytest
from scipy import stats

from support import answer, episodes, model


def test_first_visit_is_not_last_visit():
    assert answer(episodes("X+5 -> Y+1 -> X+2 -> end"))["values"] == {"X": 8, "Y": 3}


def test_intervals_are_students():
    returns = [1.5, 4, -2, 7, 3]
    found = answer(episodes(*(f"a{value:+}" for value in returns)), confidence=0.9)
    expected = stats.t.interval(0.9, 4, sum(returns) / 5, stats.sem(returns))
    assert found["intervals"]["a"] == pytest.approx(expected) == found["start_interval"]


@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_successes_get_agresti_coull_even_when_a_state_has_none(objective):
    found = answer(episodes(*["a+0"] * 10, "b+1", objective=objective))["intervals"]
    assert found == {"a": pytest.approx([0, 0.3209], abs=1e-4), "b": None}


def test_identical_returns_give_no_interval():
    assert answer(episodes(*["a+0.1 -> b+0.2"] * 7))["intervals"] == {"a": None, "b": None}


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
