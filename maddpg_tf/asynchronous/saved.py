"""The asynchronous methods' agents as a checkpoint holds them: as Keras models, and as policies."""

from typing import cast

import keras
import numpy as np

from maddpg_tf.asynchronous.heads import Gaussian, Head, head_for
from maddpg_tf.asynchronous.memory import zeros
from maddpg_tf.asynchronous.networks import build_network
from maddpg_tf.asynchronous.replica import Replica, flattened
from maddpg_tf.asynchronous.worker import FINAL_EPSILONS
from maddpg_tf.config.asynchronous import AsynchronousSettings
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.models import argmax, assign, bounded, raw_input, weights_in, without_illegal
from maddpg_tf.core.records import Arrays, Builders, Config, Normaliser
from maddpg_tf.errors import UserError


class NetworkPolicy:
    """A value method samples with the least ε that a worker can have."""

    def __init__(self, model: keras.Model, head: Head, normaliser: Normaliser | None) -> None:
        self.model, self.head, self.normaliser = model, head, normaliser
        weights = flattened([weight.numpy() for weight in model.trainable_weights])
        self.flat = zeros(len(weights))
        self.flat[:] = weights
        self._replicas: dict[int, Replica] = {}  # by the size of the batch

    def begin(self, sub_policy: np.ndarray) -> None:
        for replica in self._replicas.values():
            replica.memory[:] = 0

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        if len(obs) not in self._replicas:
            self._replicas[len(obs)] = Replica(self.model, self.flat, len(obs))
        scaled = self.normaliser(obs) if self.normaliser else obs
        output, head = self._replicas[len(obs)](scaled.astype(np.float32)), self.head
        action = (
            head.greedy(output) if rng is None else head.sample(output, rng, min(FINAL_EPSILONS))
        )
        return head.to_environment(action)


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

    def policy(self, agent: int) -> NetworkPolicy:
        head = head_for(self.agents[agent], self.settings)
        return NetworkPolicy(self.network(agent), head, self.normalisers.get(agent))

    def actor(self, agent: int, target: bool, member: int, in_units: bool) -> keras.Model:
        """To logits, Q values or the Gaussian's mean; or `in_units`, to the greedy action."""
        spec = self.agents[agent]
        head = head_for(spec, self.settings)
        inputs, outputs, memory = self._applied(agent, target)
        y = outputs[:, : head.size if isinstance(head, Gaussian) else head.outputs]
        if in_units and isinstance(head, Gaussian):
            low, high = head.low, head.high
            y = bounded(y, np.diag((high - low) / 2), (high + low) / 2, low, high)
        elif in_units and not isinstance(head, Gaussian):
            if spec.mask is not None:
                after = spec.observation_size - spec.mask - spec.action_size
                needs = np.pad(head.table.T, [[spec.mask, after], [0, 0]])
                y = without_illegal(y, inputs[0] if memory else inputs, needs)
            table = _as_taken(spec, head.table)
            lookup = keras.layers.Embedding(*table.shape, trainable=False)
            y = lookup(argmax(y))
            lookup.set_weights([table])
            if all(part.kind == "choice" for part in spec.parts):
                y = keras.ops.cast(y if len(spec.parts) > 1 else y[:, 0], "int32")
        return keras.Model(inputs, [y, *memory] if memory else y, name="actor")

    def critic(self, agent: int, target: bool, with_state: bool = False) -> keras.Model:
        """To V, or to each action's Q."""
        inputs, outputs, memory = self._applied(agent, target)
        y = outputs[:, -1:] if self.settings.algorithm == "a3c" else outputs
        return keras.Model(inputs, [y, *memory] if memory else y, name="critic")

    def _applied(self, agent: int, target: bool) -> tuple:
        """The network on a raw observation: inputs, outputs, and the next memory if it has any."""
        model, size = self.network(agent, target), self.agents[agent].observation_size
        obs, scaled = raw_input(size, self.normalisers.get(agent), "observation")
        if not self.settings.lstm:
            return obs, model([scaled, scaled[:, :0]])[0], []
        memory = keras.Input(model.inputs[1].shape[1:], name="memory")
        outputs, following = model([scaled, memory])
        return [obs, memory], outputs, [following]


def _as_taken(agent: AgentSpec, table: np.ndarray) -> np.ndarray:
    """One-hot actions with a whole number in the place of each choice."""
    pieces = np.split(table, np.cumsum([part.size for part in agent.parts])[:-1], 1)
    return np.hstack(
        [
            piece.argmax(1, keepdims=True) + part.low[0] if part.kind == "choice" else piece
            for part, piece in zip(agent.parts, pieces, strict=True)
        ]
    )
