"""The layers that acting needs, in NumPy. They read their weights in place."""

from collections.abc import Callable, Mapping

import keras
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from maddpg_tf.asynchronous.networks import POLICY

Layer = Callable[[np.ndarray], np.ndarray]
ACTIVATIONS: dict[str, Layer] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "linear": lambda x: x,
}


def in_numpy(layer: keras.Layer, weights: Mapping[int, np.ndarray]) -> Layer | None:
    """None for a layer that the policy does not need. `weights` go by their variables' ids."""
    match layer:
        case keras.layers.Rescaling():
            return lambda x: x * np.float32(layer.scale)
        case keras.layers.Reshape():
            return lambda x: x.reshape(len(x), *layer.target_shape)
        case keras.layers.Permute():
            return lambda x: np.ascontiguousarray(x.transpose(0, *layer.dims))
        case keras.layers.Flatten():
            return lambda x: x.reshape(len(x), -1)
    is_convolution = isinstance(layer, keras.layers.Conv2D)
    if not (is_convolution or layer.name.startswith(POLICY)):
        return None
    kernel, bias = weights[id(layer.kernel)], weights[id(layer.bias)]
    activation = ACTIVATIONS[layer.activation.__name__]
    if is_convolution:
        return lambda x: activation(_convolved(x, kernel, layer.strides[0]) + bias)
    return lambda x: activation(x @ kernel + bias)


def _convolved(x: np.ndarray, kernel: np.ndarray, stride: int) -> np.ndarray:
    windows = sliding_window_view(x, kernel.shape[:3], (1, 2, 3))[:, ::stride, ::stride, 0]
    return np.tensordot(windows, kernel, 3)
