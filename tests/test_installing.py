"""The package and its hooks as others install them. These tests use pip, and so its package index."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from support import COMMAND, ROOMS, ROOT, run

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def sh(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def pip_install(requirement, target):
    finished = sh(sys.executable, "-m", "pip", "install", "--no-deps", "--target", target, requirement)
    assert finished.returncode == 0, finished.stderr
    return os.environ | {"PYTHONPATH": str(target)}


def commit_all(folder):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Start"]):
        sh("git", *command, cwd=folder, check=True)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("spec_rl", "plugins"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(ROOT / name, folder)
    commit_all(folder)
    return folder


@needs_git
def test_the_wheel_built_from_a_git_url_is_complete(repository, write, tmp_path):
    environment = pip_install(f"git+{repository.as_uri()}", tmp_path / "site")
    where = sh(sys.executable, "-c", "import spec_rl_td; print(spec_rl_td.__file__)", env=environment).stdout
    assert where.startswith(str(tmp_path)) and (tmp_path / "site/spec_rl/py.typed").exists()
    assert "436.667" in sh(*COMMAND, "solve", ROOMS, env=environment).stdout
    assert sh(*COMMAND, "new", "grid", "a.toml", env=environment).returncode == 0
    assert sh(*COMMAND, "report", "a.toml", "-o", "a.html", env=environment).returncode == 0


def test_a_new_plugin_installs_is_found_solves_and_passes_its_tests(write, tmp_path):
    assert run("new", "plugin", "spec-rl-my-method").exit_code == 0
    environment = pip_install("./spec-rl-my-method", tmp_path / "site")
    assert "my-method" in sh(*COMMAND, "algorithms", env=environment).stdout
    assert (
        "my-method"
        in json.loads(sh(*COMMAND, "schema", env=environment).stdout)["$defs"]["algorithm"]["anyOf"][0]["enum"]
    )
    assert "436.667" in sh(*COMMAND, "solve", ROOMS, "-a", "my-method", env=environment).stdout
    tests = sh(sys.executable, "-m", "pytest", cwd=tmp_path / "spec-rl-my-method", env=environment)
    assert tests.returncode == 0, tests.stdout


@needs_git
def test_the_pre_commit_hook_stops_a_bad_spec_and_passes_other_files(repository, write, tmp_path):
    write("team/pyproject.toml", "[project]")
    write("team/specs/a.toml", 'discount = 0.5\n[model]\nedges = [{ from = "a", to = "b" }]\n')
    revision = sh("git", "rev-parse", "HEAD", cwd=repository).stdout.strip()
    write(
        "team/.pre-commit-config.yaml",
        json.dumps({"repos": [{"repo": str(repository), "rev": revision, "hooks": [{"id": "spec-rl-validate"}]}]}),
    )
    commit_all(tmp_path / "team")

    def hook():
        return sh(
            sys.executable,
            "-m",
            "pre_commit",
            "run",
            "--all-files",
            cwd="team",
            env=os.environ | {"PRE_COMMIT_HOME": str(tmp_path / "home")},
        )

    assert "specs/a.toml:3:29: error[dead-end]" in hook().stdout
    shutil.copy(ROOMS, "team/specs/a.toml")
    assert hook().returncode == 0
