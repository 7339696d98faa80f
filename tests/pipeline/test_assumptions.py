import numpy as np
import pytest

import spec_rl
from benchmarks.trials import Process, rows_of, solve
from support import answer, codes, episodes


def subscribers(churn, seed=0, **settings):
    rng = np.random.default_rng(seed)
    life, window = rng.geometric(rng.choice(churn, 3000)), rng.integers(1, 13, 3000)
    episode, step = rows_of(np.minimum(life, window))
    columns = {"episode": episode, "state": 0 * step, "reward": 10 + 0 * step, "terminated": step == life[episode] - 1}
    return solve(columns, {}, **settings), len(step) * 10 / 3000


@pytest.mark.parametrize("objective", ["maximize", "minimize"])
def test_the_extrapolated_share_is_what_was_not_observed(objective):
    result, observed = subscribers([0.05], objective=objective)
    found = result.to_dict()["log"]
    assert found["observed_value"] == pytest.approx(observed)
    assert found["extrapolated_share"] == pytest.approx(1 - observed / result.start_value)
    assert found["markov"] == "passed" and result.start_interval and not result.diagnostics


def test_a_log_too_small_to_test_does_not_pass():
    assert answer(episodes("a+1 -> a+1 -> a", "a+2", discount=0.9), "optimal")["log"]["markov"] == "untested"


def test_whole_episodes_extrapolate_nothing_and_need_no_markov_state():
    found = answer(episodes("a+1 -> b+2", "a+4"))["log"]
    assert (found["observed_value"], found["extrapolated_share"], found["markov"]) == (3.5, 0, None)


@pytest.mark.parametrize("algorithm", ["first-visit-mc", "every-visit-mc", "policy-evaluation", "td-lambda"])
def test_a_state_that_is_not_markov_gets_no_interval(algorithm):
    result, _ = subscribers([0.02, 0.3], algorithm=algorithm)
    assert "not-markov" in codes(result.diagnostics) and result.to_dict()["log"]["markov"] == "failed"
    assert result.start_interval is None and (result.intervals is None or np.isnan(result.intervals).all())


def test_a_recommendation_is_tested_even_on_whole_episodes():
    """A coupon adds 2 now and takes 3 off the next step, and the state does not remember it."""
    columns = Process(np.random.default_rng(0), 1, 2, 0.2).play(np.random.default_rng(1), np.full(2000, 99))
    columns = {role: column[np.argsort(columns["episode"], kind="stable")] for role, column in columns.items()}
    columns["reward"] = 2 * columns["action"] - 3 * np.roll(columns["action"], 1) * (columns["step"] > 0)
    result = solve(columns, {}, "optimal")
    assert result.verdict == "cannot tell" and "previous" in result.diagnostics[0].message


def test_a_few_amounts_among_many_zeros_give_no_interval_unless_they_are_fixed():
    for amounts, given in (([30, 5, 80], False), ([30, 30, 30], True)):
        result = solve({"state": [0] * 100, "reward": amounts + [0] * 97}, {"one_step": True})
        assert (result.start_interval is not None, codes(result.diagnostics)) == (given, ["no-interval"] * (not given))


@pytest.mark.parametrize(
    ("returns", "least", "most"), [([0] * 20 + [7, 90, 3, 3, 12], 0, None), ([5] * 8 + [1], None, 5)]
)
def test_an_interval_stays_within_what_is_possible(returns, least, most):
    for objective in ("maximize", "minimize"):
        low, high = answer(episodes(*(f"a+{one}" for one in returns), objective=objective))["start_interval"]
        assert low == least or high == most


def test_a_start_value_unlike_the_episodes_own_returns_gets_no_interval():
    rng = np.random.default_rng(0)
    episodes = [f"A+{rng.integers(3)} -> end" if index % 2 else "B+0 -> A+10 -> end" for index in range(400)]
    result = spec_rl.solve({"discount": 1, "log": {"episodes": episodes}})
    assert result.start_interval is None and "not-markov" in [one.code for one in result.diagnostics]
