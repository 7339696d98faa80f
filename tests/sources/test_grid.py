import json

import polars
import pytest

import spec_rl
from spec_rl import limits
from support import answer, fault, run, run_json


def grid(drawing, discount=0.9, **keys):
    return {"discount": discount, "grid": {"map": drawing, **keys}}


def test_a_blocked_move_still_slips_sideways():
    found = answer(grid("S#\nG#", slip=0.2, cells={"G": {"reward": 1, "terminal": True}}))["q"]["row=0,col=0"]
    value = 0.8 / (1 - 0.2 * 0.9)
    assert found == pytest.approx(
        {"down": value, "up": 0.9 * value, "left": 0.1 + 0.81 * value, "right": 0.1 + 0.81 * value}
    )


def test_cells_that_apply_on_leaving_give_the_five_by_five_world():
    cells = {
        "A": {"reward": 10, "send_to": "a", "on": "leave"},
        "B": {"reward": 5, "send_to": "b", "on": "leave"},
        "a": {},
        "b": {},
    }
    values = answer(grid(".A.B.\n.....\n...b.\n.....\n.a...", bump_reward=-1, cells=cells))["values"]
    assert values["row=0,col=1"] == pytest.approx(10 / (1 - 0.9**5))
    assert values["row=0,col=3"] == pytest.approx(19.4, abs=0.05)


def test_an_exit_on_leaving_pays_from_its_own_cell():
    found = answer(grid("  S G  ", cells={"G": {"reward": 1, "terminal": True, "on": "leave"}}))
    assert found["values"] == pytest.approx({"row=0,col=0": 0.9, "row=0,col=1": 1, "end": 0})


@pytest.mark.parametrize(
    "spec",
    [
        grid("S.\n."),
        grid("SX"),
        grid("#"),
        grid(""),
        grid("S.", cells={"G": {}}),
        grid("SA", cells={"A": {"send_to": "Z"}}),
    ],
)
def test_faults(spec):
    assert fault(spec).code == "invalid-grid"


EXITS = grid(
    "S.G\n..P",
    cells={letter: {"reward": pay, "terminal": True, "on": "leave"} for letter, pay in (("G", 1), ("P", -1))},
)


def test_the_state_after_an_exit_has_an_empty_row_and_column():
    frame = spec_rl.solve(EXITS).to_frame()
    cells = [(f"row={row},col={column}", row, column) for row in range(2) for column in range(3)]
    assert frame.select("state", "row", "col").rows() == [*cells, ("end", None, None)]


@pytest.mark.parametrize("dropped", [(), ("state",), ("row", "col")])
@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_policy_saved_from_a_grid_with_exits_reads_back(kind, dropped, write, tmp_path):
    saved = tmp_path / f"best.{kind}"
    assert run("solve", write("exits.json", json.dumps(EXITS)), "-o", saved).exit_code == 0
    getattr(getattr(polars, f"read_{kind}")(saved).drop(dropped), f"write_{kind}")(saved)
    found = answer(EXITS | {"policy": str(saved)}, "policy-evaluation")
    assert found["start_value"] == pytest.approx(0.81)


def test_diff_matches_the_cells_of_grids_with_exits(write):
    wider = EXITS | {"grid": EXITS["grid"] | {"map": "S.G.\n..P."}}
    old, new = (write(name, json.dumps(spec)) for name, spec in (("old.json", EXITS), ("new.json", wider)))
    for other in (old, new):
        status, found = run_json("diff", old, other)
        assert status == 0 and found["diff"]


def test_only_cells_count_toward_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "STATES", 4)
    assert len(answer(grid("S .\n. .\n"))["values"]) == 4
    assert "1 to 4 cells" in fault(grid("S....")).message
