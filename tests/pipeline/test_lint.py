import numpy as np
import polars as pl
import pytest

import spec_rl
from support import codes, episodes, model


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (model(("a", "go", "a", 1, 1), ("b", "go", "a", 1, 1), start="a"), ["unreachable-state"]),
        (model(("a", "go", "a", 1, 1), ("e", "go", "e", 1, 0), terminal=["e"]), ["unreachable-ending"]),
        (
            model(("a", "go", "e", 1, 1), ("a", "fall", "b", 1, 0), ("b", "go", "b", 1, -1), terminal=["e"]),
            ["unreachable-ending"],
        ),
        (model(("a", "go", "a", 1, 0)), ["no-rewards"]),
        (model(("a", "go", "a", 1, 1), parameters={"price": 2}), ["unused-parameter"]),
        (model(("a", "bet", "a", 0.5, 1), ("a", "bet", "a", 0.5, -1)), []),
        (model(("a", "go", "e", 1, 1), ("a", "fall", "b", 1, 0), ("b", "go", "b", 1, 0), terminal=["e"]), []),
    ],
)
def test_modelling_slips(spec, expected):
    assert codes(spec_rl.load(spec).diagnostics) == expected


@pytest.mark.parametrize(
    "spec",
    [
        model(("New", "go", "new", 1, 1), ("new", "go", "New", 1, 1)),
        model(("New", None, "new", None, 1), ("new", None, "New", None, 1)),
        model(("a", "New", "a", 1, 1), ("a", "new", "a", 1, 1)),
        episodes("New+1 -> new+1 -> end"),
    ],
)
def test_names_that_differ_in_letter_case(spec):
    (found,) = spec_rl.load(spec).diagnostics
    assert found.code == "similar-names" and '"New", "new"' in found.message


def test_letter_case_in_one_of_a_frames_state_columns():
    frame = pl.DataFrame({"plan": ["Pro", "pro"], "age": [1, 2], "reward": 1})
    log = spec_rl.read_log(frame, one_step=True, columns={"state": ["plan", "age"]})
    assert codes(spec_rl.solve(spec_rl.Problem(log, 1)).diagnostics).count("similar-names") == 1


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        (np.random.default_rng(0).normal(size=3000), ["many-states"]),
        (list(np.random.default_rng(0).normal(size=(3000, 2))), ["many-states"]),
        (np.random.default_rng(0).normal(size=3000).round(1), []),
        (np.arange(3000), []),
        (np.arange(60_000) % 1500 / 8, []),
    ],
)
def test_measurements_as_the_state(speeds, expected):
    log = spec_rl.read_log(pl.DataFrame({"speed": speeds, "reward": 1}), one_step=True, columns={"state": "speed"})
    assert codes(log.diagnostics) == expected and all('"speed"' in one.message for one in log.diagnostics)


@pytest.mark.parametrize("names", [("wait", "wait."), ("2", "2.000")])
def test_names_that_differ_in_their_ending(names):
    assert codes(spec_rl.load(episodes([(name, None, 1) for name in names])).diagnostics) == ["similar-names"]
