"""Costs are solved as rewards of the opposite sign. A field's annotation says whether it changes sign with them."""

from functools import cache
from typing import Annotated, Any, get_args, get_type_hints

IN_REWARD_UNITS = "in reward units"
"""Annotate an option, or a field of a finding, with this, and the core changes its sign when minimising."""

Amount = Annotated[float, IN_REWARD_UNITS]
Interval = Annotated[tuple[float, float], IN_REWARD_UNITS]


def negated_fields(owner: object) -> dict[str, Any]:
    """The fields that are in the reward's units, with their signs changed."""
    return {name: _negated(getattr(owner, name)) for name in _amounts(type(owner))}  # type: ignore[arg-type]


def _negated(amount: Any) -> Any:
    if isinstance(amount, tuple):  # an interval, whose ends change places
        return tuple(map(_negated, reversed(amount)))
    if isinstance(amount, list):
        return list(map(_negated, amount))
    if isinstance(amount, dict):
        return {name: _negated(one) for name, one in amount.items()}
    return None if amount is None else 0 - amount


@cache
def _amounts(kind: type) -> list[str]:
    return [name for name, hint in get_type_hints(kind, include_extras=True).items() if _is_amount(hint)]


def _is_amount(hint: Any) -> bool:
    return hint is IN_REWARD_UNITS or any(map(_is_amount, get_args(hint)))
