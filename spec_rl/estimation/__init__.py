"""What a log says about a policy that did not make it: its value, its interval, and which one to recommend."""

from spec_rl.estimation.comparison import compare_given
from spec_rl.estimation.estimates import ErrorModel, Estimate, Units, effective_size
from spec_rl.estimation.valuation import Valuation

__all__ = ["ErrorModel", "Estimate", "Units", "Valuation", "compare_given", "effective_size"]
