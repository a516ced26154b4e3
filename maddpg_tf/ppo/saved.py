"""PPO's agents as a checkpoint holds them."""

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.errors import UserError
from maddpg_tf.ppo.parts import ValueLayout
from maddpg_tf.teams import saved
from maddpg_tf.teams.policies import ActorPolicy, FixedPolicy


class SampledPolicy(ActorPolicy):
    """Its greedy action is the likeliest one."""

    deviation: np.ndarray

    def from_logits(self, logits: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        noise = 0.0 if uniform is None else self.heads.noise(uniform[:1], self.deviation)
        return self.heads.explore(logits, noise, 0.0)


class SavedAgents(saved.SavedAgents):
    layout = ValueLayout
    plays_one_hots = True

    def network(self, role: str, agent: int, member: int = 0) -> keras.Model:
        if role.startswith("target_"):
            raise UserError(f"{self.name} is a run of PPO, which has no target networks.")
        return super().network(role, agent, member)

    def policy(self, agent: int) -> FixedPolicy:
        if agent not in self.sub_policies:
            return super().policy(agent)
        actors, spec = [self.network("actor", agent)], self.teams.agents[agent]
        policy = SampledPolicy(actors, spec, self.teams.settings, self._normaliser(agent), 0.0)
        log_deviation = self.arrays[f"agent_{agent}/actor_log_deviation/0"]
        policy.deviation = np.exp(log_deviation[: policy.heads.size])
        return policy
