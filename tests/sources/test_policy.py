import json

import pytest

from support import SPECS, answer, fault, model, run, run_json

EDGES = [("=s", "-x", "t", 1, 1), ("=s", "y", "t", 1, 5), ("t", "only", "end", 1, 0)]


def spec(policy):
    return model(*EDGES, terminal=["end"], policy=policy)


@pytest.mark.parametrize(
    ("policy", "value"), [("uniform", 3), ({"=s": "-x"}, 1), ({"=s": {"-x": "1/4", "y": 0.75}}, 4), ("p.csv", 4)]
)
def test_the_forms_of_a_policy(policy, value, write):
    write("p.csv", "State;Action;Probability\n'=s;'-x;0,25\n=s;y;0,75\nend;;\n")
    assert answer(spec(policy))["values"]["=s"] == value


@pytest.mark.parametrize(
    ("policy", "code"),
    [
        ({"t": "only"}, "invalid-policy"),
        ({"=s": "z"}, "unknown-action"),
        ({"=s": "y", "u": "y"}, "unknown-state"),
        ({"=s": {"y": 0.5}}, "probability-sum"),
    ],
)
def test_faults(policy, code):
    assert fault(spec(policy)).code == code


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
@pytest.mark.parametrize("name", ["four-by-three", "seat-pricing"])
def test_a_saved_policy_is_read_back_and_loses_nothing(name, suffix, tmp_path):
    saved, original = tmp_path / f"saved.{suffix}", SPECS / f"{name}.toml"
    assert run("solve", original, "--output", saved).exit_code == 0
    status, report = run_json("solve", original, "-a", "optimal", "--set", f"policy={saved}")
    assert status == 0 and report["results"][0]["baseline"]["loss"] == 0


def shop(policy):
    rules = {
        "state": {"stock": "0..1", "mood": ["-low", "up"]},
        "action": {"order": "0..1 - stock"},
        "next": {"stock": "order"},
        "reward": "3 * stock - order",
    }
    return {"discount": 0.5, "rules": rules, "policy": policy}


@pytest.mark.parametrize(
    "table",
    [
        "stock,mood,order\n0,'-low,1\n0,up,0\n",
        "My policy\nOrder;Mood;Stock\n1,0;-low;0\n0;up;0\n",
        'state,order\n"stock=0,mood=-low",1\n"stock=0.0,mood=up",0\n',
        'state,stock,mood,action,order\n"stock=0,mood=-low",0,,,1\n,0,up,order=0,0.0\n',
    ],
)
def test_variables_columns_say_what_names_would(table, write):
    assert list(answer(shop(write("p.csv", table)))["values"].values()) == pytest.approx([2 / 3, 0, 10 / 3, 3])


@pytest.mark.parametrize(
    ("row", "says", "column"),
    [
        ("0,up,order=1,0", ['"order" says 0', '"order=1"'], 5),
        ("1,up,order=1,1", ['"stock" says 1', '"stock=0,mood=up"'], 2),
        ("0,down,order=1,1", ['"mood" says down', '"stock=0,mood=up"'], 3),
    ],
)
def test_an_edit_to_only_one_of_two_columns_is_refused(row, says, column, write):
    table = f'state,stock,mood,action,order\n"stock=0,mood=-low",0,-low,order=1,1\n"stock=0,mood=up",{row}\n'
    found = fault(shop(write("p.csv", table)))
    assert all(words in found.message for words in says) and found.place == ("p.csv", 3, column)


@pytest.mark.parametrize(
    ("table", "code"),
    [
        ("stock,order\n0,1\n", "missing-column"),
        ("stock,mood,order\n0,,1\n", "blank-cell"),
        ("stock,mood,order\n0,up,7\n0,-low,0\n", "unknown-action"),
    ],
)
def test_faults_in_variables_columns(table, code, write):
    assert fault(shop(write("p.csv", table))).code == code


@pytest.mark.parametrize("table", ["count,action.action\n0.333333333,1\n1,0\n", None])
def test_variables_may_be_named_like_a_results_columns(table, write):
    rules = {"state": {"count": [1 / 3, 1]}, "action": {"action": "0..1"}, "reward": "action * (1 - 2 * count)"}
    spec = {"discount": 0, "rules": rules}
    run("solve", write("a.json", json.dumps(spec)), "--output", "p.csv")
    found = answer(spec | {"policy": write("p.csv", table) if table else "p.csv"})
    assert list(found["values"].values()) == pytest.approx([1 / 3, 0])


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
def test_names_with_spaces_round_them_come_back(suffix, write):
    spec = model((" s", " =go ", "end", 1, 5), (" s", "stay", "end", 1, 1), terminal=["end"])
    run("solve", write("a.json", json.dumps(spec)), "--output", f"p.{suffix}")
    assert answer(spec | {"policy": f"p.{suffix}"})["values"][" s"] == 5
