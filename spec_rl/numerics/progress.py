"""How long work says where it is."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report_progress(status: str) -> None:
    """Say what is being done. The command line shows it on a terminal; anywhere else it costs nothing."""
    if listen := listener.get():
        listen(status)
