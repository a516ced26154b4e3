"""Trained networks as Keras models that need nothing of this package."""

from collections.abc import Sequence

import keras
import numpy as np

from maddpg_tf.core.agents import AgentSpec, Part
from maddpg_tf.core.models import raw_input
from maddpg_tf.core.records import Normaliser
from maddpg_tf.teams.acting import Carry, act
from maddpg_tf.teams.distributions import largest
from maddpg_tf.teams.policies import ActorPolicy


def greedy_actor(policy: ActorPolicy, agent: AgentSpec, in_units: bool) -> keras.Model:
    """From a raw observation to the action without noise, with the memory beside both if any.

    The action is as critics see it; or `in_units`, as the environment takes it.
    """
    obs, scaled = raw_input(agent.observation_size, policy.normaliser, "observation")
    memory = keras.Input((policy.memory_size,), name="memory") if policy.memory_size else None
    seen = keras.ops.expand_dims(scaled, -1)
    action, carry, _ = act(policy.networks, Carry(memory=memory), seen, None)
    outputs = [keras.ops.squeeze(action, -1)]
    if in_units:
        taken, ends = policy.heads.to_environment(action), np.cumsum([p.size for p in agent.parts])
        pairs = zip(agent.parts, ends.tolist(), strict=True)
        outputs = [_as_taken(part, taken[:, end - part.size : end]) for part, end in pairs]
        if len(outputs) > 1 and len({y.dtype for y in outputs}) == 1:
            outputs = [keras.ops.concatenate(outputs, -1)]
        elif len(outputs) == 1 and agent.parts[0].kind == "choice":
            outputs = [keras.ops.squeeze(outputs[0], -1)]
    output = outputs if len(outputs) > 1 else outputs[0]
    if memory is None:
        return keras.Model(obs, output, name="actor")
    return keras.Model([obs, memory], [output, carry.memory], name="actor")


def _as_taken(part: Part, values: keras.KerasTensor) -> keras.KerasTensor:
    """From [batch, size, 1] to [batch, size], or to [batch, 1] with a choice's whole number."""
    if part.kind == "choice":
        numbers = np.arange(part.size, dtype=np.float32)[:, None] + np.float32(part.low[0])
        return keras.ops.cast(keras.ops.sum(largest(values) * numbers, 1), "int32")
    values = keras.ops.squeeze(values, -1)
    if part.whole:
        return keras.ops.cast(keras.ops.round(values), "int32")
    if part.kind != "box":
        return values
    low, high = np.array([part.low, part.high])  # which float32 must not overstep
    floor, ceiling = low.astype("f"), high.astype("f")
    floor = np.where(floor < low, np.nextafter(floor, ceiling), floor)
    ceiling = np.where(ceiling > high, np.nextafter(ceiling, floor), ceiling)
    return keras.ops.minimum(keras.ops.maximum(values, floor), ceiling)


def raw_critic(
    critic: keras.Model, normalisers: Sequence[Normaliser], actions: int, unseen: int
) -> keras.Model:
    """From the raw observations of the agents that it sees, and any actions, to its value.

    The last `unseen` of its inputs are not asked for, and stay at their means.
    """
    joint = Normaliser(*np.concatenate([np.array(each) for each in normalisers], 1))
    obs, scaled = raw_input(len(joint.mean), joint, "observations")
    scaled = keras.ops.pad(scaled, [[0, 0], [0, unseen]]) if unseen else scaled
    if not actions:
        return keras.Model(obs, critic(scaled), name="standardising_critic")
    action = keras.Input((actions,), name="actions")
    return keras.Model([obs, action], critic([scaled, action]), name="standardising_critic")
