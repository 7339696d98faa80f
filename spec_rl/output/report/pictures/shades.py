"""Colours for cells: one for each kind, or a scale for a quantity."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from spec_rl.figures import figures
from spec_rl.output.report.pictures.picture import COLOURS, is_whole
from spec_rl.problem.arrays import Flags, Floats, Ints

RISING = ("#4b2e83", "#3b5a9d", "#26828e", "#22a884", "#7ad151", "#fde725")
SIGNED = ("#1f5fa8", "#7db3dd", "#eef0f2", "#f4a066", "#b8351f")
NOTHING = "#c9ced6"
LEVELS = 65
KEYED = 12


class Shades(NamedTuple):
    level: Ints
    """Each cell's place in the palette, or -1 if it is blank."""
    palette: list[str]
    key: list[tuple[str, str]]

    def marking(self, cells: Flags, colour: str, meaning: str) -> "Shades":
        if not cells.any():
            return self
        level = np.where(cells, len(self.palette), self.level)
        return Shades(level, [*self.palette, colour], [*self.key, (colour, meaning)])


def of_kinds(codes: Ints, names: Sequence[str]) -> Shades:
    """Codes below 0 are blank. The rarest of too many kinds share a colour."""
    counts = np.bincount(codes[codes >= 0], minlength=len(names))
    used = np.count_nonzero(counts)
    own = np.sort(np.argsort(-counts, kind="stable")[: used if used <= len(COLOURS) else len(COLOURS) - 1])
    level = np.append(np.full(len(names), len(own)), -1)
    level[own] = np.arange(len(own))
    meanings = [names[code] for code in own] + [f"{used - len(own):,} rarer ones"] * int(used > len(own))
    return Shades(level[np.maximum(codes, -1)], list(COLOURS), list(zip(COLOURS, meanings)))


def of_amounts(amounts: Floats, meant: Callable[[float], str] | None = None) -> Shades:
    """NaN is blank. A decision, which has `meant`, is pale at 0 if it goes both ways."""
    known = np.isfinite(amounts)
    if not len(values := np.unique(amounts[known])):
        return Shades(np.full(len(amounts), -1), [], [])
    low, high = values[0], values[-1]
    signed = meant is not None and low < 0 < high
    low, high = (-max(-low, high), max(-low, high)) if signed else (low, high)

    def level(figures: Floats) -> Ints:
        levels: Ints = np.round((figures - low) / ((high - low) or 1) * (LEVELS - 1)).astype(int)
        return levels

    palette, samples = _palette(SIGNED if signed else RISING), np.linspace(values[0], values[-1], 6)
    keyed = values if len(values) <= (KEYED if meant else 6) else samples.round() if is_whole(values) else samples
    words = [text + (meant(value) if meant else "") for text, value in zip(figures(keyed, 4), keyed.tolist())]
    key = [(palette[place], text) for place, text in zip(level(keyed), words)]
    return Shades(np.where(known, level(np.where(known, amounts, low)), -1), palette, key)


def channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])


def ink_on(colour: str) -> str:
    """Dark or light text, whichever can be read on this background."""
    red, green, blue = channels(colour)
    return "#111" if 0.3 * red + 0.6 * green + 0.1 * blue > 135 else "#fff"


def _palette(ramp: Sequence[str]) -> list[str]:
    stops, places = np.array([list(channels(colour)) for colour in ramp]), np.linspace(0, len(ramp) - 1, LEVELS)
    blended = np.array([np.interp(places, range(len(ramp)), channel) for channel in stops.T]).T
    return [f"#{bytes(colour).hex()}" for colour in blended.round().astype(int).tolist()]
