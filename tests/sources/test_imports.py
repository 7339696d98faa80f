import gymnasium
import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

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
    assert run("import", name, "-o", "a.toml", "--discount", 1).exit_code == 0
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


def test_a_step_limit_becomes_the_horizon(write):
    assert run("import", "FrozenLake-v1", "-o", "a.json").exit_code == 0
    table, values = gymnasium.make("FrozenLake-v1").unwrapped.P, [0] * 16
    for _ in range(100):
        values = [
            max(sum(p * (reward + values[to]) for p, to, reward, _ in outcomes) for outcomes in table[state].values())
            for state in table
        ]
    assert spec_rl.solve("a.json").start_value == pytest.approx(values[0])


def cell(matrices):
    cells = np.empty(len(matrices), object)
    cells[:] = [sparse.csc_matrix(matrix) for matrix in matrices]
    return cells


@pytest.mark.parametrize(
    ("file", "states", "arrange"),
    [
        ("a.npz", 3, lambda array: array),
        ("a.npz", 3, lambda array: array.transpose(1, 0, 2)),
        ("a.npz", 3, lambda array: array.transpose(1, 2, 0)),
        ("a.mat", 3, lambda array: array.transpose(1, 2, 0)),
        ("a.mat", 2, lambda array: array.transpose(1, 2, 0)),
        ("a.mat", 3, cell),
        ("a.mat", 2, cell),
    ],
)
def test_named_arrays_in_any_order_of_axes(file, states, arrange, write):
    random = np.random.default_rng(1)
    moves, pay = random.dirichlet(np.ones(states), (2, states)), random.normal(size=(2, states, states))
    first, values = random.dirichlet(np.ones(states)), np.zeros(states)
    for _ in range(60):
        values = (moves * (pay + 0.5 * values)).sum(axis=2).max(axis=0)
    saved = {"moves": arrange(moves), "pay": arrange(pay), "first": first, "Q": np.ones(2), "note": "text"}
    savemat(file, saved) if file == "a.mat" else np.savez(file, **saved)
    finished = run("import", file, "-o", "a.toml", "--arrays", "P=moves, R=pay,start=first", "--discount", 0.5)
    assert finished.exit_code == 0
    assert spec_rl.solve("a.toml").start_value == pytest.approx(first @ values)


@pytest.mark.parametrize("nested", [False, True])
def test_a_matlab_workspace(nested, write):
    saved = {"P": cell(P), "R": R, "r": 7}
    savemat("a.mat", ({"mdp": saved} if nested else saved) | {"discount": 0.9}, do_compression=True)
    assert run("import", "a.mat", "-o", "a.toml", *["--arrays", "P=mdp.P,R=mdp.R"] * nested).exit_code == 0
    assert list(answer("a.toml")["values"].values()) == pytest.approx(np.linalg.solve(np.eye(2) - 0.9 * P[0], R[:, 0]))


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["a.npz"], "--arrays"),
        (["a.npz", "--arrays", "P=move,R=R"], 'Did you mean "moves"'),
        (["a.npz", "--arrays", "T=moves"], "not a role"),
        (["a.npz", "--arrays", "moves"], "each role once"),
        (["a.npz", "--arrays", "P=moves,start=moves"], "each of the 2 states"),
        (["a.npz", "--arrays", "P=moves,start=ones"], "sum to 2"),
        (["Taxi-v4", "--arrays", "P=moves"], "only an .npz"),
        (["text.mat"], "not a MATLAB file"),
        (["new.mat"], "format 7.3"),
        (["huge.mat"], "too-large"),
    ],
)
def test_mistakes_with_arrays(arguments, says, write):
    np.savez("a.npz", moves=P, R=R, ones=np.ones(2))
    savemat("huge.mat", {"P": cell([sparse.eye(40_000)] * 2)})
    write("text.mat", "# Created by Octave")
    write("new.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    finished = run("import", *arguments, "-o", "a.toml")
    assert finished.exit_code and says in finished.stderr
