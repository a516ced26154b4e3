"""Compiles a function whose arguments always have the same shapes."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework.ops import EagerTensor

from maddpg_tf.system.code_cache import explaining_failure
from maddpg_tf.system.devices import CPU
from maddpg_tf.system.graphs import registered
from maddpg_tf.system.runtime import xla_flags


class Compiled:
    """Takes NumPy arrays, and is traced and compiled with XLA when it is first called.

    It calls the traced graph directly. `tf.function` would match the arguments to its signature
    each time, which takes longer than a small batch takes to pass through a network.
    It runs where its variables are, and on the CPU if it has none.
    """

    def __init__(self, function: Callable[..., Any], xla: bool = True) -> None:
        self._function, self._xla = tf.function(function, jit_compile=xla, autograph=False), xla
        self._traced: Any = None
        context.ensure_initialized()  # an EagerTensor may be the first tensor of the process
        self._device: str | None = None  # None where there is no choice, which saves time

    def __call__(self, *arrays: np.ndarray | tf.Tensor) -> Any:
        tensors = [x if isinstance(x, tf.Tensor) else EagerTensor(x, CPU) for x in arrays]
        if self._traced is not None:
            return self._run(tensors)
        with xla_flags(), explaining_failure(tf.errors.OpError):
            self._trace(tensors)
            return self._run(tensors)

    def _trace(self, tensors: list[tf.Tensor]) -> None:
        traced = self._function.get_concrete_function(*tensors)
        self.name = registered(traced, os.environ["XLA_FLAGS"]) if self._xla else traced.name
        self._captured, self._count = traced.captured_inputs, len(traced.outputs)
        if len(tf.config.list_logical_devices()) > 1:
            variables = [x for x in self._captured if x.dtype == tf.resource]
            self._device = variables[0].device if variables else CPU
        self._traced = traced

    def _run(self, tensors: list[tf.Tensor]) -> Any:
        call, inputs = context.context().call_function, tensors + self._captured
        if self._device:
            with tf.device(self._device):
                outputs = call(self.name, inputs, self._count)
        else:
            outputs = call(self.name, inputs, self._count)
        structure = self._traced.structured_outputs
        if structure is None or tf.is_tensor(structure):
            return outputs[0] if outputs else None
        return tf.nest.pack_sequence_as(structure, outputs)
