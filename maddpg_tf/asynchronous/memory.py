"""Arrays that TensorFlow reads in place, and that processes can share."""

import math
import pickle
from multiprocessing import RawArray
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np
import tensorflow as tf

ALIGNMENT = 64  # bytes. TensorFlow needs it, and it keeps two arrays off one cache line


def zeros(*shape: int, buffer: Any = None) -> np.ndarray:
    """An aligned float32 array: new, or in a buffer with room for the alignment."""
    size = 4 * math.prod(shape)
    raw = (
        np.zeros(size + ALIGNMENT, np.uint8) if buffer is None else np.frombuffer(buffer, np.uint8)
    )
    start = -raw.ctypes.data % ALIGNMENT
    return raw[start : start + size].view(np.float32).reshape(shape)


def as_tensor(array: np.ndarray) -> tf.Tensor:
    """The same memory, so a change to the array shows in it. It saves a copy at each call.

    Only the CPU sees those changes: another device would keep the copy that it first made.
    """
    if not array.size:
        return tf.constant(array)
    return tf.experimental.dlpack.from_dlpack(array.__dlpack__())


class Shared:
    """What the workers share, with no lock. The system frees it when the last of them has ended.

    Each network is a flat vector: θ, θ⁻ and RMSProp's g. `counts` has a row for each worker.
    """

    def __init__(self, sizes: list[int], workers: int) -> None:
        self._sizes = sizes
        self._blocks = [[RawArray("B", 4 * size + ALIGNMENT) for _ in range(3)] for size in sizes]
        self._counts: Any = RawArray("q", 2 * workers)

    def __getstate__(self) -> bytes:
        """Only this pickler sends the memory itself to a child. loky's would send a copy."""
        return bytes(ForkingPickler.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def vectors(self, agent: int) -> list[np.ndarray]:
        """Its weights, its target's, and the mean squared gradient."""
        return [zeros(self._sizes[agent], buffer=block) for block in self._blocks[agent]]

    def counts(self) -> np.ndarray:
        """Steps and episodes. A worker writes its own row only, so no count is lost."""
        return np.frombuffer(self._counts, np.int64).reshape(-1, 2)
