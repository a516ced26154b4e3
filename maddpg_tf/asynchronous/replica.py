"""A Keras model as a function of a flat vector of weights, such as the shared one."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.asynchronous.memory import ALIGNMENT, as_tensor, zeros
from maddpg_tf.asynchronous.networks import POLICY
from maddpg_tf.asynchronous.numpy_layers import Layer, in_numpy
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
        weights = split(flat, model)  # one by one, as slicing a tensor would copy it at each step
        self._inputs = [as_tensor(array) for array in (self.obs, self.memory, *weights)]
        self._step = Compiled(lambda obs, memory, *weights: _step(model, [*weights], obs, memory))

        self._layers = _in_numpy(model, weights) if not self.memory.size and _agree(model) else []

    def __call__(self, obs: np.ndarray, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Without an LSTM it runs in NumPy, in a fraction of the time of a call to TensorFlow."""
        if not self._layers:
            self.obs[:], self.memory[:] = obs, memory
            outputs, following = self._step(*self._inputs)
            return outputs.numpy(), following.numpy()
        for layer in self._layers:
            obs = layer(obs)
        return obs, memory


def _in_numpy(model: keras.Model, weights: list[np.ndarray]) -> list[Layer]:
    views = dict(zip(map(id, model.trainable_weights), weights, strict=True))
    return [each for layer in model.layers if (each := in_numpy(layer, views))]


def _agree(model: keras.Model) -> bool:
    """Whether NumPy gives the policy's outputs, which an edit to networks.py may change."""
    rng, shapes = np.random.default_rng(0), [w.shape for w in model.trainable_weights]
    weights = [rng.normal(0, math.prod(x[:-1]) ** -0.5, x).astype(np.float32) for x in shapes]
    obs = rng.normal(size=(2, model.inputs[0].shape[1])).astype(np.float32)
    right = _step(model, [*map(tf.constant, weights)], obs, obs[:, :0])[0].numpy()
    right = right[:, : model.get_layer(POLICY).units]
    try:
        quick = functools.reduce(lambda x, layer: layer(x), _in_numpy(model, weights), obs)
    except (AttributeError, KeyError, ValueError):  # it has other layers, activations or shapes
        return False
    return quick.shape == right.shape and np.abs(quick - right).max() <= 1e-3 * np.abs(right).max()
