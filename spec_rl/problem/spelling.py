"""The one rule for when two spellings are the same name."""

import re
import unicodedata
from collections.abc import Iterable

# Not other compatibility forms: m² does not look like m2.
_SAME_SHAPE = ("<compat>", "<wide>", "<narrow>", "<noBreak>")
_INVISIBLE = "[\xad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff]"
_TYPESET = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2011\u2012\u2013\u2212", "''\"\"-----")
_GARBLED = "[\xc2-\xf4][\x80-\xbf\u0152-\u0192\u02c6\u02dc\u2013-\u2122]"
"""How a letter in UTF-8 may begin, when it is read as Windows-1252."""
# A number that is a whole name, a variable's value or an entry of a tuple. 2.000 is left, as it may be two thousand.
_WHOLE = re.compile(r"(^|[=(\[{,:] ?)(?!-?[1-9][0-9]{0,2}\.000\b)(?:-?(0)|(-?[1-9][0-9]*))(?:\.0+)?(?=$|[,)\]}])")

UNUSUAL = "|".join(
    [
        "[\t-\r\x1c-\x1f\x85\u1680\u2028\u2029]|^ | $|  ",
        r"(?:\.0+|-0)(?:$|[,)\]}])",
        f"[{''.join(map(chr, _TYPESET))}]",
        _INVISIBLE,
        _GARBLED,
    ]
)
"""A name in Unicode's form NFKC that has no match is plainly spelled already. Python and Polars read it alike."""
_is_unusual = re.compile(UNUSUAL).search
_is_simple = re.compile(r"[A-Za-z0-9_=,]*").fullmatch


def plain_spelling(name: str) -> str:
    """What all the names that look like this one have in common. Letter case counts, and so do the zeros of 007."""
    if _is_simple(name) or (not _is_unusual(name) and unicodedata.is_normalized("NFKC", name)):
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
    """Among different names, the groups that may be meant as one: `New`, `new` and `new.`, or `2` and `2.000`."""
    names = list(names)
    if (together := "".join(names)) == together.lower() and "." not in together:
        return []
    folded = [plain_spelling(name).casefold().removesuffix(".000").removesuffix(".") for name in names]
    if len(set(folded)) == len(names):
        return []
    groups: dict[str, list[str]] = {}
    for name, key in zip(names, folded):
        groups.setdefault(key, []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def _plain_letters(name: str) -> str:
    if re.search(_GARBLED, name):  # one Windows-1252 byte makes a UTF-8 file's "é" read as "Ã©"
        from ftfy import fix_encoding

        name = fix_encoding(name)
    name = re.sub(_INVISIBLE, "", name)
    if not unicodedata.is_normalized("NFKC", name):
        name = unicodedata.normalize("NFC", "".join(map(_plain_letter, name)))
    return name.translate(_TYPESET)


def _plain_letter(letter: str) -> str:
    same_shape = unicodedata.decomposition(letter).startswith(_SAME_SHAPE)
    return unicodedata.normalize("NFKC", letter) if same_shape else letter
