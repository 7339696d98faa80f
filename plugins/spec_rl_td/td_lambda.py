"""TD(λ) (Sutton, 1988), online, with accumulating traces.

δ = R + γ V(S′) − V(S)
z ← γλ z, and z(S) ← z(S) + 1
V ← V + α δ z

This is SARSA(λ) where each state has one pair, which follows the policy, so `sarsa_lambda.py` has its update.
"""

from spec_rl_td.parts.options import EVALUATES
from spec_rl_td.sarsa_lambda import WithTraces


class TDLambda(WithTraces):
    """Evaluates a policy: each step's error corrects the states that led up to it."""

    name = "td-lambda"
    supports = EVALUATES
    next_value = "V({next})"
