from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from spec_rl.diagnostics import Diagnostic
from spec_rl.notebook import ShownInNotebooks
from spec_rl.problem import Criterion


@dataclass(frozen=True, eq=False)
class Setting:
    """What a question was put to."""

    spec: str | None
    title: str
    optimality: Criterion
    minimized: bool
    followed: str | None
    """The policy's name, or nothing if there is no choice to make."""
    following: str
    """The same, in words to end a sentence."""
    episodes: int | None
    """How many the model was counted from."""


@dataclass(frozen=True, eq=False, repr=False)
class Answer(ShownInNotebooks):
    setting: Setting
    diagnostics: Sequence[Diagnostic]

    def fields(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Plain data: the one entry of the JSON output's `results`."""
        return {"spec": self.setting.spec, "followed": self.setting.followed, **self.fields()}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.setting.title!r}, with {', '.join(self.fields())})"
