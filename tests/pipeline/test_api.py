import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import spec_rl
from support import ROOMS, answer, fault, model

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
    assert "<td>&lt;b&gt;</td><td>10</td>" in html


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
