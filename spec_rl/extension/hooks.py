"""The hooks that a plugin may implement."""

from collections.abc import Iterable

import pluggy

from spec_rl.diagnostics import Diagnostic
from spec_rl.extension.algorithm import Algorithm
from spec_rl.extension.source import Importer, Source
from spec_rl.problem import Problem

PROJECT = "spec_rl"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def spec_rl_algorithms() -> Iterable[type[Algorithm]]:
    """The algorithms that this plugin adds."""
    return ()


@hookspec
def spec_rl_sources() -> Iterable[type[Source | Importer]]:
    """The sections of a spec, and the formats of `spec-rl import`, that this plugin adds."""
    return ()


@hookspec
def spec_rl_check(problem: Problem) -> Iterable[Diagnostic]:
    """A team's own rules: the errors and warnings to report for a problem that is otherwise valid."""
    return ()
