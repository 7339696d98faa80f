"""The formulas that a spec's questions add to its source, and what the source makes of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from spec_rl.diagnostics import Key
from spec_rl.problem import Policy
from spec_rl.problem.arrays import Array, Ints
from spec_rl.problem.questions import Quantity, Samples


@dataclass
class Asked:
    """A source answers what only it can. The rest is worked out from the moves of the model or the log."""

    formulas: Mapping[Key, str | float] = field(default_factory=dict)
    """The measures'."""
    policies: Mapping[str, Any] = field(default_factory=dict)
    edge_keys: Mapping[str, list[Any]] = field(default_factory=dict)
    """The keys that were written on edges for the measures' sake, with `None` where an edge lacks one."""
    proves: bool = True
    """Whether to bound what folding a draw's tail changes, which is most of the work of building small rules."""

    quantities: dict[Key, Quantity] = field(default_factory=dict)
    sample: Callable[[Ints], Samples] | None = None
    built_policies: dict[str, Policy] = field(default_factory=dict)
    further: Mapping[str, Array] = field(default_factory=dict)
    """Each outcome's further keys or columns. One that no measure mentions is empty."""
