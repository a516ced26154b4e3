"""MADDPG's agents as a checkpoint holds them: as Keras models, and as policies."""

from typing import cast

import keras
import numpy as np

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.core.models import assign, weights_in
from maddpg_tf.core.records import Arrays, Builders, Config, Normaliser
from maddpg_tf.errors import UserError
from maddpg_tf.teams.builders import build, or_saved, owner_name
from maddpg_tf.teams.policies import ActorPolicy, FixedPolicy, RandomPolicy
from maddpg_tf.teams.standalone import greedy_actor, raw_critic
from maddpg_tf.teams.teams import Teams

RUN_LEFT = "run_left"  # the share of the run that was to come, which sets the noise


class SavedAgents:
    layout: type[Teams] = Teams
    plays_one_hots = False  # as its greedy movement or message

    def __init__(self, name: str, config: Config, arrays: Arrays, builders: Builders) -> None:
        self.name, self.normalisers, self.arrays = name, config.normalisers, arrays
        self.teams = teams = self.layout(
            config.agents, cast(MaddpgSettings, config.settings), config.state_size
        )
        self.state = config.state
        self.builders = or_saved(builders, config.architectures)
        self.sub_policies = dict(zip(teams.learners, teams.sub_policies, strict=True))
        self.frozen = [i for i, kind in enumerate(teams.policies) if kind == "frozen"]

    def network(self, role: str, agent: int, member: int = 0) -> keras.Model:
        """As it is trained: from standardised observations, to logits or to Q."""
        teams, who = self.teams, self.teams.agents[agent].name
        if agent not in teams.learners:
            raise UserError(f"{who} did not learn in {self.name}: it was {teams.policies[agent]}.")
        model = build(self.builders, role, teams.learners.index(agent), teams)
        owner = owner_name(agent, member)
        saved = weights_in(self.arrays, f"{owner}/{role}")
        saved += weights_in(self.arrays, f"{owner}/{role.removeprefix('target_')}_fixed")
        return assign(model, saved, f"{role} of {who}", self.name)

    def policy(self, agent: int) -> FixedPolicy:
        spec = self.teams.agents[agent]
        if self.teams.policies[agent] == "random":
            return RandomPolicy(spec)
        actors = [self.network("actor", agent, k) for k in range(self.sub_policies.get(agent, 1))]
        left = float(self.arrays.get(RUN_LEFT, 1))
        return ActorPolicy(actors, spec, self.teams.settings, self._normaliser(agent), left)

    def actor(self, agent: int, target: bool, member: int, in_units: bool) -> keras.Model:
        logits = self.network("target_actor" if target else "actor", agent, member)
        spec, movement = self.teams.agents[agent], self.teams.settings.movement
        normaliser = self._normaliser(agent)
        return greedy_actor(logits, spec, movement, normaliser, in_units, self.plays_one_hots)

    def critic(self, agent: int, target: bool, with_state: bool = False) -> keras.Model:
        critic, teams = self.network("target_critic" if target else "critic", agent), self.teams
        k = teams.learners.index(agent)
        view, (sizes, actions) = teams.view(k), teams.critic_sizes(k)
        if not (self.normalisers or view.state):
            return critic
        seen = [
            self._normaliser(j) or Normaliser(np.zeros(size), np.ones(size))
            for j, size in zip(view.observed, sizes, strict=False)
        ]
        if self.state and view.state and with_state:
            return raw_critic(critic, [*seen, self.state], sum(actions), 0)
        return raw_critic(critic, seen, sum(actions), teams.state_size if view.state else 0)

    def _normaliser(self, agent: int) -> Normaliser | None:
        return self.normalisers[agent] if self.normalisers else None
