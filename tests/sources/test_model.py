import pytest

import spec_rl
from support import answer, codes, fault, faults, model


def edges(*rows, **section):
    return {"discount": 0.5, "model": {"edges": list(rows), **section}}


def test_repeated_rows_are_separate_outcomes():
    spec = model(
        ("s", "roll", "s", 0.25, 8),
        ("s", "roll", "s", 0.25, 4),
        ("s", "roll", "end", 0.5, 0),
        discount=0.5,
        terminal=["end"],
    )
    assert answer(spec)["values"]["s"] == 4


@pytest.mark.parametrize("third", [0.333333, 0.33333, "1/3", "share"])
def test_rounded_probabilities_are_rescaled(third):
    spec = model(*[("a", "go", "a", third, 1)] * 3, discount=0.999, parameters={"share": 1 / 3})
    assert answer(spec)["values"]["a"] == pytest.approx(1000, abs=1e-8)


@pytest.mark.parametrize(
    ("names", "order"),
    [([10, "9", -1], ["-1", "9", "10"]), (["b", 2, "a"], ["b", "2", "a"]), (["7", "007", "NA"], ["7", "007", "NA"])],
)
def test_states_are_in_order_of_number_or_of_appearance(names, order):
    assert list(spec_rl.load(edges(*({"from": name, "to": name} for name in names))).model.states) == order


def test_unnamed_edges_are_choices_or_one_chance_move():
    found = answer(
        edges(
            {"from": "a", "to": "a"},
            {"from": "a", "to": "b"},
            *[{"from": "b", "to": to, "probability": 0.5, "reward": 1} for to in "ab"],
        )
    )
    assert {state: list(q) for state, q in found["q"].items()} == {"a": ["a", "b"], "b": ["chance"]}


@pytest.mark.parametrize(("start", "value"), [("a", 2), (["a", "b"], 4), ({"a": "1/4", "b": 0.75}, 5), (None, 4)])
def test_the_forms_of_start(start, value):
    assert (
        answer(model(("a", "go", "a", 1, 1), ("b", "go", "b", 1, 3), discount=0.5, start=start))["start_value"] == value
    )


@pytest.mark.parametrize(
    ("spec", "code", "says"),
    [
        (model(*[("a", "go", "a", 0.33, 1)] * 3), "probability-sum", "0.99"),
        (model(("a", "go", "a", 0, 1)), "probability-sum", "sum to 0"),
        (model(("a", "go", "a", 50, 1)), "invalid-probability", "percentage"),
        (model(("a", "go", "a", 1, float("nan"))), "invalid-value", "reward"),
        (model(("a", "go", "a", 1, 1e300)), "too-large", "overflow"),
        (model(("kitchen", "go", "kitchn", 1, 1)), "dead-end", 'Did you mean "kitchen"'),
        (model(("a", "go", "won", 1, 1), ("won", "go", "won", 1, 1), terminal=["won"]), "terminal-has-edges", "goals"),
        (model(("hall", "go", "hall", 1, 1), start="Hall"), "unknown-state", '"hall"'),
        (model(("a", "go", "a", 1, 1), start={"a": 0.5}), "probability-sum", "start"),
        (edges({"from": "a", "to": "a"}, {"from": "a", "to": "a"}), "probability-sum", "repeated"),
        (edges({"from": "a", "to": "a"}, {"from": "a", "to": "a", "probability": 1}), "mixed-moves", "action"),
        (edges({"from": "a", "to": "b"}, states=["a"]), "unknown-state", "`states`"),
        ({"discount": 0.5, "model": {"reward_table": [[-1, 1], [0, -1]]}}, "missing-key", "no_edge"),
        ({"discount": 0.5, "model": {"reward_table": [[1, 1]], "no_edge": -1}}, "invalid-value", "1 rows"),
    ],
)
def test_faults(spec, code, says):
    found = fault(spec)
    assert found.code == code and says in found.message


def test_a_misnamed_column_is_not_taken_for_a_missing_one(write):
    write("e.csv", "from,to,prob,reward\na,a,1,1\n")
    found = fault({"discount": 0.5, "model": {"edges": "e.csv"}})
    assert (found.code, found.line, found.column) == ("unknown-column", 1, 3)


def test_a_tables_faults_are_all_located(write):
    write("e.csv", "from,action,to,probability,reward\na,x,a,1,\n\na,y,a,0.5,1\na,z,b,1,one\n")
    found = faults({"discount": 0.5, "model": {"edges": "e.csv"}})
    assert codes(found) == ["blank-cell", "probability-sum", "dead-end", "invalid-cell"]
    assert [(one.file, one.line, one.column) for one in found] == [
        ("e.csv", 2, 5),
        ("e.csv", 4, 4),
        ("e.csv", 5, 3),
        ("e.csv", 5, 5),
    ]
