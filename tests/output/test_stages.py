"""Stages are written a batch at a time."""

import json
import tracemalloc
from types import SimpleNamespace

import polars
import pytest

import spec_rl
from spec_rl.output.saving import save
from spec_rl.problem import result
from support import model, run, run_json

HORIZON = 7
WAITING = model(("a", "stay", "a", 1, 1), ("a", "go", "end", 1, 1.5), discount=1, terminal=["end"], horizon=HORIZON)
EXPECTED = [(stage, HORIZON - stage + 0.5, "stay" if stage < HORIZON - 1 else "go") for stage in range(HORIZON)]


@pytest.fixture(params=[1, 6, 100])
def spec(request, monkeypatch, write):
    monkeypatch.setattr(result, "BATCH_VALUES", request.param)
    return write("waiting.json", json.dumps(WAITING))


def test_json_has_every_stage_once(spec, tmp_path):
    _, shown = run_json("solve", spec, "-o", tmp_path / "out.json")
    assert (tmp_path / "out.json").read_text() == json.dumps(shown, indent=2) + "\n"
    assert shown["results"][0]["stages"] == [
        {"values": {"a": value, "end": 0}, "policy": {"a": action}} for _, value, action in EXPECTED
    ]


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_table_has_every_stage_once(kind, spec, tmp_path):
    assert run("solve", spec, "-o", tmp_path / f"out.{kind}").exit_code == 0
    frame = getattr(polars, f"read_{kind}")(tmp_path / f"out.{kind}")
    assert frame.filter(state="a").select("stage", "value", "action").rows() == EXPECTED
    assert len(frame) == 2 * HORIZON


@pytest.mark.parametrize("kind", ["json", "csv"])
def test_writing_takes_less_memory_than_the_stages_hold(kind, monkeypatch, tmp_path):
    monkeypatch.setattr(result, "BATCH_VALUES", 1000)
    rules = {"state": {"x": "0..99"}, "next": {"x": "x"}, "reward": "x"}
    short, long = (spec_rl.solve({"discount": 1, "horizon": horizon, "rules": rules}) for horizon in (1, 1500))
    save(SimpleNamespace(results=[short], diagnostics=[]), tmp_path / f"out.{kind}")  # loads the libraries
    tracemalloc.start()
    try:
        save(SimpleNamespace(results=[long], diagnostics=[]), tmp_path / f"out.{kind}")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < long.stages.values.nbytes
