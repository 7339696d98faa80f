"""The rules with every formula compiled and checked, ready to be evaluated on arrays of states."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from spec_rl.diagnostics import (
    Diagnostic,
    InText,
    Key,
    SpecError,
    error,
    listing,
    quoted,
    stop_on_errors,
    suggestion,
    warning,
)
from spec_rl.sources.formula.nodes import Node
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.draws import Draw, compile_draw, in_order, number_or_name
from spec_rl.sources.rules.variables import StateSpace, StateVariable, Variable
from spec_rl.spec.sections import RulesSection

T = TypeVar("T")


@dataclass(frozen=True)
class Program:
    labels: list[str]
    space: StateSpace
    actions: list[Variable]
    draws: list[Draw]
    """In an order in which each depends only on earlier ones, and those that meet in a formula stand together."""
    next: list[Node]
    reward: Node
    terminal: Node | None
    allowed: Node | None
    final_value: Node | None
    start: list[Node] | None
    policy: list[Node] | None


def compile_rules(section: RulesSection, scope: Scope, faults: list[Diagnostic]) -> Program:
    _declare(section, scope, faults)
    of_state, of_pair = set(section.state), {*section.state, *section.action}

    def attempt(build: Callable[..., T], *arguments: Any) -> T:
        """What fails here is never used, since the errors stop the build below."""
        try:
            return build(*arguments)
        except SpecError as failure:
            faults.extend(failure.diagnostics)
            return None  # type: ignore[return-value]

    def formula(name: str, may_read: set[str] | None) -> Node | None:
        given = getattr(section, name)
        return (
            None
            if given is None
            else attempt(lambda: _reading(scope.compile(given, ("rules", name)), may_read, ("rules", name)))
        )

    def assigned(name: str, targets: Mapping[str, Any], may_read: set[str] | None) -> list[Node] | None:
        given = getattr(section, name)
        return None if given is None else attempt(_assignments, scope, given, name, targets, may_read, faults)

    for name in section.let:
        attempt(scope.resolve, name, ("rules", "let", name))
    states = [attempt(_state_variable, scope, name, given) for name, given in section.state.items()]
    actions = [
        attempt(_variable, scope, "action", name, given, of_state.union(list(section.action)[:index]))
        for index, (name, given) in enumerate(section.action.items())
    ]
    draws = {name: attempt(compile_draw, scope, name, given) for name, given in section.random.items()}
    moves, reward = assigned("next", section.state, None), formula("reward", None)
    conditions = formula("terminal", of_state), formula("allowed", of_pair), formula("final_value", of_state)
    start, policy = assigned("start", section.state, set()), assigned("policy", section.action, of_state)
    stop_on_errors(faults)
    assert moves is not None and reward is not None
    ordered = list(in_order(draws, [*moves, reward], [], set()))
    faults += [
        warning(
            "unused-parameter",
            f"The draw {quoted(name)} affects nothing. Use it, or remove it.",
            ("rules", "random", name),
        )
        for name in draws
        if draws[name].node not in [draw.node for draw in ordered]
    ]
    return Program(scope.labels, StateSpace(states), actions, ordered, moves, reward, *conditions, start, policy)


def _declare(section: RulesSection, scope: Scope, faults: list[Diagnostic]) -> None:
    taken = dict.fromkeys(scope.parameters, "[parameters]")
    for group in ("state", "action", "random", "let"):
        for name, given in getattr(section, group).items():
            key = ("rules", group, name)
            if name in taken or not name.isidentifier() or keyword.iskeyword(name):
                reason = f"is already defined in {taken[name]}" if name in taken else "cannot be written in a formula"
                faults.append(
                    error("invalid-name", f"{quoted(name)} {reason}. Rename it, with letters, digits and _.", key)
                )
            taken[name] = f"`{group}`"
            if group == "let":
                scope.definitions[name] = (given, key)
                continue
            values = (
                [number_or_name(value) for value in given]
                if isinstance(given, dict)
                else []
                if isinstance(given, str)
                else given
            )
            names = [value for value in values if isinstance(value, str)]
            if 0 < len(names) < len(values) or len(set(values)) < len(values) or (given == {}):
                faults.append(error("invalid-value", "Give only numbers or only names, and each of them once.", key))
            scope.declare(name, "name" if names else "number", key)
            for label in names:
                scope.label(label)
    stop_on_errors(faults)


def _reading(node: Node, may_read: set[str] | None, key: Key) -> Node:
    if may_read is not None and (others := sorted(node.reads - may_read)):
        allowed = f"{listing(sorted(may_read), 10)} and the parameters" if may_read else "the parameters"
        raise SpecError(
            error("invalid-formula", f"`{key[-1]}` cannot depend on {listing(others)}, only on {allowed}.", key)
        )
    return node


def _variable(scope: Scope, group: str, name: str, given: str | list[Any], may_read: set[str]) -> Variable:
    key = ("rules", group, name)
    if isinstance(given, list):
        return Variable(scope.variables[name], scope.values(given), None)
    low, dots, high = given.partition("..")
    if not dots:
        raise SpecError(
            error("invalid-value", f'A range is "low..high" or a list, not {quoted(given)}.', InText(key, 0))
        )
    parsers = Parser(scope, low, key), Parser(scope, high, key, len(low) + 2)
    first, last = (_reading(parser.node(parser.tree), may_read, key) for parser in parsers)
    return Variable(scope.variables[name], None, (first, last))


def _state_variable(scope: Scope, name: str, given: str | list[Any]) -> StateVariable:
    node, values, ends = _variable(scope, "state", name, given, set())
    if ends is None:
        return StateVariable(node, values, 0, len(given))
    low, high = map(scope.constant, ends)
    if not (low.is_integer() and high.is_integer() and low <= high):
        raise SpecError(
            error("invalid-value", f"A range needs whole numbers in order, not {low:g}..{high:g}.", node.at)
        )
    return StateVariable(node, None, low, int(high - low) + 1)


def _assignments(
    scope: Scope,
    given: Mapping[str, str | float],
    group: str,
    targets: Mapping[str, Any],
    may_read: set[str] | None,
    faults: list[Diagnostic],
) -> list[Node]:
    """A formula for each target. `next` may leave one out, which then keeps its value."""
    nodes = {name: scope.variables[name] for name in targets}
    for name, formula in given.items():
        key = ("rules", group, name)
        try:
            if name not in targets:
                hint = suggestion(name, targets) or f" The variables here are {listing(list(targets), 10)}."
                raise SpecError(error("unknown-name", f"`{group}` cannot set {quoted(name)}.{hint}", key))
            is_label = formula in scope.labels and formula not in scope.variables and nodes[name].kind == "name"
            nodes[name] = _reading(
                scope.compile(repr(formula) if is_label else formula, key, nodes[name].kind), may_read, key
            )
        except SpecError as failure:
            faults += failure.diagnostics
    if group != "next" and (missing := [name for name in targets if name not in given]):
        faults.append(
            error("missing-key", f"`{group}` needs a value for {listing(missing)}. Add it.", ("rules", group))
        )
    return list(nodes.values())
