"""What a teacher asks of the learners and planners, and the conclusions of the textbook's figures."""

import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import spec_rl
from support import ROOMS, SPECS, answer, codes, episodes, fault, model, run

ARMS = model(*[("s", arm, "end", 1, reward) for arm, reward in zip("abc", (0, 1, 2))], discount=1, terminal=["end"])
CORRIDOR = model(
    *[("A", "on", "B", 1, 0), ("A", "quit", "out", 1, 0.5), ("B", "on", "out", 1, 1), ("B", "back", "A", 1, -1)],
    discount=1,
    terminal=["out"],
    policy={"A": "quit", "B": "back"},
)


def curves(name):
    return [result.curve.by_episode() for result in spec_rl.run(SPECS / f"{name}.toml")]


def pulls(**options):
    return [line["action"] for line in answer(ARMS, "q-learning", learning_rate=1, trace=True, **options)["trace"]]


def test_the_gridworlds_sweeps():
    top_rows = [result.values[:4] for result in spec_rl.run(SPECS / "gridworld-sweeps.toml")]
    book = [[0, -1, -1, -1], [0, -1.7, -2, -2], [0, -2.4, -2.9, -3], [0, -6.1, -8.4, -9], [0, -14, -20, -22]]
    assert np.array(top_rows) == pytest.approx(np.array(book), abs=0.051)
    assert "-14 -18 -20 -20\n" in run("solve", SPECS / "gridworld-sweeps.toml").stdout


def test_td_beats_monte_carlo_on_the_random_walk():
    errors = np.array([curve["rms_error"][[24, 49, 99]] for curve in curves("random-walk")])
    assert (errors[:2].max(axis=0) < errors[2:].min(axis=0)).all()


def test_double_q_learning_has_no_maximisation_bias():
    single, double = (curve["steps"] - 1 for curve in curves("maximisation-bias"))
    assert single.max() > 0.8 > 0.6 > double.max()
    assert single[-50:].mean() > double[-50:].mean() > 0.05


def test_a_few_steps_are_best():
    least = {}
    for result in spec_rl.run(SPECS / "n-step-walk.toml"):
        steps = result.options["steps"]
        least[steps] = min(least.get(steps, math.inf), result.curve.rms_error.mean())
    assert min(least, key=least.get) == 4 and least[4] < 0.8 * min(least[1], least[64])


def test_planning_saves_episodes():
    none, some, much = (np.argmax(curve["steps"] < 25) + 1 for curve in curves("dyna-maze"))
    assert much <= 3 < some <= 6 < 20 < none


def test_ucb_earns_more_than_epsilon_greedy():
    greedy, ucb = (curve["reward"] for curve in curves("bandit"))
    assert ucb[100:].mean() > greedy[100:].mean() + 0.05
    assert ucb[10] > max(ucb[9], ucb[12])  # the spike, once every arm has been tried


def test_softmax_chooses_by_boltzmanns_law():
    counts, weights = Counter(pulls(exploration="softmax", temperature=2, episodes=10_000)), np.exp([0, 0.5, 1])
    assert [counts[arm] / 10_000 for arm in "abc"] == pytest.approx(weights / weights.sum(), abs=0.015)


def test_ucb_is_the_textbook_loop():
    taken = pulls(exploration="ucb", bonus=2, episodes=60)
    assert set(taken[:3]) == set("abc")
    for time in range(3, 60):
        bounds = [
            worth + 2 * math.sqrt(math.log(time + 1) / taken[:time].count(arm)) for worth, arm in enumerate("abc")
        ]
        assert taken[time] == "abc"[np.argmax(bounds)]


def test_exploration_follows_its_formula():
    taken = pulls(epsilon="episode <= 50", episodes=100)
    assert (set(taken[:50]), set(taken[50:])) == (set("abc"), {"c"})


def test_dyna_plans_a_reward_back_along_one_path():
    found = answer(CORRIDOR, "dyna-q", planning_steps=50, learning_rate=1, replay=[["A", "B", "out"]])
    assert found["q"]["A"]["on"] == 1


@pytest.mark.parametrize("method", ["mc-control", "sarsa-lambda"])
def test_taxi_needs_no_tuning(method, tmp_path):
    run("import", "Taxi-v4", "-o", tmp_path / "a.toml", "--discount", 1)
    assert spec_rl.solve(tmp_path / "a.toml", method).grade.policy_loss < 0.1


def test_policy_iteration_round_by_round():
    first, second, last = (answer(CORRIDOR, "policy-iteration", sweeps=rounds) for rounds in (1, 2, 3))
    assert (first["values"]["B"], first["policy"]) == (-0.5, {"A": "quit", "B": "on"})
    assert (second["values"]["A"], second["policy"]) == (0.5, {"A": "on", "B": "on"})
    assert [one["error_bound"] for one in (first, second, last)] == pytest.approx([1.5, 0.5, 0], abs=1e-9)
    assert ["unfinished" in (one["findings"] or {}) for one in (first, second, last)] == [True, True, False]


def test_the_first_of_many_runs_is_the_single_run():
    options = {"episodes": 40, "learning_rate": 0.5, "epsilon": 0.2, "starts": "start"}
    one, many = (spec_rl.solve(ROOMS, "sarsa", runs=runs, **options) for runs in (1, 5))
    assert np.array_equal(one.q, many.q) and many.curve.margins["steps"].any()


def test_saved_curves_have_each_episodes_mean_and_band(write):
    settings = ("episodes=20", "epsilon=1", "learning_rate=1", "runs=400")
    spec = write("arms.json", json.dumps(ARMS))
    run("solve", spec, "-a", "q-learning", *(f"--set=algorithm.{one}" for one in settings), "--curves", "curves.csv")
    table = pl.read_csv("curves.csv")
    assert table["episode"].to_list() == list(range(1, 21)) and set(table["steps"]) == {1}
    assert table["reward"].mean() == pytest.approx(1, abs=0.03)
    assert (table["reward_high"] - table["reward"]).mean() == pytest.approx(1.96 * math.sqrt(2 / 3 / 400), rel=0.03)
    assert table["rms_error"][0] == pytest.approx(1, abs=0.15) and table["rms_error"][-1] < 0.02


def test_a_long_curve_is_bucketed_and_loses_no_episode():
    curve = spec_rl.solve(ARMS, "q-learning", episodes=25_001, curves=True).curve
    assert len(curve.reward) <= 10_000 and curve.episodes.sum() == 25_001


def test_a_planner_has_no_curves(write):
    finished = run("solve", ROOMS, "-a", "optimal", "--curves", "curves.csv")
    assert finished.exit_code and "no curves" in finished.stderr and not Path("curves.csv").exists()


@pytest.mark.parametrize(
    ("spec", "method", "options", "code"),
    [
        (ARMS, "q-learning", {"learning_rate": "2 / n"}, "invalid-value"),
        (ARMS, "q-learning", {"epsilon": "1 / t"}, "unknown-name"),
        ({**ARMS, "parameters": {"n": 3}}, "q-learning", {"learning_rate": "1 / n"}, "invalid-name"),
        ({**ARMS, "horizon": 2}, "value-iteration", {"sweeps": 1}, "unsupported"),
        (episodes([("A", "on", 1), ("B", "on", 2)]), "policy-evaluation", {"sweeps": 1}, "unsupported"),
    ],
)
def test_what_cannot_be_done_is_refused(spec, method, options, code):
    assert fault(spec, method, **options).code == code


STUCK = model(
    *[("A", "stay", "A", 1, -1), ("A", "go", "B", 1, -1), ("B", "go", "T", 1, -1)],
    discount=1,
    terminal=["T"],
    policy={"A": "stay", "B": "go"},
)


def test_a_round_on_a_policy_that_never_ends_claims_no_distance():
    found = answer(STUCK, "policy-iteration", sweeps=1, trace=True)
    assert found["error_bound"] is None and "V(A) is not finite" in found["trace"][0]["text"]


def test_a_policy_that_never_ends_is_blamed_and_keeps_its_other_values():
    started = {**STUCK, "model": {**STUCK["model"], "start": "A"}}
    assert "under the policy" in fault(started, "policy-evaluation").message
    assert answer(started, "policy-iteration")["baseline"]["values"] == {"A": None, "B": -1, "T": 0}


@pytest.mark.parametrize(("epsilon", "warned"), [("max(0.3, 0.9 ** episode)", True), ("0.99 ** episode", False)])
def test_exploration_that_never_fades_is_in_the_values(epsilon, warned):
    found = spec_rl.solve(CORRIDOR, "sarsa", epsilon=epsilon, episodes=1000)
    assert ("on-policy-values" in codes(found.diagnostics)) == warned


def test_a_textbooks_symbol_points_to_its_key():
    assert '"learning_rate"?' in fault(ARMS, "sarsa", alpha=0.1).message
    assert "value-iteration" in run("solve", ROOMS, "--set", "algorithm.sweeps=2").stderr
