"""Each algorithm, on each source, under each criterion and objective, is either right or refused at validation."""

from itertools import product

import pytest

import spec_rl
from spec_rl.extension.registry import installed
from support import model

# Two states, and a gain that is the same from both. In `a` the policy pays 1 and moves on, where 2 was on offer.
ENDING = [("a", "x", "b", 1, 1), ("a", "y", "b", 1, 2), ("b", "x", "end", 1, 4)]
CRITERIA = {
    "discounted": {"discount": 0.5},
    "undiscounted": {"discount": 1},
    "horizon": {"discount": 1, "horizon": 1},
    "average": {"criterion": "average"},
}


def source_of(kind, loops):
    """The spec's section, a policy that always earns the lesser first reward, and that state's name."""
    if kind == "model":
        edges = [*ENDING[:2], ("b", "x", "a", 1, 4)] if loops else ENDING
        return {"model": model(*edges, terminal=[] if loops else ["end"], start="a")["model"]}, {"a": "x"}
    if kind == "rules":
        rules = {"state": {"n": "0..2"}, "action": {"k": "1..2 - n"}, "next": {"n": "1 - n" if loops else "n + 1"}}
        return {"rules": rules | {"reward": "k + 3 * n", "terminal": "n == 2", "start": {"n": 0}}}, {"n=0": "k=1"}
    if kind == "grid":
        cells = {
            "S": {"reward": 1, "on": "leave", "send_to": "B"},
            "B": {"reward": 4, "on": "leave"} | ({"send_to": "S"} if loops else {"terminal": True}),
        }
        return {"grid": {"map": "SB", "cells": cells}}, "uniform"
    steps = [
        [
            {"state": "a", "action": action, "reward": reward, "propensity": 0.5},
            {"state": "b", "action": "x", "reward": 4, "propensity": 1},
        ]
        for action, reward in (("x", 1), ("y", 2))
    ]
    return {"log": {"episodes": [episode + [{"state": "a"}] * loops for episode in steps] * 20}}, {"a": "x"}


@pytest.mark.parametrize("name", installed().algorithms)
@pytest.mark.parametrize("kind", ["model", "log", "grid", "rules"])
def test_right_or_refused(name, kind):
    supports, solved = installed().find(name).supports, 0
    for (criterion, settings), objective, with_policy in product(
        CRITERIA.items(), ("maximize", "minimize"), (False, True)
    ):
        section, policy = source_of(kind, loops=criterion == "average")
        spec = {
            **settings,
            **section,
            "objective": objective,
            "algorithm": name,
            "policy": policy if with_policy else None,
        }
        try:
            problem = spec_rl.load(spec)
        except spec_rl.SpecError as refusal:
            assert [one.code for one in refusal.diagnostics if one.severity == "error"] == ["unsupported"]
            continue
        if supports.task == "optimize":
            first = 2 if objective == "maximize" and kind != "grid" else 1
        else:
            first = 1 if with_policy else 1.5
        expected = {"discounted": first + 2, "undiscounted": first + 4, "horizon": first, "average": (first + 4) / 2}[
            criterion
        ]
        few = {"episodes": 20_000} if kind != "log" and not supports.exact else {}
        result, solved = spec_rl.solve(problem, **few), solved + 1
        assert (result.start_value if result.gain is None else result.gain) == pytest.approx(
            expected, abs=1e-9 if supports.exact else 0.05
        ), spec
    assert solved >= 4
