"""Compiles a function whose arguments always have the same shapes."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf


class Compiled:
    """Takes NumPy arrays, and is traced and compiled with XLA when it is first called.

    It calls the traced graph directly. `tf.function` would match the arguments to its signature
    each time, which takes longer than a small batch takes to pass through a network.
    """

    def __init__(self, function: Callable[..., Any], xla: bool = True) -> None:
        self._function = tf.function(function, jit_compile=xla, autograph=False)
        self._traced: Any = None

    def __call__(self, *arrays: np.ndarray | tf.Tensor) -> Any:
        tensors = [x if isinstance(x, tf.Tensor) else tf.constant(x) for x in arrays]
        if self._traced is None:
            self._traced = self._function.get_concrete_function(*tensors)
        return self._traced.inference_fn.call_preflattened(tensors + self._traced.captured_inputs)
