"""Inferring the policies of other agents (Lowe et al., section 4.2).

The paper gives agent i a model of each other agent j. All models of j learn from the same latest
actions, so from one start they would stay equal. One model of each agent therefore serves all.
"""

import tensorflow as tf

from maddpg_tf.core.models import ILLEGAL
from maddpg_tf.core.records import Builders
from maddpg_tf.teams.ensembles import ActorsWithTargets
from maddpg_tf.teams.exploration import Heads
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.transitions import Transition, mean_where_present

ENTROPY_WEIGHT = 1e-3  # λ in eq. 7


def log_likelihood(
    heads: Heads, logits: tf.Tensor, action: tf.Tensor, deviation: float
) -> tf.Tensor:
    """Of an action under these logits, up to a term without them: [learners, batch].

    Before its tanh, an action is Gaussian about the logit. A Gumbel-softmax's has the Concrete
    density of Maddison et al. 2017, which at temperature 1 is Π softmax(logits - log action).
    A hard choice has its softmax's probability.
    """
    before_tanh = tf.atanh(tf.clip_by_value(action, 1e-6 - 1, 1 - 1e-6))
    terms = heads.tanh_slots * -0.5 * tf.square((before_tanh - logits) / deviation)
    soft = heads.log_softmax(logits - tf.math.log(tf.maximum(action, 1e-30)))
    discrete = tf.where(heads.hard_slots > 0, action * heads.log_softmax(logits), soft)
    terms += tf.where(logits > ILLEGAL, discrete, 0.0)
    return tf.reduce_sum(terms, 1)


def entropy(heads: Heads, logits: tf.Tensor) -> tf.Tensor:
    """Of each softmax's categorical. A tanh adds its log slope to its Gaussian's, a constant."""
    log_slope = 2 * (tf.math.log(2.0) - logits - tf.nn.softplus(-2 * logits))
    log_p = heads.log_softmax(logits)
    return tf.reduce_sum(heads.tanh_slots * log_slope - tf.exp(log_p) * log_p, 1)


class InferredPolicies(ActorsWithTargets):
    """One for each learner, built as its actor is. Nobody sees which sub-policy is playing."""

    def __init__(self, layout: Layout, builders: Builders) -> None:
        super().__init__("inferred_actor", layout, builders, [1] * len(layout.learners))

    def update(self, latest: Transition, left: tf.Tensor) -> dict[str, tf.Tensor]:
        """One step on eq. 7."""
        heads, settings, policy = self.layout.heads, self.layout.settings, self.current()
        with tf.GradientTape() as tape:
            tape.watch(policy.weights)
            logits = policy(latest.obs)
            gain = log_likelihood(heads, logits, latest.action, settings.logit_noise or 1.0)
            gain += ENTROPY_WEIGHT * entropy(heads, logits)
            loss = mean_where_present(-gain, latest.acting)
        gradients = tape.gradient(loss, policy.weights, unconnected_gradients="zero")
        self.descend(gradients, settings.actor_rate(left))
        self.move_target()
        return {"inference_loss": loss}
