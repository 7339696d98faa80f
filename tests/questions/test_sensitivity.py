import pytest
import tomli_w
from scipy.stats import poisson

import spec_rl
from support import SPECS, refusal, run, run_json


@pytest.fixture
def stall(stall):
    """Each day the first loaf earns 2.25 - cost, and the second 1.5 - cost."""
    return stall | {"uncertainty": {"cost": "between(1, 2)"}}


def test_each_parameter_alone(stall):
    stall["parameters"] |= {"oven": 2, "price": {"bread": 3}, "twice": "2 * oven", "nothing": 0}
    stall["rules"] |= {"state": {"day": "0..twice / 2 - 2 + nothing"}, "reward": "price['bread'] * sold - cost * bake"}
    found = spec_rl.sensitivity(stall, draws=0)
    ends = {one.name: (one.low.at, one.high.at, round(one.swing, 9)) for one in found.parameters}
    assert ends == {"cost": (1.025, 1.975, 2.95), "price.bread": (2.7, 3.3, 1.5), "oven": (1.8, 3, 0)}
    assert list(ends) == ["cost", "price.bread", "oven"] and found.parameters[0].high.changes == {"day=0": ["bake=1"]}
    assert found.parameters[2].low.fault and set(found.not_moved) == {"twice", "nothing"}


@pytest.mark.parametrize("named", [False, True])
def test_joint_draws(stall, named):
    draws = spec_rl.sensitivity(
        stall | {"policies": {"one": {"bake": 1}, "two": {"bake": 2}} if named else {}}, draws=100
    ).draws
    assert draws.value["mean"] == pytest.approx(1.75, abs=0.01) and draws.decision_holds == pytest.approx(
        0.5, abs=0.011
    )
    assert draws.perfect_information == pytest.approx(0.25, abs=0.01) and draws.is_upper_bound != named
    assert not named or draws.policies["two"]["share_best"] == pytest.approx(0.5, abs=0.011)


def test_draws_are_the_same_on_workers(write, stall):
    write("s.toml", tomli_w.dumps(stall))
    assert run_json("sensitivity", "s.toml", "--draws", 6) == run_json(
        "sensitivity", "s.toml", "--draws", 6, "--jobs", 2
    )


def test_break_even(stall):
    changes = spec_rl.sensitivity(stall, break_even="cost=0..3").break_even.changes
    assert [(one.at, one.before, one.after) for one in changes] == [
        (pytest.approx(1.5), ["bake=2"], ["bake=1"]),
        (pytest.approx(2.25), ["bake=1"], ["bake=0"]),
    ]
    named = stall | {"policies": {"shut": {"bake": 0}, "full": {"bake": 2}}}
    assert spec_rl.sensitivity(named, break_even=("cost", 0, 3)).break_even.at == pytest.approx(1.875)


def test_break_even_of_a_count(stall):
    stall["parameters"]["days"] = 2
    stall["rules"] |= {"state": {"owned": "0..1"}, "action": {"bake": "0..1"}, "next": {"owned": "max(owned, bake)"}}
    stall["rules"] |= {"reward": "owned * cost - 5.5 * bake", "start": {"owned": 0}}
    assert spec_rl.sensitivity(stall | {"horizon": "days", "measures": {}}, break_even="days=1..40").break_even.at == 7


def test_a_range_with_no_change_is_located(write, stall):
    write("s.toml", tomli_w.dumps(stall))
    finished = run("sensitivity", "s.toml", "--break-even", "cost=0..1")
    assert finished.exit_code == 1 and "s.toml:5:" in finished.output and "bake=2" in finished.output


@pytest.mark.parametrize(
    ("uncertainty", "words"),
    [
        ({"cost": "uniform(1, 2)"}, "between(low, high)"),
        ({"cost": "normal(1, 2, step=1)"}, "no `step`"),
        ({"cost": "normal(1, -2)"}, "an sd from 0 up"),
        ({"cost": 3}, "continuous draw"),
        ({"costs": "normal(1, 2)"}, 'Did you mean "cost"'),
    ],
)
def test_bad_uncertainty_fails_validation(stall, uncertainty, words):
    with pytest.raises(spec_rl.SpecError, match=words.replace("(", r"\(").replace(")", r"\)")):
        spec_rl.load(stall | {"uncertainty": uncertainty})


def test_a_draw_that_the_spec_refuses_stops_it(stall):
    stall["rules"]["random"]["rain"] = "bernoulli(cost / 1.5)"
    assert "in the draw with cost = 1." in refusal(spec_rl.sensitivity, stall, draws=20).message


def test_bad_requests(stall):
    assert refusal(spec_rl.sensitivity, stall | {"uncertainty": {}}, draws=5).code == "missing-key"
    assert (
        refusal(spec_rl.sensitivity, stall, draws=10**7).code
        == refusal(spec_rl.sensitivity, stall, break_even="cost=3").code
        == "invalid-value"
    )
    assert refusal(spec_rl.sensitivity, stall, break_even="coast=0..1").code == "unknown-name"


def test_long_work_moves_to_every_core_and_gives_the_same_answer(monkeypatch):
    monkeypatch.setattr("spec_rl.pipeline.workers.WORTH_PROCESSES", 0)
    answers = [spec_rl.sensitivity(SPECS / "spare-parts.toml", draws=6, jobs=jobs).to_dict() for jobs in (1, None)]
    assert answers[0] == answers[1]


def test_a_tail_that_decides_the_answer_is_kept_in_every_run():
    rules = {"state": {"lost": "0..1"}, "random": {"hits": "poisson(rate)"}, "next": {"lost": 1}, "terminal": "lost"}
    rules |= {"reward": "hits >= 16", "start": {"lost": 0}}
    (swing,) = spec_rl.sensitivity({"discount": 1, "parameters": {"rate": 1.0}, "rules": rules}).parameters
    assert swing.high.point.value == pytest.approx(poisson.sf(15, 1.1), rel=1e-6, abs=0)
