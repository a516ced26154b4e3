"""MADDPG's agents as a checkpoint holds them: as Keras models, and as policies."""

from collections.abc import Sequence

import keras

from maddpg_tf.core.models import assign, weights_in
from maddpg_tf.core.records import Arrays, Normaliser
from maddpg_tf.errors import UserError
from maddpg_tf.maddpg.networks import Builders, owner_name
from maddpg_tf.maddpg.policies import ActorPolicy, FixedPolicy, RandomPolicy
from maddpg_tf.maddpg.standalone import greedy_actor, raw_critic
from maddpg_tf.maddpg.teams import Layout


class SavedAgents:
    def __init__(
        self,
        name: str,
        layout: Layout,
        normalisers: Sequence[Normaliser] | None,
        arrays: Arrays,
        builders: Builders,
    ) -> None:
        self.name, self.layout, self.normalisers = name, layout, normalisers
        self.arrays, self.builders = arrays, builders
        # How many sub-policies each agent that learned has.
        self.members = dict(zip(layout.learners, layout.ensemble_sizes, strict=True))

    def network(self, role: str, agent: int, member: int = 0) -> keras.Model:
        """As it is trained: from standardised observations, to logits or to Q."""
        layout, who = self.layout, self.layout.agents[agent].name
        if agent not in layout.learners:
            raise UserError(f"{who} did not learn in {self.name}: it was {layout.policies[agent]}.")
        model = self.builders.build(role, layout.learners.index(agent), layout, layout.settings)
        owner = owner_name(agent, member)
        saved = weights_in(self.arrays, f"{owner}/{role}")
        saved += weights_in(self.arrays, f"{owner}/{role.removeprefix('target_')}_fixed")
        return assign(model, saved, f"{role} of {who}", self.name)

    def policy(self, agent: int) -> FixedPolicy:
        spec = self.layout.agents[agent]
        if self.layout.policies[agent] == "random":
            return RandomPolicy(spec)
        actors = [self.network("actor", agent, k) for k in range(self.members.get(agent, 1))]
        return ActorPolicy(actors, spec, self.layout.settings, self._normaliser(agent))

    def actor(self, agent: int, target: bool, member: int, in_units: bool) -> keras.Model:
        logits = self.network("target_" * target + "actor", agent, member)
        spec, movement = self.layout.agents[agent], self.layout.settings.movement
        return greedy_actor(logits, spec, movement, self._normaliser(agent), in_units)

    def critic(self, agent: int, target: bool) -> keras.Model:
        critic, layout = self.network("target_" * target + "critic", agent), self.layout
        if not self.normalisers:
            return critic
        k = layout.learners.index(agent)
        seen = [self.normalisers[j] for j in layout.views[k].observed]
        return raw_critic(critic, seen, sum(layout.critic_sizes(k)[1]))

    def _normaliser(self, agent: int) -> Normaliser | None:
        return self.normalisers[agent] if self.normalisers else None
