"""Trained networks as Keras models that need nothing of this package."""

from collections.abc import Sequence

import keras
import numpy as np

from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.models import argmax, bounded, raw_input, without_illegal
from maddpg_tf.core.records import Normaliser
from maddpg_tf.teams.exploration import Heads, head_for
from maddpg_tf.teams.networks import action_parts


def greedy_actor(
    logits: keras.Model,
    agent: AgentSpec,
    movement: str,
    normaliser: Normaliser | None,
    in_units: bool,
    one_hots: bool = False,
) -> keras.Model:
    """From a raw observation to the action without noise.

    It is as critics see it, the heads' tanh or softmax outputs; or `in_units`, as the environment
    takes it, with a whole number for each choice. `one_hots` take the place of softmaxes.
    """
    if normaliser is None and isinstance(logits, keras.Function):
        obs = scaled = logits.inputs[0]
        x = logits.outputs[0]  # its layers then show in summary()
    else:
        obs, scaled = raw_input(agent.observation_size, normaliser, "observation")
        x = logits(scaled)
    outputs, heads = [], [head_for(part, movement) for part in agent.parts]
    if agent.mask is not None:
        rows = Heads([agent], movement).mask_rows
        x = without_illegal(x, scaled, np.arange(agent.observation_size)[:, None] == rows)
    for part, head, y in zip(agent.parts, heads, action_parts(x, heads), strict=True):
        if in_units and part.kind == "choice":
            y = argmax(y, keepdims=len(agent.parts) > 1) + int(part.low[0])
        elif in_units and not head.softmax:
            y = bounded(y, head.matrix, head.offset, head.low, head.high)
        elif one_hots and head.softmax:
            y = keras.ops.one_hot(argmax(y, keepdims=False), head.size)
        outputs.append(y)
    if len(outputs) > 1 and len({y.dtype for y in outputs}) == 1:
        outputs = [keras.ops.concatenate(outputs, -1)]
    return keras.Model(obs, outputs if len(outputs) > 1 else outputs[0], name="actor")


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
