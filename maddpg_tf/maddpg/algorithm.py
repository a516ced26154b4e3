"""One update of all agents: the inner part of Algorithm 1 in Lowe et al."""

from typing import NamedTuple

import tensorflow as tf

from maddpg_tf.maddpg import losses
from maddpg_tf.maddpg.ensembles import Ensemble
from maddpg_tf.maddpg.inference import Models
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.maddpg.replay import Transition
from maddpg_tf.maddpg.stacked.forms import Joint
from maddpg_tf.maddpg.stacked.network import Trainee
from maddpg_tf.maddpg.teams import Layout


class Losses(NamedTuple):
    """Each is [learners]."""

    critic_loss: tf.Tensor
    actor_loss: tf.Tensor
    mean_q: tf.Tensor


class Learner:
    def __init__(self, layout: Layout, builders: Builders) -> None:
        self.layout, self.settings = layout, layout.settings
        self.actors = Ensemble("actor", layout, builders, layout.ensemble_sizes)
        self.critics = Trainee("critic", layout, builders)
        self.models = Models(layout, builders) if self.settings.infer_policies else None
        self.updates = tf.Variable(0, dtype=tf.int64)

    @property
    def networks(self) -> list[Ensemble | Trainee]:
        return [each for each in (self.actors, self.critics, self.models) if each]

    def sample(self, logits: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        heads = self.layout.heads
        return heads.squash(logits + heads.noise(uniform, self.settings.logit_noise))

    def update(self, batch: Transition, uniform: tf.Tensor, rate_factor: tf.Tensor) -> Losses:
        """`uniform` is [2, learners, slots, batch]: for the targets, then for the actor loss."""
        self.updates.assign_add(1)
        next_actions = self.next_actions(batch, uniform[0])
        critic_loss, mean_q = self.train_critics(batch, next_actions, rate_factor)
        actor_loss = self.train_actors(batch, uniform[1], rate_factor)
        self.actors.move_target()
        self.critics.move_target()
        return Losses(critic_loss, actor_loss, mean_q)

    def next_actions(self, batch: Transition, uniform: tf.Tensor) -> Joint:
        """From the target actors (eq. 6); or the others' from the models' targets (eq. 8)."""

        def by(policies: Ensemble) -> tf.Tensor:
            logits = policies.logits(policies.target(), batch.next_obs, batch.lot)
            return self.sample(logits, uniform) * (batch.present * batch.discount)[:, None]

        return Joint(by(self.models), by(self.actors)) if self.models else Joint(by(self.actors))

    def others_actions(self, batch: Transition, own: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        """In the actor loss: the replay's, or what the actors or the models of them would do."""
        if not self.settings.current_actions:
            return batch.action
        if self.models:
            own = self.sample(self.models.logits(self.models.weights(), batch.obs), uniform)
        return tf.stop_gradient(own * batch.present[:, None])

    def train_critics(
        self, batch: Transition, next_actions: Joint, rate_factor: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """One step on eq. 6. Returns the losses and the mean Q."""
        critics, discount = self.critics, self.settings.gamma * batch.discount
        next_q = critics.stack(critics.target(), batch.next_obs, next_actions)[:, 0]
        weights = critics.weights()
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(weights)
            q = critics.stack(weights, batch.obs, Joint(batch.action))[:, 0]
            errors = losses.critic_loss(q, batch.reward, discount, next_q)
            loss = losses.mean_where_present(errors, batch.present)
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        critics.descend(gradients, rate_factor * self.settings.critic_lr, self.updates)
        return loss, losses.mean_where_present(q, batch.present)

    def train_actors(
        self, batch: Transition, uniform: tf.Tensor, rate_factor: tf.Tensor
    ) -> tf.Tensor:
        """One step along eq. 5, under the critics as they now are. Returns the losses."""
        actors, settings = self.actors, self.settings
        sizes = tf.constant(self.layout.heads.sizes, tf.float32)
        weights, judges = actors.weights(), self.critics.weights()
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(weights)
            logits = actors.logits(weights, batch.obs, batch.lot)
            own = self.sample(logits, uniform)
            others = self.others_actions(batch, own, uniform)
            q = self.critics.stack(judges, batch.obs, Joint(others, own))[:, 0]
            costs = losses.actor_loss(q, logits, sizes, settings.logit_penalty)
            loss = losses.mean_where_present(costs, batch.present)
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        actors.descend(gradients, rate_factor * settings.actor_lr, self.updates)
        return loss
