import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import spec_rl
from support import ROOMS, answer, fault, model, run_json

COLUMNS = {
    "Episode": [1, 1, 2],
    "state": ["a", "b", "a"],
    "gain": [1.0, 2.0, 5.0],
    "notes": [{"a": 1}, {"a": 2}, {"a": 3}],
}


def test_a_path_a_dict_and_a_problem_are_all_solved():
    problem = spec_rl.load(ROOMS)
    assert spec_rl.solve(problem).to_dict() == answer(ROOMS)
    assert spec_rl.solve(problem, "optimal").values == pytest.approx([400, 500, 320, 400, 500, 500])
    assert answer(model(("a", "go", "a", 1, 1), discount=0.5))["values"] == {"a": 2}


def test_pairs_may_be_unsorted_and_actions_keep_their_numbers():
    built = spec_rl.Model.from_pairs([1, 0, 0], [0, 7, 3], sparse.csr_array([[0, 1], [0, 1], [1, 0]]), [2, 0, 0.5])
    found = spec_rl.solve(spec_rl.Problem(built, discount=0.5), "optimal", tolerance=np.float64(1e-4)).to_dict()
    assert (found["values"], found["policy"]) == ({"0": 2, "1": 4}, {"0": "7", "1": "0"})


@pytest.mark.parametrize(
    ("arrays", "says"),
    [
        (([0], [0], [[0.9]], [1]), "sums to 0.9"),
        (([0], [0], [[1.0]], [np.nan]), "not finite"),
        (([0], [0], [[0.0, 1.0]], [1]), "no pairs"),
        (([0, 0], [1, 1], [[1.0], [1.0]], [1, 2]), "same state and action"),
        (([0, 1], [0, 0], [[2.0, -1.0], [0, 1.0]], [1, 2]), "negative"),
        (([3], [0], [[1.0]], [1]), "pair_state"),
        (([0], [0, 1], [[1.0]], [1]), "one entry"),
    ],
)
def test_bad_arrays_are_refused(arrays, says):
    with pytest.raises(spec_rl.SpecError, match=says):
        spec_rl.Model.from_pairs(*arrays)


@pytest.mark.parametrize(
    "settings", [{}, {"discount": 1.5}, {"discount": 0.5, "criterion": "average"}, {"discount": 1, "horizon": 0}]
)
def test_a_problem_checks_its_settings(settings):
    with pytest.raises(spec_rl.SpecError):
        spec_rl.Problem(spec_rl.load(ROOMS).model, **settings)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_a_data_frame_is_a_log(kind):
    log = spec_rl.read_log(kind(COLUMNS), ending="terminated", columns={"reward": "gain"})
    assert answer(spec_rl.Problem(log, 1))["values"] == {"a": 4, "b": 2}


def test_a_frames_mixed_names_are_read_and_its_gaps_are_located():
    frame = pd.DataFrame({"episode": [1, 1, 1], "state": [5, "5", "x"], "reward": [1, None, 3]})
    with pytest.raises(spec_rl.SpecError, match="<frame>:2:3"):
        spec_rl.read_log(frame, ending="terminated")
    assert list(spec_rl.read_log(frame.fillna(0), ending="terminated").states) == ["5", "x"]


def test_an_unknown_option_is_an_error():
    assert "learning_rate" in fault(ROOMS, learningrate=0.5).message


def test_a_result_shows_as_a_table_in_which_names_stay_text():
    html = spec_rl.solve(model(("<b>", "go", "<b>", 1, 1)))._repr_html_()
    assert '<td>&lt;b&gt;</td><td class="number">10</td>' in html


@pytest.mark.parametrize(("policy", "value"), [("uniform", 2), ({"s": 1}, 3)])
def test_a_problems_policy_may_be_written_as_in_a_spec(policy, value):
    log = spec_rl.read_log(
        pl.DataFrame({"state": "s", "action": [0, 1], "reward": [1, 3], "propensity": 0.5}), one_step=True
    )
    assert spec_rl.solve(spec_rl.Problem(log, 1, policy=policy), "importance-sampling").start_value == value


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, spec_rl
times = pd.to_datetime(["2024-01-02", "2024-01-01", "2024-01-01"])
frame = pd.DataFrame({"episode": ["x", "x", "y"], "step": times, "state": ["b", "a", "a"], "reward": [2, 1, 5]})
frame["terminated"] = pd.array([True, None, True])
for other in (
    frame,
    frame.convert_dtypes(),
    frame.astype(object),
    frame.astype("category"),
    frame.assign(step=times.tz_localize("Asia/Tokyo").as_unit("s")),
    frame.assign(step=times - times[1], episode=pd.array([2**60, 2**60, 2**60 + 1])),
):
    assert spec_rl.solve(spec_rl.Problem(spec_rl.read_log(other), 1)).to_dict()["values"] == {"a": 4, "b": 2}
"""


def test_pandas_needs_no_pyarrow():
    subprocess.run([sys.executable, "-c", WITHOUT_PYARROW], check=True)


@pytest.mark.parametrize(
    ("cells", "states"),
    [
        (list(np.eye(1500)[[700, 701, 700]]), [0, 1, 0]),
        ([np.array([0.123456789012]), np.array([0.123456789013])], [0, 1]),
        ([(1, 2), (np.int64(1), np.int64(2)), (1.0, 2.0), (2, 1)], [0, 0, 0, 1]),
        ([[0.0, 1], np.array([-0.0, 1]), [np.int8(0), 1]], [0, 0, 0]),
        ([{"a": 1, "b": np.int64(2)}, {"b": 2, "a": 1}], [0, 0]),
        ([0.0, -0.0, 0.5], [0, 0, 1]),
    ],
)
def test_cells_are_one_state_when_they_are_equal(cells, states):
    frame = pd.DataFrame({"state": cells, "reward": 1})
    assert spec_rl.read_log(frame, one_step=True).state.tolist() == states


@pytest.mark.parametrize("dtype", [pl.Int128, pl.UInt128, pl.UInt64, pl.Decimal(20, 2)])
def test_wide_numbers_may_play_any_role(dtype):
    columns = {"episode": [1, 1], "step": [10, 9], "state": [7, 8], "reward": [1, 2], "terminated": [1, 0]}
    log = spec_rl.read_log(pl.DataFrame(columns).cast(dtype))
    assert answer(spec_rl.Problem(log, 1))["values"] == {"7": 1, "8": 3}


SWEPT = model(
    ("s", "wait", "s", 1, 1), ("s", "cash", "end", 1, 4), terminal=["end"], algorithm=["optimal", "value-iteration"]
)
SWEPT["sweep"] = {"discount": [0.5, 0.9]}


@pytest.mark.parametrize("jobs", [1, 2])
def test_run_gives_every_result_as_the_command_does(jobs, write):
    results = spec_rl.run(write("a.json", json.dumps(SWEPT)), jobs=jobs)
    assert [result.to_dict() for result in results] == run_json("solve", "a.json", "-o", "a.csv")[1]["results"]
    assert results.to_frame().equals(pl.read_csv("a.csv"))
    assert results.to_frame().filter(state="s")["action"].to_list() == ["cash", "cash", "wait", "wait"]
    assert results[2].to_frame()["value"].to_list() == pytest.approx([10, 0])


def test_a_run_that_fails_raises_and_keeps_the_others():
    with pytest.raises(spec_rl.SpecError, match="discount = 1") as caught:
        spec_rl.run(SWEPT | {"sweep": {"discount": [0.5, 1]}})
    assert [result.sweep for result in caught.value.results] == [{"discount": 0.5}] * 2


def test_a_result_is_a_policy_in_another_problem():
    hasty = spec_rl.solve(SWEPT | {"discount": 0.5})
    for patient in (SWEPT | {"policy": hasty}, replace(spec_rl.load(SWEPT), policy=hasty)):
        assert spec_rl.run(patient)[-1].baseline.loss == pytest.approx(6)
    staged = spec_rl.solve(SWEPT | {"horizon": 3})
    assert spec_rl.solve(SWEPT | {"horizon": 3, "policy": staged}, "policy-evaluation").values == pytest.approx(
        staged.values
    )
    assert (
        fault(SWEPT | {"policy": spec_rl.solve(SWEPT | {"policy": "uniform"}, "policy-evaluation")}).code
        == "invalid-policy"
    )


def test_a_policy_that_was_text_can_be_replaced():
    problem = spec_rl.Problem(spec_rl.load(SWEPT).model, 0.5, policy="uniform")
    assert spec_rl.solve(replace(problem, policy=spec_rl.Policy(np.array([0, 1])))).start_value == 4
    assert spec_rl.solve(replace(problem, policy=None)).algorithm == "optimal"


@pytest.mark.parametrize(
    "asked",
    [
        {"algorithm": {"name": "q-learning", "runs": 10**5, "episodes": 10**9}},
        {
            "measures": {f"m{index}": 1 for index in range(400)},
            "policies": {f"p{index}": "uniform" for index in range(400)},
        },
    ],
)
def test_work_past_a_limit_is_refused_before_it_starts(asked):
    assert fault(model(("a", "go", "a", 1, 1), **asked)).code == "too-large"
