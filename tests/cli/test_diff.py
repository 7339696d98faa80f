import json

import pytest

from support import model, run, run_json


@pytest.fixture
def diff(write):
    def compare(old, new):
        status, report = run_json("diff", write("old.json", json.dumps(old)), write("new.json", json.dumps(new)))
        assert status == run("diff", "old.json", "new.json").exit_code == 0
        return report["diff"]

    return compare


def choice(a, b, **settings):
    return model(("s", "a", "s", 1, a), ("s", "b", "s", 1, b), discount=0.5, **settings)


@pytest.mark.parametrize(
    ("objective", "old", "new", "kept"), [("maximize", (2, 1), (2, 3), 4), ("minimize", (1, 2), (3, 2), 6)]
)
def test_a_changed_decision_and_the_cost_of_the_old_policy(diff, objective, old, new, kept):
    found = diff(choice(*old, objective=objective), choice(*new, objective=objective))
    assert found["decisions"] == {"s": {"old": "a", "new": "b"}}
    assert (found["old_policy"]["start_value"], found["old_policy"]["loss"]) == (kept, 2)


def test_a_tie_is_not_a_change(diff):
    found = diff(choice(1, 2), choice(2, 2, algorithm="sarsa"))
    assert (found["decisions"], found["values"], found["old_policy"]["loss"]) == ({}, {}, 0)


def test_states_and_actions_are_matched_by_name(diff):
    found = diff(choice(2, 1), model(("t", "c", "s", 1, 0), ("s", "b", "s", 1, 1), discount=0.5))
    assert (found["added_states"], found["values"]) == (["t"], {"s": {"old": 4, "new": 2}})
    assert found["decisions"] == {"s": {"old": "a", "new": "b"}} and found["old_policy"]["filled_in"] == 2


def test_under_a_horizon_the_old_stages_are_kept(diff):
    assert diff(choice(2, 1, horizon=2), choice(2, 3, horizon=3))["old_policy"]["loss"] == 1.75
