"""A stranger's file formats, by public names only. The first is the one that the manual shows."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import spec_rl
from spec_rl.extension.registry import installed
from support import COMMAND, ROOMS, ROOT, answer, run, run_json

(SHOWN,) = re.findall(r"```python\n(class Roads.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.DOTALL)
ROADS = f"import spec_rl\nfrom pydantic import Field\n{SHOWN}"
TRIP = 'discount = 1\n[roads]\nfile = "map.csv"\ndestination = "work"\n'
SOURCE = """
import dataclasses
import spec_rl
from spec_rl import Edge, Place, LoggedStep, log_from_episodes, model_from_edges

class Mine(spec_rl.Source):
    name = {name!r}
    builds = {builds!r}
    file: str = ""

    def build(self, context):
        print("chatter")
        return {answer}

@spec_rl.hookimpl
def spec_rl_sources():
    return [Mine]
"""
MINE = "discount = 0.5\n[mine]\n"


def source(answer, name="mine", builds="model"):
    return SOURCE.format(answer=answer, name=name, builds=builds)


@pytest.fixture
def trip(install, write):
    install(ROADS)
    write("town/map.csv", "home work 5\nhome park 1\npark work 2\n")
    return write("town/trip.toml", TRIP)


def test_it_is_found_set_and_swept(trip, write):
    assert answer(trip)["values"]["home"] == -3
    write(trip, TRIP + 'toll = "2 * fee"\n[parameters]\nfee = 0\n')
    status, report = run_json("solve", "town", "--set", "sweep.parameters.fee=[0, 2]")
    assert status == 0 and [one["values"]["home"] for one in report["results"]] == [-3, -9]
    write(trip, TRIP.removeprefix("discount = 1"))
    _, report = run_json("solve", "town", "--set", "discount=1", "--set", "sweep.roads.toll=[0, 4]")
    assert [one["values"]["home"] for one in report["results"]] == [-3, -9]


def test_other_processes_give_the_same_bytes(trip, tmp_path):
    arguments = ["solve", trip, "--set", "sweep.roads.toll=[0, 4]", "--format", "json"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    finished = subprocess.run([*COMMAND, *arguments, "--jobs", "2"], env=environment, capture_output=True, text=True)
    assert finished.returncode == 0 and finished.stdout == run(*arguments).stdout


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("map.csv", "home work 5\nhome\n", "map.csv:2:1: error[syntax]"),
        ("map.csv", "home work 5\nhome prak 1\n", "map.csv:2:1: error[dead-end]"),
        ("trip.toml", TRIP + "tol = 1", 'trip.toml:5:1: error[unknown-key]: "tol" is not a key here. Did you mean'),
        ("trip.toml", TRIP + 'toll = "fee"', "trip.toml:5:8: error[unknown-name]"),
        ("trip.toml", TRIP.replace("map", "nap"), "trip.toml:3:8: error[unreadable-file]"),
        ("trip.toml", TRIP.replace("work", "wrok"), "trip.toml:2:2: error[unknown-state]"),
        ("trip.toml", TRIP.replace("roads", "road"), 'Did you mean "roads"?'),
        ("trip.toml", TRIP + '[grid]\nmap = "S."', "error[conflicting-keys]"),
    ],
)
def test_its_faults_are_located(trip, write, name, text, found):
    write(f"town/{name}", text)
    finished = run("validate", trip)
    assert finished.exit_code == 1 and found in finished.stderr


def test_another_encoding_is_the_files_fault(trip):
    Path(trip).with_name("map.csv").write_bytes("café work 5\n".encode("latin-1"))
    finished = run("validate", trip)
    assert finished.exit_code == 1 and "error[unreadable-file]" in finished.stderr


def test_it_has_its_part_of_the_schema(trip):
    validator = Draft202012Validator(json.loads(run("schema").stdout))
    assert validator.is_valid({"discount": 1, "roads": {"file": "a", "destination": 3, "toll": "fee"}})
    assert not validator.is_valid({"discount": 1, "roads": {"file": 3, "destination": 3}})


@pytest.mark.parametrize("more", ["", "typo = 1"])
def test_its_file_is_never_overwritten_even_by_an_invalid_spec(trip, write, more):
    write(trip, TRIP + more)
    assert "cannot-write" in run("solve", trip, ROOMS, "-o", "town/map.csv").stderr


def test_nor_is_a_file_that_it_does_not_declare(install, write):
    install(source("None"))
    assert "cannot-write" in run("solve", write("a.toml", MINE + 'file = "a.csv"'), "-o", write("a.csv", "")).stderr


def test_a_worker_must_have_it_only_if_it_is_used(trip):
    assert installed().offers([], ["discount", "roads"]) - installed().offers([], ["model"]) == {'the source "roads"'}


def test_a_log_gets_its_default_algorithm_and_its_warnings(install, write):
    log = "log_from_episodes([[LoggedStep('a', reward=1), LoggedStep('A', place=Place(context.path('a.toml'), 9, 1))]])"
    install(source(f"context.warn('old', 'An old format.') or {log}", builds="log"))
    status, report = run_json("solve", write("a.toml", MINE), "--set", "algorithm.confidence=0.9")
    assert status == 0 and report["results"][0]["algorithm"] == "first-visit-mc"
    assert {("old", 2), ("unknown-state", 9)} <= {(one["code"], one["line"]) for one in report["diagnostics"]}


@pytest.mark.parametrize(
    "nonsense",
    [
        "1 / 0",
        "None",
        "log_from_episodes([[LoggedStep('a', reward=1)]])",
        "dataclasses.replace(model_from_edges([Edge('a', 'a')]), reward=[1, 2])",
    ],
)
def test_a_crash_or_nonsense_is_blamed_on_its_plugin(install, write, nonsense):
    install(source(nonsense))
    finished = run("solve", write("a.toml", MINE), ROOMS)
    assert finished.exit_code == 2 and 'The source "mine" of the plugin' in finished.stderr
    assert "Six rooms" in finished.stdout and "chatter" not in finished.stdout
    with pytest.raises(spec_rl.PluginError) as caught:
        spec_rl.load("a.toml")
    assert caught.value.__cause__


@pytest.mark.parametrize(
    ("code", "section"), [(source("None", "grid"), "grid"), (source("None", "policy"), "policy"), ("def f(:", "mine")]
)
def test_a_name_in_use_or_a_broken_plugin_is_an_error_only_when_it_is_used(install, write, code, section):
    install(code)
    finished = run("solve", write("a.toml", f"discount = 1\n[{section}]\n"))
    assert finished.exit_code == 2 and "third_party" in finished.stderr
    assert run("solve", ROOMS).exit_code == run("schema").exit_code == 0


@pytest.mark.parametrize(
    ("imported", "status"),
    [("spec_rl.Imported(source, {'from': ['a'], 'to': ['z'], 'reward': [4]}, ['z'])", 0), ("None", 2), ("1 / 0", 2)],
)
def test_an_importer(install, imported, status):
    install(f"""
        import spec_rl

        class Mine(spec_rl.Importer):
            pattern = "mine:*"

            def read(self, source):
                return {imported}

        @spec_rl.hookimpl
        def spec_rl_sources():
            return [Mine]
    """)
    finished = run("import", "mine:x", "-o", "a.toml")
    assert finished.exit_code == status and ("third_party" in finished.stderr) != Path("a.toml").exists()
    assert status or answer("a.toml")["values"]["a"] == 4
