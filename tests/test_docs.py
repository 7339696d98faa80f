"""The manual's examples run, and its lists are complete."""

import ast
import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from spec_rl.extension.registry import installed
from support import ROOT, SPECS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pages = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def shell(command):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONUTF8": "1",
    }
    return subprocess.run(
        command, shell=True, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
    ).stdout


@pages
def test_examples(page, write):
    """A TOML block that starts with a file's name is saved, Python is run, and a console's output must match."""
    shutil.copytree(SPECS, "specs")
    scope = {}
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE):
        if language == "toml" and (name := re.match(r"# (\S+\.toml)\n", block)):
            write(name[1], block)
        elif language == "python":
            exec(block, scope)
        elif language == "console":
            for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
                # A bound at the level of rounding differs from one processor to another.
                expected, found = re.sub(r"\d\.\de-\d\d", "...", expected), shell(command)
                assert doctest.OutputChecker().check_output(expected, found, doctest.ELLIPSIS), f"{command}\n{found}"


@pages
def test_links(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_diagnostic_code_is_listed():
    raised = set()
    for path in [*(ROOT / "spec_rl").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")]:
        for call in (node for node in ast.walk(ast.parse(text_of(path))) if isinstance(node, ast.Call) and node.args):
            if re.fullmatch(r"error|warning|report|warning if .* else error", ast.unparse(call.func)):
                raised |= {part.value for part in ast.walk(call.args[0]) if isinstance(part, ast.Constant)}
    assert raised == set(re.findall(r"^\| `([a-z-]+)` \|", text_of("docs/diagnostics.md"), re.MULTILINE))


def test_every_option_is_documented():
    options = {
        field.alias or name for kind in installed().algorithms.values() for name, field in kind.model_fields.items()
    }
    assert {option for option in options if f"| `{option}` |" not in text_of("docs/algorithms.md")} == set()


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^python3 .*pytest.*$", text_of("README.md"), re.MULTILINE)
    assert command in text_of(".ci/run")
