"""Measures, forecasts, simulations, exports and constraints on generated models, against dense linear algebra."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog

import spec_rl
from spec_rl.testing.strategies import model_specs
from support import codes

CRITERIA = ("discounted", "undiscounted", "horizon", "average")
criteria = pytest.mark.parametrize("criterion", CRITERIA)


@st.composite
def specs(draw, criterion, mixing=False):
    """Each edge has a `use` and a `wear`. A `mixing` model can get from anywhere to its first state."""
    ends = criterion == "undiscounted"
    spec = draw(model_specs(discounts=[0.5, 0.9], always_ends=ends, endings=not (mixing and criterion == "average")))
    edges = spec["model"]["edges"]
    if mixing and criterion == "average":
        edges += [edge | {"to": "s0", "probability": edge["probability"] / 4} for edge in edges]
        for edge in edges[: len(edges) // 2]:
            edge["probability"] *= 3 / 4
    for edge in edges:
        edge |= {"use": draw(st.integers(0, 4)), "wear": draw(st.integers(1, 3))}
    spec["model"]["start"] = draw(st.sampled_from([None, "s0"]))
    spec |= {"objective": draw(st.sampled_from(["maximize", "minimize"]))}
    spec["measures"] = {"same": "reward", "used": "use", "rate": {"ratio": ["use", "wear"]}}
    if criterion == "average":
        return {key: value for key, value in spec.items() if key != "discount"} | {"criterion": "average"}
    return spec | {"undiscounted": {"discount": 1}, "horizon": {"horizon": 3}}.get(criterion, {})


class Dense:
    def __init__(self, spec):
        section = spec["model"]
        self.states, self.pairs = (
            section["states"],
            list(dict.fromkeys((e["from"], e["action"]) for e in section["edges"])),
        )
        self.moves = np.zeros((len(self.pairs), len(self.states)))
        self.mean = {key: np.zeros(len(self.pairs)) for key in ("reward", "use", "wear")}
        for edge in section["edges"]:
            pair = self.pairs.index((edge["from"], edge["action"]))
            self.moves[pair, self.states.index(edge["to"])] += edge["probability"]
            for key, mean in self.mean.items():
                mean[pair] += edge["probability"] * edge[key]
        self.owner = np.array([[state == one for state, _ in self.pairs] for one in self.states], float)
        self.acts = self.owner.any(axis=1)
        self.start = np.eye(len(self.states))[0] if section["start"] else self.acts / self.acts.sum()

    def program(self, spec):
        """The equations of the occupancies, and a matrix that adds them up by pair."""
        owner, into, start = self.owner[self.acts], self.moves.T[self.acts], self.start[self.acts]
        same = np.eye(len(self.pairs))
        if spec.get("criterion") == "average":
            return np.vstack([owner - into, np.ones(len(same))]), np.append(0 * start, 1), same
        if horizon := spec.get("horizon"):
            flow = np.kron(np.eye(horizon), owner) - spec["discount"] * np.kron(np.eye(horizon, k=-1), into)
            return flow, np.append(start, np.zeros((horizon - 1) * len(start))), np.tile(same, horizon)
        return owner - spec["discount"] * into, start, same


@criteria
@given(data=st.data())
def test_a_measure_equal_to_the_reward_is_the_value(criterion, data):
    spec = data.draw(specs(criterion))
    spec["measures"].pop("rate")
    spec["measures"]["worn"] = "wear"
    result = spec_rl.solve(spec | {"policies": {"any": "uniform"}})
    assert result.measures["same"] == pytest.approx(result.headline, abs=1e-9)
    named = result.policies["any"]
    assert named["measures"]["same"] == pytest.approx(named[result.optimality.figure], abs=1e-9)
    assert named["loss"] == pytest.approx(abs(result.headline - named["measures"]["same"]), abs=1e-9)


@pytest.mark.parametrize("criterion", ["undiscounted", "horizon", "average"])
@given(data=st.data())
def test_occupancy_times_reward_is_the_value(criterion, data):
    spec = data.draw(specs(criterion)) | {"policy": "uniform", "measures": {"both": "use + wear"}}
    dense, value = Dense(spec), spec_rl.solve(spec).headline
    reward = dict(zip(dense.states, dense.owner @ dense.mean["reward"] / np.maximum(dense.owner.sum(axis=1), 1)))
    occupancy = spec_rl.forecast(spec, policy="spec").occupancy or {}
    stages = occupancy if criterion == "horizon" else [occupancy]
    earned = [sum(share * reward[state] for state, share in stage.items()) for stage in stages]
    assert sum(spec.get("discount", 1) ** stage * one for stage, one in enumerate(earned)) == pytest.approx(
        value, abs=1e-9
    )


@criteria
@given(data=st.data())
def test_endings_are_those_of_running_the_chain(criterion, data):
    spec = data.draw(specs(criterion)) | {"policy": "uniform", "measures": {"both": "use + wear"}}
    dense, forecast = Dense(spec), spec_rl.forecast(spec, policy="spec")
    chain = dense.owner @ dense.moves / np.maximum(dense.owner.sum(axis=1, keepdims=True), 1) + np.diag(~dense.acts)
    later = dense.start @ np.linalg.matrix_power(chain, spec.get("horizon", 2**22))
    assert sum(forecast.endings.values()) + forecast.never_ends == pytest.approx(1)
    assert forecast.endings.get("end", 0) == pytest.approx(later[~dense.acts].sum(), abs=1e-7)


@criteria
@given(data=st.data())
def test_simulated_means_approach_the_exact_ones(criterion, data):
    spec = data.draw(specs(criterion, mixing=True))
    exact, played = spec_rl.solve(spec), spec_rl.simulate(spec, episodes=30 if criterion == "average" else 300)
    settling = 0.05 if criterion == "average" else 1e-9
    # Chance may hide a rare outcome from so few episodes, and so from their standard error.
    for found, wanted in [
        (played.total, exact.headline),
        *((played.measures[k], v) for k, v in exact.measures.items()),
    ]:
        assert found.exact == pytest.approx(wanted, abs=1e-9)
        assert abs(found.mean - wanted) <= 6 * found.error + settling


@criteria
@given(data=st.data())
def test_an_exported_model_solves_to_the_same_values(criterion, data):
    spec = data.draw(specs(criterion, mixing=True))
    with tempfile.TemporaryDirectory() as folder:
        spec_rl.export(spec, path := Path(folder) / "copy.toml")
        copy, original = spec_rl.solve(path), spec_rl.solve(spec)
    assert copy.headline == pytest.approx(original.headline, abs=1e-9)
    assert copy.measures["same"] == pytest.approx(original.headline, abs=1e-9)
    if criterion != "average":
        assert copy.to_dict()["values"] == pytest.approx(original.to_dict()["values"], abs=1e-9)


@criteria
@given(data=st.data())
def test_the_constrained_optimum_is_a_linear_programs(criterion, data):
    spec = data.draw(specs(criterion, mixing=True))
    dense, sign = Dense(spec), -1 if spec["objective"] == "minimize" else 1
    flow, start, summed = dense.program(spec)
    reward, use, wear = (dense.mean[key] @ summed for key in ("reward", "use", "wear"))
    least, most = (side * linprog(side * use, A_eq=flow, b_eq=start).fun for side in (1, -1))
    limit, rate = (
        least + data.draw(st.sampled_from([-0.3, 0, 0.2, 0.6, 1.1])) * (most - least),
        data.draw(st.sampled_from([0, 0.7, 1.3])),
    )
    rows, ends = [use, rate * wear - use], [limit, 0]
    truth = linprog(-sign * reward, rows, ends, flow, start)
    spec["constraints"] = {"used": f"<= {float(limit)!r}", "rate": f">= {rate}"}
    if truth.status == 2:
        with pytest.raises(spec_rl.SpecError) as refusal:
            spec_rl.solve(spec)
        assert "cannot-be-met" in codes(refusal.value.diagnostics)
        return
    assume(truth.status == 0)
    result = spec_rl.solve(spec)
    assert abs(result.headline + sign * truth.fun) <= result.error_bound + 1e-9 < 1e-6
    assert result.measures["used"] <= limit + 1e-7 and result.measures["rate"] >= rate - 1e-7
    eased = linprog(-sign * reward, rows, [limit + 1e-5, 0], flow, start)
    if not result.shadow_prices["rate"]:
        assert result.shadow_prices["used"] == pytest.approx((truth.fun - eased.fun) / 1e-5, abs=1e-3)
    again = spec_rl.solve({key: value for key, value in spec.items() if key != "constraints"} | {"policy": result})
    assert again.measures == pytest.approx(result.measures, abs=1e-9)
