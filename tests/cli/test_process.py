"""What only a real process shows."""

import os
import pty
import signal
import subprocess
import sys

import pytest

from support import COMMAND, ROOMS, SPECS


@pytest.mark.parametrize("name", ["rooms", "two-episodes"])
def test_a_small_problem_loads_no_heavy_library(name):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "solve", SPECS / f"{name}.toml"],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    assert not {line.rpartition("|")[2].strip() for line in imports.splitlines()} & {
        "numba",
        "scipy",
        "polars",
        "matplotlib",
    }


@pytest.mark.parametrize("extra", [[], ["--set", 'sweep={"algorithm.seed" = [1, 2, 3]}', "--jobs", "2"]])
def test_long_work_shows_progress_on_a_terminal_and_stops_on_ctrl_c(extra):
    screen, terminal = pty.openpty()
    arguments = [
        "solve",
        SPECS / "coupons.toml",
        "-a",
        "q-learning",
        "--set",
        "algorithm.episodes=999999999999",
        *extra,
    ]
    with subprocess.Popen([*COMMAND, *arguments], stderr=terminal, start_new_session=True) as process:
        os.close(terminal)
        shown = b""
        while (b"working" if extra else b"learning") not in shown:
            shown += os.read(screen, 1000)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)


def test_a_closed_pipe_is_quiet():
    with subprocess.Popen([*COMMAND, "solve", ROOMS], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_a_message(monkeypatch):
    monkeypatch.delenv("SPEC_RL_DEBUG")
    with open("/dev/full", "w") as full:  # noqa: PTH123
        finished = subprocess.run([*COMMAND, "solve", ROOMS], stdout=full, stderr=subprocess.PIPE, text=True)
    assert finished.returncode == 2 and "No space" in finished.stderr and "Traceback" not in finished.stderr


def test_a_c_locale_gets_plain_arrows():
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert b" >  >  >  G" in subprocess.check_output([*COMMAND, "solve", SPECS / "four-by-three.toml"], env=environment)


def test_two_first_runs_can_share_the_compile_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "SPEC_RL_COMPILE": "always"}
    runs = [
        subprocess.Popen([*COMMAND, "solve", ROOMS, "-a", "optimal"], env=environment, stdout=subprocess.PIPE)
        for _ in range(2)
    ]
    first, second = (process.communicate()[0] for process in runs)
    assert first == second and b"436.667" in first and list(tmp_path.rglob("*.nbi"))
