"""The losses of Lowe et al., per sample. Everything is [learners, batch] unless it says so."""

import tensorflow as tf


def critic_loss(
    q: tf.Tensor, reward: tf.Tensor, discount: tf.Tensor, next_q: tf.Tensor
) -> tf.Tensor:
    """Squared one-step TD error (eq. 6). `discount` is γ, or 0 where the episode really ended."""
    return tf.square(q - tf.stop_gradient(reward + discount * next_q))


def actor_loss(q: tf.Tensor, logits: tf.Tensor, sizes: tf.Tensor, penalty: float) -> tf.Tensor:
    """Minus Q of the actor's own action, whose gradient is eq. 5, plus the mean squared logit.

    `logits` is [learners, slots, batch], zero beyond each learner's true size in `sizes`.
    """
    return -q + penalty * tf.reduce_sum(tf.square(logits), 1) / sizes[:, None]


def mean_where_present(values: tf.Tensor, present: tf.Tensor) -> tf.Tensor:
    """Each learner's mean over the samples that it took part in: [learners]."""
    return tf.reduce_sum(values * present, 1) / tf.maximum(tf.reduce_sum(present, 1), 1.0)
