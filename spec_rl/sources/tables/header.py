"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from spec_rl.diagnostics import Diagnostic, Key, error, listing, quoted, suggestion
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.tables.sheet import Sheet

Kind = Literal["name", "id", "number", "flag", "order"]
"""An `id` is a name that only tells rows apart, and that has many values."""
Roles = dict[str, list[int]]
"""The positions of each role's columns."""
HEAD_LINES = 200
"""How far down a header is looked for."""


def plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", plain_spelling(name)).casefold()


@dataclass(frozen=True)
class Layout:
    """The roles that a table's columns may play."""

    kinds: Mapping[str, Kind]
    required: tuple[str, ...]
    named: Mapping[str, list[str]] = field(default_factory=dict)
    """Columns that the user named for a role, at `key`."""
    key: Key | None = None

    def wanted(self) -> list[str]:
        return [name for role in self.kinds for name in self.named.get(role, [role])]

    def score(self, header: Sequence[str]) -> tuple[bool, int]:
        """Whether a line has all the needed columns, and how many of the wanted ones."""
        present = set(map(plain, header))
        needed = [name for role in {*self.required, *self.named} for name in self.named.get(role, [role])]
        return present.issuperset(map(plain, needed)), len(present.intersection(map(plain, self.wanted())))

    def match(self, sheet: Sheet, faults: list[Diagnostic]) -> Roles:
        roles: Roles = {}
        for role in sorted(self.kinds, key=lambda role: role not in self.named):
            taken = [] if role in self.named else [index for indices in roles.values() for index in indices]
            for name in self.named.get(role, [role]):
                found = [
                    at for at, column in enumerate(sheet.header) if plain(column) == plain(name) and at not in taken
                ]
                if role in self.named:
                    found = [at for at in found if sheet.header[at] == name] or found
                if len(found) > 1:
                    message = f"{len(found)} columns are named like {quoted(name)}. Rename or remove all but one."
                    faults.append(error("duplicate-column", message, sheet.header_place(found[1])))
                if found:
                    roles.setdefault(role, []).append(found[0])
                elif role in self.named or role in self.required:
                    faults.append(self._missing(sheet, role, name))
        return {role: roles[role] for role in self.kinds if role in roles}

    def unused(self, sheet: Sheet, roles: Roles) -> list[int]:
        """The named columns that play no role. An export's row numbers have no name."""
        used = {index for indices in roles.values() for index in indices}
        return [
            at for at, name in enumerate(sheet.header) if at not in used and name and not name.startswith("Unnamed: ")
        ]

    def _missing(self, sheet: Sheet, role: str, name: str) -> Diagnostic:
        hint = (
            suggestion(name, (one for one in sheet.header if plain(one) not in map(plain, self.wanted())))
            or f" Its columns are {listing(sheet.header, 12)}."
        )
        if self.key is not None and role in self.named:
            return error("missing-column", f"{sheet.name} has no column {quoted(name)}.{hint}", (*self.key, role))
        remedy = "Rename one" if self.key is None else f'Say which it is, as in `columns = {{ {role} = "..." }}`'
        return error("missing-column", f"There is no column {quoted(name)}.{hint} {remedy}.", sheet.header_place(0))


def columns_called(name: str, header: list[str]) -> list[int]:
    """As roles are matched; or else without punctuation, which a formula cannot hold: `Price ($)` is `price`."""
    for spelled in (str, plain, lambda title: re.sub(r"\W", "", plain(title))):
        if found := [at for at, title in enumerate(header) if spelled(title) == spelled(name)]:
            break
    return found


def as_name(title: str) -> str:
    """A column's title as a formula would write it."""
    return re.sub(r"\W+", "_", title.lower()).strip("_")
