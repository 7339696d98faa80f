"""Any log, in any form, under any question: an answer that is consistent with itself, or a refusal."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spec_rl
from benchmarks.trials import Process, solve
from spec_rl.output.wording import findings

QUESTIONS = [{"discount": 0.9}, {}, {"discount": 0}, {"horizon": 3}, {"criterion": "average"}]
PLANNERS = ["optimal", "policy-evaluation"]
SAMPLERS = ["first-visit-mc", "every-visit-mc", "doubly-robust", "importance-sampling", "q-learning", "sarsa"]


@st.composite
def asked(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    process = Process(rng, draw(st.sampled_from([1, 3, 30])), draw(st.integers(1, 3)), draw(st.sampled_from([0, 0.3])))
    limits = rng.integers(1, draw(st.sampled_from([2, 5, 80])), draw(st.sampled_from([1, 3, 12, 60])))
    columns = process.play(rng, limits)
    columns["reward"] = draw(st.sampled_from([np.positive, np.zeros_like, np.ones_like, np.sign]))(columns["reward"])
    columns["propensity"] = columns["propensity"] * (
        rng.uniform(0.5, 1, len(columns["step"])) if draw(st.booleans()) else 1
    )
    if draw(st.booleans()):
        del columns["next_state"]
    question = draw(st.sampled_from(QUESTIONS))
    algorithms = PLANNERS + (SAMPLERS if question.get("discount", 1) < 1 else SAMPLERS[:4] * (not question))
    return columns, {
        "algorithm": draw(st.sampled_from(algorithms)),
        "policy": draw(st.sampled_from([None, "uniform"])),
    } | question


def answered(columns, question):
    try:
        return solve(columns, {}, **question)
    except spec_rl.PluginError:
        raise
    except spec_rl.SpecError:
        return None


@given(asked())
def test_an_interval_holds_its_estimate_and_a_missing_one_has_a_reason(case):
    if (result := answered(*case)) is None:
        return
    headline = result.start_value if result.gain is None else result.gain
    assert findings(result) and result.to_dict()["error_bound"] is None
    if result.start_interval is not None:
        low, high = result.start_interval
        assert low <= high and np.isfinite(headline)
        assert low - 1e-5 <= headline <= high + 1e-5 or result.off_policy is not None
    elif result.intervals is not None or result.off_policy is not None:
        assert result.diagnostics or result.to_dict()["log"]["notes"]


@given(asked())
def test_costs_are_rewards_the_other_way_round(case):
    columns, question = case
    gains = answered(columns, question)
    costs = answered(columns | {"reward": -columns["reward"]}, question | {"objective": "minimize"})
    if gains is None or costs is None:
        assert gains is costs
        return
    assert costs.verdict == gains.verdict and np.array_equal(costs.policy, gains.policy)
    assert costs.values == pytest.approx(-gains.values, nan_ok=True)
    assert costs.start_interval == (
        gains.start_interval and pytest.approx([-end for end in gains.start_interval[::-1]])
    )
