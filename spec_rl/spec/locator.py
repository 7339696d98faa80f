"""A key's line and column. The syntax tree is built only once there is something to report."""

import json
import re
from collections.abc import Iterator

import tomli
from tree_sitter import Language, Node, Parser

from spec_rl.diagnostics import Key

Entry = tuple[Node, Node]
"""A key's node, and its value's."""
TOML_STRING = rb"""(?s:"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*+"|'[^']*+')"""
TOML_TOKEN = re.compile(TOML_STRING + rb"|#.*|,(?=(?:\s|#.*)*+\})|[{}\n]|(?:[\d-]{10}[Tt ])?\d\d:\d\d[\w:.+-]*")


class Locator:
    def __init__(self, text: str, is_json: bool) -> None:
        if is_json:
            from tree_sitter_json import language
        else:
            from tree_sitter_toml import language  # type: ignore[no-redef,unused-ignore]

        self._source = text.encode()
        parsable = _without_nan(self._source) if is_json else _as_toml_1_0(self._source)
        self._tree = Parser(Language(language())).parse(parsable)
        root = self._tree.root_node
        self._entries: dict[Key, Entry] = {}
        self._opened: set[Key] = set()
        for node in _children(root)[:1] if is_json else [root]:
            self._open((), node)

    def find(self, key: Key, offset: int | None, at_key: bool) -> tuple[int, int]:
        """The place of a value, or of a character in it, or of its key. A missing key gives its nearest parent's."""
        found: Key = ()
        for part in key:
            # A lone table stands for a list of one, so the index may be absent from the text.
            step = (*found, part)
            if step not in self._entries and part == 0:
                continue
            if step not in self._entries:
                at_key, offset = True, None
                break
            found = step
            self._open(found, self._entries[found][1])
        if not found:
            return 1, 1
        name, value = self._entries[found]
        byte = (name if at_key or value.type in ("array", "object", "inline_table") else value).start_byte
        if offset is not None and value.type == "string":
            byte += len(_up_to(self._text(value), offset).encode())
        start = self._source.rfind(b"\n", 0, byte) + 1
        return self._source.count(b"\n", 0, byte) + 1, len(self._source[start:byte].decode(errors="replace")) + 1

    def _open(self, key: Key, node: Node) -> None:
        """Index what a node holds, one level down."""
        if key in self._opened:
            return
        self._opened.add(key)
        if node.type == "array":
            self._entries.update({(*key, index): (item, item) for index, item in enumerate(_children(node))})
        elif node.type in ("document", "object", "inline_table"):
            self._add_pairs(key, node)
            self._add_tables(node)

    def _add_pairs(self, key: Key, node: Node) -> None:
        for pair in _children(node):
            if pair.type == "pair" and len(parts := _children(pair)) > 1:
                path = key
                for name, part in self._parts(parts[0]):
                    path = (*path, name)
                    self._entries.setdefault(path, (part, part))
                self._entries[path] = (self._entries[path][0], parts[-1])

    def _add_tables(self, document: Node) -> None:
        counts: dict[Key, int] = {}
        for table in _children(document):
            if table.type in ("table", "table_array_element"):
                path: Key = ()
                for name, part in self._parts(_children(table)[0]):
                    path = (*path, counts[path], name) if path in counts else (*path, name)
                    self._entries.setdefault(path, (part, part))
                if table.type == "table_array_element":
                    counts[path] = counts.get(path, -1) + 1
                    path = (*path, counts[path])
                    self._entries[path] = (part, part)
                self._add_pairs(path, table)

    def _parts(self, key: Node) -> Iterator[tuple[str, Node]]:
        if key.type == "dotted_key":
            for child in _children(key):
                yield from self._parts(child)
        elif key.type == "string":
            yield json.loads(self._text(key)), key
        else:
            yield tomli.loads(f"k = {self._text(key)}")["k"] if key.type == "quoted_key" else self._text(key), key

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode()


def _without_nan(source: bytes) -> bytes:
    """JSON's grammar has no NaN, so the parser is given a number of the same length in its place."""
    return re.sub(
        rb'"(?:[^"\\]|\\.)*+"|(NaN|Infinity)', lambda found: b"1" * len(found[1]) if found[1] else found[0], source
    )


def _as_toml_1_0(source: bytes) -> bytes:
    """The grammar predates TOML 1.1, so what that added is written over, with every other byte kept in its place."""
    depth = 0

    def blanked(found: re.Match[bytes]) -> bytes:
        nonlocal depth
        token = found[0]
        depth += (token == b"{") - (token == b"}")
        if token.startswith(b'"'):  # the escapes \e and \xHH
            return re.sub(rb"\\[ex\\]", b"__", token)
        if token[:1].isdigit():  # a time, which may lack its seconds
            return b"1" * len(token)
        return b" " * len(token) if depth and token[0] in b"#,\n" else token

    return TOML_TOKEN.sub(blanked, source)


def _children(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _up_to(literal: str, offset: int) -> str:
    """A string as it is written, from its opening quotes up to the character at `offset` in its value."""
    position = 3 if literal[:3] in ('"""', "'''") else 1
    position += position == 3 and literal[3:4] == "\n"
    for _ in range(offset):
        escape = literal[position : position + 2] if literal[0] == '"' else ""
        position += {"\\x": 4, "\\u": 6, "\\U": 10}.get(escape, 2 if escape.startswith("\\") else 1)
    return literal[:position]
