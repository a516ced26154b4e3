"""`networks.build_pooling_critic` for a whole team at once. Each agent is embedded only once."""

from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.teams.stacked.forms import Block, Joint, Place, Stacked, activated, blocks_of

WITH_WEIGHTS_OR_RELU = (keras.layers.Dense, keras.layers.LayerNormalization, keras.layers.ReLU)


class Pooled(Stacked):
    def __call__(
        self, weights: Sequence[tf.Tensor], obs: tf.Tensor, actions: Joint | None = None
    ) -> tf.Tensor:
        assert actions is not None
        (first, embed), *rest = self.by_block(weights)
        of_obs, of_action = tf.split(embed[0], [self.layout.observation_size, -1], 2)
        seen = of_obs @ obs
        own = everyone = activated(first, seen + of_action @ actions.everyone, *embed[1:])
        if actions.own is not None:
            own = activated(first, seen + of_action @ actions.own, *embed[1:])
        others = (tf.reduce_sum(everyone, 0) - everyone) / (len(self.layout.learners) - 1)
        x = tf.concat([own, others], 1)
        for block, (kernel, *vectors) in rest:
            x = activated(block, kernel @ x, *vectors)
        return x[:, 0]

    def _blocks_of(self, model: keras.Model) -> list[Block]:
        return blocks_of([each for each in model.layers if isinstance(each, WITH_WEIGHTS_OR_RELU)])

    def _places_of(self, model: keras.Model, owner: int) -> list[Place]:
        shapes = [weight.shape for weight in model.trainable_weights]
        inputs = [shape[0] if len(shape) == 2 else 1 for shape in shapes]
        return [Place(shape, np.arange(n), n) for shape, n in zip(shapes, inputs, strict=True)]

    def _is_each_learners(self, weight: int) -> bool:
        return False
