"""What only a real process shows."""

import os
import pty
import resource
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support import COMMAND, ROOMS, SPECS

ENDLESS = ["solve", SPECS / "coupons.toml", "-a", "q-learning", "--set", "algorithm.episodes=999999999999"]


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
        "jinja2",
    }


@pytest.mark.parametrize("extra", [[], ["--set", 'sweep={"algorithm.seed" = [1, 2, 3]}', "--jobs", "2"]])
def test_long_work_shows_progress_on_a_terminal_and_stops_on_ctrl_c(extra):
    screen, terminal = pty.openpty()
    with subprocess.Popen([*COMMAND, *ENDLESS, *extra], stderr=terminal, start_new_session=True) as process:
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


def test_no_standard_output_at_all_is_quiet():
    finished = subprocess.run([*COMMAND, "solve", ROOMS], stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (finished.stderr, finished.returncode) == (b"", 141)


@pytest.mark.parametrize("arguments", [["solve", ROOMS], ["--help"]])
def test_unbuffered_output_that_is_cut_short_fails(arguments, tmp_path, monkeypatch):
    monkeypatch.delenv("SPEC_RL_DEBUG")
    monkeypatch.setenv("PYTHONUNBUFFERED", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    with (tmp_path / "out").open("w") as file:
        finished = subprocess.run(
            [*COMMAND, *arguments],
            stdout=file,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )
    assert finished.returncode == 2 and b"Traceback" not in finished.stderr


def test_an_output_that_cannot_be_written_fails_before_the_solve(tmp_path):
    finished = subprocess.run(
        [*COMMAND, *ENDLESS, "-o", tmp_path / "a.json"],
        capture_output=True,
        timeout=30,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )
    assert finished.returncode == 2 and b"cannot-write" in finished.stderr and not list(tmp_path.iterdir())


def test_ctrl_c_during_the_imports_is_quiet(write):
    write("site/numpy.py", "import signal; signal.raise_signal(signal.SIGINT)")
    script = Path(sys.executable).with_name("spec-rl")
    finished = subprocess.run([script, "solve", ROOMS], env=os.environ | {"PYTHONPATH": "site"}, capture_output=True)
    assert (finished.stderr, finished.returncode) == (b"", -signal.SIGINT)


def test_sigterm_during_a_write_leaves_no_draft(write, tmp_path):
    program = "import os, _spec_rl_script as s; os.fsync = lambda _: os.kill(os.getpid(), 15); s.main()"
    finished = subprocess.run([sys.executable, "-c", program, "solve", ROOMS, "-o", "a.json"], capture_output=True)
    assert finished.returncode == 143 and not list(tmp_path.iterdir())


@pytest.mark.parametrize("delay", [0.05, 1.5])
@pytest.mark.parametrize(
    ("send", "number"), [(os.kill, signal.SIGTERM), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]
)
def test_workers_end_with_the_command(send, number, delay):
    arguments = [*COMMAND, *ENDLESS, "--set", 'sweep={"algorithm.seed" = [1, 2, 3]}', "--jobs", "2"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        while len(psutil.Process(process.pid).children()) < 3:  # two of them only track resources
            time.sleep(0.01)
        time.sleep(delay)
        send(process.pid, number)
        try:
            _, said = process.communicate(timeout=30)  # which returns once no process holds the pipes
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert number == signal.SIGKILL or (process.returncode, said) == (128 + number, b"Interrupted.\n")
