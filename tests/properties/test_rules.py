import math
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import spec_rl
from spec_rl.sources.formula.nodes import OPERATIONS, evaluate, walk
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.parameters import Parameters

PYTHON = {
    "min": min,
    "max": max,
    "abs": abs,
    "floor": math.floor,
    "clip": lambda x, low, high: min(max(x, low), high),
    "k": [2, 0, 1],
}
DRAWS = {
    "bernoulli(0.25)": lambda v: {0: 0.75, 1: 0.25},
    "binomial(x, 0.5)": lambda v: dict(enumerate(stats.binom.pmf(range(v["x"] + 1), v["x"], 0.5))),
    "poisson(1 + a, max=2)": lambda v: dict(
        enumerate([*stats.poisson.pmf([0, 1], 1 + v["a"]), stats.poisson.sf(1, 1 + v["a"])])
    ),
    "geometric(0.5, max=3)": lambda v: {1: 0.5, 2: 0.25, 3: 0.25},
    "uniform(-1, y)": lambda v: dict.fromkeys(range(-1, v["y"] + 1), 1 / (v["y"] + 2)),
    "categorical([0.5, 0, 0.5])": lambda v: {0: 0.5, 2: 0.5},
}
LATER_DRAWS = {**DRAWS, "uniform(0, abs(d))": lambda v: dict.fromkeys(range(abs(v["d"]) + 1), 1 / (abs(v["d"]) + 1))}
SHAPES = [
    "({} + {})",
    "({} - {})",
    "({} * {})",
    "min({}, {})",
    "max({}, {})",
    "({} < {})",
    "({} == {})",
    "({} // 2 + {} % 3)",
]
SHAPES += ["(2 * {} - {} / 1)", "(0 if {0} == 0 else floor({1} / {0}))", "(not {} or {} > 0)", "(k[{} % 3] - abs({}))"]


def formulas(*names):
    leaves = st.sampled_from([*names, "0", "1", "2"])
    return st.recursive(
        leaves, lambda inner: st.builds(str.format, st.sampled_from(SHAPES), inner, inner), max_leaves=5
    )


def python(formula, variables):
    def k_at(index):
        return PYTHON["k"][int(index)]

    return eval(formula.replace("k[", "k(").replace("% 3]", "% 3)"), {**PYTHON, "k": k_at}, variables)


def naive(rules):
    """Each (state, action)'s expected reward and successors, by looping over every combination of draws."""
    pairs = {}
    for x, y in product(range(4), range(3)):
        for a in range(3 - x + 1) if not python(rules["terminal"], {"x": x, "y": y}) else ():
            v = {"x": x, "y": y, "a": a}
            if python(rules["allowed"], v):
                reward, successors = 0, {}
                for d, p in DRAWS[rules["random"]["d"]](v).items():
                    for e, q in LATER_DRAWS[rules["random"]["e"]](v | {"d": d}).items():
                        case = v | {"d": d, "e": e}
                        case["u"] = python(rules["let"]["u"], case)
                        name = ",".join(f"{key}={int(python(formula, case))}" for key, formula in rules["next"].items())
                        reward, successors[name] = (
                            reward + p * q * python(rules["reward"], case),
                            successors.get(name, 0) + p * q,
                        )
                pairs[f"x={x},y={y}", f"a={a}"] = (reward, successors)
    return pairs


@st.composite
def rule_sets(draw):
    anything = formulas("x", "y", "a", "d", "e", "u")
    return {
        "state": {"x": "0..3", "y": "0..2"},
        "action": {"a": "0..3 - x"},
        "random": {"e": draw(st.sampled_from(list(LATER_DRAWS))), "d": draw(st.sampled_from(list(DRAWS)))},
        "let": {"u": draw(formulas("x", "a", "d", "e"))},
        "next": {"x": f"clip({draw(anything)}, 0, 3)", "y": f"{draw(anything)} % 3"},
        "reward": draw(anything),
        "terminal": f"x > 0 and {draw(formulas('x', 'y'))} == 1",
        "allowed": f"a == 0 or {draw(formulas('x', 'a'))} > 0",
        **draw(st.sampled_from([{}, {"start": {"x": 0, "y": 1}}])),
    }


@given(rule_sets())
def test_rules_give_the_same_model_as_a_naive_loop(rules):
    model = spec_rl.load({"discount": 0.5, "parameters": {"k": PYTHON["k"]}, "rules": rules}).model
    expected, reached = (
        naive(rules),
        ["x=0,y=1"] if "start" in rules else [f"x={x},y={y}" for x in range(4) for y in range(3)],
    )
    for state in reached:
        reached += {after for (source, _), (_, later) in expected.items() if source == state for after in later} - set(
            reached
        )
    assert list(model.states) == sorted(reached)
    assert len(model.reward) == sum(state in reached for state, _ in expected)
    for pair, state in enumerate(model.pair_state):
        reward, successors = expected[model.states[state], model.action_of(pair)]
        rows, found = slice(model.first_outcome[pair], model.first_outcome[pair + 1]), {}
        for successor, probability in zip(model.successor[rows], model.probability[rows]):
            found[model.states[successor]] = found.get(model.states[successor], 0) + probability
        assert model.reward[pair] == pytest.approx(reward, abs=1e-9)
        assert found == pytest.approx(successors, abs=1e-9)
        outcomes, sure, extra = model.payouts
        rows = slice(*(ends[pair] for ends in outcomes.spans()))
        assert sure[pair] + extra[rows] @ outcomes.probability[rows] == pytest.approx(reward, abs=1e-9)


TOKENS = [
    *"()[]{},.:+-*/%<>=~@&|^'\" ",
    "**",
    "9",
    "1e308",
    "p",
    "k",
    "min",
    "exp",
    " if ",
    " else ",
    " for ",
    " in ",
    " not ",
]
TOKENS += [
    "lambda ",
    "__import__",
    "'os'",
    "__class__",
    ":=",
    "await ",
    "f'{p}'",
    "None",
    "1j",
    "b''",
    "...",
    "open",
    "9**9**9",
]


@given(st.lists(st.sampled_from(TOKENS), max_size=10).map("".join) | formulas("p", "9**9**9", "k.__class__", "open(p)"))
def test_a_formula_is_refused_or_uses_only_listed_operations_on_floats(text):
    try:
        node = Scope(Parameters({"p": 2.0, "k": [2.0, 0.0, 1.0]}, Path())).compile(text, ("reward",))
    except spec_rl.SpecError:
        return
    assert {part.operation for part in walk([node], lambda _: True)} <= {*OPERATIONS, "constant", "index"}
    value = evaluate(node, {})
    assert value.dtype == float and value.shape == () and not math.isinf(value)
