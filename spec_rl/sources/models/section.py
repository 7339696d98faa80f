"""The `[model]` section."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from spec_rl.diagnostics import Diagnostic, Key, SpecError, error, quoted, stop_on_errors, suggestion
from spec_rl.problem import Model, Names
from spec_rl.problem.arrays import Flags, Floats, Ints
from spec_rl.problem.model import evenly
from spec_rl.problem.probabilities import SUM_TOLERANCE
from spec_rl.sources.asked import Asked
from spec_rl.sources.faults import report_rows
from spec_rl.sources.formula.scope import Scope
from spec_rl.sources.models.edges import Edges, assemble
from spec_rl.sources.models.further import further_names, read_keys
from spec_rl.sources.models.matrices import from_reward_table, from_transitions
from spec_rl.sources.moves import ROLES
from spec_rl.spec.sections import Edge, ModelSection


def build_model(section: ModelSection, scope: Scope, folder: Path, asked: Asked, faults: list[Diagnostic]) -> Model:
    edges = _read_edges(section, scope, folder, asked, faults)
    if section.states is not None:
        edges = _with_declared_states(edges, section.states, faults)
    if section.edges is None:
        edges = _without_walls(edges, section.terminal)
    terminal = _flagged(edges.states, section.terminal, ("model", "terminal"), faults)
    goals = _flagged(edges.states, section.goals, ("model", "goals"), faults)
    if (terminal & goals).any():
        name = quoted(edges.states[int(np.argmax(terminal & goals))])
        message = (
            f"{name} cannot be both `terminal` (worth 0) and one of the `goals` (which keep their value). Pick one."
        )
        faults.append(error("conflicting-keys", message, ("model", "goals")))
    _require_edges(edges, terminal, goals, section, faults)
    model, further = assemble(
        _without_terminal_loops(edges, terminal, faults),
        _start(section, edges.states, terminal, scope, faults),
        goals,
        faults,
    )
    stop_on_errors(faults)
    asked.further = {name: np.empty(0) for name in edges.other_columns if name not in ROLES} | dict(further)
    return replace(model, default_start=section.start is None)


def _read_edges(section: ModelSection, scope: Scope, folder: Path, asked: Asked, faults: list[Diagnostic]) -> Edges:
    _require_one_form(section, faults)
    if section.matrix is not None:
        return from_transitions(section, scope, folder, faults)
    if section.reward_table is not None:
        return from_reward_table(section, scope, folder, faults)
    if isinstance(section.edges, str):
        from spec_rl.sources.models.table import read_edge_table

        return read_edge_table(section.edges, section, folder, further_names(asked.formulas), faults)
    return replace(_from_list(section.edges or [], scope, faults), further=read_keys(asked, scope, faults))


def _require_one_form(section: ModelSection, faults: list[Diagnostic]) -> None:
    if sum(form is not None for form in (section.edges, section.matrix, section.reward_table)) != 1:
        message = "[model] needs exactly one of `edges`, `matrix` and `reward_table`."
        raise SpecError(error("conflicting-keys", message, ("model",)))
    partners = {
        "columns": (isinstance(section.edges, str), "a file of `edges`"),
        "reward": (section.matrix is not None, "a `matrix`; edges and a `reward_table` hold their own rewards"),
        "no_edge": (section.reward_table is not None, "a `reward_table`"),
        "sheet": (bool(section.files()), "a workbook"),
    }
    for key, (present, partner) in partners.items():
        if getattr(section, key) is not None and not present:
            faults.append(error("conflicting-keys", f"`{key}` goes with {partner}. Remove it.", ("model", key)))
    for action in section.sheet if isinstance(section.sheet, dict) else ():
        if not (isinstance(section.matrix, dict) and isinstance(section.matrix.get(action), str)):
            message = f"`matrix` has no file for an action {quoted(action)}. Correct it, or give one sheet's name."
            faults.append(error("conflicting-keys", message, ("model", "sheet", action)))
    stop_on_errors(faults)


def _from_list(listed: list[Edge], scope: Scope, faults: list[Diagnostic]) -> Edges:
    def place(row: int, field: str) -> Key:
        return ("model", "edges", row, field)

    def numbers(field: str) -> Floats:
        given = (getattr(edge, field) for edge in listed)
        return np.array(
            [1 if one is None else scope.number(one, place(row, field), faults) for row, one in enumerate(given)], float
        )

    states = Names.in_order(name for edge in listed for name in (edge.source, edge.to))
    actions = Names.unique(edge.action for edge in listed if edge.action is not None)
    return Edges(
        states=states,
        actions=actions,
        source=states.find_all(edge.source for edge in listed),
        action=actions.find_all(edge.action or "" for edge in listed),
        target=states.find_all(edge.to for edge in listed),
        probability=numbers("probability"),
        has_probability=np.array([edge.probability is not None for edge in listed]),
        reward=numbers("reward"),
        place=place,
    )


def _without_walls(edges: Edges, terminal: list[str]) -> Edges:
    """A matrix has a row for each cell of a maze, but one that no edge enters or leaves is not a state."""
    kept, endings = np.zeros(len(edges.states), bool), edges.states.find_all(terminal)
    kept[edges.source] = kept[edges.target] = kept[endings[endings >= 0]] = True
    position = np.cumsum(kept) - 1
    return replace(edges, states=edges.states.take(kept), source=position[edges.source], target=position[edges.target])


def _with_declared_states(edges: Edges, declared: list[str], faults: list[Diagnostic]) -> Edges:
    states = Names.unique(declared)
    if len(states) < len(declared):
        repeat = next(index for index, name in enumerate(declared) if states.find(name) != index)
        faults.append(
            error(
                "invalid-value", f"{quoted(declared[repeat])} is listed twice. Remove one.", ("model", "states", repeat)
            )
        )
    position = states.find_all(edges.states)
    for field, state in (("from", edges.source), ("to", edges.target)):

        def undeclared(row: int, field: str = field, state: Ints = state) -> Diagnostic:
            name = edges.states[state[row]]
            hint = suggestion(name, states) or " Add it there, or correct the name."
            return error("unknown-state", f"{quoted(name)} is not in `states`.{hint}", edges.place(row, field))

        report_rows(faults, position[state] < 0, undeclared, once_per=state)
    # The strays stay, after the others, so that the other checks can go on.
    states = Names([*states, *edges.states.take(position < 0)])
    position = states.find_all(edges.states)
    return replace(edges, states=states, source=position[edges.source], target=position[edges.target])


def _flagged(states: Names, names: list[str], key: Key, faults: list[Diagnostic]) -> Flags:
    found, flags = states.find_all(names), np.zeros(len(states), bool)
    report_rows(faults, found < 0, lambda index: _unknown_state(names[index], states, (*key, index)))
    flags[found[found >= 0]] = True
    return flags


def _unknown_state(name: str, states: Names, key: Key) -> Diagnostic:
    hint = suggestion(name, states) or " Correct the name, or add an edge."
    return error("unknown-state", f"No edge mentions {quoted(name)}.{hint}", key)


def _require_edges(
    edges: Edges, terminal: Flags, goals: Flags, section: ModelSection, faults: list[Diagnostic]
) -> None:
    acting = np.zeros(len(terminal), bool)
    acting[edges.source] = True
    if not (acting & ~terminal).any():
        faults.append(
            error("dead-end", "No state has a move to make, so there is nothing to solve. Add edges.", ("model",))
        )
        stop_on_errors(faults)

    def dead_end(state: int) -> Diagnostic:
        name, arrivals = edges.states[state], np.flatnonzero(edges.target == state)
        remedy = (
            "A goal keeps its edges: add some, or move it to `terminal`"
            if goals[state]
            else "Add an edge from it, or list it in `terminal`"
        )
        message = (
            f"{quoted(name)} has no edges and is not"
            f" terminal.{suggestion(name, edges.states.take(acting | terminal))} {remedy}."
        )
        at = edges.place(int(arrivals[0]), "to") if len(arrivals) else ("model", "states", state)
        return error("dead-end", message, at)

    # A name that is not in `states` has been reported already.
    declared = Names(section.states).find_all(edges.states) >= 0 if section.states else True
    report_rows(faults, ~acting & ~terminal & declared, dead_end)


def _without_terminal_loops(edges: Edges, terminal: Flags, faults: list[Diagnostic]) -> Edges:
    if not terminal.any() or not (leaving := terminal[edges.source]).any():
        return edges

    def earns(row: int) -> Diagnostic:
        message = (
            f"{quoted(edges.states[edges.source[row]])} is terminal, so nothing follows it, but this edge pays or"
            " leads on. Remove the edge or, to stop episodes there and keep its value, move the state to `goals`."
        )
        return error("terminal-has-edges", message, edges.place(row, "from"))

    report_rows(
        faults, leaving & ((edges.source != edges.target) | (np.abs(edges.reward) > 0)), earns, once_per=edges.source
    )
    return edges.take(np.flatnonzero(~leaving))


def _start(section: ModelSection, states: Names, terminal: Flags, scope: Scope, faults: list[Diagnostic]) -> Floats:
    given, key = section.start, ("model", "start")
    if given is None:
        return evenly(~terminal)
    if not isinstance(given, dict):
        return evenly(_flagged(states, given if isinstance(given, list) else [given], key, faults))
    start, found = np.zeros(len(states)), states.find_all(given)
    shares = np.array([scope.number(share, (*key, name), faults) for name, share in given.items()], float)
    faults += [_unknown_state(name, states, (*key, name)) for name, state in zip(given, found) if state < 0]
    if (shares < 0).any() or abs(shares.sum() - 1) > SUM_TOLERANCE:
        message = f"The probabilities in `start` must be from 0 to 1 and sum to 1, and they sum to {shares.sum():.10g}."
        faults.append(error("probability-sum", message, key))
    else:
        np.add.at(start, found, shares / shares.sum())
    return start
