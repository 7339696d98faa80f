import pytest
from hypothesis import given
from hypothesis import strategies as st

from spec_rl.testing import log_specs
from support import answer

METHODS = st.sampled_from(["first-visit-mc", "every-visit-mc"])


def naive_returns(spec, method):
    returns = {}
    for steps in spec["log"]["episodes"]:
        for time, step in enumerate(steps):
            if method == "every-visit-mc" or step["state"] not in [earlier["state"] for earlier in steps[:time]]:
                total = sum(spec["discount"] ** delay * later["reward"] for delay, later in enumerate(steps[time:]))
                returns.setdefault(step["state"], []).append(total)
    return returns


@given(log_specs(), METHODS)
def test_an_estimate_is_the_mean_of_its_returns_and_lies_between_them(spec, method):
    found = answer(spec, method)
    for state, returns in naive_returns(spec, method).items():
        assert found["values"][state] == pytest.approx(sum(returns) / len(returns), abs=1e-12)
        assert min(returns) - 1e-12 <= found["values"][state] <= max(returns) + 1e-12
        assert found["visits"][state] == len(returns)


@given(log_specs(repeats=False))
def test_first_visit_equals_every_visit_when_no_state_repeats(spec):
    assert answer(spec, "first-visit-mc")["values"] == pytest.approx(
        answer(spec, "every-visit-mc")["values"], abs=1e-12
    )


@given(log_specs(cuts=True), METHODS, st.randoms(use_true_random=False))
def test_the_order_of_episodes_does_not_matter(spec, method, random):
    before = answer(spec, method)
    random.shuffle(spec["log"]["episodes"])
    assert answer(spec, method)["values"] == pytest.approx(before["values"], abs=1e-9)


@given(log_specs(cuts=True, discounts=[0.5, 0.9]), METHODS)
def test_a_cut_return_is_completed_with_the_value_where_it_was_cut(spec, method):
    values = answer(spec, method)["values"]
    returns = {}
    for steps in spec["log"]["episodes"]:
        terms = [step.get("reward", values[step["state"]]) for step in steps]
        states = [step["state"] for step in steps if "reward" in step]
        for time, state in enumerate(states):
            if method == "every-visit-mc" or state not in states[:time]:
                returns.setdefault(state, []).append(sum(spec["discount"] ** k * r for k, r in enumerate(terms[time:])))
    assert values == pytest.approx({state: sum(found) / len(found) for state, found in returns.items()}, abs=1e-9)
