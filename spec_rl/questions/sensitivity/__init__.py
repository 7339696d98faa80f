"""What the answer hangs on: each parameter alone, all of them drawn together, or the point where a decision turns."""

from dataclasses import dataclass
from typing import Any

from spec_rl import limits
from spec_rl.diagnostics import SpecError, error
from spec_rl.problem.naming import plain
from spec_rl.questions.answer import Answer
from spec_rl.questions.sensitivity.break_even import BreakEven, break_even
from spec_rl.questions.sensitivity.joint import Draws, joint_draws
from spec_rl.questions.sensitivity.study import Point, Study
from spec_rl.questions.sensitivity.swings import Swing, swings

DRAWS = 1_000


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity(Answer):
    as_written: Point
    parameters: list[Swing]
    """The widest first."""
    not_moved: dict[str, str]
    """Why, for each of the others."""
    draws: Draws | None
    break_even: BreakEven | None
    constrained: bool

    def fields(self) -> dict[str, Any]:
        return {
            "as_written": self.as_written.to_dict(),
            "parameters": [one.to_dict() for one in self.parameters],
            "not_moved": self.not_moved,
            "draws": self.draws and plain(self.draws._asdict()),
            "break_even": self.break_even and self.break_even.to_dict(),
        }


def sensitivity(study: Study, draws: int | None, seed: int, span: tuple[str, float, float] | None) -> Sensitivity:
    """With a `span` to search for a break-even, the rest is done only if `draws` are asked for."""
    if not (0 <= (draws or 0) <= limits.DRAWS and seed >= 0):
        raise SpecError(error("invalid-value", f"Ask for 0 to {limits.DRAWS:,} draws, and a seed from 0 up."))
    if draws and not study.uncertain:
        message = 'Draws need [uncertainty]. Give a parameter one, as in `demand = "normal(5, 1)"`.'
        raise SpecError(error("missing-key", message, ("parameters",)))
    if not study.numbers:
        message = "There is no number in [parameters] to move. Name the figures that are in doubt there."
        raise SpecError(error("missing-key", message, ("parameters",)))
    turning = span and break_even(study, *span)
    moved, not_moved = ([], {}) if span else swings(study)
    draws = DRAWS * (span is None and bool(study.uncertain)) if draws is None else draws
    drawn = joint_draws(study, draws, seed) if draws else None
    return Sensitivity(
        study.setting, study.base.diagnostics, study.as_written, moved, not_moved, drawn, turning, study.constrained
    )
