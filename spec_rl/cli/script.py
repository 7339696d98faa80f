"""The `spec-rl` script. It is installed outside the package, so that it runs before the package's imports."""

import gc
import os
import signal


def main() -> None:
    # The imports take a while, and leave nothing to clean up: until they are done, Ctrl-C just ends the process.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.disable()  # imports make many objects and no garbage
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or its idle threads spin for as long as a small run takes
    from spec_rl.cli import cli, process

    process.run(cli)
