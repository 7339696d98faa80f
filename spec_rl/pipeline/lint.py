"""Warnings for models that are valid but probably not what was meant."""

from collections.abc import Iterator

from spec_rl.diagnostics import Diagnostic, listing, warning
from spec_rl.extension.source import Source
from spec_rl.numerics.graph import Graph, endings
from spec_rl.pipeline.lint_names import lint_names
from spec_rl.problem import Model, Problem


def lint(problem: Problem, kind: type[Source]) -> Iterator[Diagnostic]:
    source, section = problem.source, kind.name
    if staged := isinstance(source, Model) and source.staged:
        source = staged.model
    others = (source.outcome_reward, source.final_value) if isinstance(source, Model) else ()
    drawn = isinstance(source, Model) and source.lazy_payouts is not None
    if not drawn and not any(rewards is not None and rewards.any() for rewards in (source.reward, *others)):
        yield warning("no-rewards", "Every reward is 0, so every value is too. Add the rewards.", (section,))
    if not kind.generates_names:
        yield from lint_names(source, section)
    if isinstance(source, Model) and not staged:
        yield from _reachability(source, kind, ends_anyway=problem.horizon is not None)


def _reachability(model: Model, kind: type[Source], ends_anyway: bool) -> Iterator[Diagnostic]:
    ends, reached, section = model.terminal | model.goals, model.start > 0, kind.name
    if reached.all() and not ends.any():
        return
    graph = Graph.of(model)
    if not reached.all():
        reached = graph.distances(reached) >= 0
    missed = ends & ~reached
    if missed.any() and not (kind.enumerates_states and (ends & reached).any()):
        message = f"The ending {listing(model.states.take(missed))} cannot be reached from the start. Add a way there."
        yield warning("unreachable-ending", message, (section,))
    if (stranded := ~reached & ~ends).any():
        message = (
            f"{listing(model.states.take(stranded))} cannot be reached from the start. Add a way in, or remove them."
        )
        yield warning("unreachable-state", message, (section, "start"))
    if (ends & reached).any() and not ends_anyway and (trapped := reached & ~graph.reaches(endings(model))).any():
        message = (
            f"No ending can be reached from {listing(model.states.take(trapped))}."
            " Add a way out, or make them terminal."
        )
        yield warning("unreachable-ending", message, (section,))
