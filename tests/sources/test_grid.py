import pytest

from support import answer, fault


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
