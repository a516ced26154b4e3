"""From declared spaces to `Part`s and back, and from any observation to a flat vector.

Spaces are told apart by their attributes, so that Gymnasium's, old gym's and home-made ones work.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.core.records import Image, Part
from maddpg_tf.errors import UserError


class ActionCodec(NamedTuple):
    """An agent's action: its parts, and how one vector for each becomes what step() takes."""

    parts: tuple[Part, ...]
    assemble: Callable[[Iterator[np.ndarray]], Any]

    def __call__(self, action: np.ndarray) -> Any:
        pieces, start = [], 0
        for part in self.parts:
            pieces.append(action[start : start + part.size])
            start += part.size
        return self.assemble(iter(pieces))


@dataclasses.dataclass(frozen=True)
class Bounds:
    """All that is needed of a Box. Not a tuple, which would read as a Tuple space."""

    low: np.ndarray
    high: np.ndarray


def action_codec(space: Any, vectors: bool, bounds: str | None, who: str) -> ActionCodec:
    """`vectors`: a discrete action is given as a vector that sums to 1, not as an integer."""
    kind = type(space).__name__
    members = space if isinstance(space, list | tuple | Mapping) else getattr(space, "spaces", None)
    if members is not None:
        keys = list(members) if isinstance(members, Mapping) else range(len(members))
        codecs = [action_codec(members[key], vectors, bounds, who) for key in keys]

        def assemble(pieces: Iterator[np.ndarray]) -> Any:
            values = [codec.assemble(pieces) for codec in codecs]
            if isinstance(members, Mapping):
                return dict(zip(keys, values, strict=True))
            return np.hstack(values) if vectors else tuple(values)

        return ActionCodec(tuple(part for codec in codecs for part in codec.parts), assemble)
    if kind == "MultiBinary":
        return _choices(np.full(space.shape, 2), 0, False, space.dtype)
    if hasattr(space, "nvec"):
        return _choices(np.asarray(space.nvec), getattr(space, "start", 0), vectors, space.dtype)
    if kind == "MultiDiscrete":  # the original's own, with inclusive bounds
        return _choices(np.asarray(space.high) - space.low + 1, space.low, vectors, int)
    if hasattr(space, "n"):
        return _choices(np.asarray(space.n), getattr(space, "start", 0), vectors, int)
    if hasattr(space, "low") and hasattr(space, "high"):
        return _box(space, bounds, who)
    raise UserError(
        f"The action space of {who} is {space!r}. It must be a Box, Discrete, MultiDiscrete or "
        "MultiBinary, or a Tuple or Dict of them. Or give --action-size and --action-bounds."
    )


def _choices(sizes: np.ndarray, start: Any, vectors: bool, dtype: Any) -> ActionCodec:
    firsts = np.broadcast_to(start, sizes.shape).ravel().tolist()
    if vectors:
        parts = tuple(Part("message", int(size)) for size in sizes.flat)
        return ActionCodec(parts, lambda pieces: np.concatenate([next(pieces) for _ in parts]))

    def assemble(pieces: Iterator[np.ndarray]) -> Any:
        chosen = [first + int(next(pieces).argmax()) for first in firsts]
        return np.array(chosen, dtype).reshape(sizes.shape) if sizes.ndim else chosen[0]

    pairs = zip(sizes.flat, firsts, strict=True)
    return ActionCodec(tuple(Part("choice", int(n), (first,)) for n, first in pairs), assemble)


def _box(space: Any, bounds: str | None, who: str) -> ActionCodec:
    shape = tuple(getattr(space, "shape", None) or np.shape(space.low))
    dtype = np.dtype(getattr(space, "dtype", None) or np.float64)
    low, high = (np.broadcast_to(x, shape).astype(float).ravel() for x in (space.low, space.high))
    if bounds is not None:
        low, high = _parsed(bounds, math.prod(shape), who)
    if not np.all(np.abs([low, high]) < 1e30):
        raise UserError(
            f"The actions of {who} are unbounded: {space}. Give the range that they should "
            "cover, as in --action-bounds=-1,1."
        )

    def assemble(pieces: Iterator[np.ndarray]) -> np.ndarray:
        action = np.minimum(np.maximum(next(pieces), low), high)  # float32 may overstep a bound
        return (action if dtype.kind == "f" else action.round()).astype(dtype).reshape(shape)

    return ActionCodec((Part("box", len(low), (*low.tolist(),), (*high.tolist(),)),), assemble)


def _parsed(bounds: str, size: int, who: str) -> tuple[np.ndarray, np.ndarray]:
    try:
        pairs = np.array(bounds.split(","), float).reshape(-1, 2)
        low, high = np.broadcast_to(pairs, (size, 2)).T
    except ValueError:
        raise UserError(
            f"--action-bounds must be low,high, or one such pair for each of the {size} "
            f"dimensions of {who}'s action, not {bounds!r}."
        ) from None
    if not np.all(low < high):
        raise UserError(f"--action-bounds {bounds}: each low must be below its high.")
    return low, high


def image_of(space: Any) -> Image | None:
    """A Box with three axes is a picture, if it is at least 3 × 3."""
    if not hasattr(space, "high") or np.ndim(space.high) != 3:
        return None
    brightest = float(np.max(space.high))
    image = Image(np.shape(space.high), brightest if 0 < brightest < 1e30 else 1.0)
    return image if image.side >= 3 else None


def flatten(obs: Any, space: Any = None) -> np.ndarray:
    """An observation's numbers in float64, in a new array. Dicts go by sorted key.

    A value that is declared Discrete becomes one-hot.
    """
    if isinstance(obs, np.ndarray) and obs.ndim and obs.dtype != object:
        return obs.astype(np.float64).ravel()
    members = getattr(space, "spaces", None)
    if isinstance(obs, Mapping):
        members = members if isinstance(members, Mapping) else {}
        pieces = [flatten(obs[key], members.get(key)) for key in sorted(obs, key=str)]
    elif isinstance(obs, list | tuple) or np.ndim(obs):
        if not isinstance(members, list | tuple) or len(members) != len(obs):
            members = [None] * len(obs)
        pieces = [flatten(*pair) for pair in zip(obs, members, strict=True)]
    elif type(space).__name__ == "Discrete":
        return (np.arange(space.n) == obs - getattr(space, "start", 0)).astype(np.float64)
    else:
        return np.array([float(obs)])
    return np.concatenate(pieces) if pieces else np.zeros(0)
