"""PPO's agents as a checkpoint holds them."""

import keras
import numpy as np

from maddpg_tf.errors import UserError
from maddpg_tf.ppo.parts import ValueLayout
from maddpg_tf.teams.acting import Spread
from maddpg_tf.teams.distributions import scale_of
from maddpg_tf.teams.heads import Heads
from maddpg_tf.teams.saved import SavedTeams


class SavedAgents(SavedTeams):
    layout = ValueLayout

    def network(self, role: str, agent: int, member: int = 0) -> keras.Model:
        if role.startswith("target_"):
            raise UserError(f"{self.name} is a run of PPO, which has no target networks.")
        return super().network(role, agent, member)

    def spread(self, agent: int, heads: Heads) -> Spread:
        log_deviation = self.arrays[f"agent_{agent}/actor_log_deviation/0"]
        return Spread(scale_of(heads, np.exp(log_deviation[: heads.size])))
