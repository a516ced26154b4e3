"""Compiles a function whose arguments always have the same shapes."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.system.devices import CPU
from maddpg_tf.system.runtime import xla_flags


class Compiled:
    """Takes NumPy arrays, and is traced and compiled with XLA when it is first called.

    It calls the traced graph directly. `tf.function` would match the arguments to its signature
    each time, which takes longer than a small batch takes to pass through a network.
    It runs where its variables are, and on the CPU if it has none.
    """

    def __init__(self, function: Callable[..., Any], xla: bool = True) -> None:
        self._function = tf.function(function, jit_compile=xla, autograph=False)
        self._traced: Any = None
        self._device: str | None = None  # None where there is no choice, which saves time

    def __call__(self, *arrays: np.ndarray | tf.Tensor) -> Any:
        tensors = [x if isinstance(x, tf.Tensor) else tf.constant(x) for x in arrays]
        if self._traced is not None:
            return self._run(tensors)
        with xla_flags():
            self._traced = self._trace(tensors)
            if len(tf.config.list_logical_devices()) > 1:
                variables = [x for x in self._traced.captured_inputs if x.dtype == tf.resource]
                self._device = variables[0].device if variables else CPU
            return self._run(tensors)

    def _trace(self, tensors: list[tf.Tensor]) -> Any:
        return self._function.get_concrete_function(*tensors)

    def _run(self, tensors: list[tf.Tensor]) -> Any:
        inputs = tensors + self._traced.captured_inputs
        with tf.device(self._device) if self._device else contextlib.nullcontext():
            return self._traced.inference_fn.call_preflattened(inputs)
