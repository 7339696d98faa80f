import pytest

import spec_rl
from support import codes, model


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
