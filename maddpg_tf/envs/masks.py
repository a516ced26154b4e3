"""Legal-action masks: where an environment gives them, and how actions are held to them.

A mask has a 0 or a 1 for each slot of an agent's discrete parts, in order.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.core.agents import Part
from maddpg_tf.envs.loading.calling import attribute, required
from maddpg_tf.envs.observations import flatten
from maddpg_tf.errors import UserError

KEY = "action_mask"
METHODS = (
    "get_avail_actions", "get_avail_agent_actions", "action_masks", "action_mask",
    "get_action_masks", "get_action_mask",
)  # fmt: skip


class Mask(NamedTuple):
    """Where one agent's mask is in its flat observation."""

    start: int
    size: int
    appended: bool  # it comes from `info` or from a method, and not with the observation

    @property
    def entries(self) -> slice:
        return slice(self.start, self.start + self.size)


def slots(parts: Sequence[Part]) -> int:
    return sum(part.size for part in parts if part.is_discrete)


def in_observation(obs: Any, space: Any, size: int, who: str) -> Mask | None:
    """For an agent whose discrete parts have `size` slots."""
    if not (isinstance(obs, Mapping) and KEY in obs):
        return None
    earlier = {key: value for key, value in obs.items() if str(key) < KEY}  # as `flatten` sorts
    checked(obs[KEY], size, who)
    return Mask(len(flatten(earlier, space)), size, appended=False)


def method_of(env: Any, keys: Sequence[Any]) -> Callable[[], Any]:
    """What asks for all agents' masks. It gives None if the environment has no such method."""
    method = next((each for name in METHODS if callable(each := attribute(env, name))), None)
    if method is None:
        return lambda: None
    if required(method):
        return lambda: [method(key) for key in keys]
    return method


def beside_observations(masks: Any, info: Any, keys: Sequence[Any], single: bool) -> list[Any]:
    """Each agent's mask from a method's `masks` or from `info`, with None where there is none."""
    if masks is None and isinstance(info, Mapping):
        masks = info.get(KEY)
    if masks is not None:
        return [masks] if single else _by_agent(masks, keys)
    if isinstance(info, Mapping) and isinstance(info.get("n"), list):  # the original's
        info = info["n"]
    return [each.get(KEY) if isinstance(each, Mapping) else None for each in _by_agent(info, keys)]


def checked(mask: Any, size: int, who: str) -> np.ndarray:
    if isinstance(mask, tuple):  # Gymnasium puts None in the place of a Box
        mask = [each for each in mask if each is not None]
    try:
        flat = flatten(mask)
    except (TypeError, ValueError):
        flat = np.zeros(0)
    if len(flat) != size or np.any(flat * (1 - flat)):
        raise UserError(
            f"The action mask of {who} is {mask!r:.200}. It must be a 0 or a 1 for each of its "
            f"{size} discrete alternatives. --no-action-masks ignores it."
        )
    return flat


def allow_all_if_none(mask: np.ndarray, parts: Sequence[Part]) -> None:
    """In place. Games give an empty mask to an agent that is done, or whose turn it is not."""
    for _, _, entries in _discrete(parts):
        if not mask[entries].any():
            mask[entries] = 1


def made_legal(action: np.ndarray, mask: np.ndarray, parts: Sequence[Part]) -> np.ndarray:
    """A copy whose largest slots are legal. A vector that summed to 1 still does."""
    action = np.array(action, float)
    for part, own, entries in _discrete(parts):
        if part.kind == "choice":
            action[own] = np.where(mask[entries], action[own], -np.inf)
        else:
            kept = action[own] * mask[entries]
            kept = kept if kept.sum() > 0 else mask[entries]
            action[own] = kept / kept.sum()
    return action


def _discrete(parts: Sequence[Part]) -> Iterator[tuple[Part, slice, slice]]:
    """Each discrete part, with its place in the action and its place in the mask."""
    in_action = in_mask = 0
    for part in parts:
        if part.is_discrete:
            yield part, slice(in_action, in_action + part.size), slice(in_mask, in_mask + part.size)
            in_mask += part.size
        in_action += part.size


def _by_agent(values: Any, keys: Sequence[Any]) -> list[Any]:
    if isinstance(values, Mapping):
        return [values.get(key) for key in keys]
    if isinstance(values, list | tuple | np.ndarray) and len(values) == len(keys):
        if not np.isscalar(values[0]):  # which would be one mask for all
            return list(values)
    return [values] * len(keys)
