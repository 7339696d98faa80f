"""Parameters in every form give the answer of the same numbers written out."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import spec_rl
from spec_rl.pipeline import loading
from spec_rl.spec.document import Document
from support import answer, codes, fault, model, run

PEOPLE = {"state": {"age": [40, 45.5], "sex": ["f", "m"]}}
TRUTH = {"age=40,sex=f": 1, "age=40,sex=m": 2, "age=45.5,sex=f": 3, "age=45.5,sex=m": 4}
LIFE = "Age,Sex,qx\n45.5,m,4\n40,f,1\n40,m,2\n45.5,f,3\n90,x,9\n"
FROM_FILE = {"file": "life.csv", "column": "qx", "by": ["age", "sex"]}


def paying(reward, rules=PEOPLE, **parameters):
    return {"discount": 0, "parameters": parameters, "rules": rules | {"reward": reward}}


@pytest.mark.parametrize(
    ("reward", "parameters"),
    [
        ("q[age][sex]", {"q": {"45.5": {"m": 4, "f": "base + 2"}, "40": {"f": 1, "m": 2}}, "base": "1"}),
        ("q[sex][age > 40]", {"q": {"f": [1, 3], "m": [2, "2 * 2"]}}),
        ("q[age > 40, sex == 'm']", {"q": np.array([[1, 2], [3, 4]])}),
        ("q['first'] + q['file'] * (age > 40) + (sex == 'm')", {"q": {"first": 1, "file": "2 * one"}, "one": 1}),
        ("q[age, sex]", {"q": FROM_FILE}),
        ("q[(1 + 2 * (age > 40) + (sex == 'm')) % 4]", {"q": {"file": "life.csv", "column": "QX"}}),
        ("q[age, sex]", {"q": {"file": "wide.csv"}}),
    ],
)
def test_every_form(write, reward, parameters):
    write("life.csv", LIFE)
    write("wide.csv", "Age,m,f\n40,2,1\n45.5,4,3\n")
    result = spec_rl.solve(paying(reward, **parameters))
    assert result.to_dict()["values"] == TRUTH and not result.diagnostics


def test_a_file_as_people_save_it(write):
    write(
        "life.csv", "Life table\n\n" + LIFE.replace(",", ";").replace("\n40;m", "\n\n40.0; m").replace("45.5", "45.5")
    )
    assert answer(paying("q[age, sex]", q=FROM_FILE))["values"] == TRUTH


@pytest.mark.parametrize(
    ("table", "code", "says"),
    [
        (LIFE.replace("40,m,2\n", ""), "undefined-value", ["age=40", "sex=m", 'no entry for "40", "m"']),
        (LIFE.replace("40,", "41,"), "undefined-value", ["no row for 40"]),
        (LIFE.replace(",m,", ",male,"), "undefined-value", ['no row for "m"']),
        (LIFE + "40,f,7\n", "duplicate-key", ["same age and sex"]),
        (LIFE.replace(",1\n", ",\n"), "blank-cell", ["qx"]),
        (LIFE.replace("qx", "rate"), "missing-column", ["qx"]),
    ],
)
def test_a_fault_of_the_file_is_named(write, table, code, says):
    write("life.csv", table)
    refusal = fault(paying("q[age, sex]", q=FROM_FILE))
    assert refusal.code == code and all(words in refusal.message for words in says)


@pytest.mark.parametrize(
    ("reward", "parameters", "code"),
    [
        ("a", {"a": "b + 1", "b": "2 * a"}, "circular-definition"),
        ("a", {"a": "age"}, "unknown-name"),
        ("a", {"a": {"f": 1}}, "invalid-formula"),
        ("a[age]", {"a": {"f": 1}}, "invalid-formula"),
        ("a['x']", {"a": {"f": 1}}, "unknown-name"),
        ("a[0][0]", {"a": [[1], [1, 2]]}, "invalid-value"),
        ("1", {"a": True}, "invalid-value"),
        ("1", {"a": []}, "invalid-value"),
        ("a[0]", {"a": {"file": "none.csv", "column": "x"}}, "unreadable-file"),
    ],
)
def test_bad_parameters(write, reward, parameters, code):
    assert fault(paying(reward, **parameters)).code == code


def test_a_formula_stands_wherever_a_number_does():
    spec = model(("s", "go", "s", 1, 1), discount="1 / (1 + rate)", horizon="2 * years")
    spec |= {"parameters": {"rate": "1 / 4", "years": 1.5, "digits": 6}, "algorithm": {"tolerance": "10 ** -digits"}}
    result = spec_rl.solve(spec)
    assert result.start_value == pytest.approx(1 + 0.8 + 0.64) and not result.diagnostics
    assert result.options["tolerance"] == 1e-6
    assert "whole number" in fault(spec | {"horizon": "years"}).message
    assert fault(spec | {"discount": "1 + rate"}).code == "invalid-value"


def test_a_swept_parameter_reaches_the_discount():
    spec = model(("s", "go", "s", 1, 1), discount="1 / (1 + rate)", parameters={"rate": 1})
    results = spec_rl.run(spec | {"sweep": {"parameters.rate": [1, 0.25]}})
    assert [result.start_value for result in results] == pytest.approx([2, 5])


@pytest.mark.parametrize(("discount", "warned"), [(0.03, ["discount-is-a-rate"]), ("0.03", []), (0.0, []), (0.1, [])])
def test_a_discount_that_is_surely_a_rate(discount, warned):
    assert codes(spec_rl.load(model(("s", "go", "s", 1, 1), discount=discount)).diagnostics) == warned


def test_a_parameters_file_is_an_input_and_reaches_workers(write):
    write("data/life.csv", LIFE)
    text = 'discount = 0\nsweep = { discount = [0, 0.5] }\n[parameters]\nq = { file = "life.csv", column = "qx" }\n'
    spec = write("data/spec.toml", text + '[rules]\nstate = { row = "0..0" }\nreward = "q[row]"\n')
    assert run("solve", spec, "--output", "data/life.csv").exit_code != 0
    assert [result.start_value for result in spec_rl.run(spec, jobs=2)] == [4, 8]


def test_a_logs_formulas_read_parameters_by_name(write):
    write("sales.csv", "episode,state,plan\n1,a,gold\n1,b,plain\n2,a,plain\n")
    log = {"file": "sales.csv", "ending": "terminated", "let": {"reward": "fee[plan]"}}
    result = spec_rl.solve({"discount": 1, "parameters": {"fee": {"plain": 1, "gold": 10}}, "log": log})
    assert result.to_dict()["values"] == {"a": 6, "b": 1} and "unused-parameter" not in codes(result.diagnostics)


def test_a_matrixs_reward_reads_a_table_by_name():
    section = {"states": ["well", "sick"], "matrix": [[0.5, 0.5], [0, 1]], "reward": "cost[state]"}
    spec = {"discount": 0.5, "parameters": {"cost": {"sick": 3, "well": 0}}, "model": section}
    assert answer(spec)["values"] == pytest.approx({"well": 2, "sick": 6})


@pytest.mark.parametrize(
    ("table", "source", "code", "line"),
    [
        ("0,1\n5,6\n7,8\n", {}, "invalid-matrix", 1),
        ('price\n5\n6\n""\n7\n', {"column": "price"}, "blank-cell", 4),
        ("price\n\n7\n", {"column": "price"}, "blank-cell", 2),
        ("price\n5\n\n7\n\n", {"column": "price"}, "blank-cell", 3),
    ],
)
def test_a_file_whose_entries_would_shift_is_refused(write, table, source, code, line):
    refusal = fault(paying("q[0]" if source else "q[0, 0]", q={"file": write("a.csv", table), **source}))
    assert (refusal.code, refusal.line) == (code, line)


def test_a_row_that_one_actions_matrix_lacks_is_refused(write):
    files = {"wait": write("wait.csv", ",a,b\na,1,0\nb,0,1\n"), "go": write("go.csv", ",a,b\na,0,1\n")}
    assert 'no row for "b"' in fault({"discount": 0.5, "model": {"matrix": files, "reward": "1"}}).message


def test_a_built_source_carries_every_parameters_file(write):
    parameters = {name: {"file": write("a.csv", "x\n0.5\n"), "column": "x"} for name in ("paid", "kept", "fine")}
    spec = model(("s", "go", "s", 1, "paid[0]"), discount="kept[0]", parameters=parameters)
    document = Document(spec | {"algorithm": {"tolerance": "fine[0]"}})
    built = pickle.loads(pickle.dumps(loading.build_source(document)))
    Path("a.csv").unlink()
    problem, (algorithm,), _ = loading.load(document, built)
    assert (problem.discount, algorithm.tolerance, problem.diagnostics) == (0.5, 0.5, ())
