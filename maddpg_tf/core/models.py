"""What all families of learners do with their Keras models."""

import contextlib
import random
from collections.abc import Iterator

import keras
import numpy as np

from maddpg_tf.core.records import Arrays, Normaliser
from maddpg_tf.errors import UserError

FLOAT32_DEVIATIONS = 1000  # this far from 0, float32 is still right to 1e-4 of a deviation


@contextlib.contextmanager
def seeded(key: list[int]) -> Iterator[None]:
    """Keras seeds its initialisers from `random`, whose state belongs to the caller.

    Every network is built under this, so it also checks how Keras is set up.
    """
    if (policy := keras.config.dtype_policy().name) != "float32":
        raise UserError(
            f"Keras is set to compute in {policy}, and maddpg-tf's networks need float32. Call "
            "keras.config.set_dtype_policy('float32') first."
        )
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


def needs_float64(normaliser: Normaliser) -> bool:
    """Whether float32 would lose digits of observations that are large and vary little."""
    return bool(np.any(np.abs(normaliser.mean) > FLOAT32_DEVIATIONS * normaliser.deviation))


def raw_input(
    size: int, normaliser: Normaliser | None, name: str
) -> tuple[keras.KerasTensor, keras.KerasTensor]:
    """An input of the normaliser's type, and the same standardised.

    TFLite has no arithmetic in float64, so that is used only where it is needed.
    """
    dtype = normaliser.mean.dtype.name if normaliser else "float32"
    obs = keras.Input((size,), name=name, dtype=dtype)
    if normaliser is None:
        return obs, obs
    if dtype == "float32" or not needs_float64(normaliser):
        mean, deviation = np.array(normaliser, np.float32)
        return obs, (keras.ops.cast(obs, "float32") - mean) / deviation
    scale = keras.layers.EinsumDense(
        "ab,b->ab", size, bias_axes="b", dtype="float64", trainable=False, name="standardise"
    )
    scaled = keras.ops.cast(scale(obs), "float32")
    scale.set_weights([1 / normaliser.deviation, -normaliser.mean / normaliser.deviation])
    return obs, scaled
