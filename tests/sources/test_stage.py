"""Rules that read `stage`, against a naive recursion."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import spec_rl
from support import answer, fault, run

PRICE, SELLS = [3, 1, 4, 1.5], [0.5, 0.9, 0.2, 0.7]
RULES = {
    "state": {"stock": "0..2", "shop": ["open", "shut"]},
    "action": {"order": "0..2 - stock"},
    "allowed": "order == 0 or stage != 2",
    "random": {"sold": "bernoulli(sells[stage] * (stock + order > 0))", "shuts": "bernoulli(0.1)"},
    "next": {"stock": "stock + order - sold", "shop": "'shut' if shuts else 'open'"},
    "reward": "5 * sold - price[stage] * order",
    "terminal": "shop == 'shut'",
    "final_value": "stock * stage / 8",
}


def shop(objective="maximize", **rules):
    parameters = {"price": PRICE, "sells": SELLS}
    return {"discount": 0.9, "horizon": 4, "objective": objective, "parameters": parameters, "rules": RULES | rules}


@cache
def worth(stage, stock, pick):
    """`pick` makes one figure of the Q-values of the orders that are allowed."""
    if stage == 4:
        return stock / 2

    def q(order):
        sale = SELLS[stage] * (stock + order > 0)
        ahead = sum(
            chance * worth(stage + 1, stock + order - sold, pick)
            for sold, chance in enumerate([1 - sale, sale])
            if chance
        )
        return 5 * sale - PRICE[stage] * order + 0.9 * 0.9 * ahead

    return pick([q(order) for order in range(1 if stage == 2 else 3 - stock)])


def last(figures):
    return figures[-1]


@pytest.mark.parametrize("start", [None, {"stock": 1, "shop": "open"}])
@pytest.mark.parametrize(("objective", "pick"), [("maximize", max), ("minimize", min)])
def test_every_stage_has_its_values(objective, pick, start):
    result = spec_rl.solve(shop(objective, start=start))
    found, stocks = result.to_dict(), [1] if start else range(3)
    for stage, table in enumerate(found["stages"]):
        truth = {
            f"stock={stock},shop={name}": worth(stage, stock, pick) * (name == "open")
            for stock in range(3)
            for name in ("open", "shut")
        }
        assert table["values"] == pytest.approx(truth, abs=result.error_bound + 1e-14)
    assert result.start_value == pytest.approx(np.mean([worth(0, stock, pick) for stock in stocks]))
    assert set(found["stages"][2]["policy"].values()) - {None} == {"order=0"} and not result.diagnostics


def test_policies_follow_the_stage(write):
    filling = shop(policy={"order": "(2 - stock) * (stage != 2)"})
    assert answer(filling)["baseline"]["values"]["stock=0,shop=open"] == pytest.approx(worth(0, 0, last))
    assert answer(shop() | {"policy": "uniform"})["values"]["stock=0,shop=open"] == pytest.approx(worth(0, 0, np.mean))
    best = spec_rl.solve(shop())
    assert spec_rl.solve(shop() | {"policy": best}).values == pytest.approx(best.values)
    always = {f"stock={stock},shop=open": f"order={2 - stock}" for stock in range(3)}
    assert "stage=2" in fault(shop() | {"policy": always}).message


def test_a_saved_policy_reads_back(write):
    import json

    spec = write("shop.json", json.dumps(shop()))
    assert run("solve", spec, "--output", "best.csv").exit_code == 0
    assert answer(shop() | {"policy": "best.csv"})["values"]["stock=0,shop=open"] == pytest.approx(worth(0, 0, max))


def test_the_rules_need_only_cover_what_the_start_reaches():
    rules = {"state": {"x": "0..3"}, "next": {"x": "x + 1"}, "reward": "stage * x"}
    assert fault({"discount": 1, "horizon": 3, "rules": rules}).code == "out-of-range"
    found = answer({"discount": 1, "horizon": 3, "rules": rules | {"start": {"x": 0}}})
    assert (found["start_value"], found["values"]["x=1"], found["stages"][1]["values"]["x=1"]) == (5, None, 5)


def test_what_cannot_follow_the_stage_is_refused():
    assert "entry 4" in fault(shop() | {"horizon": 5}).message
    assert "`horizon`" in fault({"discount": 0.9, "rules": {"state": {"x": "0..1"}, "reward": "stage"}}).message
    with pytest.raises(spec_rl.SpecError, match="Load them again"):
        replace(spec_rl.load(shop()), horizon=3)


def test_a_specs_own_stage_keeps_its_meaning():
    spec = {
        "discount": 1,
        "horizon": 2,
        "parameters": {"stage": 7},
        "rules": {"state": {"x": "0..0"}, "reward": "stage"},
    }
    assert spec_rl.solve(spec).start_value == 14


def test_a_real_variable_and_a_drawn_start():
    rules = {
        "state": {"level": {"from": 0, "to": 4, "points": 5}},
        "next": {"level": "level / 2"},
        "reward": "level * (stage + 1)",
        "start": {"level": "uniform(1, 4)"},
    }
    assert spec_rl.solve({"discount": 1, "horizon": 3, "rules": rules}).start_value == pytest.approx(
        2.5 * (1 + 1 + 0.75)
    )
