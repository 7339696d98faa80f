"""What an agent learns from: an environment that simulates a model, or a replay of recorded steps."""

from spec_rl.learning.agent import Agent, Step
from spec_rl.learning.environment import Environment
from spec_rl.learning.replay import Replay

__all__ = ["Agent", "Environment", "Replay", "Step"]
