"""One role's networks in training: their weights, their targets and Adam."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.core.models import weights_in
from maddpg_tf.core.records import Arrays
from maddpg_tf.maddpg.networks import Builders, owner_name
from maddpg_tf.maddpg.stacked.forms import Separate, Stack, Stacked
from maddpg_tf.maddpg.teams import Layout

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # TensorFlow 1's Adam; Keras has ε = 1e-7


class Trainee:
    """All learners' actors, or all their critics.

    Weights, targets and each of Adam's moments are one flat variable. A compiled call pays for
    each variable that it touches, and a variable per tensor cost more than a small update itself.
    """

    def __init__(self, role: str, layout: Layout, builders: Builders, member: int = 0) -> None:
        self.role, self.layout, self.settings, self.member = role, layout, layout.settings, member

        def build(role: str) -> list[keras.Model]:
            return [builders.build(role, k, layout, self.settings, member) for k in layout.owners]

        self.models = build(role)
        targets = self.models if self.settings.copy_targets else build(f"target_{role}")
        form = Separate if builders.is_custom(role) else Stacked
        self.stack: Stack = form(self.models, layout)

        def variable(models: Sequence[keras.Model]) -> tf.Variable:
            slots = [[weight.numpy() for weight in model.trainable_weights] for model in models]
            return tf.Variable(_flattened(self.stack.pack(slots)))

        self.flat, self.flat_target = variable(self.models), variable(targets)
        self.mean, self.variance = (tf.Variable(np.zeros(self.flat.shape, "f")) for _ in range(2))

    def weights(self) -> list[tf.Tensor]:
        return self._tensors(self.flat)

    def target(self) -> list[tf.Tensor]:
        return self._tensors(self.flat_target)

    def _tensors(self, flat: tf.Variable) -> list[tf.Tensor]:
        masks = self.stack.masks
        pieces = tf.split(flat, [mask.size for mask in masks])
        return [tf.reshape(piece, mask.shape) for piece, mask in zip(pieces, masks, strict=True)]

    def descend(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor, count: tf.Tensor) -> None:
        """The `count`-th Adam step. Padded weights get no gradient, and so stay zero."""
        pieces = []
        for gradient, mask in zip(gradients, self.stack.masks, strict=True):
            gradient = tf.convert_to_tensor(gradient)
            if not mask.all():
                gradient *= mask
            if self.settings.clip_norm:
                within_slot = list(range(1, mask.ndim))
                gradient = tf.clip_by_norm(gradient, self.settings.clip_norm, within_slot)
            pieces.append(tf.reshape(gradient, [-1]))
        tf.raw_ops.ResourceApplyAdam(
            var=self.flat.handle,
            m=self.mean.handle,
            v=self.variance.handle,
            beta1_power=tf.pow(BETA_1, tf.cast(count, tf.float32)),
            beta2_power=tf.pow(BETA_2, tf.cast(count, tf.float32)),
            lr=rate,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=EPSILON,
            grad=tf.concat(pieces, 0),
        )

    def move_target(self) -> None:
        """θ' ← τ θ + (1 - τ) θ'"""
        self.flat_target.assign_add(self.settings.tau * (self.flat - self.flat_target))

    def _named(self) -> dict[str, tf.Variable]:
        return {
            self.role: self.flat,
            f"target_{self.role}": self.flat_target,
            f"{self.role}_adam_mean": self.mean,
            f"{self.role}_adam_variance": self.variance,
        }

    def state(self) -> Arrays:
        """Unpadded weights per agent, named as in `agent_0/target_actor/2`."""
        groups = {
            name: self.stack.unpack([tensor.numpy() for tensor in self._tensors(variable)])
            for name, variable in self._named().items()
        }
        groups[f"{self.role}_fixed"] = [
            [weight.numpy() for weight in model.non_trainable_weights] for model in self.models
        ]
        return {
            f"{owner_name(agent, self.member)}/{name}/{k}": weight
            for name, of_slot in groups.items()
            for agent, slot in zip(self.layout.learners, self.layout.slots, strict=True)
            for k, weight in enumerate(of_slot[slot])
        }

    def load(self, arrays: Arrays) -> None:
        """Takes what `arrays` has: the original's checkpoints give no moments, for one."""
        agents = [owner_name(self.layout.learners[k], self.member) for k in self.layout.owners]
        if f"{agents[0]}/{self.role}/0" not in arrays:
            return
        for name, variable in self._named().items():
            if f"{agents[0]}/{name}/0" in arrays:
                slots = [weights_in(arrays, f"{agent}/{name}") for agent in agents]
                variable.assign(_flattened(self.stack.pack(slots)))
        for agent, model in zip(agents, self.models, strict=True):
            saved = weights_in(arrays, f"{agent}/{self.role}_fixed")
            for weight, array in zip(model.non_trainable_weights, saved, strict=True):
                weight.assign(array)


def _flattened(arrays: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([array.ravel() for array in arrays])
