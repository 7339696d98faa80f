"""Planning from a log."""

import pytest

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
