import pytest

import spec_rl
from support import answer, codes, episodes, fault

LOG = [[("a", "x", 1, 0.5), ("b", "y", 2, 0.25)], [("a", "y", 3, 0.5)], [("a", "x", 0, 0.5), ("b", "x", 4, 0.75)]]
POLICY = {"a": {"x": 0.75, "y": 0.25}, "b": {"x": 0.5, "y": 0.5}}
methods = pytest.mark.parametrize("method", ["importance-sampling", "doubly-robust"])


def test_ordinary_importance_sampling_is_per_decision():
    found = answer(episodes(*LOG, discount=0.5, policy=POLICY), "importance-sampling", weighted=False)
    assert found["start_value"] == pytest.approx((1.5 * 1 + 0.5 * 3 * 2 + 0.5 * 3 + 0.5 * 1 * 4) / 3)


def test_weighted_importance_sampling_keeps_finished_episodes_in_the_normaliser():
    found = answer(episodes(*LOG, discount=0.5, policy=POLICY), "importance-sampling")
    assert found["start_value"] == pytest.approx((1.5 + 1.5) / 3.5 + 0.5 * (3 * 2 + 1 * 4) / (3 + 0.5 + 1))
    assert found["log"]["off_policy"]["effective_sample_size"] == pytest.approx(4.5**2 / (9 + 0.25 + 1))


@methods
def test_the_logged_policy_is_compared_and_a_small_sample_gets_no_interval(method):
    result = spec_rl.solve(episodes(*LOG, policy=POLICY), method)
    assert result.off_policy.logged_value == pytest.approx(10 / 3)
    assert result.off_policy.difference == pytest.approx(result.start_value - 10 / 3)
    assert result.start_interval is None and "few-effective-episodes" in codes(result.diagnostics)


def test_doubly_robust_is_exact_when_the_model_is():
    log = [[("a", "x", 1, 0.5), ("b", "x", 5, 1)]] * 30 + [[("a", "y", 2, 0.5)]] * 50
    assert answer(episodes(*log, policy={"a": "x"}))["values"] == pytest.approx({"a": 6, "b": 5})


@methods
@pytest.mark.parametrize("policy", ["new", {"old": 0.5, "new": 0.5}])
def test_an_action_that_the_log_would_never_try_makes_the_value_unknown(method, policy):
    found = answer(episodes(*[[("s", "old", 1, 1)]] * 5, policy={"s": policy}), method)
    assert found["start_value"] is None and found["values"] == {"s": None}
    assert found["log"]["off_policy"]["untried_share"] == (1 if policy == "new" else 0.5)


def test_propensities_are_needed_unless_they_may_be_counted():
    spec = episodes(*[[("s", "x", 4)]] * 3, [("s", "y", 8)], policy={"s": "y"})
    assert fault(spec).code == "missing-propensity"
    assert answer(spec, "importance-sampling", weighted=False, propensity="estimate")["start_value"] == pytest.approx(8)


def test_a_propensity_of_zero_is_refused():
    assert "propensity" in fault(episodes([("s", "x", 1, 0)], policy="uniform")).message
