"""Models given as matrices, and edge tables with other tools' column names."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spec_rl
from spec_rl.sources.build import input_files
from support import answer, fault

RANDOM = np.random.default_rng(0)
P = RANDOM.dirichlet(np.ones(3), (2, 3))
NAMES = ["low", "mid", "high"]


def spec(**section):
    return {"discount": 0.9, "model": section}


def optimum(reward):
    """The best of every policy, for rewards by action, state and next state."""
    mean, states = (P * reward).sum(axis=2), np.arange(3)
    policies = map(list, product(range(2), repeat=3))
    return np.max([np.linalg.solve(np.eye(3) - 0.9 * P[one, states], mean[one, states]) for one in policies], axis=0)


def test_numbered_states_and_actions_are_numbers_in_the_reward(write):
    np.savetxt("1.csv", P[1], delimiter=",")
    given = spec(matrix={"0": P[0].tolist(), "1": "1.csv"}, reward="price[next_state] * state - action / 4")
    action, state, successor = np.indices(P.shape)
    expected = optimum(np.array([3, 1, 2])[successor] * state - action / 4)
    assert list(answer(given | {"parameters": {"price": [3, 1, 2]}})["values"].values()) == pytest.approx(expected)
    assert input_files(given, Path()) == [Path("1.csv")] * 2


def test_labels_are_matched_by_name(write):
    pd.DataFrame(P[1], NAMES, NAMES).iloc[[2, 0, 1], [1, 2, 0]].to_csv("b.csv")
    reward = "(next_state == 'high') + (state == 'low') * (action == 'b')"
    action, state, successor = np.indices(P.shape)
    values = answer(spec(matrix={"a": P[0].tolist(), "b": "b.csv"}, reward=reward, states=NAMES))["values"]
    assert list(values) == NAMES
    assert list(values.values()) == pytest.approx(optimum((successor == 2) + 1.0 * (state == 0) * action))


@pytest.mark.parametrize("ending", ["", "dead,,1\n", "dead,0,0\n"])
def test_an_ending_earns_nothing_however_it_is_written(write, ending):
    write("m.csv", ",alive,dead\nalive,0.5,0.5\n" + ending)
    values = answer(spec(matrix="m.csv", reward=1, terminal=["dead"]))["values"]
    assert values == pytest.approx({"alive": 1 / 0.55, "dead": 0})


def test_a_row_of_zeros_is_an_action_that_is_not_available():
    found = answer(spec(matrix={"stay": [[1, 0], [0, 1]], "go": [["1/3", "2/3"], [0, 0]]}, reward="state"))
    assert {state: list(q) for state, q in found["q"].items()} == {"0": ["stay", "go"], "1": ["stay"]}


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("-1,-1,-1\n-1,-1,0\n-1,0,5\n", {"no_edge": -1}),
        ("-1,-1,-1\n-1,-1,0\n-1,0,5\n", {"no_edge": -1, "states": ["wall", 1, 2]}),
        (",0,1,2\n0,,,\n1,,NA,0\n2,,0,5\n", {}),
    ],
)
def test_a_wall_in_a_reward_table_is_no_state(write, text, keys):
    found = answer(spec(reward_table=write("r.csv", text), **keys))
    assert found["values"] == pytest.approx({"1": 45, "2": 50})


def test_a_wall_may_be_listed_as_terminal():
    assert list(spec_rl.load(spec(reward_table=[[0, 0], [0, 1]], no_edge=0, terminal=[0])).model.states) == ["0", "1"]


def test_columns_name_the_roles_of_an_edge_table(write):
    write("e.csv", "x,y,x2,y2,pay,reward,note\n0,0,0,1,1,99,a\n0,1,0,1,2,99,b\n")
    columns = {"from": ["x", "y"], "to": ["x2", "y2"], "reward": "pay", "action": False, "probability": False}
    assert answer(spec(edges="e.csv", columns=columns))["values"] == pytest.approx({"x=0,y=0": 19, "x=0,y=1": 20})


@pytest.mark.parametrize(
    ("section", "code", "says"),
    [
        ({"matrix": [[0.5, 0.2], [0.5, 0.8]]}, "probability-sum", "columns sum to 1"),
        ({"matrix": [[0.99, 0.02], [0.01, 0.98]]}, "probability-sum", "columns sum to 1"),
        ({"matrix": [[50, 50], [20, 80]]}, "probability-sum", "percentages"),
        ({"matrix": [[-2, 2], [1, -1]]}, "probability-sum", "rates"),
        ({"matrix": [[12, 3], [4, 40]]}, "probability-sum", "counts"),
        ({"matrix": [[0.5, 0.4], [0, 1]]}, "probability-sum", "sum to 0.9"),
        ({"matrix": [[0.5, 0.5], [0, 0]]}, "dead-end", "terminal"),
        ({"matrix": [[0]], "reward": "state"}, "dead-end", "nothing to solve"),
        ({"matrix": [[0, 1], [1, 0]], "terminal": [1]}, "terminal-has-edges", "leads on"),
        ({"matrix": [[1]], "reward": "1 / state"}, "undefined-value", 'from "0" to "0"'),
        ({"matrix": [[1]], "states": ["sold"], "reward": "state == 'sald'"}, "unknown-name", '"sold"'),
        ({"matrix": [[1]], "states": ["a", "b"]}, "invalid-value", "`states`"),
        ({"matrix": {"a": [[1]], "b": [[1, 0], [0, 1]]}}, "invalid-matrix", "row of zeros"),
        ({"matrix": {"a": [[1, 0], [0, 1]], "b": "labelled.csv"}}, "invalid-matrix", "`states`"),
        ({"matrix": "totals.csv"}, "probability-sum", "Remove the totals"),
        ({"matrix": "tall.csv"}, "invalid-matrix", "3 rows and 2 columns"),
        ({"matrix": "edges.csv"}, "invalid-matrix", "as `edges`"),
        ({"matrix": [[1]], "edges": "edges.csv"}, "conflicting-keys", "exactly one"),
        ({"matrix": [[1]], "columns": {}}, "conflicting-keys", "`columns`"),
        ({"matrix": "bare.csv", "sheet": {"a": "b"}}, "conflicting-keys", "no file for"),
        ({"edges": "edges.csv", "reward": 1}, "conflicting-keys", "`reward`"),
        ({"edges": "labelled.csv"}, "invalid-matrix", "as `matrix`"),
        ({"edges": "bare.csv"}, "invalid-matrix", "as `matrix`"),
        ({"edges": [[0, 1], [1, 0]]}, "invalid-value", "as `matrix`"),
        ({"edges": "edges.csv", "columns": {"from": "form"}}, "missing-column", '"form"'),
        ({"edges": "edges.csv", "columns": {"from": ["from", "to"]}}, "conflicting-keys", "as many"),
        ({"reward_table": "labelled.csv", "no_edge": 0}, "blank-cell", "`no_edge`"),
    ],
)
def test_a_mistake_gets_one_message_about_its_cause(write, section, code, says):
    write("labelled.csv", ",a,b\na,0.5,0.5\nb,,1\n")
    write("bare.csv", "0.5,0.5\n0,1\n")
    write("totals.csv", ",a,b\na,0.5,0.5\nb,0,1\nTotal,0.5,1.5\n")
    write("tall.csv", "0,1\n0.5,0.5\n0,1\n")
    write("edges.csv", "from,to,probability\na,a,0.5\na,b,0.5\nb,b,1\n")
    found = fault(spec(**section))
    assert found.code == code and says in found.message


def test_a_row_that_does_not_sum_to_one_is_located(write):
    found = fault(spec(matrix=write("m.csv", "Moves\n,a,b\na,0.5,0.5\n\nb,0,0.9\n")))
    assert (found.file, found.line, found.column) == ("m.csv", 5, 3)
