"""One update of all agents: the inner part of Algorithm 1 in Lowe et al."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from maddpg_tf.maddpg import losses
from maddpg_tf.maddpg.layout import Layout
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.maddpg.replay import Transition
from maddpg_tf.maddpg.stacks import Joint
from maddpg_tf.maddpg.trainee import Trainee
from maddpg_tf.settings import Settings


class Losses(NamedTuple):
    """Each is [learners]."""

    critic_loss: tf.Tensor
    actor_loss: tf.Tensor
    mean_q: tf.Tensor


class Learner:
    def __init__(self, layout: Layout, settings: Settings, builders: Builders) -> None:
        self.layout, self.settings = layout, settings
        self.actors = Trainee("actor", layout, settings, builders)
        self.critics = Trainee("critic", layout, settings, builders)
        self.updates = tf.Variable(0, dtype=tf.int64)

    def logits(self, weights: Sequence[tf.Tensor], obs: tf.Tensor) -> tf.Tensor:
        """Each learner's logits, from its own share of all agents' observations."""
        if len(self.layout.learners) < len(self.layout.agents):
            obs = tf.gather(obs, self.layout.learners)
        return self.actors.stack(weights, obs)

    def sample(self, logits: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        heads = self.layout.heads
        return heads.squash(logits + heads.noise(uniform, self.settings.logit_noise))

    def update(self, batch: Transition, uniform: tf.Tensor, rate_factor: tf.Tensor) -> Losses:
        """`uniform` is [2, learners, slots, batch]: for the targets, then for the actor loss."""
        self.updates.assign_add(1)
        next_action = self.sample(self.logits(self.actors.target(), batch.next_obs), uniform[0])
        next_action *= (batch.present * batch.discount)[:, None]
        critic_loss, mean_q = self.train_critics(batch, next_action, rate_factor)
        actor_loss = self.train_actors(batch, uniform[1], rate_factor)
        self.actors.move_target()
        self.critics.move_target()
        return Losses(critic_loss, actor_loss, mean_q)

    def train_critics(
        self, batch: Transition, next_action: tf.Tensor, rate_factor: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """One step on eq. 6. Returns the losses and the mean Q."""
        critics, discount = self.critics, self.settings.gamma * batch.discount
        next_q = critics.stack(critics.target(), batch.next_obs, Joint(next_action))[:, 0]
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
            logits = self.logits(weights, batch.obs)
            own = self.sample(logits, uniform)
            others = batch.action
            if settings.current_actions:
                others = tf.stop_gradient(own * batch.present[:, None])
            q = self.critics.stack(judges, batch.obs, Joint(others, own))[:, 0]
            costs = losses.actor_loss(q, logits, sizes, settings.logit_penalty)
            loss = losses.mean_where_present(costs, batch.present)
        gradients = tape.gradient(loss, weights, unconnected_gradients="zero")
        actors.descend(gradients, rate_factor * settings.actor_lr, self.updates)
        return loss
