"""The command line. Each command is a module that is imported only when it is run or listed."""

import gc
import importlib
import io
import os
import sys

import click

from spec_rl.cli.shared import complain
from spec_rl.diagnostics import SpecError
from spec_rl.extension.registry import results_on_stdout
from spec_rl.pipeline.status import exit_status, unexpected

COMMANDS = ("solve", "validate", "check", "diff", "report", "algorithms", "schema", "new", "import")
INTERRUPTED, CLOSED_PIPE = 130, 141


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('import', 'import_')}").command
        return command

    def invoke(self, ctx: click.Context) -> object:
        """Turn whatever stops a command into a message and an exit status."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(CLOSED_PIPE)
        except Exception as failure:
            found = failure.diagnostics if isinstance(failure, SpecError) else [unexpected(failure)]
            complain(found)
            ctx.exit(exit_status(found))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="spec-rl", message="spec-rl %(version)s")
def cli() -> None:
    """Solve tabular reinforcement-learning problems, and logs of episodes, from TOML or JSON specs."""
    token = results_on_stdout.set(True)
    click.get_current_context().call_on_close(lambda: results_on_stdout.reset(token))


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # A run makes few cycles, while imports and results make many objects that the collector would keep scanning.
    gc.set_threshold(200_000)
    try:
        cli(prog_name="spec-rl")
    except SystemExit as stop:
        if stop.code in (INTERRUPTED, CLOSED_PIPE, 2):
            os._exit(stop.code)  # without waiting for a thread that is still computing, or flushing to a dead stream
        raise
    finally:
        gc.freeze()
