"""Each step of the two exercises that the tutorial follows."""

import pytest

from support import ROOMS, SPECS, answer


def test_two_episodes_by_hand():
    found = answer(ROOMS, replay=[[1, 5], [3, 1, 5]], trace=True)
    learned = {(state, action): q for state, row in found["q"].items() for action, q in row.items() if q}
    assert learned == {("1", "5"): 100, ("3", "1"): 80}
    assert found["trace"][1]["text"].endswith("= 0 + 1 * (0 + 0.8 * 100 - 0) = 80")


def test_the_converged_matrix_its_percentages_and_its_paths():
    found = answer(ROOMS)
    assert found["q"]["3"] == pytest.approx({"1": 400, "2": 256, "4": 400})
    assert found["q_percent"]["3"] == pytest.approx({"1": 80, "2": 51.2, "4": 80})
    assert found["best_actions"]["3"] == ["1", "4"]
    assert found["paths"]["2"] == [["2", "3", "1", "5"], ["2", "3", "4", "5"]]
    assert found["grade"] == {"value_error": 0, "policy_loss": 0}


@pytest.mark.parametrize(
    ("method", "values", "last_line"),
    [
        ("first-visit-mc", {"A": 1, "B": -2.5}, "V(B) = (-3 + (-2)) / 2 = -2.5"),
        ("every-visit-mc", {"A": 0.5, "B": -2.75}, "V(B) = (-3 + (-3) + (-2) + (-3)) / 4 = -2.75"),
    ],
)
def test_monte_carlo_on_two_episodes(method, values, last_line):
    found = answer(SPECS / "two-episodes.toml", method, trace=True)
    assert found["values"] == values
    assert found["trace"][-1]["text"] == last_line
