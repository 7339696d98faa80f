import numpy as np
import pytest
from scipy import stats

import spec_rl
from support import answer, fault

BASE = {"state": {"stock": "0..2"}, "action": {"order": "0..2 - stock"}, "random": {"demand": "bernoulli(0.5)"}}
BASE |= {"next": {"stock": "max(stock + order - demand, 0)"}, "reward": "3 * demand - order"}


def rules(parameters=None, **changes):
    return {"discount": 0.5, "parameters": parameters or {}, "rules": BASE | changes}


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        ("poisson(7)", stats.poisson(7)),
        ("poisson(900)", stats.poisson(900)),
        ("binomial(500, 0.3)", stats.binom(500, 0.3)),
        ("geometric(0.2)", stats.geom(0.2)),
        ("poisson(0)", stats.poisson(0)),
    ],
)
def test_distributions_and_their_folded_tails(draw, law):
    built = spec_rl.load(
        rules(state={"x": "0..1200"}, action={}, random={"d": draw}, next={"x": "d"}, reward="d")
    ).model
    rows = slice(0, built.first_outcome[1])
    assert built.probability[rows] == pytest.approx(law.pmf(built.successor[rows]), abs=1e-11)
    assert built.reward[0] == pytest.approx(law.mean()) and law.sf(built.successor[rows].max()) < 1e-12


def test_names_tables_and_a_matrix_of_parameters():
    spec = {
        "state": {"sky": ["sun", "rain"]},
        "random": {"later": {"sun": "chance[sky == 'rain'][0]", "rain": "chance[sky == 'rain', 1]"}},
        "next": {"sky": "later"},
        "reward": "sky in ('sun',)",
        "start": {"sky": "sun"},
    }
    found = answer({"criterion": "average", "parameters": {"chance": [[0.9, 0.1], [0.3, 0.7]]}, "rules": spec})
    assert found["gain"] == pytest.approx(0.75) and list(found["values"]) == ["sky=sun", "sky=rain"]


def test_only_what_the_start_reaches_is_built_and_only_its_faults_count():
    for top in (9, 10**12):
        spec = rules(
            state={"x": f"0..{top}"},
            action={},
            random={},
            next={"x": "(x + 2) % 6 if x < 6 else -1"},
            reward="1 / (x - 1)",
            start={"x": 0},
        )
        assert list(spec_rl.load(spec).model.states) == ["x=0", "x=2", "x=4"]


def test_a_chain_too_deep_to_search_is_built_all_at_once():
    spec = rules(
        state={"x": "0..50000"}, action={}, random={}, next={"x": "min(x + 1, 40000)"}, reward="1", start={"x": 0}
    )
    assert len(spec_rl.load(spec).model.states) == 40_001


def test_a_policy_formula_is_the_baseline():
    found = answer(rules(policy={"order": "2 - stock"}, start={"stock": 0}))
    assert found["algorithm"] == "optimal"
    assert found["baseline"]["loss"] == pytest.approx(2 + 0.5 * 0.5 / (1 - 0.5))


@pytest.mark.parametrize(
    ("changes", "code", "says"),
    [
        ({"next": {"stock": "stock + order - demand"}}, "out-of-range", "stock=0, order=0, demand=1"),
        ({"next": {"stock": "stock / 2"}}, "out-of-range", "0.5"),
        (
            {"reward": "1 + order / (stock - demand)"},
            "undefined-value",
            "`order / (stock - demand)` divides by zero, at stock=0, order=0, demand=0",
        ),
        ({"reward": "9**9**9"}, "undefined-value", "no finite value"),
        ({"reward": "min(1 / stock, 3)"}, "undefined-value", "divides by zero"),
        ({"reward": "cost[stock]"}, "undefined-value", "entry 2"),
        ({"allowed": "1 / stock"}, "undefined-value", "stock=0"),
        ({"random": {"demand": "bernoulli(stock)"}}, "invalid-probability", "stock=2"),
        ({"random": {"demand": "bernouli(0.5)"}}, "invalid-formula", '"bernoulli"'),
        ({"reward": "demnd"}, "unknown-name", '"demand"'),
        ({"reward": "stock == 'low'"}, "unknown-name", '"low"'),
        ({"reward": "stock ^ 2"}, "invalid-formula", "**"),
        ({"reward": "stock.real"}, "invalid-formula", "not allowed"),
        ({"terminal": "order == 1"}, "invalid-formula", '"order"'),
        ({"let": {"a": "a + 1"}}, "circular-definition", "a -> a"),
        ({"let": {"stock": "1"}}, "invalid-name", "already"),
        ({"allowed": "stock < 2"}, "dead-end", "stock=2"),
        ({"policy": {"order": "1"}}, "unknown-action", "stock=2"),
        ({"start": {"stock": 3}}, "out-of-range", "0..2"),
        ({"final_value": "stock"}, "conflicting-keys", "horizon"),
        ({"state": {"stock": "0..2", "age": "0..10**9"}}, "too-large", '"age"'),
        ({"action": {"order": "0..10**10"}}, "too-large", '"order"'),
        ({"random": {"demand": "geometric(1e-9)"}}, "too-large", '"demand"'),
        ({"state": {"stock": "0..10**6"}, "action": {"order": "0..5000"}, "next": {}}, "too-large", '"stock"'),
        ({"reward": "-" * 500 + "1"}, "too-large", "nest"),
        ({"reward": "1+" * 3000 + "1"}, "too-large", "characters"),
    ],
)
def test_faults(changes, code, says):
    found = fault(rules({"cost": [1, 2]}, **changes))
    assert found.code == code and says in found.message


def test_a_fault_points_into_the_formula(write):
    text = 'discount = 0.5\n[rules]\nstate = { x = "0..1" }\nreward = """\n1 +\n  2 / x"""\n'
    assert fault(write("a.toml", text)).place == ("a.toml", 6, 3)


def test_definitions_that_double_at_every_level_stay_cheap():
    let = {f"v{level}": f"v{level - 1} + v{level - 1}" for level in range(1, 60)} | {"v0": "demand"}
    assert np.unique(spec_rl.load(rules(let=let, reward="v59")).model.reward).tolist() == [2.0**58]


def test_a_cap_below_every_outcome_is_the_only_one():
    spec = rules(action={}, next={}, random={"d": "poisson(3, max=-1)"}, reward="d")
    assert set(spec_rl.load(spec).model.reward) == {-1}


def test_a_rule_of_thumb_leaves_the_fault_of_rules_that_fail_in_every_state():
    rules = {"state": {"x": [0]}, "action": {"up": "0..1"}, "next": {"x": "x + up"}, "reward": 1, "policy": {"up": 0}}
    assert fault({"discount": 0.5, "rules": rules}).code == "out-of-range"
