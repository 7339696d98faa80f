"""One HTML page for a reader who has no spec. Its pictures need the extra `report`."""

from importlib.util import find_spec


def can_draw() -> bool:
    return all(map(find_spec, ("PIL", "platformdirs", "pygraphviz", "vl_convert")))
