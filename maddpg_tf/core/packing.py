"""From a learner's vector to the action that an environment's step() takes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from maddpg_tf.core.agents import Packing, Part

Packer = Callable[[np.ndarray], Any]


def packer(parts: Sequence[Part], packing: Packing) -> Packer:
    """The function that does so. It runs at every step, so all else is worked out beforehand."""
    starts = np.cumsum([0, *(part.size for part in parts[:-1])]).tolist()
    return _packer(packing, map(reader, parts, starts))


def reader(part: Part, start: int) -> Packer:
    """What gives one part's value: a whole number for a choice, and otherwise an array."""
    own = slice(start, start + part.size)
    if part.kind == "choice":
        first = int(part.low[0])
        return lambda action: first + int(action[own].argmax())
    if part.kind != "box":
        return lambda action: action[own]
    low, high = np.array(part.low), np.array(part.high)

    def bounded(action: np.ndarray) -> np.ndarray:
        values = np.minimum(np.maximum(action[own], low), high)  # float32 may overstep a bound
        return values.round() if part.whole else values

    return bounded


def _packer(packing: Packing, readers: Iterator[Packer]) -> Packer:
    if not packing.dtype:
        members = [_packer(member, readers) for member in packing.members]
        return functools.partial(_nested, members, packing.keys)
    own = [next(readers) for _ in range(packing.parts)]
    shape, dtype = packing.shape, np.dtype(packing.dtype)
    if len(own) > 1:
        return lambda action: np.hstack([read(action) for read in own]).astype(dtype).reshape(shape)
    [read] = own

    def alone(action: np.ndarray) -> Any:
        value = read(action)
        is_number = isinstance(value, int) and not shape
        return value if is_number else np.array(value, dtype).reshape(shape)

    return alone


def _nested(members: list[Packer], keys: tuple[Any, ...], action: np.ndarray) -> Any:
    values = tuple(pack(action) for pack in members)
    return dict(zip(keys, values, strict=True)) if keys else values
