"""The rules with every formula compiled and checked, ready to be evaluated on arrays of states."""

import keyword
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from spec_rl import limits
from spec_rl.diagnostics import (
    Diagnostic,
    InText,
    Key,
    SpecError,
    error,
    has_errors,
    listing,
    quoted,
    stop_on_errors,
    suggestion,
    warning,
)
from spec_rl.sources.asked import Asked
from spec_rl.sources.formula.nodes import Node
from spec_rl.sources.formula.parser import Parser
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.rules.draws import Draw, compile_draw, in_order, is_draw, number_or_name
from spec_rl.sources.rules.points import Points
from spec_rl.sources.rules.variables import StateSpace, StateVariable, Variable
from spec_rl.spec.sections import Real, RulesSection

T = TypeVar("T")


class Start(NamedTuple):
    """One of the equally likely entries of `start`."""

    key: Key
    values: list[Node]
    draws: list[Draw]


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
    start: list[Start]
    policy: list[Node] | None
    random: dict[str, Draw]
    """Every draw, with those that only a measure needs."""
    measured: dict[Key, Node]
    named: dict[str, list[Node]]
    """The policies of `[policies]` that are formulas."""
    proves: bool
    observed: list[Node] = field(default_factory=list)
    """What a sample records beside the reward."""

    def draws_for(self, formulas: list[Node]) -> list[Draw]:
        return list(in_order(self.random, formulas, [], set()))


def compile_rules(section: RulesSection, scope: Scope, faults: list[Diagnostic], asked: Asked) -> Program:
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
        return (
            None if given is None else attempt(_assignments, scope, given, ("rules", name), targets, may_read, faults)
        )

    for name in section.let:
        attempt(scope.resolve, name, ("rules", "let", name))
    states = [attempt(_state_variable, scope, name, given) for name, given in section.state.items()]
    actions = [
        attempt(_variable, scope, "action", name, given, of_state.union(list(section.action)[:index]))
        for index, (name, given) in enumerate(section.action.items())
    ]
    draws = {name: attempt(compile_draw, scope, scope.variables[name], given) for name, given in section.random.items()}
    moves, reward = assigned("next", section.state, None), formula("reward", None)
    conditions = formula("terminal", of_state), formula("allowed", of_pair), formula("final_value", of_state)
    policy = assigned("policy", section.action, of_state)
    start = [attempt(_start, scope, given, key, section, draws, faults) for key, given in _entries(section).items()]
    measured = {key: attempt(scope.compile, given, key) for key, given in asked.formulas.items()}
    named = {
        name: attempt(_assignments, scope, given, ("policies", name), section.action, of_state, faults)
        for name, given in asked.policies.items()
        if is_rule_of_thumb(given)
    }
    stop_on_errors(faults)
    assert moves is not None and reward is not None
    ordered = list(in_order(draws, [*moves, reward], [], set()))
    used = [*ordered, *in_order(draws, list(measured.values()), [], set())]
    faults += [
        warning(
            "unused-parameter",
            f"The draw {quoted(name)} affects nothing. Use it, or remove it.",
            ("rules", "random", name),
        )
        for name in draws
        if draws[name] not in used and not any(draws[name] in entry.draws for entry in start)
    ]
    rules = (StateSpace(states), actions, ordered, moves, reward, *conditions, start, policy)
    return Program(scope.labels, *rules, draws, measured, named, asked.proves)


def is_rule_of_thumb(policy: Any) -> bool:
    """Whether a table gives a formula for each decision. One that lists states has names such as `stock=3`."""
    return isinstance(policy, dict) and not any("=" in key or isinstance(one, dict) for key, one in policy.items())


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
            listed = given if isinstance(given, list) else []
            values = list(map(number_or_name, given)) if isinstance(given, dict) else listed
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


def _variable(scope: Scope, group: str, name: str, given: str | list[Any] | Real, may_read: set[str]) -> Variable:
    key = ("rules", group, name)
    if isinstance(given, Real):
        points = _points(scope, given, key)
        return Variable(scope.variables[name], points.values, None, points)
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


def _points(scope: Scope, given: Real, key: Key) -> Points:
    def figure(name: str, formula: str | float) -> float:
        node = scope.compile(formula, (*key, name))
        if node.reads:
            hint = " Limit the action with `allowed`, or make it a share from 0 to 1." * (key[1] == "action")
            message = f"`{name}` cannot depend on {listing(sorted(node.reads))}, only on the parameters.{hint}"
            raise SpecError(error("invalid-formula", message, (*key, name)))
        return scope.constant(node)

    low, high, count = figure("from", given.low), figure("to", given.high), figure("points", given.points)
    if not (count.is_integer() and count >= 2):
        message = f"`points` should be a whole number from 2 up, not {count:g}."
        raise SpecError(error("invalid-value", message, (*key, "points")))
    if count > limits.POINTS:
        message = f"A real variable may have {limits.POINTS:,} points, not {count:,.0f}. Use fewer."
        raise SpecError(error("too-large", message, (*key, "points")))
    if not 0 < high - low < math.inf:
        raise SpecError(error("invalid-value", f"`from` should be below `to`, not {low:g} and {high:g}.", key))
    if (high - low) / count < 1e-12 * max(abs(low), abs(high), 1e-100):
        message = "These points are too close to tell apart. Use fewer, or measure the variable from its low end."
        raise SpecError(error("invalid-value", message, key))
    return Points.between(low, high, int(count))


def _state_variable(scope: Scope, name: str, given: str | list[Any] | Real) -> StateVariable:
    node, values, ends, points = _variable(scope, "state", name, given, set())
    if values is not None:
        return StateVariable(node, values, 0, len(values), points)
    assert ends is not None
    low, high = map(scope.constant, ends)
    if not (low.is_integer() and high.is_integer() and low <= high):
        hint = " Write a real variable as { from = 0, to = 1.5, points = 16 }." * (low < high)
        raise SpecError(
            error("invalid-value", f"A range needs whole numbers in order, not {low:g}..{high:g}.{hint}", node.at)
        )
    return StateVariable(node, None, low, int(high - low) + 1)


def _entries(section: RulesSection) -> dict[Key, Mapping[str, Any]]:
    if isinstance(section.start, list):
        return {("rules", "start", number): given for number, given in enumerate(section.start)}
    return {} if section.start is None else {("rules", "start"): section.start}


def _start(
    scope: Scope,
    given: Mapping[str, Any],
    key: Key,
    section: RulesSection,
    random: Mapping[str, Draw],
    faults: list[Diagnostic],
) -> Start:
    """A variable has a formula, which may read the draws of `random`, or else a draw of its own."""
    draws, formulas = dict(random), dict(given)
    for name in section.state:
        if is_draw(given.get(name)):
            node = scope.make("variable", (), f"start.{name}", scope.variables[name].kind, name, (*key, name))
            draws[node.value], formulas[name] = compile_draw(scope, node, given[name]), node
    values = _assignments(scope, formulas, key, section.state, None, faults)
    if has_errors(faults):
        return Start(key, values, [])
    for name, value in zip(section.state, values):
        inputs = [part for draw in in_order(draws, [value], [], set()) for part in draw.inputs]
        if others := sorted(value.reads.union(*(part.reads for part in inputs)) - draws.keys()):
            message = f"`start` cannot depend on {listing(others)}, only on the parameters and on draws from them."
            raise SpecError(error("invalid-formula", message, (*key, name)))
    return Start(key, values, list(in_order(draws, values, [], set())))


def _assignments(
    scope: Scope,
    given: Mapping[str, str | float | Node],
    at: Key,
    targets: Mapping[str, Any],
    may_read: set[str] | None,
    faults: list[Diagnostic],
) -> list[Node]:
    """A formula for each target. `next` may leave one out, which then keeps its value."""
    group, nodes = at[1], {name: scope.variables[name] for name in targets}
    for name, formula in given.items():
        key = (*at, name)
        try:
            if name not in targets:
                hint = suggestion(name, targets) or f" The variables here are {listing(list(targets), 10)}."
                raise SpecError(error("unknown-name", f"`{group}` cannot set {quoted(name)}.{hint}", key))
            if isinstance(formula, Node):
                nodes[name] = formula
                continue
            is_label = formula in scope.labels and formula not in scope.variables and nodes[name].kind == "name"
            nodes[name] = _reading(
                scope.compile(repr(formula) if is_label else formula, key, nodes[name].kind), may_read, key
            )
        except SpecError as failure:
            faults += failure.diagnostics
    if at != ("rules", "next") and (missing := [name for name in targets if name not in given]):
        faults.append(error("missing-key", f"`{group}` needs a value for {listing(missing)}. Add it.", at))
    return list(nodes.values())
