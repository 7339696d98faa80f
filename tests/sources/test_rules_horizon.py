"""Formulas that fail only where the horizon has run out."""

from dataclasses import replace

import pytest

import spec_rl
from support import answer, fault

DIE = [0.1, 0.2, 0.5]
RULES = {
    "state": {"year": "0..3", "alive": "0..1"},
    "action": {"care": "0..1"},
    "random": {"dies": "bernoulli(die[year] / (1 + care))"},
    "next": {"year": "year + 1", "alive": "1 - dies"},
    "reward": "1 - care",
    "terminal": "not alive",
    "final_value": "10 * year",
    "start": {"year": 0, "alive": 1},
}


def life(horizon=3, **changes):
    return {"discount": 1, "horizon": horizon, "parameters": {"die": DIE}, "rules": RULES | changes}


def worth(year, left, cares=(0, 1)):
    if not left:
        return 10 * year
    return max(1 - care + (1 - DIE[year] / (1 + care)) * worth(year + 1, left - 1, cares) for care in cares)


@pytest.mark.parametrize("horizon", [1, 2, 3])
def test_values_are_right_where_they_are_known_and_absent_elsewhere(horizon):
    found = answer(life(horizon))
    assert found["start_value"] == pytest.approx(worth(0, horizon))
    for stage, table in enumerate(found["stages"]):
        for year in range(4):
            value, action = (table[part][f"year={year},alive=1"] for part in ("values", "policy"))
            if year + horizon - stage <= 3:
                assert value == pytest.approx(worth(year, horizon - stage)) and action
            else:
                assert value is None and action is None


def test_nothing_else_shows_a_figure_that_rests_on_a_gap():
    result = spec_rl.solve(replace(spec_rl.load(life(policy={"care": "die[year] > 1"})), trace=True))
    found = result.to_dict()
    assert found["baseline"]["start_value"] == pytest.approx(worth(0, 3, cares=[0]))
    assert found["baseline"]["values"]["year=1,alive=1"] is None
    assert set(found["q"]["year=1,alive=1"].values()) == {None} and list(found["best_actions"]) == ["year=0,alive=1"]
    assert [(line["stage"], int(line["state"][5])) for line in found["trace"]] == [
        (left, year) for left in (1, 2, 3) for year in range(4 - left)
    ]


def test_a_longer_horizon_reports_the_fault_however_it_is_set():
    assert "entry 3" in fault(life(4)).message
    problem = spec_rl.load(life())
    for horizon in (4, None):
        with pytest.raises(spec_rl.SpecError, match="entry 3"):
            replace(problem, horizon=horizon)
    assert spec_rl.solve(replace(problem, horizon=2)).start_value == pytest.approx(worth(0, 2))


def test_steps_are_counted_alike_when_rows_are_shared():
    spec = life(action={"care": "0..1", "idle": "0..9"})
    assert spec_rl.load(spec).model.outcomes.row is not None
    assert answer(spec)["stages"] and answer(spec)["values"]["year=1,alive=1"] is None
    assert "entry 3" in fault(spec | {"horizon": 4}).message


def test_the_policy_formula_is_not_tested_there_either():
    spec = life(random={"dies": "bernoulli(0.5)"}, next={"year": "min(year + 1, 3)"}, policy={"care": "die[year] > 1"})
    assert answer(spec)["baseline"]["start_value"] == pytest.approx(33)
    assert "entry 3" in fault(spec | {"horizon": 4}).message


@pytest.mark.parametrize("changes", [{"final_value": "die[year]"}, {"terminal": "not alive or die[year] > 1"}])
def test_what_decides_the_final_value_is_still_tested(changes):
    assert fault(life(**changes)).code == "undefined-value"


def test_a_result_with_unknown_actions_can_be_evaluated():
    problem = spec_rl.load(life())
    again = spec_rl.solve(replace(problem, policy=spec_rl.solve(problem)), "policy-evaluation")
    assert again.start_value == pytest.approx(worth(0, 3))
