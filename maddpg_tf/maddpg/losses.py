"""The target and the losses of Lowe et al., per sample. Everything is [learners, batch]."""

import tensorflow as tf


def td_target(reward: tf.Tensor, discount: tf.Tensor, next_q: tf.Tensor) -> tf.Tensor:
    """y in eq. 6. `discount` is γ, or 0 where the episode really ended."""
    return reward + discount * next_q


def critic_loss(q: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    """The squared TD error (eq. 6)."""
    return tf.square(q - y)


def actor_loss(q: tf.Tensor, penalty: tf.Tensor) -> tf.Tensor:
    """Minus Q of the actor's own action, whose gradient is eq. 5.

    The released code adds the penalty on squared logits, which keeps outputs from saturating.
    """
    return -q + penalty
