"""The best policy that keeps measures within bounds, by column generation (Dantzig and Wolfe, 1960)."""

from spec_rl.exact.constrained.optimum import constrained_optimum

__all__ = ["constrained_optimum"]
