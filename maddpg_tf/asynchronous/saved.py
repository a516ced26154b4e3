"""The asynchronous methods' agents as a checkpoint holds them: as Keras models, and as policies."""

from typing import cast

import keras

from maddpg_tf.acting.act import Carry
from maddpg_tf.acting.distributions import Distribution
from maddpg_tf.acting.heads import Array
from maddpg_tf.acting.policies import ActorPolicy
from maddpg_tf.asynchronous.heads import Policy
from maddpg_tf.asynchronous.networks import build_network
from maddpg_tf.asynchronous.worker import FINAL_EPSILONS
from maddpg_tf.config.asynchronous import AsynchronousSettings
from maddpg_tf.core.models import assign, raw_input, weights_in
from maddpg_tf.core.records import Arrays, Builders, Config
from maddpg_tf.errors import UserError
from maddpg_tf.learners.keras_models import greedy_actor


class SavedAgents:
    frozen = ()

    def __init__(self, name: str, config: Config, arrays: Arrays, builders: Builders) -> None:
        self.name, self.agents, self.arrays = name, config.agents, arrays
        self.settings = cast(AsynchronousSettings, config.settings)
        self.normalisers = dict(enumerate(config.normalisers or ()))
        self.sub_policies = dict.fromkeys(range(len(self.agents)), 1)

    def network(self, agent: int, target: bool = False) -> keras.Model:
        if target and self.settings.algorithm == "a3c":
            raise UserError("A3C has no target network.")
        model = build_network(self.agents, agent, self.settings)
        name = "target_network" if target else "network"
        saved = weights_in(self.arrays, f"agent_{agent}/{name}")
        return assign(model, saved, f"network of {self.agents[agent].name}", self.name)

    def policy(self, agent: int, target: bool = False) -> ActorPolicy:
        """A value method samples with the least ε that a worker can have."""
        model, policy = self.network(agent, target), Policy(self.agents[agent], self.settings)
        size = model.inputs[1].shape[1]

        def networks(obs: Array, carry: Carry) -> tuple[Distribution, Carry]:
            outputs, memory = model([obs[:, :, 0], carry.memory if size else obs[:, :0, 0]])
            distribution = policy(keras.ops.expand_dims(outputs, -1), obs, min(FINAL_EPSILONS))
            return distribution, carry._replace(memory=memory)

        trained = ActorPolicy(networks, policy.heads, self.normalisers.get(agent), memory_size=size)
        trained.remembers_waiting = True  # as a worker's LSTM does
        return trained

    def actor(self, agent: int, target: bool, member: int, in_units: bool) -> keras.Model:
        """To logits, Q values or the Gaussian's mean; or `in_units`, to the greedy action."""
        policy = self.policy(agent, target)
        if in_units:
            return greedy_actor(policy, self.agents[agent], in_units)
        return self._applied(agent, target, slice(policy.heads.size), "actor")

    def critic(self, agent: int, target: bool, with_state: bool = False) -> keras.Model:
        """To V, or to each action's Q."""
        first = -1 if self.settings.algorithm == "a3c" else 0
        return self._applied(agent, target, slice(first, None), "critic")

    def _applied(self, agent: int, target: bool, which: slice, name: str) -> keras.Model:
        """From a raw observation to some of the outputs, with the memory beside both if any."""
        model, size = self.network(agent, target), self.agents[agent].observation_size
        obs, scaled = raw_input(size, self.normalisers.get(agent), "observation")
        if not self.settings.lstm:
            return keras.Model(obs, model([scaled, scaled[:, :0]])[0][:, which], name=name)
        memory = keras.Input(model.inputs[1].shape[1:], name="memory")
        outputs, following = model([scaled, memory])
        return keras.Model([obs, memory], [outputs[:, which], following], name=name)
