"""What the program does to its own process, and a library must not: streams, signals, limits and the exit."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn, TextIO

import click

INTERRUPTED, CLOSED_PIPE = 130, 141


class Signalled(KeyboardInterrupt):
    """A request to stop unwinds like Ctrl-C, so that workers and half-written files are removed."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def run(command: click.Command) -> None:
    if sys.stdout is None:
        sys.exit(CLOSED_PIPE)
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: PTH123, SIM115
    sys.stdout, sys.stderr = _buffered(sys.stdout), _buffered(sys.stderr)
    _allow_many_workers()
    # After a quick exit, loky's tracker process removes the semaphores. It inherits this option, and does so quietly.
    sys.warnoptions.append("ignore:resource_tracker")
    _collect_rarely()
    stopping = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    heard = [number for number in stopping if signal.getsignal(number) is not signal.SIG_IGN]
    try:
        for number in heard:
            signal.signal(number, _stop)
        command(prog_name="spec-rl")
    except Signalled as stop:
        os._exit(stop.status)
    except SystemExit as stop:
        if isinstance(stop.code, int) and stop.code > 1:
            os._exit(stop.code)  # without waiting for a thread that is still computing, or flushing to a dead stream
        raise
    finally:
        for number in heard:
            signal.signal(number, signal.SIG_DFL)
        gc.freeze()


def _stop(number: int, frame: object) -> NoReturn:
    raise Signalled(number)


def _collect_rarely() -> None:
    """A run makes few cycles, while imports and results make many objects that the collector would keep scanning."""
    gc.freeze()
    gc.set_threshold(200_000)
    gc.enable()


def _buffered(stream: TextIO | None) -> TextIO:
    """Under `PYTHONUNBUFFERED`, Python drops in silence whatever a write leaves over. A buffer raises the error."""
    file, encoding = (stream.fileno(), stream.encoding) if stream else (os.open(os.devnull, os.O_WRONLY), None)
    return open(file, "w", buffering=1, encoding=encoding, errors="backslashreplace", closefd=False)


def _allow_many_workers() -> None:
    """Each keeps several files open, and the usual soft limit is as low as 256."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 4096), hard))
