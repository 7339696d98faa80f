"""Planning from a log."""

import numpy as np
import pytest

from benchmarks.trials import Process, solve
from spec_rl.output.wording import findings
from support import answer, episodes, fault

STEADY_AND_LUCKY = [[("s", "steady", 4 + index % 3)] for index in range(30)] + [[("s", "lucky", 50)]]


def test_an_action_that_was_lucky_once_is_recommended_only_without_caution():
    cautious, plain = (answer(episodes(*STEADY_AND_LUCKY), "optimal", cautious=flag) for flag in (True, False))
    assert (cautious["policy"], cautious["best_actions"], cautious["values"]) == (
        {"s": "steady"},
        {"s": ["steady"]},
        {"s": 5},
    )
    assert cautious["log"]["action_counts"] == {"s": {"lucky": 1, "steady": 30}}
    assert (plain["policy"], plain["values"], plain["error_bound"]) == ({"s": "lucky"}, {"s": 50}, None)


def test_of_two_well_tried_actions_the_noisy_one_must_win_by_its_error():
    log = [[("s", "calm", 5)]] * 200 + [[("s", "wild", 5.5 + sign * 20)] for sign in (-1, 1)] * 6
    assert answer(episodes(*log), "optimal")["policy"] == {"s": "calm"}


@pytest.mark.parametrize("method", ["optimal", "q-learning"])
def test_a_way_into_the_unknown_is_not_recommended_and_not_worth_zero(method, write):
    write("log.csv", "episode,state,action,reward,terminated\n1,s,leap,9,0\n1,fog,,,0\n2,s,walk,-1,1\n")
    found = answer({"discount": 0.9, "log": {"file": "log.csv"}}, method)
    assert found["values"] == {"s": -1, "fog": None}
    assert found["q"]["s"] == {"leap": None, "walk": -1}
    assert found["policy"] == {"s": "walk", "fog": None}


@pytest.mark.parametrize("method", ["optimal", "first-visit-mc", "td-lambda"])
def test_one_cut_in_the_unknown_among_many_endings_leaves_the_value_known(method, write):
    rows = "".join(f"{episode},s,0,0\n{episode},t,7,1\n" for episode in range(300))
    write("log.csv", f"episode,state,reward,terminated\n{rows}x,s,0,0\nx,fog,,0\n")
    assert answer({"discount": 1, "log": {"file": "log.csv"}}, method)["values"] == pytest.approx(
        {"s": 7, "t": 7, "fog": None}
    )


def test_a_horizon_needs_every_states_moves(write):
    write("log.csv", "episode,state,reward\n1,s,1\n1,fog,\n")
    assert (
        '"fog"'
        in fault({"discount": 1, "horizon": 3, "log": {"file": "log.csv", "ending": "truncated"}}, "optimal").message
    )


def trip(prize, path=(), rocks=5):
    climbs = [(state, "climb", 0) for state in ("valley", *path)]
    return [("valley", "rock", -1)] * rocks + climbs + [("top", "climb", prize)]


@pytest.mark.parametrize("count", [2, 8, 30])
def test_caution_keeps_a_rare_way_out(count):
    found = answer(episodes(*[trip(1000 + 50 * (e % 2), rocks=40) for e in range(count)], discount=0.99), "optimal")
    assert found["policy"]["valley"] == "climb" and found["values"]["valley"] == pytest.approx(0.99 * 1025)


def test_a_long_path_of_rare_states_is_no_veto():
    trips = [trip(1000 * (e % 4 > 0), [f"p{e}-{step}" for step in range(12)], rocks=1) for e in range(20)]
    found = answer(episodes(*trips, discount=0.99), "optimal")
    assert found["policy"]["valley"] == "climb" and found["values"]["valley"] == pytest.approx(0.99**13 * 750)


def test_a_risk_of_the_unknown_is_taken_when_its_worst_case_wins():
    log = [[("s", "leap", 0), ("t", "on", 100)]] * 36 + [[("s", "leap", 0), ("fog",)]] * 4 + [[("s", "walk", 1)]] * 40
    rows = [
        (e, *(*step, None, None)[:3], at == len(steps) - 1 and len(step) > 1)
        for e, steps in enumerate(log)
        for at, step in enumerate(steps)
    ]
    columns = dict(zip(("episode", "state", "action", "reward", "terminated"), map(list, zip(*rows))))
    assert solve(columns, {}, "optimal", 0.9).to_dict()["policy"]["s"] == "leap"


def test_a_loop_that_gains_only_by_luck_is_not_the_end_of_planning():
    log = [[("s", "again", 1), ("s", "stop", 2)]] * 3 + [[("s", "stop", 2)]] * 3
    assert answer(episodes(*log), "optimal")["policy"] == {"s": "stop"}
    assert fault(episodes(*log), "optimal", cautious=False).code == "no-finite-answer"
    assert fault(episodes(*log * 30), "optimal").code == "no-finite-answer"


def played(effect, seed=0, episodes=1500, ends=0.2, limit=999):
    rng = np.random.default_rng(seed)
    process = Process(rng, 20, 4, ends, effect=effect)
    return process, process.play(rng, np.full(episodes, limit))


@pytest.mark.parametrize("algorithm", ["optimal", "q-learning"])
def test_when_no_action_matters_the_claim_is_not_the_counted_one(algorithm):
    result = solve(played(effect=0)[1], {}, algorithm)
    low, high = result.start_interval
    assert low < 0 < high < result.off_policy.model_estimate + 0.2 and result.values.mean() > 0.4
    assert result.verdict == "cannot tell" and "nothing is shown to be better" in " ".join(findings(result))


def test_without_caution_the_claim_is_the_counted_optimum():
    result = solve(played(effect=0)[1], {}, "optimal", options={"cautious": False})
    assert result.start_value == pytest.approx(result.values.mean(), abs=0.02) and result.off_policy is None


@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_a_real_gain_is_shown_the_right_way_round(objective):
    process, columns = played(effect=1)
    result = solve(columns, {}, "optimal", objective=objective, policy="uniform")
    truth = process.value(np.eye(4)[result.policy])
    assert result.start_interval[0] < truth < result.start_interval[1]
    assert result.verdict == "better" and (result.off_policy.difference > 0) == (objective == "maximize")
    assert result.to_dict()["baseline"]["verdict"] == "worse"


@pytest.mark.parametrize("question", [{"horizon": 4}, {"criterion": "average"}])
def test_a_horizon_and_an_average_are_held_out_too(question):
    result = solve(played(effect=0, episodes=3, ends=0, limit=1500)[1], {}, "optimal", **question)
    low, high = result.start_interval
    assert low < 0 < high and result.off_policy.model_estimate > 0.08 and result.verdict == "cannot tell"


def test_a_recommendation_read_back_loses_nothing():
    _, columns = played(effect=0.2)
    chosen = solve(columns, {}, "optimal").to_dict()["policy"]
    assert solve(columns, {}, "optimal", policy=chosen).baseline.loss == 0
