"""Each algorithm and each question, on each source, criterion and objective, is right or refused at validation."""

import json
from itertools import product

import pytest

import spec_rl
from spec_rl.extension.registry import installed
from support import model, run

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
    if kind in ("rules", "staged"):
        rules = {"state": {"n": "0..2"}, "action": {"k": "1..2 - n"}, "next": {"n": "1 - n" if loops else "n + 1"}}
        return {
            "rules": rules
            | {"reward": "k + 3 * n" + " + stage" * (kind == "staged"), "terminal": "n == 2", "start": {"n": 0}}
        }, {"n=0": "k=1"}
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


def total(criterion, first, second):
    """Of a first and a second step that pay these."""
    means = {"discounted": first + second / 2, "undiscounted": first + second, "average": (first + second) / 2}
    return means.get(criterion, first)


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
        expected = total(criterion, first, 4)
        few = {"episodes": 20_000} if kind != "log" and not supports.exact else {}
        result, solved = spec_rl.solve(problem, **few), solved + 1
        assert (result.start_value if result.gain is None else result.gain) == pytest.approx(
            expected, abs=1e-9 if supports.exact else 0.05
        ), spec
    assert solved >= 4


@pytest.mark.parametrize("objective", ["maximize", "minimize"])
@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("kind", ["model", "log", "grid", "rules", "staged"])
def test_each_question_is_right_or_refused(kind, criterion, objective, write):
    section, lesser = source_of(kind, loops=criterion == "average")
    paid = "scale * " + ("(k + 3 * n)" if "rules" in section else "reward")
    spec = CRITERIA[criterion] | section | {"objective": objective, "algorithm": "optimal", "parameters": {"scale": 1}}
    spec |= {"measures": {"paid": paid, "each": {"ratio": [paid, "1"]}}, "policies": {"lesser": lesser}}
    if kind == "staged" and criterion != "horizon":
        assert run("validate", write("a.json", json.dumps(spec))).exit_code == 1
        return
    first = 2 if objective == "maximize" and kind != "grid" else 1
    best, least, steps = (total(criterion, *pays) for pays in ((first, 4), (1, 4), (1, 1)))
    near = pytest.approx

    result = spec_rl.solve(spec)
    assert result.headline == near(best) and result.measures == near({"paid": best, "each": best / steps})
    assert result.compared.named["lesser"].headline == near(least)
    assert result.policies["lesser"]["loss"] == near(abs(best - least), abs=1e-9)

    start = result.states[0]
    regrets = [one.regret for one in spec_rl.explain(spec, start, policy="best").actions.values()]
    assert regrets == near([0] * 4 if kind == "grid" else [0, 1], abs=1e-9)
    forecast = spec_rl.forecast(spec, policy="lesser")
    assert forecast.steps == near({"horizon": 1, "average": float("inf")}.get(criterion, 2))
    simulation = spec_rl.simulate(spec, episodes=20, policy="best")
    assert simulation.total.mean == near(best) and simulation.measures["paid"].mean == near(best)
    (swing,) = spec_rl.sensitivity(spec).parameters
    assert (swing.swing, swing.high.point.measures["paid"]) == near((0, 1.1 * best), abs=1e-9)

    name = write("a.json", json.dumps(spec))
    spec_rl.export(spec, "exported.toml")
    assert spec_rl.solve("exported.toml").headline == near(best)
    assert "No value moved" in run("diff", name, name).stdout
    assert f": {best:g}" in spec_rl.report(spec).html.partition('aria-label="The answer"')[2][:600]
    assert run("check", name, "--set", f"expect.measures.paid={best}").exit_code == 0

    halfway = total(criterion, 1.5, 4)
    spec |= {"constraints": {"paid": f"{'<=' if objective == 'maximize' or kind == 'grid' else '>='} {halfway}"}}
    if kind == "log":
        assert "unsupported" in run("validate", write("a.json", json.dumps(spec))).stderr
        return
    assert spec_rl.solve(spec).headline == near(best if kind == "grid" else halfway)
    assert spec_rl.simulate(spec, episodes=4000, steps=2).total.mean == near(
        best if kind == "grid" else halfway, abs=0.05
    )


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("kind", ["model", "log"])
def test_the_default_algorithm_is_never_refused(kind, criterion):
    section, lesser = source_of(kind, loops=criterion == "average")
    for policy, first in ((lesser, 1), (None, 2 if kind == "model" else 1.5)):
        result = spec_rl.solve(CRITERIA[criterion] | section | {"policy": policy})
        assert result.headline == pytest.approx(total(criterion, first, 4), abs=0.05)
