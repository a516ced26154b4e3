"""Who an environment's agents are, and which of its declared spaces is whose.

Rows of an array may be agents, or one agent's picture. A declared action may be all agents'
together, or each one's. Where nothing tells them apart, --action-space must.
"""

import inspect
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from maddpg_tf.envs.actions import Bounds
from maddpg_tf.envs.adapters import attribute
from maddpg_tf.errors import UserError

COUNTS = ("n_agents", "num_agents", "agent_num", "n_agent", "num_agent")
Form = Literal["single", "list", "dict"]


class Shape(NamedTuple):
    form: Form  # how values come: one agent's alone, in a list by agent, or in a dict
    keys: list[Any]
    names: list[str]
    observation_spaces: list[Any]  # None where nothing is declared
    action_spaces: list[Any]
    joint: Any  # the one space that holds all agents' actions, if there is one


def shape_of(env: Any, obs: Any, reading: str) -> Shape:
    """`obs` is what reset() returned, and `reading` is --action-space."""
    form = _form(env, obs, reading)
    keys: list[Any] = [0]
    if form == "dict":
        keys = list(attribute(env, "possible_agents") or obs)
    elif form == "list":
        keys = list(range(len(obs)))
    if not keys:
        raise UserError(f"reset() returned {obs!r}, which holds no agent's observation.")
    names = [str(key) if form == "dict" else f"agent_{key}" for key in keys]
    shape = Shape(form, keys, names, [], [], None)

    seen, acts = _declared(env, "observation_space"), _declared(env, "action_space")
    joint = form != "single" and _is_space(acts) and _is_joint(env, shape, seen, acts, reading)
    seen_jointly = _has_rows(seen, shape)
    return shape._replace(
        observation_spaces=_by_agent(seen, shape, seen_jointly, "observation_space"),
        action_spaces=_by_agent(acts, shape, joint, "action_space"),
        joint=acts if joint else None,
    )


def _form(env: Any, obs: Any, reading: str) -> Form:
    if reading == "single" or not (isinstance(obs, Mapping | list | tuple) or np.ndim(obs)):
        return "single"
    several: Form = "dict" if isinstance(obs, Mapping) else "list"
    if reading in ("joint", "each"):
        return several
    if reading == "legacy":
        return several if _looks_like_several(env, obs) else "single"
    return several if _has_several(env, obs) else "single"


def _has_several(env: Any, obs: Any) -> bool:
    space, count = getattr(env, "action_space", None), len(obs)
    counted = _says(env, COUNTS, count)
    if _is_vector(obs):
        tuples = isinstance(getattr(env, "observation_space", None), Sequence)
        if not (_is_space(space) and _is_gym(env) and tuples):
            listed = isinstance(space, list | tuple) and len(space) == count
            return counted or listed or (_says(env, ["n"], count) and not _is_gym(env))
    if counted or not (_is_gym(env) and _is_space(space)):
        return True

    # Gym's interface is for one agent, unless something speaks against that.
    members = attribute(env, "possible_agents") or attribute(env, "agents")
    members = members if isinstance(members, list | tuple | Mapping) else ()
    if isinstance(obs, Mapping):
        declared = list(space) if isinstance(space, Mapping) else []
        named = all(key in declared or key in list(members) for key in obs)
        return named or len(members) == count or _says(env, ["n"], count)
    if len(members) == count:
        return True
    rows = (len(space),) if isinstance(space, Sequence) else getattr(space, "shape", None) or ()
    picture = isinstance(obs, np.ndarray) and obs.ndim == 3
    action_each = rows[:1] == (count,) and not picture
    if count == 1 or not (action_each or _says(env, ["n"], count)):
        return False
    if _rewards_each(env, space, count):
        return True
    if not action_each or _unlike(space):
        return False
    raise UserError(
        f"reset() returned {count} observations and action_space is {space}, but there is one "
        f"reward. That fits one agent, and it fits a team of {count}. Give --action-space single "
        "for one agent, or --action-space joint for an agent per entry."
    )


def _looks_like_several(env: Any, obs: Any) -> bool:
    """The rule that runs saved without --action-space were trained under. It never refuses."""
    space = getattr(env, "action_space", None)
    if isinstance(obs, Mapping):
        by_agent = isinstance(space, Mapping) and set(space) >= set(obs)
        has_agents = any(hasattr(env, name) for name in ("agents", "possible_agents", "n", *COUNTS))
        return by_agent or has_agents or not (_is_gym(env) and _is_space(space))
    counts = [getattr(env, name, None) for name in ("n", *COUNTS)]
    counts.append(len(space) if isinstance(space, Sequence) else None)
    counted = any(isinstance(each, int | np.integer) and each == len(obs) for each in counts)
    return counted or not (_is_vector(obs) or (_is_gym(env) and _is_space(space)))


def _is_joint(env: Any, shape: Shape, seen: Any, acts: Any, reading: str) -> bool:
    """Whether the one action space that is declared holds all agents' actions."""
    count, size = len(shape.keys), math.prod(getattr(acts, "shape", None) or [1])
    is_tuple = isinstance(acts, Sequence)
    divides = len(acts) == count if is_tuple else shape.form == "list" and size % count == 0
    if reading == "joint" and not (divides or isinstance(acts, Mapping)):
        raise UserError(f"--action-space joint: {acts} does not divide among {count} agents.")
    if reading in ("joint", "each"):
        return reading == "joint" and divides
    if reading == "legacy":
        return _has_rows(acts, shape) and (is_tuple or hasattr(acts, "low"))
    if not divides:
        return False

    seen_jointly = _is_space(seen) and _has_rows(seen, shape)
    if _has_rows(acts, shape) and (seen_jointly or count == 1 or not _unlike(acts)):
        return True
    entry_each = hasattr(acts, "nvec") and size == count
    if count == 1 or not (is_tuple or entry_each or seen_jointly):
        return False
    if entry_each and (seen_jointly or (seen is None and _is_gym(env))):
        return True
    raise UserError(
        f"There are {count} agents, and action_space is {acts}. That may be all agents' actions "
        "together, or each agent's own. Give --action-space joint or --action-space each."
    )


def _by_agent(space: Any, shape: Shape, joint: bool, name: str) -> list[Any]:
    count = len(shape.keys)
    if callable(space):
        takes_agent = inspect.signature(space).parameters
        return [space(key) if takes_agent else space() for key in shape.keys]
    if shape.form == "single":
        return [space]
    if isinstance(space, Mapping):
        for keys in (shape.keys, shape.names):
            if all(key in set(space) for key in keys):
                return [space[key] for key in keys]
        if shape.form == "list" and len(space) == count:
            return list(space.values())
    if isinstance(space, list | tuple) and len(space) != count:
        raise UserError(
            f"{name} declares {len(space)} agents, but reset() returned observations for {count}."
        )
    if isinstance(space, list | tuple) or (joint and isinstance(space, Sequence)):
        return list(space)
    return _rows(space, count) if joint else [space] * count


def _rows(space: Any, count: int) -> list[Any]:
    """Each agent's share of one Box, MultiDiscrete or MultiBinary."""

    def split(values: Any) -> np.ndarray:
        values = np.broadcast_to(values, space.shape)
        return values if len(values) == count else values.reshape(count, -1)

    if hasattr(space, "low"):
        return [Bounds(*rows) for rows in zip(split(space.low), split(space.high), strict=True)]
    sizes, starts = split(getattr(space, "nvec", 2)), split(getattr(space, "start", 0))
    return [
        spaces.MultiDiscrete(size, start=start) if size.ndim else spaces.Discrete(size, start=start)
        for size, start in zip(sizes, starts, strict=True)
    ]


def _declared(env: Any, name: str) -> Any:
    """PettingZoo's own methods only look in the attribute, which the user may not have set."""
    space = getattr(env, name, None)
    is_inherited = getattr(space, "__module__", None) == "pettingzoo.utils.env"
    return getattr(env, f"{name}s", None) if space is None or is_inherited else space


def _rewards_each(env: Any, space: Any, count: int) -> bool:
    """Takes a step to see. An environment that refuses its own space's action wants one each."""
    try:
        reward = env.step(space.sample())[1]
    except (TypeError, ValueError, IndexError, AssertionError):
        return True
    return np.size(reward) == count


def _says(env: Any, names: Sequence[str], count: int) -> bool:
    values = [attribute(env, name) for name in names]
    return any(isinstance(value, int | np.integer) and value == count for value in values)


def _has_rows(space: Any, shape: Shape) -> bool:
    """Whether it is a Tuple with a member for each agent, or an array with a row for each."""
    if isinstance(space, Sequence):
        return len(space) == len(shape.keys)
    axes: tuple[int, ...] = getattr(space, "shape", None) or ()
    return shape.form == "list" and len(axes) > 1 and axes[0] == len(shape.keys)


def _unlike(space: Any) -> bool:
    """A Tuple such as a choice and an amount, which is more often one agent's than two's."""
    return isinstance(space, Sequence) and len({type(member) for member in space}) > 1


def _is_vector(obs: Any) -> bool:
    return not isinstance(obs, Mapping) and len(obs) > 0 and all(np.isscalar(x) for x in obs)


def _is_space(space: Any) -> bool:
    return hasattr(space, "sample") and not isinstance(space, list | tuple)


def _is_gym(env: Any) -> bool:
    return any(base.__name__ == "Env" for base in type(env).__mro__)
