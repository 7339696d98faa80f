"""Short ways to state a problem and to run the command."""

import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import spec_rl
from spec_rl.cli import cli

ROOT = Path(__file__).parent.parent
SPECS = ROOT / "specs"
ROOMS = str(SPECS / "rooms.toml")
COMMAND = [sys.executable, "-m", "spec_rl"]


def run(*arguments, stdin=None):
    return CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def run_json(*arguments):
    finished = run(*arguments, "--format", "json")
    return finished.exit_code, json.loads(finished.stdout, parse_constant=pytest.fail)


def model(*edges, discount=0.9, terminal=(), start=None, goals=(), **settings):
    """Each edge is (from, action, to, probability, reward)."""
    rows = [dict(zip(("from", "action", "to", "probability", "reward"), edge)) for edge in edges]
    section = {"edges": rows, "terminal": list(terminal), "goals": list(goals), "start": start}
    return {"discount": discount, "model": section, **settings}


def episodes(*listed, discount=1, **settings):
    """Each episode is text, or a list of (state, action, reward[, propensity]) with perhaps a bare (state,) last."""
    keys = ("state", "action", "reward", "propensity")
    written = [one if isinstance(one, str) else [dict(zip(keys, step)) for step in one] for one in listed]
    return {"discount": discount, "log": {"episodes": written}, **settings}


def answer(spec, algorithm=None, **options):
    return spec_rl.solve(spec, algorithm, **options).to_dict()


def refusals(function, *arguments, **options):
    with pytest.raises(spec_rl.SpecError) as caught:
        function(*arguments, **options)
    return caught.value.diagnostics


def refusal(function, *arguments, **options):
    return refusals(function, *arguments, **options)[-1]


def faults(spec, algorithm=None, **options):
    return [one for one in refusals(spec_rl.solve, spec, algorithm, **options) if one.severity == "error"]


def fault(spec, algorithm=None, **options):
    (only,) = faults(spec, algorithm, **options)
    return only


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]
