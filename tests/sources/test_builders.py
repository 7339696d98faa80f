import numpy as np
import pytest

import spec_rl
from spec_rl import Edge, LoggedStep, Place, log_from_episodes, model_from_edges
from support import answer, codes, episodes, faults, model, refusals

HERE = Place("mine.txt", 7, 3)


def edges(rows):
    return (Edge(state, to, action, chance, reward, HERE) for state, action, to, chance, reward in rows)


def test_a_model_is_the_one_that_its_spec_gives():
    rows = [("a", "go", "b", "1/3", 3), ("a", "go", "z", "2/3", 0), ("a", "stay", "a", 1, 0), ("b", "go", "z", 1, 1)]
    built = model_from_edges(edges(rows), terminal={"z"}, start={"a": 0.25, "b": 0.75})
    assert answer(spec_rl.Problem(built, 0.9)) == answer(model(*rows, terminal=["z"], start={"a": 0.25, "b": 0.75}))


def test_numpys_numbers_are_names_and_rewards():
    zero, one = np.arange(2)
    built = model_from_edges([Edge(zero, one, reward=np.float32(2))], terminal=np.array([1]), start=zero)
    assert answer(spec_rl.Problem(built, 1))["values"] == {"0": 2, "1": 0}


@pytest.mark.parametrize(
    "row",
    [
        ("a", "go", "a", 0.5, 0),
        ("a", "go", "a", 2, 0),
        ("a", "go", "b", 1, 0),
        ("a", "go", "a", "1/x", 0),
        ("a", "go", "a", 1, np.nan),
        ("a", 0.5, "a", 1, 0),
    ],
)
def test_an_edge_has_the_faults_of_its_spec_at_its_own_place(row):
    (found,), expected = refusals(model_from_edges, edges([row])), faults(model(row))
    assert found.place == HERE and any(one.message.startswith(found.message) for one in expected)


def test_a_row_with_no_place_is_named_by_its_index():
    assert "(at edges[1])" in refusals(model_from_edges, [Edge("a", "a"), Edge("a", "b")])[0].message
    assert codes(refusals(model_from_edges, [])) == codes(refusals(log_from_episodes, [])) == ["invalid-value"]


def test_a_log_is_the_one_that_its_spec_gives():
    rows = [[("a", "x", 1, 0.5), ("b", "y", 2, 0.5)], [("b", "x", 0, 0.5), ("a",)]]
    built = log_from_episodes((LoggedStep(*step) for step in steps) for steps in rows)
    assert answer(spec_rl.Problem(built, 1))["values"] == answer(episodes(*rows))["values"]
    assert built.cut.tolist() == [False, True]


def test_a_steps_faults_and_warnings_are_at_its_place():
    (found,) = refusals(log_from_episodes, [[LoggedStep("a", "x", 1), LoggedStep("b", None, 1, place=HERE)]])
    assert (found.code, found.place) == ("blank-cell", HERE)
    (doubt,) = log_from_episodes([[LoggedStep("a", reward=1), LoggedStep("A", place=HERE)]]).diagnostics
    assert (doubt.code, doubt.place) == ("unknown-state", HERE)
