"""The roles that a log's columns may play, and those that it must have."""

from spec_rl.diagnostics import Diagnostic, error, listing, quoted, stop_on_errors
from spec_rl.sources.logs.formulas import Formulas
from spec_rl.sources.tables.header import Kind, Layout, Roles, plain
from spec_rl.sources.tables.sheets import Sheet
from spec_rl.spec.sections import LogSection

KINDS: dict[str, Kind] = {
    "episode": "id",
    "step": "order",
    "state": "name",
    "action": "name",
    "reward": "number",
    "next_state": "name",
    "terminated": "flag",
    "truncated": "flag",
    "propensity": "number",
}
ROLES_OF_ONE_STEP = ("state", "action", "reward", "propensity")
_USUAL = {
    "episode": "episode episodes episodeid episodeidx episodeindex episodeno episodenumber ep epid epsid"
    " trajectory trajectoryid traj trajid",
    "step": "step steps stepid stepidx stepindex stepno stepnumber t timestep timeindex tick turn round ply period"
    " seq sequence sequencenumber time timestamp ts datetime date eventtime createdat day week month",
    "action": "action actions actionid actionindex act arm treatment",
    "next_state": "nextstate nextstates statenext newstate nexts snext sprime stateprime sp s' state' tostate successor"
    " nextobs newobs nextobservation nextobservations",
    "terminated": "terminated isterminated termination terminations terminateds terminal terminals isterminal"
    " done dones isdone ended",
    "truncated": "truncated istruncated truncation truncations truncateds trunc timeout timeouts timedout timelimit"
    " timelimit.truncated censored iscensored",
    "propensity": "propensity propensities propensityscore pscore actionprob actionprobability loggingprob",
}
SPELLINGS = {role: names.split() for role, names in _USUAL.items()}
"""What people call each role's column. Such a column is never read unasked, but nor is it ignored if it matters."""


Computed = dict[str, list[str | None]]
"""For each role that a formula plays: its names in `let`, with `None` for a column of the table among them."""
COMPUTED = -1
"""The position of a column that is not in the table."""


def layout_of(section: LogSection, formulas: Formulas) -> tuple[Layout, Computed]:
    """What to look for in the table, and what is computed instead."""
    given = section.columns.model_dump(exclude_none=True) if section.columns else {}
    named = {role: [names] if isinstance(names, str) else names for role, names in given.items()}
    roles = ROLES_OF_ONE_STEP if section.one_step else KINDS
    kinds = {role: KINDS[role] for role in roles if given.get(role) is not False}
    computed: Computed = {}
    for role in list(kinds):
        titles = named.get(role, [role])
        if any(defined := list(map(formulas.defined, titles))):
            computed[role], named[role] = defined, [title for title, name in zip(titles, defined) if not name]
    named = {role: named[role] for role in kinds if role in named}
    return Layout(kinds, ("state", "reward"), named, ("log", "columns")), computed


def match(sheet: Sheet, layout: Layout, computed: Computed, faults: list[Diagnostic]) -> Roles:
    roles = layout.match(sheet, faults)
    for role, names in computed.items():
        found = iter(roles.get(role, ()))
        roles[role] = [COMPUTED if name else next(found, COMPUTED) for name in names]
    return {role: roles[role] for role in layout.kinds if role in roles}


def require_roles(matched: list[tuple[Sheet, Roles]], section: LogSection, faults: list[Diagnostic]) -> None:
    sheet, roles = matched[0]
    for other, its_roles in matched[1:]:
        if differing := sorted(roles.keys() ^ its_roles.keys()):
            message = (
                f"Only one of this file and {quoted(sheet.name)} has {listing(differing)}. Give them the same columns."
            )
            faults.append(error("missing-column", message, other.header_place(0)))
    if len(roles.get("next_state", roles.get("state", ()))) != len(roles.get("state", roles.get("next_state", ()))):
        faults.append(error("conflicting-keys", "`next_state` needs as many columns as `state`.", ("log", "columns")))
    if section.one_step:
        named = {role for role, names in section.columns or () if names}.difference(ROLES_OF_ONE_STEP)
        keys = {"ending": section.ending in ("truncated", "lapsed"), "history": section.history > 1}
        if clashes := [*sorted(named), *(key for key, is_set in keys.items() if is_set)]:
            message = (
                f"With `one_step` each row is a whole, terminated episode, so {listing(clashes)} cannot apply."
                " Remove one."
            )
            faults.append(error("conflicting-keys", message, ("log", "one_step")))
    else:
        faults += _missing_ends(sheet, roles, section)
    stop_on_errors(faults)


def _missing_ends(sheet: Sheet, roles: Roles, section: LogSection) -> list[Diagnostic]:
    faults = []
    done = next((name for name in sheet.header if plain(name) in SPELLINGS["terminated"]), None)
    hint = (
        f" If {quoted(done)} marks true endings only, set `columns = {{ terminated = {quoted(done)} }}`."
        if done
        else ""
    )
    if not ("terminated" in roles or section.terminal or section.ending):
        message = (
            'The log does not say how its episodes end. Set `ending = "terminated"` if nothing more is earned after'
            ' the last row, or `ending = "truncated"` if the recording just stopped; or list the `terminal` states.'
        )
        faults.append(error("missing-ending", message + hint, ("log",)))
    if not ({"episode", "terminated", "truncated", "next_state"} & roles.keys() or section.terminal):
        message = (
            'Nothing tells the episodes apart. Name their column, as in `columns = { episode = "..." }`, or set'
            " `one_step = true` if each row is an episode of its own."
        )
        faults.append(error("missing-column", message + hint, ("log",)))
    return faults
