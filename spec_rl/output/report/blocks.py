"""What a page is made of, and the templates that write it."""

import base64
import gzip
import json
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import jinja2

from spec_rl.diagnostics import Diagnostic, printable
from spec_rl.output.report.pictures.picture import Picture
from spec_rl.output.summaries import Table


class Lead(NamedTuple):
    """A sentence that stands out."""

    text: str


class Verbatim(NamedTuple):
    lines: Sequence[str]


class Lookup(NamedTuple):
    """A search for any state, over packed `parts` of data."""

    parts: list[str]
    example: str
    horizon: int | None


class Folded(NamedTuple):
    title: str
    blocks: Sequence["Block"]
    is_open: bool = False


Block = list[str] | Lead | Verbatim | Table | Picture | Lookup | Folded | Diagnostic | None


class Section(NamedTuple):
    heading: str
    blocks: Sequence[Block]


def packed(data: Any) -> str:
    """Small, and made of letters that can end no element and start no script."""
    text = json.dumps(data, separators=(",", ":"), allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 5, mtime=0)).decode()


@cache
def templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("spec_rl.output.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"printable": printable, "packed": packed, "kind": lambda block: type(block).__name__}
    environment.globals["zip"] = zip
    return environment
