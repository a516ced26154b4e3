"""PPO's policy: a softmax for each choice, and the tanh of a Gaussian for each other slot."""

import math

import tensorflow as tf

from maddpg_tf.core.models import ILLEGAL
from maddpg_tf.teams.exploration import Heads

SATURATED = 5.0  # Past this, a float32 tanh no longer tells well what its input was.


def log_probability(
    heads: Heads, logits: tf.Tensor, log_deviation: tf.Tensor, action: tf.Tensor
) -> tf.Tensor:
    """log π(a | o), up to terms that cancel in PPO's ratio: [learners, batch].

    A saturated action has the probability of the Gaussian's whole tail (Fujita and Maeda 2018).
    """
    edge = math.tanh(SATURATED)
    before_tanh = tf.atanh(tf.clip_by_value(action, -edge, edge))
    z = heads.tanh_slots * (before_tanh - logits) / tf.exp(log_deviation)
    tail = tf.math.log(0.5 * tf.math.erfc(tf.sign(action) * z / math.sqrt(2)) + 1e-30)
    gaussian = tf.where(tf.abs(action) < edge, -0.5 * tf.square(z) - log_deviation, tail)
    chosen = tf.where(logits > ILLEGAL, action * heads.log_softmax(logits), 0.0)
    return tf.reduce_sum(heads.tanh_slots * gaussian + chosen, 1)


def entropy_of(heads: Heads, logits: tf.Tensor, log_deviation: tf.Tensor) -> tf.Tensor:
    """Of the softmaxes, and of the Gaussians before their tanh.

    A σ above 1 earns nothing more, because it only heaps the actions on their bounds.
    """
    log_p = heads.log_softmax(logits)
    gaussian = tf.minimum(log_deviation, 0.0) + 0.5 * math.log(2 * math.pi * math.e)
    return tf.reduce_sum(heads.tanh_slots * gaussian - tf.exp(log_p) * log_p, 1)
