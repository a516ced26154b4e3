"""What both families of learners do with their Keras models."""

import contextlib
import random
from collections.abc import Iterator

import keras
import numpy as np

from maddpg_tf.core.records import Arrays, Normaliser
from maddpg_tf.errors import UserError


@contextlib.contextmanager
def seeded(key: list[int]) -> Iterator[None]:
    """Keras seeds its initialisers from `random`, whose state belongs to the caller."""
    state = random.getstate()
    random.seed(str(key))
    try:
        yield
    finally:
        random.setstate(state)


def weights_in(arrays: Arrays, network: str) -> list[np.ndarray]:
    """A network's weights from a checkpoint's arrays, in Keras's order."""
    count = sum(name.startswith(f"{network}/") for name in arrays)
    return [arrays[f"{network}/{k}"] for k in range(count)]


def assign(model: keras.Model, saved: list[np.ndarray], what: str, source: str) -> keras.Model:
    """`saved` has the trainable weights first."""
    weights = [*model.trainable_weights, *model.non_trainable_weights]
    expected, found = [tuple(w.shape) for w in weights], [array.shape for array in saved]
    if expected != found:
        raise UserError(
            f"The {what} should have weights of shapes {expected}, but {source} holds {found}."
        )
    for weight, array in zip(weights, saved, strict=True):
        weight.assign(array)
    return model


def raw_input(
    size: int, normaliser: Normaliser | None, name: str
) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """An input, and the same standardised. In float32, a large observation would lose digits."""
    obs = keras.Input((size,), name=name, dtype="float64" if normaliser else "float32")
    if normaliser is None:
        return obs, obs
    scale = keras.layers.EinsumDense(
        "ab,b->ab", size, bias_axes="b", dtype="float64", trainable=False, name="standardise"
    )
    scaled = keras.ops.cast(scale(obs), "float32")
    scale.set_weights([1 / normaliser.deviation, -normaliser.mean / normaliser.deviation])
    return obs, scaled


def bounded(
    x: keras.KerasTensor, matrix: np.ndarray, offset: np.ndarray, low: np.ndarray, high: np.ndarray
) -> keras.KerasTensor:
    """clip(matrix @ x + offset), with the bounds rounded inwards to float32."""
    dense = keras.layers.Dense(len(matrix), trainable=False)
    y = dense(x)
    dense.set_weights([matrix.T, offset])
    floor, ceiling = low.astype("f"), high.astype("f")
    y = keras.ops.maximum(y, np.where(floor < low, np.nextafter(floor, ceiling), floor))
    return keras.ops.minimum(y, np.where(ceiling > high, np.nextafter(ceiling, floor), ceiling))
