"""A critic that attends over the agents (MAAC: Iqbal and Sha 2019, arXiv 1810.02912).

    e_j = g(o_j, a_j)                    each agent's embedding
    x_i = Σ_(j ≠ i) α_ij V e_j           with α_i = softmax_j (W_q e_i · W_k e_j), in each head
    Q_i = f(e_i, x_i) + Σ_j w · e_j / √N

The last term is ours. With one reward for all, most of Q is the work of agents far away, and
weights that sum to 1 cannot add that up. Left unexplained, it drowns what agent i's action does.
"""

import math

import keras
import numpy as np
from keras import layers, ops

from maddpg_tf.teams.encoders import encoded
from maddpg_tf.teams.networks import hidden_layer, output_layer
from maddpg_tf.teams.teams import Teams

HEADS = 4
TEAM = "team_critic"


def build_team_critic(teams: Teams, learner: int) -> keras.Model:
    """The values [batch, users, outputs] of all the learners that use this one's weights.

    It takes the joint observation, and for Q also the actions [batch, agents, slots] and the users'
    own [batch, users, slots]. Each user's own stands in for its action, in its own value only.
    """
    settings, count = teams.settings, len(teams.agents)
    width, users = settings.num_units, [teams.learners[k] for k in teams.users(learner)]
    sizes, action_sizes = teams.critic_sizes(learner)
    inputs = [keras.Input((sum(sizes),))]

    features, state_and_clock = encoded(inputs[0], range(count), teams)
    bias = "nw" if settings.agent_ids else "w"  # one for each agent tells them apart
    seen = ops.concatenate(
        [layers.EinsumDense("bnf,fw->bnw", (x.shape[1], width), None, bias)(x) for x in features], 1
    )
    if state_and_clock is not None:
        seen += ops.expand_dims(layers.Dense(width, use_bias=False)(state_and_clock), 1)
    everyone, own = seen, _rows(seen, users)
    if action_sizes:
        inputs += [keras.Input((n, teams.heads.size)) for n in (count, len(users))]
        acting = layers.Dense(width, use_bias=False)
        everyone, own = everyone + acting(inputs[1]), own + acting(inputs[2])
    x = keras.Input((None, width))
    first = ops.relu(layers.LayerNormalization()(x) if settings.layer_norm else x)
    embed = keras.Model(x, hidden_layer(first, width, settings.layer_norm))
    everyone, own = embed(everyone), embed(own)

    is_other = np.not_equal.outer(users, np.arange(count))[None]
    attention = layers.MultiHeadAttention(HEADS, math.ceil(width / HEADS))
    attended = attention(own, everyone, attention_mask=is_other)
    outputs = teams.critic_outputs(learner)
    hidden = hidden_layer(ops.concatenate([own, attended], 2), width, settings.layer_norm)

    total = ops.sum(everyone, 1, keepdims=True) - _rows(everyone, users) + own
    shares = ops.pad(
        output_layer(total / math.sqrt(count), 1, settings), [(0, 0)] * 2 + [(0, outputs - 1)]
    )
    return keras.Model(inputs, output_layer(hidden, outputs, settings) + shares, name=TEAM)


def build_attending_critic(teams: Teams, learner: int) -> keras.Model:
    """One learner's, with the inputs of `networks.build_critic`."""
    team, (sizes, action_sizes) = build_team_critic(teams, learner), teams.critic_sizes(learner)
    obs, place = (
        keras.Input((sum(sizes),), name="observations"),
        teams.users(learner).index(learner),
    )
    if not action_sizes:
        return keras.Model(obs, team([obs])[:, place], name="critic")
    actions = keras.Input((sum(action_sizes),), name="actions")
    # With a zero at the end for the padding, and for the agents that do not learn.
    places = np.full((len(teams.agents), teams.heads.size), sum(action_sizes))
    for agent, size, end in zip(teams.learners, action_sizes, np.cumsum(action_sizes), strict=True):
        places[agent, :size] = np.arange(end - size, end)
    everyone = ops.take(ops.pad(actions, [(0, 0), (0, 1)]), places, axis=1)
    own = _rows(everyone, [teams.learners[k] for k in teams.users(learner)])
    return keras.Model([obs, actions], team([obs, everyone, own])[:, place], name="critic")


def _rows(x: keras.KerasTensor, agents: list[int]) -> keras.KerasTensor:
    return x if len(agents) == x.shape[1] else ops.take(x, np.array(agents), axis=1)
