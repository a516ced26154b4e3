"""From any observation to a flat vector."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maddpg_tf.core.agents import Image
from maddpg_tf.errors import UserError

MAX_OBSERVATION = 100_000  # numbers for one agent


def observation_size(obs: Any, space: Any, who: str) -> int:
    """From an agent's first observation, or from its space if it joins later."""
    refuse_one_of(space, f"The observation space of {who}")
    if obs is None:
        raise UserError(f"{who} has no observation from reset(), and declares no space.")
    size = len(checked_flatten(obs, space, who, "reset()"))
    if hasattr(space, "low") and np.size(space.low) != size:
        raise UserError(
            f"{who} declares observations of shape {np.shape(space.low)}, but reset() "
            f"returned {size} numbers for it."
        )
    if not 1 <= size <= MAX_OBSERVATION:
        remedy = " Shrink it in a wrapper, for example by resizing a picture." if size else ""
        raise UserError(
            f"{who} observes {size:,} numbers. It must be from 1 to {MAX_OBSERVATION:,}.{remedy}"
        )
    return size


def refuse_one_of(space: Any, what: str) -> None:
    """It has members as a Tuple does, and would be taken for one."""
    if type(space).__name__ == "OneOf":
        raise UserError(
            f"{what} holds a OneOf, whose size depends on the alternative. Declare a Tuple of a "
            "Discrete, which says the alternative, and of all the alternatives."
        )
    members = getattr(space, "spaces", ())
    for member in members.values() if isinstance(members, Mapping) else members:
        refuse_one_of(member, what)


def checked_flatten(obs: Any, space: Any, who: str, method: str) -> np.ndarray:
    try:
        return flatten(obs, space)
    except (TypeError, ValueError):
        raise UserError(
            f"{method} returned {obs!r:.200} as {who}'s observation. It must be numbers, or "
            "arrays, lists or dicts of numbers."
        ) from None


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
