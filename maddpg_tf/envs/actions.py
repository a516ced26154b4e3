"""From declared action spaces to `Part`s, and from a learner's vector to what step() takes.

Spaces are told apart by their attributes, so that Gymnasium's, old gym's and home-made ones work.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.core.agents import Part
from maddpg_tf.envs.observations import refuse_one_of
from maddpg_tf.errors import UserError

# An environment cannot be stepped until its actions are known, so these are named with them.
ABOUT_EPISODES = (
    "In the same command, give --max-episode-len N if its episodes never end, and "
    "--done-is-timeout if its done only means that time ran out."
)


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


def action_codecs(
    spaces: Sequence[Any],
    names: Sequence[str],
    vectors: bool,
    sizes: int | str | None,
    bounds: str | None,
) -> list[ActionCodec]:
    """Each agent's, from its declared space and from --action-size and --action-bounds."""
    if sizes:
        each = _for_each_agent(str(sizes), ",", "--action-size", len(names))
        spaces = [Bounds(-np.ones(int(size)), np.ones(int(size))) for size in each]
    for space, name in zip(spaces, names, strict=True):
        refuse_one_of(space, f"The action space of {name}")
        if space is None or isinstance(space, int | np.integer):
            raise UserError(
                f"The environment declares no action space for {name}. Give --action-size N, or "
                f"a size for each agent as in 1,2; and --action-bounds=low,high unless they are "
                f"-1,1. {ABOUT_EPISODES}"
            )
    ranges = _for_each_agent((bounds or "").replace("/", ";"), ";", "--action-bounds", len(names))
    return [
        action_codec(space, vectors, own or None, name)
        for space, own, name in zip(spaces, ranges, names, strict=True)
    ]


def _for_each_agent(text: str, separator: str, flag: str, agents: int) -> list[str]:
    entries = text.split(separator)
    if len(entries) not in (1, agents):
        raise UserError(
            f"{flag} {text} is for {len(entries)} agents, but the environment has {agents}. Give "
            "one entry for all of them, or one for each."
        )
    return entries * (agents // len(entries))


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
            f"cover, as in --action-bounds=-1,1. {ABOUT_EPISODES}"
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
            f"dimensions of {who}'s action, not {bounds!r}. Put ; or / between agents."
        ) from None
    if not np.all(low < high):
        raise UserError(f"--action-bounds {bounds}: each low must be below its high.")
    return low, high
