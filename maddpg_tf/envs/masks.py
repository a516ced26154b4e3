"""Legal-action masks: where an environment gives them, and how actions are held to them.

A mask has a 0 or a 1 for each slot of an agent's discrete parts, in order.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.core.agents import Packing, Part
from maddpg_tf.envs.loading.calling import attribute, required
from maddpg_tf.envs.observations import flatten
from maddpg_tf.errors import UserError

KEY = "action_mask"
NAMES = (
    "avail_actions", "avail_agent_actions", "action_masks", KEY, "valid_action_mask",
    "legal_action_mask", "legal_actions_mask",
)  # fmt: skip
# These as often list the legal choices by their numbers, so the value has to show which it is.
UNSURE = ("available_actions", "legal_actions", "valid_actions", "legal_moves")


def slots(parts: Sequence[Part]) -> int:
    return sum(part.size for part in parts if part.is_discrete)


class Source(NamedTuple):
    """A place beside the observations that may hold masks."""

    name: str
    read: Callable[[Any, Any], list[Any]]  # from env and info to each agent's, or to None
    is_sure: bool  # whatever it holds is meant as a mask


def key_in(obs: Any, size: int) -> str | None:
    """Of the mask in a dict observation, for an agent whose discrete parts have `size` slots."""
    if not isinstance(obs, Mapping):
        return None
    found = [key for key in (KEY, *NAMES) if key in obs]
    found += [key for key in UNSURE if key in obs and is_plainly_a_mask(obs[key], size)]
    return found[0] if found else None


def sources(env: Any, keys: Sequence[Any], single: bool, beside: Mapping) -> Iterator[Source]:
    """In the order in which they count. `beside` is kept up to date by the interface."""

    def each(masks: Any) -> list[Any]:
        if isinstance(masks, Mapping) and len(masks) == len(keys) and not masks.keys() & keys:
            masks = masks if single else list(masks.values())  # by name, for agents in a list
        return [masks] if single else _by_agent(masks, keys)

    def of_method(name: str, is_for_one: bool, env: Any, info: Any) -> list[Any]:
        method = attribute(env, name)
        try:
            return [method(key) for key in keys] if is_for_one else each(method())
        except NotImplementedError:
            return each(None)

    def of_key(name: str, env: Any, info: Any) -> list[Any]:
        for entries in (beside, info):
            if isinstance(entries, Mapping) and entries.get(name) is not None:
                return each(entries[name])
        if isinstance(info, Mapping) and isinstance(info.get("n"), list):  # the original's
            info = info["n"]
        return [
            own.get(name) if isinstance(own, Mapping) else None for own in _by_agent(info, keys)
        ]

    def of_attribute(name: str, env: Any, info: Any) -> list[Any]:
        return each(None if callable(value := attribute(env, name)) else value)

    for names in (NAMES, UNSURE):
        for name in (prefix + name for name in names for prefix in ("get_", "")):
            if callable(method := attribute(env, name)):
                read = functools.partial(of_method, name, bool(required(method)))
                yield Source(f"{name}()", read, names is NAMES)
        for name in names:
            yield Source(name, functools.partial(of_key, name), names is NAMES)
    for name in NAMES:
        yield Source(name, functools.partial(of_attribute, name), is_sure=False)


def is_plainly_a_mask(value: Any, size: int) -> bool:
    """The numbers [0, 1] may also list both of two choices."""
    try:
        checked(value, size, "")
    except UserError:
        return False
    return size > 2 or np.asarray(value).dtype == np.bool_


def checked(mask: Any, size: int, who: str, packing: Packing | None = None) -> np.ndarray:
    try:
        flat = flatten(_in_order(mask, packing))
    except (TypeError, ValueError):
        flat = np.zeros(0)
    if len(flat) != size or np.any(flat * (1 - flat)):
        raise UserError(
            f"The action mask of {who} is {mask!r:.200}. It must be a 0 or a 1 for each of its "
            f"{size} discrete alternatives, and a dict must have the keys of a Dict action. "
            "--no-action-masks ignores it."
        )
    return flat


def _in_order(mask: Any, packing: Packing | None) -> Any:
    """As the action's parts follow each other. Gymnasium puts None in the place of a Box's mask."""
    if packing and isinstance(mask, Mapping) and len(mask) > 1:
        if not mask.keys() <= set(packing.keys):
            raise ValueError("Nothing says in which order they come.")
        mask = tuple(map(mask.get, packing.keys))
    if not isinstance(mask, tuple):
        return mask
    members = packing.members if packing and len(packing.members) == len(mask) else ()
    return [_in_order(x, own) for x, own in itertools.zip_longest(mask, members) if x is not None]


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
