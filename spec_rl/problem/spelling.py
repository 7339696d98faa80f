"""The one rule for when two spellings are the same name."""

import re
import unicodedata
from collections.abc import Iterable

UNUSUAL = r"[^ -~]|^ | $|  |[0-9]\.0+(?:$|[,)\]}])|-0(?:$|[,)\]}])"
"""A name with no match is plainly spelled already. Python and Polars read this pattern alike."""

_is_unusual = re.compile(UNUSUAL).search
# Not other compatibility forms: m² does not look like m2.
_SAME_SHAPE = ("<compat>", "<wide>", "<narrow>", "<noBreak>")
_INVISIBLE = re.compile("[\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]")
_TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2012\u2013\u2212", "''\"\"-----")
_MAY_BE_GARBLED = re.compile("[\xc2-\xf4][^\0-\x7f]")
# A number that is a whole name, a variable's value or an entry of a tuple. 2.000 is left, as it may be two thousand.
_WHOLE = re.compile(r"(^|[=(\[{,:] ?)(?!-?[1-9][0-9]{0,2}\.000\b)(?:-?(0)|(-?[1-9][0-9]*))(?:\.0+)?(?=$|[,)\]}])")


def plain_spelling(name: str) -> str:
    """What all the names that look like this one have in common. Letter case counts, and so do the zeros of 007."""
    if not _is_unusual(name):
        return name
    if not name.isascii():
        name = _plain_letters(name)
    return _WHOLE.sub(lambda number: number[1] + (number[2] or number[3]), " ".join(name.split()))


def one_spelling_each(names: Iterable[str]) -> list[str]:
    """The different names as they first appear: each in its plain spelling if that occurs, else in its first."""
    chosen: dict[str, str] = {}
    for name in dict.fromkeys(names):
        plain = plain_spelling(name)
        if plain not in chosen or name == plain:
            chosen[plain] = name
    return list(chosen.values())


def near_twins(names: Iterable[str]) -> list[list[str]]:
    """The groups of names that may or may not be meant as one: `New`, `new` and `new.`, or `2` and `2.000`."""
    names = list(dict.fromkeys(names))
    if (together := "".join(names)) == together.lower() and "." not in together:
        return []
    groups: dict[str, list[str]] = {}
    for name in names:
        folded = plain_spelling(name).casefold().removesuffix(".000").removesuffix(".")
        groups.setdefault(folded, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _plain_letters(name: str) -> str:
    if _MAY_BE_GARBLED.search(name):  # one Windows-1252 byte makes a UTF-8 file's "é" read as "Ã©"
        from ftfy import fix_encoding

        name = fix_encoding(name)
    name = _INVISIBLE.sub("", name)
    if not unicodedata.is_normalized("NFKC", name):
        name = unicodedata.normalize("NFC", "".join(map(_plain_letter, name)))
    return name.translate(_TYPESET)


def _plain_letter(letter: str) -> str:
    same_shape = unicodedata.decomposition(letter).startswith(_SAME_SHAPE)
    return unicodedata.normalize("NFKC", letter) if same_shape else letter
