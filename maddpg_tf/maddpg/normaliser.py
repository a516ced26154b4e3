"""Rewards as the critics learn them: centred and scaled. Logs keep the environment's own."""

import tensorflow as tf

from maddpg_tf.teams.teams import Teams
from maddpg_tf.teams.transitions import Transition


class RewardNormaliser:
    """Each learner's mean and deviation over all its rewards so far.

    Adding a constant to every reward changes nothing where episodes only run out of time. Where
    they can really end, it would pay the agent to end them or to drag them out. So centring stops
    for good at the first real ending.
    """

    def __init__(self, teams: Teams) -> None:
        self.deviation, learners = teams.settings.reward_deviation, len(teams.learners)
        self.sums = tf.Variable(tf.zeros([4, learners], tf.float64))  # 1, r, r², endings

    def add(self, steps: Transition) -> None:
        """Takes in steps whose fields have a leading time axis."""
        reward, present = tf.cast(steps.reward, tf.float64), tf.cast(steps.present, tf.float64)
        ending = 1 - tf.cast(steps.discount, tf.float64)
        terms = tf.stack([tf.ones_like(reward), reward, tf.square(reward), ending])
        self.sums.assign_add(tf.reduce_sum(terms * present, [1, 3]))

    def __call__(self, reward: tf.Tensor) -> tf.Tensor:
        """[learners, batch]"""
        if not self.deviation:
            return reward
        count, total, squares, endings = tf.unstack(self.sums[..., None])
        count = tf.maximum(count, 1)
        centre = tf.where(tf.reduce_any(endings > 0), tf.zeros_like(total), total / count)
        variance = squares / count - tf.square(centre)
        # A reward that has never varied has no scale yet.
        scale = tf.where(variance > 1e-12 * squares / count, tf.math.rsqrt(variance), 1)
        return (reward - tf.cast(centre, tf.float32)) * tf.cast(self.deviation * scale, tf.float32)
