"""The command line. Each command is a module that is imported only when it is run or listed."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click
from click.exceptions import Exit, NoArgsIsHelpError

from spec_rl.cli.process import CLOSED_PIPE, INTERRUPTED, Signalled
from spec_rl.cli.shared import complain, inert
from spec_rl.diagnostics import SpecError
from spec_rl.extension.registry import results_on_stdout
from spec_rl.pipeline.status import exit_status, unexpected

GROUPS = {
    "Solve": ("solve", "report"),
    "Ask further": ("explain", "forecast", "simulate", "sensitivity"),
    "Guard specs": ("validate", "check", "diff"),
    "Make and convert": ("new", "import", "export"),
    "Look up": ("algorithms", "schema"),
}
COMMANDS = [name for names in GROUPS.values() for name in names]


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name.replace('import', 'import_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in GROUPS.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl([(f"{one.name:11}", one.get_short_help_str(80)) for one in commands])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with _explained():  # `--help` and `--version` print from here
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _explained():
            return super().invoke(ctx)


@contextmanager
def _explained() -> Iterator[None]:
    """Turn whatever stops a command into a message and an exit status."""
    try:
        yield
    except (Exit, NoArgsIsHelpError):
        raise
    except click.UsageError as misuse:  # which may quote a file's name
        raise click.UsageError(inert(misuse.format_message()), misuse.ctx) from None
    except KeyboardInterrupt as stop:
        with suppress(OSError):
            click.echo("Interrupted.", err=True)
        raise Exit(stop.status if isinstance(stop, Signalled) else INTERRUPTED) from None
    except BrokenPipeError:
        raise Exit(CLOSED_PIPE) from None
    except Exception as failure:
        found = failure.diagnostics if isinstance(failure, SpecError) else [unexpected(failure)]
        with suppress(OSError):  # standard error may be what failed
            complain(found)
        raise Exit(exit_status(found)) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="spec-rl", message="spec-rl %(version)s")
def cli() -> None:
    """Solve tabular reinforcement-learning problems, and logs of episodes, from TOML or JSON specs."""
    token = results_on_stdout.set(True)
    click.get_current_context().call_on_close(lambda: results_on_stdout.reset(token))
