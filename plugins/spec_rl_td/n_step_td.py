"""n-step TD (Sutton and Barto, 2018, section 7.1).

G = R_{t+1} + γ R_{t+2} + ... + γ^(n−1) R_{t+n} + γ^n V(S_{t+n})
V(S_t) ← V(S_t) + α [G − V(S_t)]

This is n-step SARSA where each state has one pair, which follows the policy, so `n_step_sarsa.py` has its update.
"""

from spec_rl_td.n_step_sarsa import NStep
from spec_rl_td.parts.options import EVALUATES


class NStepTD(NStep):
    """Evaluates a policy from several rewards and the value that follows them."""

    name = "n-step-td"
    supports = EVALUATES
    next_value = "V({next})"
