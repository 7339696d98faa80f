"""`explain`, `forecast`, `simulate` and `export`, on models."""

import math

import numpy as np
import polars as pl
import pytest
import tomli_w
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import spsolve

import spec_rl
from spec_rl.exact.occupancy import discounted_visits
from support import ROOMS, SPECS, model, refusal, run, run_json


@pytest.mark.parametrize("stage", ["0", "0 * stage"])
def test_explain_at_a_stage(stall, stage):
    stall["rules"] |= {"reward": f"3 * sold - cost * bake + {stage}", "final_value": 10}
    first, last = (spec_rl.explain(stall, "0", stage=number).actions for number in (0, 1))
    assert list(first) == ["bake=2", "bake=1", "bake=0"]
    assert [(one.value, one.regret, one.reward) for one in last.values()] == [
        (11.75, 0, 1.75),
        (11.25, 0.5, 1.25),
        (10, 1.75, 0),
    ]
    assert (
        first["bake=1"].value == 13
        and first["bake=1"].measures["waste"] == 1
        and first["bake=1"].successors == {"day=0": 1}
    )
    assert "0 to 1" in refusal(spec_rl.explain, stall, "0", stage=2).message


def test_explain_finds_the_state_or_the_nearest():
    spec = SPECS / "car-rental.toml"
    assert (
        spec_rl.explain(spec, " second = 3, first=15.0").state
        == spec_rl.explain(spec, {"first": 15, "second": 3}).state
    )
    assert 'nearest is "first=20,second=3"' in refusal(spec_rl.explain, spec, "first=25,second=3").message
    assert 'Did you mean "cart"' in refusal(spec_rl.explain, model(("cart", "x", "cart", 1, 1)), "Carts").message


def test_explain_never_prefers_a_lower_gain():
    edges = [
        ("a", "grab", "poor", 1, 100),
        ("a", "build", "rich", 1, 0),
        ("poor", "x", "poor", 1, 1),
        ("rich", "x", "rich", 1, 2),
    ]
    actions = spec_rl.explain(model(*edges, discount=1, criterion="average"), "a").actions
    assert {name: one.regret for name, one in actions.items()} == {"build": 0, "grab": math.inf}


def test_forecast_of_a_chain_that_ends(funnel):
    forecast = spec_rl.forecast(funnel)
    assert forecast.endings == pytest.approx({"bought": 1 / 3, "left": 2 / 3}) and forecast.never_ends == 0
    assert forecast.occupancy == pytest.approx({"home": 2, "cart": 4 / 3}) and forecast.steps == pytest.approx(10 / 3)


def test_forecast_of_a_split_and_periodic_chain():
    split = [("s", "go", "a", 0.5, 0), ("s", "go", "c", 0.25, 0), ("s", "go", "end", 0.25, 0)]
    loops = [("a", "go", "b", 1, 4), ("b", "go", "a", 1, 0), ("c", "go", "c", 1, 5)]
    found = spec_rl.forecast(model(*split, *loops, terminal=["end"], start="s")).to_dict()
    assert found["endings"] == {"end": 0.25} and found["never_ends"] == 0.75 and found["steps"] is None
    assert found["occupancy"] == {"s": 1, "a": None, "c": None, "b": None}
    assert found["long_run"] == {"s": 0, "a": 0.25, "b": 0.25, "c": 0.25} and found["per_step"][
        "reward"
    ] == pytest.approx(3)


def test_forecast_keeps_the_digits_of_rare_endings():
    edges = [
        ("a", "go", "b", 1, 0),
        ("b", "go", "a", 1 - 4e-13, 1),
        ("b", "go", "x", 1e-13, 0),
        ("b", "go", "y", 3e-13, 0),
    ]
    forecast = spec_rl.forecast(model(*edges, terminal=["x", "y"], start="a"))
    assert forecast.endings == pytest.approx({"x": 0.25, "y": 0.75}) and forecast.steps == pytest.approx(5e12)


def test_forecast_by_stage():
    rules = {"state": {"alive": "0..1"}, "random": {"dies": "bernoulli(risk[stage])"}, "next": {"alive": "1 - dies"}}
    rules |= {"reward": 1, "terminal": "not alive", "start": {"alive": 1}}
    forecast = spec_rl.forecast({"discount": 1, "horizon": 2, "parameters": {"risk": [0.5, 0.25]}, "rules": rules})
    assert forecast.occupancy == [{"alive=0": 0, "alive=1": 1}, {"alive=0": 0.5, "alive=1": 0.5}]
    assert (forecast.endings, forecast.never_ends, forecast.steps) == ({"alive=0": 0.625}, 0.375, 1.5)


@pytest.mark.parametrize("shape", ["mixing", "ring", "halves"])
@pytest.mark.parametrize("leak", [0, 0.01])
def test_forecast_of_large_chains(shape, leak):
    """The halves meet so rarely that a run from the start would seem to have settled."""
    size, random = 900, np.random.default_rng(1)
    state = np.repeat(np.arange(size), 8)
    successor = {
        "mixing": random.integers(size, size=len(state)),
        "ring": (state + random.integers(-2, 4, len(state))) % size,
        "halves": random.integers(size // 2, size=len(state)) * 2 + state % 2,
    }[shape]
    chain = csr_array((np.full(len(state), 1 / 8), (state, successor)), (size, size)).toarray()
    if shape == "halves":
        chain[np.arange(size), np.arange(size) ^ 1] = np.where(np.arange(size) % 2, 1e-11, 3e-11)
    chain /= chain.sum(axis=1, keepdims=True)
    moves = np.hstack([chain * (1 - leak), np.full((size, int(leak > 0)), leak)])
    built = spec_rl.Model.from_pairs(
        np.arange(size), np.zeros(size, int), moves, np.ones(size), terminal=[size] * bool(leak)
    )
    found = np.array(list(spec_rl.forecast(spec_rl.Problem(built, 0.9)).occupancy.values()))

    def visits(discount):
        return spsolve((eye_array(size) - discount * csr_array(chain)).T.tocsc(), np.full(size, 1 / size))

    assert discounted_visits(built, 0.9)[:size] == pytest.approx(visits(0.9 * (1 - leak)), rel=1e-6)
    if leak:
        assert found == pytest.approx(visits(1 - leak), rel=1e-6)
    else:
        assert found @ chain == pytest.approx(found, rel=1e-6) and found.sum() == pytest.approx(1)
        assert shape != "halves" or found[1::2].sum() == pytest.approx(0.75, abs=1e-3)


def test_a_goal_is_an_ending_and_keeps_its_value():
    assert spec_rl.forecast(ROOMS).endings == {"5": 1}
    total = spec_rl.simulate(ROOMS).total
    assert total.mean == pytest.approx(spec_rl.solve(ROOMS, "optimal").start_value, abs=5 * total.error)


def test_simulate_draws_rewards_and_measures_together(write, stall):
    played = spec_rl.simulate(stall, episodes=4_000, output="log.csv")
    assert set(played.totals) == {-4, -1, 2, 5, 8} and played.worst_5_percent == -4
    assert played.total.sd == pytest.approx(math.sqrt(2 * 9 * 11 / 16), rel=0.05)
    log = pl.read_csv("log.csv")
    assert (log["reward"] == 4 - 3 * log["waste"]).all() and log["episode"].n_unique() == 4_000
    again = spec_rl.solve({"discount": 1, "horizon": 2, "log": {"file": "log.csv"}, "measures": {"w": "waste"}})
    assert again.start_value == pytest.approx(played.total.mean)
    assert again.measures["w"] == pytest.approx(played.measures["waste"].mean)


def test_simulate_with_real_variables():
    rules = {"state": {"x": {"from": 0, "to": 1, "points": 3}}, "random": {"up": "bernoulli(0.5)"}, "start": {"x": 0}}
    spec = {
        "discount": 0.5,
        "rules": rules | {"next": {"x": "0.25 * up"}, "reward": "x"},
        "measures": {"at": "x", "ups": "up"},
    }
    played = spec_rl.simulate(spec)
    assert played.measures["at"].mean == pytest.approx(played.total.mean) == pytest.approx(0.125, abs=0.01)
    assert played.measures["ups"].mean == pytest.approx(1, abs=0.03)


def test_simulate_some_steps_with_a_seed(funnel):
    first, second, third = (spec_rl.simulate(funnel, steps=1, seed=seed) for seed in (1, 1, 2))
    assert first.to_dict() == second.to_dict() != third.to_dict()
    assert not first.totals.any() and math.isnan(first.total.exact) and first.cut == pytest.approx(8_333, abs=200)
    assert refusal(spec_rl.simulate, funnel, episodes=10**9).code == "invalid-value"


def test_an_episode_that_starts_at_its_end_earns_nothing(funnel):
    funnel["model"]["start"] = {"cart": 0.5, "left": 0.5}
    total = spec_rl.simulate(funnel).total
    assert total.exact == pytest.approx(6.25) and total.mean == pytest.approx(6.25, abs=5 * total.error)


@pytest.mark.parametrize("name", ["gambler", "four-by-three", "seat-pricing", "prevention", "storage", "spare-parts"])
def test_the_gallery_exports(write, name):
    assert run("export", SPECS / f"{name}.toml", "-o", "copy.toml").exit_code == 0
    original = spec_rl.solve(SPECS / f"{name}.toml", "optimal")
    assert spec_rl.solve("copy.toml").headline == pytest.approx(original.headline)
    assert "exists already" in run("export", SPECS / f"{name}.toml", "-o", "copy.toml").output


def test_a_final_value_is_exported(write, stall):
    stall["rules"]["final_value"] = 10
    spec_rl.export(stall | {"discount": 0.5}, "copy.json")
    assert spec_rl.solve("copy.json").start_value == 1.75 * 1.5 + 2.5


@pytest.mark.parametrize("table", ["edges.csv", "edges.parquet"])
def test_the_table_alone_reads_back_and_names_stay_text(write, table):
    spec = model(("=1+1", "@go", "-x", 1, 3), terminal=["-x"], discount=1)
    spec_rl.export(spec, table)
    assert spec_rl.solve({"discount": 1, "model": {"edges": table}}).to_dict()["values"] == {"=1+1": 3, "-x": 0}
    assert table != "edges.csv" or pl.read_csv(table)["from"][0] == "'=1+1"
    spec_rl.simulate(spec, episodes=3, output="log.csv")
    assert spec_rl.solve({"discount": 1, "log": {"file": "log.csv"}}).to_dict()["values"]["=1+1"] == 3


@pytest.mark.parametrize(
    "command", [["explain", "0"], ["forecast"], ["simulate"], ["sensitivity"], ["export", "-o", "e.csv"]]
)
def test_each_command_takes_set_and_json(write, stall, command):
    write("s.toml", tomli_w.dumps(stall))
    name, *rest = command
    assert run(name, "s.toml", *rest).exit_code == 0
    status, report = run_json(name, "s.toml", *rest, "--set", "parameters.cost=2")
    assert status == 0 and report["results"][0]["spec"] == "s.toml"
    status, report = run_json(name, "s.toml", *rest, "--set", "parameters.costs=2")
    assert status == 1 and report["results"] == [] and report["diagnostics"][0]["code"] == "unused-parameter"


def test_an_unknown_policy_and_an_input_as_output(write, stall):
    write("p.csv", "day,bake\n0,1\n")
    write("s.toml", tomli_w.dumps(stall | {"policies": {"today": "p.csv"}}))
    assert 'Did you mean "today"' in run("forecast", "s.toml", "--policy", "todya").output
    assert "an input of this run" in run("simulate", "s.toml", "-o", "p.csv").output


def test_python_takes_a_result_or_a_table_as_the_policy(stall):
    dear = spec_rl.solve(stall, overrides={"parameters.cost": 2})
    for spec, policy in ((stall, dear), (stall, {"bake": 1}), (spec_rl.load(stall), dear)):
        assert spec_rl.explain(spec, 0, policy=policy).actions["bake=1"].probability == 1


@pytest.mark.parametrize("stage", ["0", "0 * stage"])
def test_diff_compares_every_stage(write, stage):
    rules = {"state": {"own": "0..1"}, "action": {"buy": "0..1"}, "next": {"own": "max(own, buy)"}}
    rules |= {"reward": f"own - price * buy + {stage}"}
    write("s.toml", tomli_w.dumps({"discount": 1, "horizon": 6, "parameters": {"price": 0.5}, "rules": rules}))
    later = run_json("diff", "s.toml", "s.toml", "--set", "parameters.price=3")[1]["diff"]["later_decisions"]
    assert [(one["stage"], one["state"], one["new"]) for one in later] == [(3, "own=0", "buy=0"), (4, "own=0", "buy=0")]
