"""Names that look alike are one name, wherever they are written."""

import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spec_rl import read_log
from spec_rl.problem import Names
from spec_rl.problem.spelling import plain_spelling
from support import answer, episodes, fault, faults, model, run

ALIKE = [
    ("2", "2.0"),
    ("-30", "-30.00"),
    ("0", "-0.0"),
    ("a=2,b=x", "a=2.0,b=x"),
    ("café", "cafe\u0301"),
    ("voilà", "voilÃ\xa0"),
    ("Ann Lee", "Ann\xa0Lee"),
    ("Ann Lee", " Ann \u2009Lee\u3000"),
    ("new", "\ufeffn\u200bew"),
    ("fit", "\ufb01\uff54"),
    ("18-25", "18\u201325"),
]
APART = [("7", "007"), ("1.1", "1.10"), ("1", "1.000"), ("v2", "v2.0"), ("1.0", "1.0.0"), ("m2", "m²"), ("2", "2,0")]
alike = pytest.mark.parametrize(("plain", "other"), ALIKE)


def table(*rows):
    return "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@alike
def test_in_a_logs_states_actions_and_ids(plain, other, write):
    content = table(
        ("episode", "state", "action", "reward", "next_state"),
        (other, "start", other, 1, other),
        (plain, plain, plain, 10, "end"),
    )
    found = answer({"discount": 1, "log": {"file": write("log.csv", content), "terminal": ["end"]}})
    assert found["values"] == {"start": 11, plain: 10, "end": 0}
    assert found["log"]["episodes"] == 1 and found["log"]["action_counts"]["start"] == {plain: 1}


@alike
def test_in_inline_episodes(plain, other):
    found = answer(episodes(f"'{other}'+1 -> end", f"'{plain}'+3 -> end", f"a+1 -> '{other}'"))
    assert found["values"] == {plain: 2, "a": 3}


@alike
@pytest.mark.parametrize("in_files", [False, True])
def test_in_a_model_its_policy_and_its_expectations(plain, other, in_files, write):
    edges = [(other, other, "end", 0.5, 2), (plain, plain, "end", 0.5, 4), (plain, "quit", "end", 1, 0)]
    spec = model(*edges, terminal=["end"], start={plain: 0.5, other: 0.5}, policy={other: other}, algorithm="optimal")
    if in_files:
        spec["model"]["edges"] = write("e.csv", table(("from", "action", "to", "probability", "reward"), *edges))
        spec["policy"] = write("p.csv", table(("state", "action"), (other, other)))
    spec["expect"] = {"values": {other: 3}, "q": {other: {other: 3}}, "policy": {other: other}, "start_value": 3}
    assert run("check", write("a.json", json.dumps(spec))).exit_code == 0
    assert answer(spec)["baseline"]["values"] == {plain: 3, "end": 0}


@pytest.mark.parametrize("terminal", ["200.0", 200.0, 200, " 200"])
def test_whole_floats_are_listed_as_numbers_and_found_as_typed(terminal, write):
    edges = "from,to,reward\n" + "".join(f"{state}.0,{state + 1}.0,1\n" for state in reversed(range(200)))
    values = answer({"discount": 1, "model": {"edges": write("e.csv", edges), "terminal": [terminal]}})["values"]
    assert list(values.items()) == [(str(state), 200 - state) for state in range(201)]


@pytest.mark.parametrize(("one", "other"), APART)
def test_names_that_look_different_stay_apart(one, other, write):
    content = table(("episode", "state", "reward"), (one, one, 1), (other, other, 2))
    assert answer({"discount": 1, "log": {"file": write("log.csv", content), "ending": "terminated"}})["values"] == {
        one: 1,
        other: 2,
    }
    assert answer(episodes([(one, None, 1)], [(other, None, 2)]))["values"] == {one: 1, other: 2}


def test_a_state_is_declared_once():
    spec = model(("2", "go", "2", 1, 1))
    spec["model"]["states"] = ["2", "2.0"]
    assert "listed twice" in fault(spec).message


@pytest.mark.parametrize("second", [("new", "Go", "New", 0.5, 1), ("New", "go", "New", 0.5, 1)])
def test_a_sum_that_letter_case_split_says_so(second):
    first, _ = faults(model(("New", "Go", "New", 0.5, 1), second))
    assert '"New" and "new"' in first.message or '"Go" and "go"' in first.message


@given(st.text() | st.text("-0.12,=() \xa0\u200b\u0301e\u2212"))
def test_a_plain_spelling_is_its_own(name):
    assert plain_spelling(plain_spelling(name)) == plain_spelling(name)


@given(st.lists(st.text("-0.1,=) \t\xa0\u200b\u0301eé\u2212", max_size=5).filter(plain_spelling), min_size=1))
def test_a_table_and_a_spec_tell_the_same_names_apart(cells):
    log = read_log(pl.DataFrame({"state": cells, "reward": 1}), one_step=True)
    assert log.state.tolist() == Names.in_order(cells).find_all(cells).tolist() == log.states.find_all(cells).tolist()
