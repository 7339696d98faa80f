"""Plugins that are found as a stranger's would be, by their entry points."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from typing import Annotated

import numpy as np
import pytest

import spec_rl
from spec_rl.output.wording import findings
from support import COMMAND, ROOMS, model, run

ALGORITHM = """
import numpy as np
import spec_rl

class Mine(spec_rl.Algorithm):
    name = {name!r}

    def solve(self, problem):
        print("chatter")
        return {answer}

@spec_rl.hookimpl
def spec_rl_algorithms():
    return [Mine]
"""


def test_values_alone_are_enough_and_prints_stay_out_of_the_results(install):
    install(ALGORITHM.format(name="mine", answer="spec_rl.Result([400, 500, 320, 400, 500, 500])"))
    finished = run("solve", ROOMS, "-a", "mine")
    assert "2 -> 3 -> 4 -> 5" in finished.stdout and "chatter" not in finished.stdout


def test_prints_on_other_processes_stay_out_of_the_results(install, tmp_path):
    install(ALGORITHM.format(name="mine", answer="spec_rl.Result(np.zeros(6))"))
    arguments = ["solve", ROOMS, "-a", "mine", "--set", "sweep.discount=[0.5, 0.6]", "--jobs", "2", "--format", "json"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    finished = subprocess.run([*COMMAND, *arguments], env=environment, capture_output=True, text=True)
    assert len(json.loads(finished.stdout)["results"]) == 2


def test_as_a_library_it_never_swaps_standard_output():
    seen = []

    class Watcher(spec_rl.Algorithm):
        name = "watcher"

        def solve(self, problem):
            seen.append(sys.stdout)
            return spec_rl.Result([0] * 6)

    run("solve", ROOMS)
    spec_rl.solve(ROOMS, Watcher())
    assert seen == [sys.stdout]


@pytest.mark.parametrize(
    "answer",
    [
        "1 / 0",
        "exit(3)",
        "None",
        "(_ for _ in ()).throw(spec_rl.SpecError('text'))",
        "spec_rl.Result(np.zeros(2))",
        "spec_rl.Result(np.full(6, np.inf))",
        "spec_rl.Result(np.full(6, np.nan))",
        "spec_rl.Result(list('abcdef'))",
        "spec_rl.Result(np.zeros(6), choice=np.zeros(6, int))",
        "spec_rl.Result(np.zeros(6), error_bound=-1)",
        "spec_rl.Result(np.zeros(6), trace=['text'])",
        "problem.model.reward.fill(0)",
    ],
)
def test_a_plugin_that_raises_or_returns_nonsense_is_named_and_the_others_go_on(install, answer):
    install(ALGORITHM.format(name="mine", answer=answer))
    finished = run("solve", ROOMS, "-a", "mine", "-a", "optimal")
    assert finished.exit_code == 2 and "third_party" in finished.stderr and "436.667" in finished.stdout


@pytest.mark.parametrize(
    "code",
    [
        "import missing_library",
        "def f(:",
        "import spec_rl\n@spec_rl.hookimpl\ndef spec_rl_algorithms(): return [3]",
        "import spec_rl\n@spec_rl.hookimpl\ndef spec_rl_algorithm(): return []",
        "import spec_rl\n@spec_rl.hookimpl\ndef spec_rl_sources(): return [spec_rl.Source]",
        "def spec_rl_check(problem): return []",
        "def spec_rl_sources(): return []",
    ],
)
def test_a_plugin_that_does_not_load_is_named_and_the_others_go_on(install, code):
    install(code)
    for arguments, status in ((["solve", ROOMS], 0), (["algorithms"], 0), (["solve", ROOMS, "-a", "mine"], 2)):
        finished = run(*arguments)
        assert finished.exit_code == status and "third_party" in finished.stderr


def test_a_name_in_use_is_an_error_only_when_it_is_used(install):
    install(ALGORITHM.format(name="sarsa", answer="None"))
    finished = run("solve", ROOMS, "-a", "sarsa")
    assert finished.exit_code == 2 and "third_party" in finished.stderr and "spec_rl_td" in finished.stderr
    assert run("solve", ROOMS).exit_code == 0


def test_a_teams_own_rule_is_located_like_any_other(install):
    install("""
        import spec_rl

        @spec_rl.hookimpl
        def spec_rl_check(problem):
            if problem.discount < 0.9:
                yield spec_rl.error("short-sighted", "We discount by 0.9 or more.", ("discount",))
    """)
    finished = run("validate", ROOMS)
    assert finished.exit_code == 1 and "rooms.toml:3:12: error[short-sighted]" in finished.stderr
    with pytest.raises(spec_rl.SpecError, match="short-sighted"):
        spec_rl.solve(spec_rl.Problem(spec_rl.Model.from_pairs([0], [0], [[1]], [1]), 0.5))


def test_an_exact_answer_gets_a_bound_that_excuses_no_missed_expectation(install):
    install(
        ALGORITHM.format(name="mine", answer="spec_rl.Result(np.zeros(6))").replace(
            "    def s", "    supports = spec_rl.Supports(exact=True)\n    def s"
        )
    )
    assert "within 5.0e+02" in run("solve", ROOMS, "-a", "mine").stdout
    assert run("check", ROOMS, "-a", "mine").exit_code == 1


def test_an_optional_amount_changes_sign_with_costs():
    class Hopeful(spec_rl.Algorithm):
        name, supports = "hopeful", spec_rl.Supports(exact=True)
        guess: Annotated[float, spec_rl.IN_REWARD_UNITS] | None = None

        def solve(self, problem):
            return spec_rl.Result([self.guess] * 6)

    assert spec_rl.solve(replace(spec_rl.load(ROOMS), objective="minimize"), Hopeful(guess=7)).values[0] == 7


class Given(spec_rl.Planner):
    """Returns what it is given."""

    name, supports = "given", spec_rl.Supports(exact=True)
    values: list[float]
    choice: list[int] | None = None

    def solve(self, problem):
        return spec_rl.Result(np.array(self.values), choice=self.choice and np.array(self.choice))


TWO_WAYS = model(("a", "less", "a", 1, 1), ("a", "more", "a", 1, 3.7), policies={"meek": {"a": "less"}})


def test_the_core_vouches_for_no_policy_that_the_values_refute():
    assert spec_rl.solve(TWO_WAYS, Given(values=[37], choice=[1])).q == pytest.approx([34.3, 37])
    with pytest.raises(spec_rl.PluginError, match="show to be worse"):
        spec_rl.solve(TWO_WAYS, Given(values=[37], choice=[0]))


def test_a_loose_answer_is_shown_within_its_bound_and_measures_no_loss():
    result = spec_rl.solve(TWO_WAYS, Given(values=[33]))
    shown, bound = re.search(r"Start value: (\d+).*within (\S+)", " ".join(findings(result))).groups()
    assert abs(37 - float(shown)) <= float(bound) and result.policies["meek"]["loss"] == pytest.approx(27)
