import numpy as np
import pytest

import spec_rl
from benchmarks.trials import Process, solve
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


def split_test(new, chance=0.5, **settings):
    log = [[("s", "old", int(e % 10 == 0), 0.5)] for e in range(500)]
    log += [[("s", "new", int(e % 10 < new), chance)] for e in range(500)]
    return episodes(*log, policy={"s": "new"}, **settings)


@pytest.mark.parametrize("method", ["importance-sampling", "doubly-robust", "policy-evaluation"])
@pytest.mark.parametrize(
    ("new", "objective", "verdict"),
    [(3, "maximize", "better"), (3, "minimize", "worse"), (0, "minimize", "better"), (1, "maximize", "cannot tell")],
)
def test_a_comparison_ends_in_a_verdict(method, new, objective, verdict):
    assert answer(split_test(new, objective=objective), method)["log"]["off_policy"]["verdict"] == verdict


def test_propensities_that_contradict_the_log_are_not_used():
    weighted, robust = (
        spec_rl.solve(split_test(3, chance=0.2), name) for name in ("importance-sampling", "doubly-robust")
    )
    assert codes(weighted.diagnostics) == codes(robust.diagnostics) == ["wrong-propensities"]
    assert np.isnan(weighted.start_value) and robust.start_value == pytest.approx(0.3)


def test_on_long_episodes_weights_give_nothing_and_the_counted_model_stands_in():
    rng = np.random.default_rng(0)
    process = Process(rng, 3, 2, 0.1)
    columns, policy = process.play(rng, np.full(2000, 999)), dict.fromkeys(range(3), 1)
    weighted, robust = (solve(columns, {}, name, policy=policy) for name in ("importance-sampling", "doubly-robust"))
    assert np.isnan(weighted.start_value) and codes(weighted.diagnostics) == ["few-effective-episodes"]
    assert robust.start_interval[0] < process.value(np.eye(2)[[1, 1, 1]]) < robust.start_interval[1]
    assert robust.off_policy.basis == "counted" and robust.assumptions.markov == "passed"


@methods
def test_the_logging_policy_has_a_value_although_a_rare_action_never_came_up(method):
    log = [[("s", "usual", e % 3, 0.992)] * 5 for e in range(40)] + [[("t", "rare", 0, 1)]]
    found = answer(episodes(*log, policy={"s": {"usual": 0.992, "rare": 0.008}}), method)
    assert found["start_value"] == pytest.approx(found["log"]["off_policy"]["logged_value"], rel=0.05)


def test_an_action_with_everyday_noise_may_still_have_been_spared_a_rare_disaster():
    log = [[("s", "new", e % 7, 0.2)] for e in range(50)] + [[("s", "old", e % 7, 0.8)] for e in range(196)]
    found = answer(episodes(*log, *[[("s", "old", 1000, 0.8)]] * 4, policy={"s": "new"}, objective="minimize"))
    assert found["log"]["off_policy"]["verdict"] == "cannot tell" and found["start_interval"][1] > 20
