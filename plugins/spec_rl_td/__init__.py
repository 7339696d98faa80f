"""Learning step by step. Each algorithm is one file; `parts/` has the table and the schedules that they share."""

from spec_rl import Algorithm, hookimpl
from spec_rl.numerics import keep_compiled
from spec_rl_td.double_q_learning import DoubleQLearning
from spec_rl_td.dyna_q import DynaQ
from spec_rl_td.expected_sarsa import ExpectedSarsa
from spec_rl_td.mc_control import MCControl
from spec_rl_td.n_step_sarsa import NStepSarsa
from spec_rl_td.n_step_td import NStepTD
from spec_rl_td.q_learning import QLearning
from spec_rl_td.sarsa import Sarsa
from spec_rl_td.sarsa_lambda import SarsaLambda
from spec_rl_td.td_lambda import TDLambda

__all__ = [
    "DoubleQLearning",
    "DynaQ",
    "ExpectedSarsa",
    "MCControl",
    "NStepSarsa",
    "NStepTD",
    "QLearning",
    "Sarsa",
    "SarsaLambda",
    "TDLambda",
]

keep_compiled(__name__)


@hookimpl
def spec_rl_algorithms() -> list[type[Algorithm]]:
    return [
        QLearning,
        Sarsa,
        ExpectedSarsa,
        DoubleQLearning,
        DynaQ,
        NStepTD,
        NStepSarsa,
        TDLambda,
        SarsaLambda,
        MCControl,
    ]
