"""A learner's option that changes as it learns."""

from collections.abc import Mapping
from typing import Self

import numpy as np

from spec_rl.diagnostics import Key, SpecError, error, quoted
from spec_rl.problem.arrays import Floats
from spec_rl.sources.formula.lookup import Lookup
from spec_rl.sources.formula.nodes import Node, evaluate
from spec_rl.sources.formula.scope import Scope

CLOCKS = ("episode", "n")


class Schedule(str):
    """A formula of `episode` and `n`, with the parameters that it uses. It still shows as its text."""

    parameters: Mapping[str, float | Lookup] = {}

    @classmethod
    def read(cls, text: str, key: Key, parameters: Mapping[str, float | Lookup]) -> Self | float:
        """A formula of the parameters alone is just a number."""
        from spec_rl.sources.formula.mentions import mentions

        node, _ = _compiled(text, key, parameters)
        if both := sorted(node.reads & parameters.keys()):
            message = f"{quoted(both[0])} is a parameter, and here it also counts the learner's progress. Rename it."
            raise SpecError(error("invalid-name", message, key))
        if not node.reads:
            return Scope(parameters).constant(node)
        schedule = cls(text)
        schedule.parameters = {name: parameters[name] for name in mentions({key: text}) if name in parameters}
        return schedule

    @property
    def reads(self) -> frozenset[str]:
        return _compiled(self, (), self.parameters)[0].reads

    def __call__(self, episode: Floats, n: Floats) -> Floats:
        """At each of these, with NaN where it has no value."""
        node, clocks = _compiled(self, (), self.parameters)
        return np.broadcast_to(evaluate(node, dict(zip(clocks, (episode, n)))), len(n))


def _compiled(text: str, key: Key, parameters: Mapping[str, float | Lookup]) -> tuple[Node, list[Node]]:
    scope = Scope(parameters)
    clocks = [scope.declare(name, "number", key) for name in CLOCKS]
    return scope.compile(text, key), clocks
