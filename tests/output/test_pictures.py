"""What the pictures say, from their data."""

import base64
import io
import json
import re

import numpy as np
import pytest
from PIL import Image

import spec_rl
from spec_rl.output.policies import Decisions
from spec_rl.output.report.pictures.graph import state_graph
from spec_rl.output.report.pictures.policy import policy
from spec_rl.output.report.pictures.states import values
from spec_rl.output.report.pictures.sweep import sweep
from spec_rl.pipeline.sweeps import summarise
from support import SPECS, episodes, model, run


def solved(state, action, reward):
    return spec_rl.solve({"discount": 0, "rules": {"state": state, "action": action, "reward": reward}})


def rows(picture):
    return picture.chart["data"]["values"]


def test_a_rare_action_among_many_states_is_drawn():
    result = solved({"day": "0..59999"}, {"do": ["run", "service"]}, "(do == 'service') * (2 * (day % 30 == 7) - 1)")
    (picture,) = policy(Decisions(result))
    assert [row["tip"] for row in rows(picture) if row["row"] == 1] == [
        "day 7..59977: do=service in 2,000 of the 59,971 states"
    ]


def test_a_lone_spike_among_many_values_is_drawn():
    picture = values(solved({"x": "0..49999"}, {}, "7 * (x == 31337)"))
    assert len(rows(picture)) <= 1000 and [row["high"] for row in rows(picture) if row["high"]] == [7]


def test_every_state_of_a_large_plane_has_its_pixel():
    result = solved({"x": "0..99", "y": "0..699"}, {"go": ["no", "yes"]}, "(go == 'yes') * (2 * (y == 7 * x) - 1)")
    (picture,) = policy(Decisions(result))
    files = (io.BytesIO(base64.b64decode(row["url"].partition(",")[2])) for row in rows(picture))
    pixels = np.hstack([np.array(Image.open(file)) for file in files])[::-1]
    assert np.argwhere(pixels == 1).tolist() == [[x, 7 * x] for x in range(100)]


def test_postcodes_are_not_joined_into_a_line():
    log = episodes(*([(str(10_000 + 977 * code), "x", code + luck)] for code in range(20) for luck in range(3)))
    picture = values(spec_rl.solve(log))
    assert {layer["mark"]["type"] for layer in picture.chart["layer"]} == {"point", "rule"}


def test_a_threshold_is_marked_between_its_two_runs():
    results = spec_rl.run(SPECS / "machine-replacement.toml")
    (picture,) = sweep(summarise(results), results[0])
    spans = [(span["x"], span["x2"]) for span in picture.chart["layer"][0]["data"]["values"]]
    assert spans == [(20, 40), (60, 80), (120, 140)] and "cost per step" in picture.caption


def test_a_report_puts_an_unsorted_sweep_in_order():
    spec = model(("a", "go", "a", 1, 1), sweep={"discount": [0.75, 0, 0.5]})
    assert re.findall(r'<td>([.\d]+)</td><td class="number">(\d)<', spec_rl.report(spec).html) == [
        ("0", "1"),
        ("0.5", "2"),
        ("0.75", "4"),
    ]


def test_the_graph_keeps_long_names_whole():
    north, south = (f"a long-standing subscriber in the {side}" for side in ("north", "south"))
    svg = state_graph(Decisions(spec_rl.solve(model((north, "go", south, 1, 1), (south, "go", north, 1, 0))))).svg
    assert "north" in svg and "south" in svg


@pytest.mark.parametrize(
    "ask",
    [
        spec_rl.solve,
        lambda spec: spec_rl.run(spec, overrides={"sweep": {"horizon": [5, 9]}}),
        spec_rl.forecast,
        lambda spec: spec_rl.simulate(spec, episodes=50),
        spec_rl.sensitivity,
    ],
)
def test_a_notebook_shows_pictures_without_scripts(ask):
    html = ask(SPECS / "seat-pricing.toml")._repr_html_()
    image = base64.b64decode(re.search(r"data:image/svg\+xml;base64,([^\"]+)", html)[1]).decode()
    assert "<table" in html and "<script" not in html and "role-mark" in image


def test_the_terminal_keeps_a_threshold_in_a_large_table(write):
    rules = {
        "state": {"x": "0..199", "y": "0..299"},
        "action": {"go": "0..1"},
        "reward": "go * (2 * (x > 40 and y > 150) - 1)",
    }
    printed = run("solve", write("a.json", json.dumps({"discount": 0, "rules": rules}))).stdout
    assert re.search(r"0\.\.150 151\.\.299\n +0\.\.40 +0 +0\n41\.\.199 +0 +1\n", printed)


def test_three_variables_are_summed_up_as_rules():
    result = solved({"a": "0..1", "b": "0..3", "c": "0..9"}, {"go": "0..1"}, "go * (2 * (a and b > 1 and c > 6) - 1)")
    lines = ["a 0, b 0..3, c 0..9: go=0", "a 1, b 0..1, c 0..9: go=0", "a 1, b 2..3, c 0..6: go=0; 7..9: go=1"]
    assert Decisions(result).rules(5) == (lines, True)


def test_a_sweep_under_a_horizon_compares_later_stages_that_can_occur(write):
    edges = [("a", "on", "b", 1, 0), ("b", "cash", "end", 1, 1), ("b", "bet", "end", 1, "prize")]
    edges += [("never", "cash", "end", 1, 1), ("never", "bet", "end", 1, "prize")]
    asked = {"horizon": 2, "parameters": {"prize": 0}, "sweep": {"parameters.prize": [0, 2]}}
    printed = run("solve", write("a.json", json.dumps(model(*edges, terminal=["end"], start="a", **asked)))).stdout
    assert re.findall(r"  (\w+ at stage.*)", printed) == ["b at stage 1: cash -> bet"]


def test_a_long_sweep_keeps_its_last_change(write):
    edges = ("b", "cash", "b", 1, 297.5), ("b", "bet", "b", 1, "prize")
    spec = model(*edges, parameters={"prize": 0}, sweep={"parameters.prize": {"from": 0, "to": 300, "step": 1}})
    printed = run("solve", write("a.json", json.dumps(spec))).stdout
    assert re.search(r"\n297 .*\n298 .* b: cash -> bet\n", printed) and "with every change" in printed
