"""What users saved with a release still opens. The files beside this test are never edited."""

import json
from pathlib import Path

import pytest

from support import run_json


@pytest.mark.parametrize("suffix", ["json", "csv", "parquet"])
@pytest.mark.parametrize("folder", sorted(Path(__file__).parent.glob("format-*")), ids=lambda folder: folder.name)
def test_a_stored_spec_gives_its_stored_result_whose_policy_loses_nothing(folder, suffix):
    (stored,) = json.loads((folder / "result.json").read_text())["results"]
    _, report = run_json("solve", folder / "spec.toml", "-a", "optimal", "--set", f"policy=result.{suffix}")
    (result,) = report["results"]
    assert result["values"] == pytest.approx(stored["values"])
    assert result["baseline"]["loss"] == 0
