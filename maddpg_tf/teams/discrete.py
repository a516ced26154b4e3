"""A gradient for a discrete action that is played as a one-hot.

The gapped straight-through estimator is from Fan et al. 2022 (arXiv 2206.07235). Tilbury et al.
2023 (arXiv 2302.11793) found it the best of several for MADDPG, at this temperature.
"""

import tensorflow as tf

GAP, TEMPERATURE = 1.0, 0.7


def one_hot_of_largest(values: tf.Tensor) -> tf.Tensor:
    """[agents, slots, batch]"""
    return tf.one_hot(tf.argmax(values, 1), values.shape[1], axis=1)


def straight_through(logits: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
    """`chosen` itself, with the gradient of a softmax in which it leads by at least the gap."""
    top = tf.reduce_max(logits, 1, keepdims=True)
    gapped = tf.stop_gradient(tf.where(chosen > 0, top, tf.minimum(logits, top - GAP)))
    soft = tf.nn.softmax((gapped + (logits - tf.stop_gradient(logits))) / TEMPERATURE, 1)
    return chosen + (soft - tf.stop_gradient(soft))
