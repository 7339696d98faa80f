"""Agents and findings from a stranger's package, which uses only public names. They are the plugin guide's own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import spec_rl
from spec_rl.extension.registry import installed
from spec_rl.testing import checks_for
from support import COMMAND, ROOMS, ROOT, SPECS, codes, episodes, fault, run, run_json

BLOCKS = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(encoding="utf-8"), re.DOTALL)
IMPORTS = (
    "from dataclasses import dataclass\nfrom typing import *\nimport numpy as np, spec_rl\nfrom pydantic import Field\n"
)


def plugin(name):
    (block,) = (block for block in BLOCKS if f"class {name}(" in block)
    code = re.sub(r"^(assert|result =) .*\n", "", block, flags=re.MULTILINE)
    return f"{IMPORTS}{code}\n@spec_rl.hookimpl\ndef spec_rl_algorithms():\n    return [{name}]\n"


@pytest.mark.parametrize(("kind", "name"), [("RMax", "r-max"), ("PlainQLearning", "plain-q")])
def test_an_agent_gets_a_curve_and_a_grade(install, kind, name):
    install(plugin(kind))
    status, report = run_json("solve", SPECS / "coupons.toml", "-a", name)
    (result,) = report["results"]
    assert status == 0 and result["grade"]["policy_loss"] == 0 and result["grade"]["value_error"] < 3
    assert len(result["curve"]["reward"]) > 10 and len(plugin(kind).splitlines()) < 60


def test_a_strangers_agent_runs_compiled_and_passes_the_kit(install):
    install(plugin("RMax"))
    calls = []
    sys.setprofile(
        lambda frame, *_: calls.append(frame.f_code.co_name) if "third_party" in frame.f_code.co_filename else 0
    )
    try:
        spec_rl.solve(ROOMS, "r-max", episodes=5)
    finally:
        sys.setprofile(None)
    assert "solve" in calls and "update" not in calls
    for check in checks_for(installed().algorithms["r-max"](episodes=40_000)).values():
        check()


def test_it_gives_the_same_bits_interpreted(install, monkeypatch):
    install(plugin("RMax"))
    compiled = spec_rl.solve(SPECS / "coupons.toml", "r-max", episodes=300, trials=5).to_dict()
    monkeypatch.setenv("SPEC_RL_COMPILE", "never")
    assert spec_rl.solve(SPECS / "coupons.toml", "r-max", episodes=300, trials=5).to_dict() == compiled


@pytest.mark.parametrize("code", ["np.random.default_rng().random()", "{'a': 1, 2: []}['a']", "self.nothing"])
def test_what_cannot_be_compiled_is_refused_at_once_at_its_line(install, code):
    source = plugin("RMax").replace("def plan(", f"def end_episode(self, last):\n        return {code}\n    def plan(")
    install(source)
    found = fault(ROOMS, "r-max", episodes=1)
    assert found.code == "plugin-fault" and Path(found.file).name == "third_party.py"
    assert code in source.splitlines()[found.line - 1]


@pytest.mark.parametrize(
    ("right", "wrong"), [("return first + ", "return 1000 + "), ("[step.pair] += 1", "[10**6] += 1")]
)
def test_a_bad_index_is_the_plugins_fault_and_no_crash(install, right, wrong):
    assert right in plugin("RMax")
    install(plugin("RMax").replace(right, wrong))
    assert fault(ROOMS, "r-max", episodes=9).code == "plugin-fault"


@pytest.mark.parametrize("code", ["self.gamma *= 0.5", "self.q[0] = self.q[step.next_pair]", "self.q[:0].max()"])
def test_a_mistake_in_an_update_is_reported_at_its_line(install, code):
    source = plugin("RMax").replace("def update(self, step):", f"def update(self, step):\n        {code}")
    install(source)
    found = fault(ROOMS, "r-max", episodes=9)
    assert Path(found.file).name == "third_party.py" and code in source.splitlines()[found.line - 1]


def test_a_crash_in_plain_python_names_its_line(install):
    source = plugin("PlainQLearning").replace("env.result(q)", "env.result(q.reshape(7, 7))")
    install(source)
    line = next(number for number, text in enumerate(source.splitlines(), 1) if "reshape" in text)
    assert f"third_party.py:{line})" in fault(ROOMS, "plain-q", episodes=9).message


def test_visits_may_be_counted_in_floats(install):
    install(plugin("PlainQLearning").replace("env.result(q)", "env.result(q, visits)"))
    assert spec_rl.solve(ROOMS, "plain-q", episodes=9, max_steps=1).visits.sum() == 9


def test_an_agent_may_draw_from_the_seeded_generator(install):
    source = plugin("RMax").replace("gamma: float", "gamma: float\n    generator: np.random.Generator")
    source = source.replace("np.argmax(self.q[first:last])", "self.generator.integers(0, last - first)")
    install(source.replace("problem.discount))", "problem.discount, env.random))"))
    first, again, other = (spec_rl.solve(ROOMS, "r-max", episodes=50, seed=seed).to_dict() for seed in (1, 1, 2))
    assert first == again and first["curve"] != other["curve"]


def test_an_edited_constant_is_never_stale(write):
    write(
        "loops.py",
        "import settings\nfrom spec_rl.numerics import Kernel\n@Kernel\ndef f(x):\n    return x * settings.K\n",
    )
    for constant in (2, 30):
        write("settings.py", f"K = {constant}")
        printed = subprocess.check_output([sys.executable, "-c", "import loops; print(loops.f.sized(10**7)(1))"])
        assert int(printed) == constant


def test_a_damaged_cache_and_a_disabled_compiler_do_not_stop_a_solve(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("SPEC_RL_COMPILE", "always")
    first = subprocess.check_output([*COMMAND, "solve", ROOMS])
    for file in tmp_path.rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert subprocess.check_output([*COMMAND, "solve", ROOMS]) == first
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert subprocess.check_output([*COMMAND, "solve", ROOMS]) == first


@pytest.mark.parametrize(("objective", "span"), [("maximize", "320 to 500"), ("minimize", "0 to 0")])
def test_a_finding_reaches_the_text_and_the_json(install, objective, span):
    install(plugin("Spanning"))
    arguments = ("solve", ROOMS, "-a", "spanning", "--set", f"objective={objective}")
    assert f"Values run from {span}." in run(*arguments).stdout
    assert run_json(*arguments)[1]["results"][0]["findings"] == {"span": {"ends": list(map(float, span.split(" to ")))}}


def test_a_finding_changes_sign_with_costs_and_survives_a_log(install):
    install(plugin("Spanning"))
    found = spec_rl.solve(episodes("a+1 -> b+2", discount=0.5, objective="minimize"), "spanning")
    assert found.to_dict()["findings"]["span"]["ends"] == pytest.approx([0, 2]) and not codes(found.diagnostics)


def test_a_finding_that_cannot_be_shown_is_blamed_on_its_plugin(install):
    install(plugin("Spanning").replace("low, high = self.ends", "low, high = self.nothing"))
    assert fault(ROOMS, "spanning").code == "plugin-fault"
