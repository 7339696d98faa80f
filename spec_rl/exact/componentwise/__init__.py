"""The best total reward, one strongly connected component at a time, each after all that it leads to."""

from spec_rl.exact.componentwise.cyclic import Hint
from spec_rl.exact.componentwise.iteration import IrregularError
from spec_rl.exact.componentwise.schedule import solve_componentwise

__all__ = ["Hint", "IrregularError", "solve_componentwise"]
