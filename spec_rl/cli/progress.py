"""A status line on a terminal, once work has taken a second."""

import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from spec_rl.numerics.progress import listener

CLEAR = "\r\x1b[K"


@contextmanager
def progress() -> Iterator[None]:
    terminal = sys.stderr
    if not terminal.isatty():
        yield
        return
    latest, done, began = ["working"], threading.Event(), time.monotonic()

    def draw() -> None:
        if done.wait(1):
            return
        while not done.wait(0.1):
            line = f"{time.monotonic() - began:.0f} s: {latest[0]}"
            print(CLEAR + line[: shutil.get_terminal_size().columns - 1], end="", file=terminal, flush=True)
        print(CLEAR, end="", file=terminal, flush=True)

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    token = listener.set(lambda status: latest.__setitem__(0, status))
    try:
        yield
    finally:
        listener.reset(token)
        done.set()
        thread.join()
