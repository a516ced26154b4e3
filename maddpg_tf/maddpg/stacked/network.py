"""One role's networks in training: their weights, their targets and Adam."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.core.models import weights_in
from maddpg_tf.core.records import Arrays, Builders
from maddpg_tf.maddpg.builders import build, owner_name
from maddpg_tf.maddpg.stacked.forms import Stacked
from maddpg_tf.maddpg.stacked.layout import Layout
from maddpg_tf.maddpg.stacked.separate import Separate

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-8  # TensorFlow 1's Adam; Keras has ε = 1e-7


class Function(NamedTuple):
    """Networks under certain weights, which a gradient tape can watch."""

    form: Callable[..., tf.Tensor]
    weights: Any
    regulariser: Callable[..., tf.Tensor | float]

    def __call__(self, *inputs: Any) -> tf.Tensor:
        return self.form(self.weights, *inputs)

    def regularisation(self, *inputs: Any) -> tf.Tensor | float:
        """Each learner's losses from the Keras regularisers in a user's own network."""
        return self.regulariser(self.weights, *inputs)


class NetworkWithTarget:
    """All learners' actors, or all their critics.

    Weights, targets and each of Adam's moments are one flat variable. A compiled call pays for
    each variable that it touches, and a variable per tensor costs more than a small update itself.
    """

    def __init__(self, role: str, layout: Layout, builders: Builders, member: int = 0) -> None:
        self.role, self.layout, self.settings, self.member = role, layout, layout.settings, member

        def models(role: str) -> list[keras.Model]:
            return [build(builders, role, k, layout, member) for k in layout.owners]

        self.models = models(role)
        targets = self.models if self.settings.copy_targets else models(f"target_{role}")
        is_own = builders.critic if role == "critic" else builders.actor
        self.form = Separate(self.models, layout) if is_own else Stacked(self.models, layout)

        def variable(models: Sequence[keras.Model]) -> tf.Variable:
            sets = [[weight.numpy() for weight in model.trainable_weights] for model in models]
            return tf.Variable(self._flattened([sets[k] for k in layout.weight_sets]))

        self.flat, self.flat_target = variable(self.models), variable(targets)
        self.mean, self.variance = (tf.Variable(np.zeros(self.flat.shape, "f")) for _ in range(2))
        self.steps = tf.Variable(0, dtype=tf.int64)

    def current(self) -> Function:
        return Function(self.form, self._tensors(self.flat), self.form.regularisation)

    def target(self) -> Function:
        return Function(self.form, self._tensors(self.flat_target), self.form.regularisation)

    def descend(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor) -> None:
        """One Adam step. Padded weights get no gradient, and so stay zero."""
        pieces = []
        for gradient, mask in zip(gradients, self.form.masks, strict=True):
            gradient = tf.convert_to_tensor(gradient)
            if not mask.all():
                gradient *= mask
            if self.settings.clip_norm:
                within_one_set = list(range(1, mask.ndim))
                gradient = tf.clip_by_norm(gradient, self.settings.clip_norm, within_one_set)
            pieces.append(tf.reshape(gradient, [-1]))
        steps = tf.cast(self.steps.assign_add(1), tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=self.flat.handle,
            m=self.mean.handle,
            v=self.variance.handle,
            beta1_power=tf.pow(BETA_1, steps),
            beta2_power=tf.pow(BETA_2, steps),
            lr=rate,
            beta1=BETA_1,
            beta2=BETA_2,
            epsilon=EPSILON,
            grad=tf.concat(pieces, 0),
        )

    def move_target(self) -> None:
        self.flat_target.assign_add(self.settings.tau * (self.flat - self.flat_target))

    def state(self) -> Arrays:
        """Unpadded weights per agent, named as in `agent_0/target_actor/2`."""
        groups = {
            name: self.form.unpack([tensor.numpy() for tensor in self._tensors(variable)])
            for name, variable in self._named().items()
        }
        groups[f"{self.role}_fixed"] = [
            [weight.numpy() for weight in self.models[k].non_trainable_weights]
            for k in self.layout.weight_sets
        ]
        return {self._steps_name: self.steps.numpy()} | {
            f"{owner_name(agent, self.member)}/{name}/{k}": weight
            for name, of_learner in groups.items()
            for agent, weights in zip(self.layout.learners, of_learner, strict=True)
            for k, weight in enumerate(weights)
        }

    def load(self, arrays: Arrays) -> None:
        """Takes what `arrays` has: the original's checkpoints give no moments, for one."""
        agents = [owner_name(agent, self.member) for agent in self.layout.learners]
        if f"{agents[0]}/{self.role}/0" not in arrays:
            return
        for name, variable in self._named().items():
            if f"{agents[0]}/{name}/0" in arrays:
                variable.assign(
                    self._flattened([weights_in(arrays, f"{a}/{name}") for a in agents])
                )
        if f"{agents[0]}/{self.role}_adam_mean/0" in arrays:
            # Until format 3, all networks shared the count of updates.
            self.steps.assign(arrays.get(self._steps_name, arrays.get("updates")))
        for k, model in zip(self.layout.owners, self.models, strict=True):
            saved = weights_in(arrays, f"{agents[k]}/{self.role}_fixed")
            for weight, array in zip(model.non_trainable_weights, saved, strict=True):
                weight.assign(array)

    @property
    def _steps_name(self) -> str:
        return f"{self.role}_adam_steps/{self.member}"

    def _named(self) -> dict[str, tf.Variable]:
        return {
            self.role: self.flat,
            f"target_{self.role}": self.flat_target,
            f"{self.role}_adam_mean": self.mean,
            f"{self.role}_adam_variance": self.variance,
        }

    def _flattened(self, of_learner: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        return np.concatenate([array.ravel() for array in self.form.pack(of_learner)])

    def _tensors(self, flat: tf.Variable) -> list[tf.Tensor]:
        masks = self.form.masks
        pieces = tf.split(flat, [mask.size for mask in masks])
        return [tf.reshape(piece, mask.shape) for piece, mask in zip(pieces, masks, strict=True)]
