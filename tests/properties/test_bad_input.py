"""Whatever is done to a good input, the outcome is a result or a located diagnostic."""

import copy
import json
import tempfile
import tomllib
from contextlib import chdir
from importlib.resources import files
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import SPECS, run

STARTERS = [
    files("spec_rl.output.starters").joinpath(f"{kind}.template").read_text()
    for kind in ("model", "log", "grid", "rules")
]
TEXTS = [
    *STARTERS,
    *(
        (SPECS / f"{name}.toml").read_text()
        for name in ("rooms", "two-episodes", "coupons", "machine-replacement", "seat-pricing")
    ),
]
ODD = [
    None,
    True,
    0,
    1,
    -1,
    2,
    0.5,
    1e308,
    10**30,
    "",
    " ",
    "a",
    "0",
    "1/0",
    "uniform",
    "average",
    "minimize",
    "truncated",
    "A+1",
    "0..1",
    "\0",
    "/dev/zero",
]
ODD += [
    [],
    [[]],
    [0],
    ["a", "a"],
    [[0, 1], [1]],
    {},
    {"a": 1},
    {"name": "sarsa", "episodes": 5},
    [{"state": "a"}],
    {"from": 1, "to": 2},
    "every-visit-mc",
]
KEYS = [
    "horizon",
    "policy",
    "criterion",
    "objective",
    "algorithm",
    "sweep",
    "expect",
    "parameters",
    "start",
    "states",
    "terminal",
    "goals",
    "ending",
]
KEYS += [
    "action",
    "probability",
    "reward",
    "file",
    "columns",
    "allowed",
    "final_value",
    "send_to",
    "on",
    "replay",
    "discount",
    "x",
]
KEYS += ["measures", "policies", "constraints", "uncertainty", "let", "where", "history", "points", "runs", "sweeps"]
ODD += ["lapsed", ">= 1", "stage", "rest", "normal(1, 1)", {"ratio": ["1", "0"]}, {"from": 0, "to": 1, "points": 3}]
PIECES = [*"\"'[]{}=,.;:#+-*/()<>\n\t\r\0 ", "->", "−", "é", "1e999", "nan", "0", "9", "true", "\ufeff", "\\", "''"]
LOG = (
    "episode,step,state,action,reward,next_state,terminated,propensity\n1,1,a,x,1,b,0,0.5\n1,2,b,y,2.5,c,1,1\n"
    "2,1,a,y,0,a,0,0.5\n2,2,a,x,1,b,0,0.5\n"
)
TABLES = [
    (LOG, {"log": {"file": "t.csv"}, "algorithm": ["first-visit-mc", "optimal", "q-learning"]}),
    (
        LOG,
        {
            "log": {"file": "t.csv", "terminal": ["c"]},
            "policy": "uniform",
            "algorithm": ["doubly-robust", "importance-sampling"],
        },
    ),
    (
        "Episode;Step;State;Reward\n1;2024-01-02;a;1,5\n1;2024-01-03;b;2\n",
        {"log": {"file": "t.csv", "ending": "truncated"}},
    ),
    (
        '{"episode": 1, "state": "a", "reward": 1}\n{"episode": 1, "state": 2, "reward": 0.5}\n',
        {"log": {"file": "t.csv", "ending": "terminated"}},
    ),
    ("from,action,to,probability,reward\na,x,a,0.5,1\na,x,b,1/2,0\nb,y,a,1,2\n", {"model": {"edges": "t.csv"}}),
    (
        "state,action,probability\na,a,0.5\na,b,0.5\n",
        {"model": {"edges": [{"from": s, "to": t, "reward": 1} for s, t in ("aa", "ab", "ba")]}, "policy": "t.csv"},
    ),
]

EXPORT = "id,day,kind,offer,paid,over\n" + "".join(
    f"{row // 3},2025-0{1 + row // 12}-1{row % 3},{'AaB'[row % 5 % 3]},{'xy'[row % 2]},{row % 4},{int(row % 6 == 2)}\n"
    for row in range(60)
)
ASKING = [
    """
    discount = "1 / 1.1"
    horizon = 3
    parameters = { gain = 2, cost = { dry = 1, wet = 2 } }
    measures = { used = "pump", share = { ratio = ["pump", "1"] } }
    policies = { idle = { pump = 0 } }
    constraints = { used = "<= 1" }
    uncertainty = { gain = "between(1, 3)" }
    [rules]
    state = { level = { from = 0, to = 1, points = 3 }, sky = ["dry", "wet"] }
    action = { pump = "0..1" }
    random = { rain = "gamma(2, 0.1, points=2)", turn = { dry = 0.5, wet = "rest" } }
    next = { level = "clip(level + rain - pump / 2, 0, 1)", sky = "turn" }
    reward = "gain * pump * level - cost[sky] * stage"
    start = { level = 0.5, sky = "dry" }
    """,
    """
    criterion = "average"
    objective = "minimize"
    parameters = { fee = 3 }
    measures = { worn = "state == 'b'" }
    policies = { any = "uniform" }
    [model]
    states = ["a", "b"]
    matrix = { run = [[0.5, 0.5], [0, 1]], mend = [[0, 0], [1, 0]] }
    reward = "fee if action == 'mend' else 2 * (state == 'b')"
    """,
    """
    discount = 0.5
    algorithm = [{ name = "sarsa-lambda", episodes = 5, runs = 2, epsilon = "1 / episode" },
                 { name = "policy-iteration", sweeps = 1 }]
    parameters = { prize = 1 }
    grid = { map = "S.\\n#G", slip = 0.1, cells = { G = { reward = "prize", terminal = true } } }
    sweep = { "parameters.prize" = [2, 1] }
    """,
    """
    discount = 0.9
    algorithm = ["optimal", "first-visit-mc"]
    parameters = { fee = 1 }
    measures = { cash = "paid" }
    policies = { plain = { a = "x", b = "x" } }
    [log]
    file = "t.csv"
    ending = "lapsed"
    where = "day >= '2025-01-01'"
    columns = { episode = "id", step = "day", action = "offer", terminated = "over" }
    let = { state = "lower(kind)", reward = "paid - fee" }
    """,
]
QUESTIONS = ["solve", "explain a", "explain level=0.5,sky=dry", "forecast", "simulate --episodes 3 --steps 4"]
QUESTIONS += ["sensitivity --draws 0", "export -o b.toml", "diff a.json", "report -o a.html --draws 2"]


def require_a_clean_outcome(contents):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in contents.items():
            Path(folder, name).write_text(text, encoding="utf-8", newline="")
        spec = Path(folder, next(iter(contents)))
        finished = run("check", spec, "--format", "json")
        report = json.loads(finished.stdout)
        assert finished.exit_code in (0, 1), report["diagnostics"]
        assert report["results"] or report["diagnostics"]
        assert all(one["file"] or one["code"] == "no-expectations" for one in report["diagnostics"])
        assert run("solve", spec, "--trace").exit_code in (0, 1)


@st.composite
def scribbled(draw, text):
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.sampled_from(["", *PIECES])) + text[at + draw(st.sampled_from([0, 0, 1, 2, 7])) :]
    return text


def containers(value):
    if isinstance(value, dict | list) and value:
        yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from containers(inner)


@given(st.sampled_from(TEXTS).flatmap(scribbled))
def test_scribbled_specs(text):
    require_a_clean_outcome({"a.toml": text})


def changed(text, data):
    """The spec with values changed, added or removed."""
    spec = tomllib.loads(text)
    for _ in range(data.draw(st.integers(1, 2))):
        holder = data.draw(st.sampled_from(list(containers(spec))))
        key = data.draw(
            st.sampled_from(list(holder)) | st.sampled_from(KEYS)
            if isinstance(holder, dict)
            else st.integers(0, len(holder) - 1)
        )
        old = holder.get(key) if isinstance(holder, dict) else holder[key]
        holder[key] = copy.deepcopy(
            data.draw(st.sampled_from(ODD) | scribbled(old) if isinstance(old, str) else st.sampled_from(ODD))
        )
        if data.draw(st.integers(0, 5)) == 0:
            del holder[key]
    return json.dumps(spec)


@given(st.sampled_from(TEXTS), st.data())
def test_changed_specs(text, data):
    require_a_clean_outcome({"a.json": changed(text, data)})


@given(st.sampled_from(ASKING), st.data())
def test_every_question_on_changed_specs(text, data):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("a.json").write_text(changed(text, data))
        Path("t.csv").write_text(data.draw(st.just(EXPORT) | scribbled(EXPORT)), encoding="utf-8")
        name, *options = data.draw(st.sampled_from(QUESTIONS)).split()
        finished = run(name, "a.json", *options)
        assert finished.exit_code in (0, 1), finished.output


@given(st.sampled_from(TABLES), st.data())
def test_scribbled_tables(case, data):
    table, spec = case
    require_a_clean_outcome({"a.json": json.dumps({"discount": 0.5, **spec}), "t.csv": data.draw(scribbled(table))})


@pytest.mark.parametrize("text", ASKING)
def test_those_specs_are_good_before_they_are_changed(text, write):
    write("t.csv", EXPORT)
    assert run("report", write("a.toml", text), "-o", "a.html", "--draws", "2").exit_code == 0
