import gymnasium
import numpy as np
import pytest

import spec_rl
from support import answer, run

P = np.array([[[0.1, 0.9], [0.1, 0.9]], [[1.0, 0.0], [1.0, 0.0]]])  # wait or cut: action, state, next state
R = np.array([[0.0, 0.5], [4.0, 2.0]])
STATE, ACTION = np.divmod(np.arange(4), 2)
LAYOUTS = {
    "pymdptoolbox": {"P": P, "R": R},
    "pymdptoolbox, a reward for each move": {"P": P, "R": np.repeat(R.T[:, :, None], 2, axis=2)},
    "quantecon": {"Q": P.transpose(1, 0, 2), "R": R * [1, 1] + [[0, 0], [0, -np.inf]]},
    "quantecon's pairs": {"Q": P[ACTION, STATE], "R": R.ravel(), "s_indices": STATE, "a_indices": ACTION},
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_arrays(layout, write):
    np.savez("a.npz", beta=0.9, **LAYOUTS[layout])
    assert run("import", "a.npz", "-o", "a.toml").exit_code == 0
    assert list(answer("a.toml")["values"].values()) == pytest.approx(np.linalg.solve(np.eye(2) - 0.9 * P[0], R[:, 0]))


@pytest.mark.parametrize("arrays", [{"P": P}, {"P": P / 2, "R": R}, {"P": P[0], "R": R}, {"P": np.array([{}]), "R": R}])
def test_arrays_that_are_no_model_write_nothing(arrays, write, tmp_path):
    np.savez("a.npz", **arrays)
    assert run("import", "a.npz", "-o", "a.toml").exit_code == 1
    assert [path.name for path in tmp_path.iterdir()] == ["a.npz"]


@pytest.mark.parametrize(("name", "value"), [("FrozenLake-v1", 14 / 17), ("CliffWalking-v1", -13), ("Taxi-v4", 7.93)])
def test_the_solved_policy_earns_its_value_in_the_real_environment(name, value, write):
    assert run("import", name, "-o", "a.toml").exit_code == 0
    result = spec_rl.solve("a.toml")
    policy, environment, returns = result.to_dict()["policy"], gymnasium.make(name).unwrapped, []
    for seed in range(600):
        (state, _), total, ended = environment.reset(seed=seed), 0, False
        while not ended:
            state, reward, ended, *_ = environment.step(int(policy[str(state)]))
            total += reward
        returns.append(total)
    assert result.start_value == pytest.approx(value)
    assert np.mean(returns) == pytest.approx(value, abs=3 * np.std(returns) / 600**0.5 + 1e-9)


@pytest.mark.parametrize("name", ["CartPole-v1", "Nothing-v0"])
def test_an_environment_without_a_table_is_refused(name, write):
    assert "invalid-import" in run("import", name, "-o", "a.toml").stderr
