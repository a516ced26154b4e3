"""n-step returns: y = r_0 + γ r_1 + ... + γ^(n-1) r_(n-1) + γ^n Q'(x_n, a'_1, ..., a'_N).

A reward then reaches an action n steps before it in one update, and not in n updates. But the
later actions are those of an older, exploring policy, so the target is biased.
"""

from collections.abc import Callable

import tensorflow as tf

from maddpg_tf.maddpg.replay import Replay
from maddpg_tf.teams.limits import Limits
from maddpg_tf.teams.transitions import Transition


def n_step_transitions(
    replay: Replay,
    index: tf.Tensor,
    n: int,
    gamma: float,
    normalise: Callable[..., tf.Tensor],
    share: tf.Tensor | None = None,
    limits: Limits | None = None,
    td_lambda: float = 1.0,
) -> Transition:
    """Each looks like one long step, whose discount leaves one γ for the TD target to apply.

    It is shorter than n steps where its episode ends, or where an agent runs out of time. All
    but a `share` of them, if one is given, have one step. A share λ of the rest goes on at
    each step, so that the targets are λ-returns on average.
    """
    first = replay.transitions(index)
    if limits:
        first = first._replace(cost=limits.normaliser(first.cost)[:, None])
    if n == 1:
        return first._replace(reward=normalise(first.reward))
    rows = replay.later(index, tf.range(1, n)[:, None])
    rewards, discounts, presents = (  # each is a list over steps of [learners, batch]
        tf.unstack(tf.transpose(replay.field(name, rows), [0, 2, 1]))
        for name in ("reward", "discount", "present")
    )
    total, weight = normalise(first.reward), first.discount
    staying, goes_on, last = first.present * first.discount, True, index
    place, going_on = tf.range(index.shape[0], dtype=tf.float32), index.shape[0]
    going_on *= 1.0 if share is None else share
    for row, reward, discount, present in zip(
        tf.unstack(rows), rewards, discounts, presents, strict=True
    ):
        going_on *= td_lambda
        goes_on &= place < going_on
        goes_on &= tf.reduce_any(present > 0, 0) & tf.reduce_all(present >= staying, 0)
        total = tf.where(goes_on, total + gamma * weight * normalise(reward), total)
        if limits:
            cost = limits.normaliser(tf.transpose(replay.field("cost", row)))[:, None]
            first = first._replace(cost=first.cost + tf.where(goes_on, gamma * weight * cost, 0.0))
        weight = tf.where(goes_on, gamma * weight * discount, weight)
        first = first._replace(span=first.span + tf.cast(goes_on, tf.int32))
        staying, last = present * discount, tf.where(goes_on, row, last)
    final = replay.transitions(last)
    return first._replace(
        reward=total, discount=weight, next_obs=final.next_obs, next_acting=final.next_acting
    )
