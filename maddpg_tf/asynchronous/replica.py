"""A Keras model as a function of a flat vector of weights, such as the shared one."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.asynchronous.memory import ALIGNMENT, as_tensor, zeros
from maddpg_tf.asynchronous.networks import POLICY
from maddpg_tf.asynchronous.numpy_layers import in_numpy
from maddpg_tf.system.compiling import Compiled


def flattened(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """With zeros after each array, so that the next one is aligned too."""
    return np.concatenate([np.pad(np.ravel(x), (0, _padding(np.size(x)))) for x in arrays])


def split(flat: Any, model: keras.Model) -> list[Any]:
    """The model's weights in a vector: views of an array, or slices of a tensor."""
    shapes = [weight.shape for weight in model.trainable_weights]
    sizes = [size for shape in shapes for size in (math.prod(shape), _padding(math.prod(shape)))]
    if isinstance(flat, np.ndarray):
        return list(map(np.reshape, np.split(flat, np.cumsum(sizes)[:-1])[::2], shapes))
    return list(map(tf.reshape, tf.split(flat, sizes)[::2], shapes))


def _padding(size: int) -> int:
    return -size % (ALIGNMENT // 4)


def unrolled(model: keras.Model, flat: tf.Tensor, obs: tf.Tensor, memory: tf.Tensor) -> tf.Tensor:
    """The outputs for observations [time, envs, features], from the memory before the first."""
    weights = split(flat, model)
    if not memory.shape[1]:
        inputs = tf.reshape(obs, [-1, obs.shape[2]])
        outputs, _ = _step(model, weights, inputs, inputs[:, :0])
        return tf.reshape(outputs, [*obs.shape[:2], -1])
    each = []
    for inputs in tf.unstack(obs):
        outputs, memory = _step(model, weights, inputs, memory)
        each.append(outputs)
    return tf.stack(each)


def _step(
    model: keras.Model, weights: list[tf.Tensor], obs: tf.Tensor, memory: tf.Tensor
) -> list[tf.Tensor]:
    fixed = [tf.convert_to_tensor(each) for each in model.non_trainable_variables]
    return model.stateless_call(weights, fixed, [obs, memory])[0]


class Replica:
    """The policy's outputs, step by step, under whatever `flat` holds at that moment."""

    def __init__(self, model: keras.Model, flat: np.ndarray, envs: int) -> None:
        self.obs, self.memory = (zeros(envs, each.shape[1]) for each in model.inputs)
        self.size = model.get_layer(POLICY).units
        weights = split(flat, model)  # one by one, as slicing a tensor would copy it at each step
        self._inputs = [as_tensor(array) for array in (self.obs, self.memory, *weights)]
        self._step = Compiled(lambda obs, memory, *weights: _step(model, [*weights], obs, memory))

        views = dict(zip(map(id, model.trainable_weights), weights, strict=True))
        self._layers = []
        if not self.memory.size:
            self._layers = [each for x in model.layers if (each := in_numpy(x, views))]

    def __call__(self, obs: np.ndarray) -> np.ndarray:
        """Without an LSTM it runs in NumPy, in a fraction of the time of a call to TensorFlow."""
        if not self._layers:
            return self.in_tensorflow(obs)
        for layer in self._layers:
            obs = layer(obs)
        return obs

    def in_tensorflow(self, obs: np.ndarray) -> np.ndarray:
        self.obs[:] = obs
        outputs, memory = self._step(*self._inputs)
        self.memory[:] = memory.numpy()
        return outputs.numpy()[:, : self.size]
