"""One update of all agents: the inner part of Algorithm 1 in Lowe et al."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from maddpg_tf.maddpg import losses
from maddpg_tf.maddpg.layout import Layout
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.maddpg.replay import Transition
from maddpg_tf.maddpg.stacks import Joint, Separate, Stack, Stacked
from maddpg_tf.records import Arrays
from maddpg_tf.settings import Settings

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # TensorFlow 1's Adam; Keras has ε = 1e-7


class Losses(NamedTuple):
    """Each is [learners]."""

    critic_loss: tf.Tensor
    actor_loss: tf.Tensor
    mean_q: tf.Tensor


class Trainee:
    """All learners' actors, or all their critics, with their targets and Adam's moments."""

    def __init__(self, role: str, layout: Layout, settings: Settings, builders: Builders) -> None:
        self.role, self.layout, self.settings = role, layout, settings
        self.models = [builders.build(role, k, layout, settings) for k in layout.owners]
        targets = self.models
        if not settings.copy_targets:
            targets = [builders.build(f"target_{role}", k, layout, settings) for k in layout.owners]
        form = Separate if builders.is_custom(role) else Stacked
        self.stack: Stack = form(self.models, layout)

        def variables(models: Sequence) -> list[tf.Variable]:
            slots = [[weight.numpy() for weight in model.trainable_weights] for model in models]
            return [tf.Variable(array) for array in self.stack.pack(slots)]

        self.weights, self.target = variables(self.models), variables(targets)
        self.mean = [tf.Variable(np.zeros_like(mask)) for mask in self.stack.masks]
        self.variance = [tf.Variable(np.zeros_like(mask)) for mask in self.stack.masks]

    def descend(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor, count: tf.Tensor) -> None:
        """The `count`-th Adam step. Padded weights get no gradient, and so stay zero."""
        powers = [tf.pow(beta, tf.cast(count, tf.float32)) for beta in (BETA_1, BETA_2)]
        state = zip(self.weights, self.mean, self.variance, strict=True)
        for (weight, mean, variance), gradient, mask in zip(
            state, gradients, self.stack.masks, strict=True
        ):
            gradient = tf.convert_to_tensor(gradient)
            if not mask.all():
                gradient *= mask
            if self.settings.clip_norm:
                within_slot = list(range(1, mask.ndim))
                gradient = tf.clip_by_norm(gradient, self.settings.clip_norm, within_slot)
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle,
                m=mean.handle,
                v=variance.handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=rate,
                beta1=BETA_1,
                beta2=BETA_2,
                epsilon=EPSILON,
                grad=gradient,
            )

    def move_target(self) -> None:
        """θ' ← τ θ + (1 - τ) θ'"""
        for target, weight in zip(self.target, self.weights, strict=True):
            target.assign_add(self.settings.tau * (weight - target))

    def _named(self) -> dict[str, list[tf.Variable]]:
        return {
            self.role: self.weights,
            f"target_{self.role}": self.target,
            f"{self.role}_adam_mean": self.mean,
            f"{self.role}_adam_variance": self.variance,
        }

    def state(self) -> Arrays:
        """Unpadded weights per agent, named as in `agent_0/target_actor/2`."""
        arrays = {}
        for name, variables in self._named().items():
            of_slot = self.stack.unpack([variable.numpy() for variable in variables])
            for agent, slot in zip(self.layout.learners, self.layout.slots, strict=True):
                arrays |= {f"agent_{agent}/{name}/{k}": w for k, w in enumerate(of_slot[slot])}
        return arrays

    def load(self, arrays: Arrays) -> None:
        """Takes what `arrays` has: the original's checkpoints give no moments, for one."""
        agents = [self.layout.learners[owner] for owner in self.layout.owners]
        for name, variables in self._named().items():
            if f"agent_{agents[0]}/{name}/0" in arrays:
                slots = [weights_in(arrays, f"agent_{agent}/{name}") for agent in agents]
                for variable, array in zip(variables, self.stack.pack(slots), strict=True):
                    variable.assign(array)


def weights_in(arrays: Arrays, network: str) -> list[np.ndarray]:
    """A network's weights from a checkpoint's arrays, in Keras's order."""
    count = sum(name.startswith(f"{network}/") for name in arrays)
    return [arrays[f"{network}/{k}"] for k in range(count)]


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
        next_action = self.sample(self.logits(self.actors.target, batch.next_obs), uniform[0])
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
        next_q = critics.stack(critics.target, batch.next_obs, Joint(next_action))[:, 0]
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(critics.weights)
            q = critics.stack(critics.weights, batch.obs, Joint(batch.action))[:, 0]
            errors = losses.critic_loss(q, batch.reward, discount, next_q)
            loss = losses.mean_where_present(errors, batch.present)
        gradients = tape.gradient(loss, critics.weights, unconnected_gradients="zero")
        critics.descend(gradients, rate_factor * self.settings.critic_lr, self.updates)
        return loss, losses.mean_where_present(q, batch.present)

    def train_actors(
        self, batch: Transition, uniform: tf.Tensor, rate_factor: tf.Tensor
    ) -> tf.Tensor:
        """One step along eq. 5, under the critics as they now are. Returns the losses."""
        actors, settings = self.actors, self.settings
        sizes = tf.constant(self.layout.heads.sizes, tf.float32)
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(actors.weights)
            logits = self.logits(actors.weights, batch.obs)
            own = self.sample(logits, uniform)
            others = batch.action
            if settings.current_actions:
                others = tf.stop_gradient(own * batch.present[:, None])
            q = self.critics.stack(self.critics.weights, batch.obs, Joint(others, own))[:, 0]
            costs = losses.actor_loss(q, logits, sizes, settings.logit_penalty)
            loss = losses.mean_where_present(costs, batch.present)
        gradients = tape.gradient(loss, actors.weights, unconnected_gradients="zero")
        actors.descend(gradients, rate_factor * settings.actor_lr, self.updates)
        return loss
