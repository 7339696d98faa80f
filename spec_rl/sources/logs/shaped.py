"""A table as a log's formulas shape it: without the rows that `where` drops, and with the columns that `let` adds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from spec_rl.diagnostics import Diagnostic, Key, Place, SpecError, error, quoted, stop_on_errors, suggestion, warning
from spec_rl.numerics.kernels import in_blocks, on_threads
from spec_rl.problem.arrays import Array, Flags, Floats, Ints, offsets, present
from spec_rl.problem.spelling import plain_spelling
from spec_rl.sources.faults import report_rows, twin_hint
from spec_rl.sources.formula.nodes import Columns, Node, culprit, evaluate, why_undefined
from spec_rl.sources.logs.formulas import TERMINAL, WHERE, Formulas, Use
from spec_rl.sources.logs.roles import COMPUTED, KINDS, Computed
from spec_rl.sources.tables import cells, coding
from spec_rl.sources.tables.header import Kind, Layout, Roles
from spec_rl.sources.tables.reader import TableReader
from spec_rl.sources.tables.sheet import Sheet
from spec_rl.sources.tables.times import as_times

TELLING_CELLS = 1_000


class ShapedTable(TableReader):
    """Each column that a formula mentions is read as a role of its own, and is held as the formulas' numbers."""

    def __init__(
        self,
        sheets: Sequence[tuple[Sheet, Roles]],
        layout: Layout,
        formulas: Formulas,
        computed: Computed,
        faults: list[Diagnostic],
    ) -> None:
        self.formulas, self._computed, self._scope = formulas, computed, formulas.scope
        sheets = [(sheet, _in_the_sheet(sheet, roles, formulas, faults)) for sheet, roles in sheets]
        stop_on_errors(faults)
        super().__init__(sheets, replace(layout, kinds=_kinds(sheets[0][1], layout, formulas)), faults)
        self.kept: Ints | None = None
        """The rows that `where` kept, if it dropped any."""
        self.shortened: Flags | None = None
        """Of those, the rows whose episode lost its last, if any did and no `ending` says how to take that."""
        self._labels: dict[str, int] = {}
        """The positions of the scope's first `_indexed` labels, by plain spelling."""
        self._indexed = 0
        complaints = {name: self._declare(name, use) for name, use in formulas.columns.items()}
        self.conditions = self._compile()
        self.measured = {key: self._scope.compile(formula, key) for key, formula in formulas.measures.items()}

        where = self.conditions.get(WHERE)
        verdict = np.ones(1) if where is None else self._evaluate(where)
        wanted = verdict != 0
        for name, (column, found) in complaints.items():
            # A cell in a dropped row does not matter, unless the row was dropped because it passed for a blank.
            matters = wanted | formulas.columns[name].tested_for_blanks
            self._checked(_role(name), column, verdict, {words: rows & matters for words, rows in found.items()})
        stop_on_errors(faults)
        if where is not None:
            self._require_values(where, np.isnan(verdict))
            self._keep(wanted)

    def values(self, node: Node, may_be_blank: bool = False) -> Floats:
        """A formula's value on each row. With `may_be_blank`, a blank cell makes it NaN and is no error."""
        values = self._evaluate(node)
        if (missing := np.isnan(values)).any():
            for column in self._inputs(node).values() if may_be_blank else ():
                missing &= ~np.isnan(column)
            self._require_values(node, missing)
        return values

    def label_values(self, names: Iterable[object]) -> Floats:
        """The numbers that stand for names in formulas. Names that look alike get the same one."""
        labels, found = self._scope.labels, []
        for at in range(self._indexed, len(labels)):  # those that formulas have added since
            self._labels.setdefault(plain_spelling(labels[at]), at)
        for name in map(str, names):
            found.append(self._labels.setdefault(plain_spelling(name), len(labels)))
            if found[-1] == len(labels):
                labels.append(name)
        self._indexed = len(labels)
        return np.array(found, float)

    def nodes(self, role: str) -> list[Node | None]:
        """What stands in formulas for each of a role's columns, if anything does."""
        mentioned = {self.roles[_role(name)][0]: self._scope.variables[name] for name in self.formulas.columns}
        positions = iter(self.roles.get(role, ()))
        return [self._node(name) if name else mentioned.get(next(positions)) for name in self._names(role)]

    def titles(self, role: str) -> list[str]:
        given = iter(super().titles(role) if role in self.roles else ())
        return [name or next(given) for name in self._names(role)]

    def place(self, row: int, role: str) -> Place:
        """For a computed role: the blank cell that leaves it without a value, or else a cell that it uses."""
        nodes = [self._node(name) for name in self._computed.get(role, ()) if name]
        nodes += self.measured.values() if role == "amounts" else ()
        for node in nodes:
            if (part := culprit(node, self._row(node, row))).operation == "variable":
                return super().place(row, _role(part.value))
        used = sorted(name for node in nodes for name in node.reads)
        return super().place(row, _role(used[0]) if used and role not in self.roles else role)

    def require(self, role: str, blank: Flags) -> None:
        if blank.any():
            for name in filter(None, self._computed.get(role, ())):
                self.values(self._node(name))
        super().require(role, blank)

    def _take(self, role: str) -> list[pl.Series]:
        given = iter(super()._take(role) if role in self.roles else ())
        return [self._column(self._node(name), KINDS[role]) if name else next(given) for name in self._names(role)]

    def _names(self, role: str) -> Sequence[str | None]:
        return self._computed.get(role) or [None] * len(self.roles[role])

    def _node(self, name: str) -> Node:
        return self._scope.resolve(name, ("log", "let", name))

    def _declare(self, name: str, use: Use) -> tuple[pl.Series, cells.Complaints]:
        """Make a column a variable. Returns its cells, and what is wrong with them."""
        (column,) = self._take(_role(name))
        separator, complaints = self._parts[0].sheet.separator, cells.Complaints()
        kind = _holds(column, use, separator)
        values: Array
        if kind == "name":
            labels, (codes,) = coding.coded([column])
            held = self.label_values(labels)
            values = np.append(held, np.nan)[codes]
            self._faults += self._never_met(name, use, held)
        elif kind == "order":
            if (times := as_times(column, only_order=False)) is None:
                message = f"The column {quoted(self.titles(_role(name))[0])} holds no dates. Write them as 2024-03-31."
                raise SpecError(error("invalid-formula", message, use.at))
            if use.meets_a_number:
                raise SpecError(error("invalid-formula", "Compare a date with one in quotes, as '2024-03-31'.", use.at))
            values, complaints = np.where(cells.is_blank(column), np.nan, times[0] / 86_400e6), times[1]
        else:
            values, complaints = cells.as_flags(column) if kind == "flag" else cells.as_numbers(column, separator)
        self._scope.declare(name, "name" if kind == "name" else "number", ("log",))
        self._columns[f"{_role(name)} 0"] = pl.Series(values.astype(float, copy=False))
        return column, complaints

    def _never_met(self, name: str, use: Use, held: Floats) -> list[Diagnostic]:
        faults, labels = [], self._scope.labels
        # A state may occur only as a `next_state`.
        is_state = "next_state" in self.roles and self.roles[_role(name)][0] in self.roles.get("state", ())
        for (text, at), value in zip(use.compared_with.items(), self.label_values(use.compared_with)):
            if text not in labels:  # the formula's spelling is the one that the parser looks for
                labels[int(value)] = text
            if value not in held and not is_state:
                hint = suggestion(text, (labels[int(one)] for one in held))
                message = f"{quoted(text)} never occurs in the column {quoted(self.titles(_role(name))[0])}.{hint}"
                faults.append(warning("unknown-name", message, at))
            elif twins := twin_hint(
                text, [text, *(other for one in held if (other := labels[int(one)]) not in use.compared_with)]
            ):
                faults.append(
                    warning(
                        "similar-names", f"This matches only one spelling in its column.{twins} Or use `lower`.", at
                    )
                )
        return faults

    def _compile(self) -> dict[Key, Node]:
        """Returns the conditions."""
        for role, name in ((role, name) for role, names in self._computed.items() for name in names if name):
            if self._node(name).kind == "name" and KINDS[role] in ("number", "flag", "order"):
                message = f"{quoted(name)} gives names, and `{role}` needs numbers. Write `1 if ... else 0`, say."
                raise SpecError(error("invalid-formula", message, ("log", "let", name)))
        for name in self.formulas.let:
            self._node(name)
        return {key: self._scope.compile(text, key) for key, text in self.formulas.conditions.items()}

    def _inputs(self, node: Node) -> Columns:
        return {self._scope.variables[name]: self._columns[f"{_role(name)} 0"].to_numpy() for name in node.reads}

    def _row(self, node: Node, row: int) -> Columns:
        return {variable: np.asarray(column[row]) for variable, column in self._inputs(node).items()}

    def _evaluate(self, node: Node) -> Floats:
        inputs, values = self._inputs(node), np.empty(self.rows)

        def fill(rows: slice) -> None:
            values[rows] = evaluate(node, {variable: column[rows] for variable, column in inputs.items()})

        in_blocks(fill, self.rows)
        return values

    def _require_values(self, node: Node, missing: Flags) -> None:
        def describe(row: int) -> Diagnostic:
            case = self._row(node, row)
            part = culprit(node, case)
            if not part.reads:
                self._scope.constant(part)  # raises the fault, which is the formula's and no row's
            role = _role(min(part.reads))
            if part.operation == "variable":
                message = (
                    f"This row has nothing in the column {quoted(self.titles(role)[0])}, which a formula needs."
                    f" Fill it in, or test for it first with `{part.value} == ''`."
                )
                return error("blank-cell", message, self.place(row, role))
            message = f"`{part.text}` {why_undefined(part, case)} on this row. Guard it, as in `x if condition else y`."
            return error("undefined-value", message, self.place(row, role))

        found: list[Diagnostic] = []
        report_rows(found, missing, describe)
        stop_on_errors(found)

    def _column(self, node: Node, kind: Kind) -> pl.Series:
        values = self.values(node, may_be_blank=kind != "flag")
        if kind in ("number", "flag"):
            return pl.Series(values if kind == "number" else values != 0)
        if node.kind == "name":
            codes = pl.Series(values).cast(pl.UInt32, strict=False)
            return _categorical(pl.Series(self._scope.labels, dtype=pl.String), codes)
        column = pl.Series(values, nan_to_null=True)
        whole = column.cast(pl.Int64, strict=False)  # far quicker to code than fractions, which go by way of text
        return whole if whole.cast(pl.Float64).equals(column) else column

    def _shortened(self, wanted: Flags) -> Flags | None:
        if self.formulas.ending or "episode" not in self.roles or "episode" in self._computed:
            return None
        ids = pl.DataFrame({key: column for key, column in self._columns.items() if key.startswith("episode ")})
        dropped, hashes = np.flatnonzero(~wanted), ids.hash_rows()
        # Mostly whole episodes go, which a sample shows.
        if not (
            hashes.is_in(hashes.gather(dropped[:: len(dropped) // TELLING_CELLS + 1]).implode()).to_numpy() & wanted
        ).any():
            return None
        lost = hashes.filter(hashes.is_last_distinct().to_numpy() & ~wanted)
        return hashes.filter(wanted).is_in(lost.implode()).to_numpy()

    def _keep(self, wanted: Flags) -> None:
        if wanted.all():
            return
        if not wanted.any():
            raise SpecError(error("empty-table", "`where` keeps no row. Correct the condition.", WHERE))
        self.kept, self.shortened = np.flatnonzero(wanted), self._shortened(wanted)
        shares = np.split(self.kept, np.searchsorted(self.kept, self.first_row[1:-1]))
        self._parts = [
            part._replace(kept=rows - first if part.kept is None else part.kept[rows - first])
            for part, rows, first in zip(self._parts, shares, self.first_row)
        ]
        self.first_row, self.rows = offsets(np.array(list(map(len, shares)))), len(self.kept)
        nodes = [*map(self._node, self.formulas.let), self.conditions.get(TERMINAL), *self.measured.values()]
        for name in set(self.formulas.columns).difference(*(node.reads for node in nodes if node)):
            del self._columns[f"{_role(name)} 0"]  # only `where` needed it

        def kept(key: str) -> pl.Series:
            column = self._columns.pop(key)
            if isinstance(column.dtype, pl.Categorical):
                return _categorical(column.dtype.categories.to_series(), column.to_physical().filter(wanted))
            plain = column.dtype in (pl.Float64, pl.Int64, pl.Int32, pl.UInt32) and not column.has_nulls()
            return pl.Series(column.to_numpy()[wanted]) if plain else column.filter(wanted)  # NumPy is quicker at it

        keys = list(self._columns)
        self._columns = dict(zip(keys, on_threads(kept, keys)))


def _role(column: str) -> str:
    return f"column {column}"


def _in_the_sheet(sheet: Sheet, roles: Roles, formulas: Formulas, faults: list[Diagnostic]) -> Roles:
    given = {role: [at for at in positions if at != COMPUTED] for role, positions in roles.items()}
    mentioned = {_role(name): [at] for name, at in formulas.find_columns(sheet, faults).items()}
    if not (found := {role: positions for role, positions in (given | mentioned).items() if positions}):
        faults.append(error("missing-column", "No role or formula uses a column. Name one in `columns`.", ("log",)))
    return found


def _kinds(roles: Roles, layout: Layout, formulas: Formulas) -> dict[str, Kind]:
    """A column that also plays a role is read as that role needs it."""
    played = {at: kind for role, kind in layout.kinds.items() for at in roles.get(role, ())}
    kinds = dict(layout.kinds)
    for name, use in formulas.columns.items():
        kinds[_role(name)] = played.get(roles[_role(name)][0], "name" if use.is_name else "number")
    return kinds


def _holds(column: pl.Series, use: Use, separator: str | None) -> Kind:
    """Names, numbers, flags or times: the formulas tell, or else the first cells."""
    if use.is_name:
        return "name"
    if use.is_date or (column.dtype.is_temporal() and use.in_arithmetic):
        return "order"
    first = column.drop_nulls().head(TELLING_CELLS)
    numbers, complaints = cells.as_numbers(first, separator)
    if not complaints or not np.isnan(numbers).all():
        return "number"
    if not cells.as_flags(first)[1] and not use.tested_for_blanks:
        return "flag"
    if use.in_arithmetic:
        return "order" if as_times(first) else "number"
    return "name"


def _categorical(labels: pl.Series, codes: pl.Series) -> pl.Series:
    """With only the labels that occur, since each would become a state or an action."""
    used = present(codes.drop_nulls().to_numpy(), len(labels))
    return labels.set(pl.Series(~used), None).cast(pl.Categorical(pl.Categories.random())).gather(codes)
