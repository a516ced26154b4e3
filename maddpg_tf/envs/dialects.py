"""The ways in which environments hand over their agents' values, read as one."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from maddpg_tf.envs.adapters import Turns, adapted, reset_with
from maddpg_tf.envs.shapes import shape_of
from maddpg_tf.errors import UserError

ADAPTER = """Wrap it in a class like this, and give --env that class:

class Adapter:
    def __init__(self):
        self.env = YourEnvironment()

    def reset(self):
        return [obs_of_agent_0, obs_of_agent_1]  # from self.env's own reset

    def step(self, actions):  # a list with one array per agent
        ...  # pass the actions on to self.env
        return [obs_of_agent_0, obs_of_agent_1], [reward_0, reward_1], done"""


class Result(NamedTuple):
    """Of one step. Each list is by agent, with None where the environment says nothing of one."""

    obs: list[Any]
    reward: list[Any]
    terminated: list[Any]
    truncated: list[Any]
    info: Any


class Dialect:
    """An environment's reset() and step(), with every value in a list by agent."""

    def __init__(self, env: Any, seed: int, reading: str, notes: list[str]) -> None:
        """`reading` is --action-space. What the user should know is added to `notes`."""
        self.env, self._notes = adapted(env), notes
        for method in ("reset", "step"):
            if not callable(getattr(self.env, method, None)):
                raise UserError(f"{type(env).__name__} has no {method}() method. {ADAPTER}")
        self.shape = shape_of(self.env, self._reset(seed)[0], reading)
        self.form, self.keys = self.shape.form, self.shape.keys
        self.takes_turns = isinstance(self.env, Turns)

    def reset(self, seed: int | None) -> tuple[list[Any], Any]:
        """The observations, and the info."""
        obs, info = self._reset(seed)
        return self._by_agent(obs, "reset()"), info

    def step(self, actions: list[Any], present: Sequence[bool]) -> Result:
        result = self.env.step(self._together(actions, present))
        if not isinstance(result, tuple | list) or len(result) < 3:
            raise _unreadable(result)
        obs, reward, done, *rest = result
        truncated, info = self._after_done(rest, result)
        if isinstance(info, Mapping) and info.get("TimeLimit.truncated"):  # old gym's way
            done, truncated = False, True
        return Result(
            self._by_agent(obs, "step()"),
            self._spread(reward, "reward"),
            self._spread(done, "done"),
            self._spread(truncated, "truncated"),
            info,
        )

    def to_act(self, seen: list[bool]) -> list[bool]:
        """Which of the agents that were just given an observation act next."""
        if not self.takes_turns:
            return seen
        return [sees and key == self.env.turn for key, sees in zip(self.keys, seen, strict=True)]

    def lists(self, agent: int) -> bool:
        """Whether the environment still counts this one among its `agents`."""
        return self.form == "dict" and self.keys[agent] in list(getattr(self.env, "agents", ()))

    def _reset(self, seed: int | None) -> tuple[Any, Any]:
        result = reset_with(self.env, seed)
        if result is None:
            raise UserError(f"reset() returned None, not the agents' observations. {ADAPTER}")
        return result if _has_info(result) else (result, None)

    def _together(self, actions: list[Any], present: Sequence[bool]) -> Any:
        if self.form == "single":
            return actions[0]
        if self.form == "dict":
            return {k: a for k, a, here in zip(self.keys, actions, present, strict=True) if here}
        array_shape = getattr(self.shape.joint, "shape", None)
        return np.reshape(actions, array_shape) if array_shape else actions

    def _after_done(self, rest: list[Any], result: Sequence[Any]) -> tuple[Any, Any]:
        """`truncated` and `info`, from whatever step() returned after `done`."""
        if not rest:
            return False, None
        if len(rest) == 1:  # info, or else Gymnasium's five less the info
            return (rest[0], None) if isinstance(rest[0], bool | np.bool_) else (False, rest[0])
        if len(rest) == 2 and not _is_flag(rest[1]):
            return rest[0], rest[1]
        done = result[2]
        if not _is_flag(list(done.values()) if isinstance(done, Mapping) else done):
            raise _unreadable(result)  # such as a cost or a state in the third place
        gymnasiums = _is_flag(rest[0]) and isinstance(rest[1], Mapping)
        infos = [each for each in rest if isinstance(each, Mapping)]
        read = "as Gymnasium's five" if gymnasiums else "as observations, rewards and done"
        note = (
            f"step() returns {len(result)} results. The first are read {read}. Of the rest, only "
            "a dict is used, as info."
        )
        if note not in self._notes:
            self._notes.append(note)
        return rest[0] if gymnasiums else False, infos[0] if infos else None

    def _by_agent(self, obs: Any, method: str) -> list[Any]:
        if self.form == "single":
            return [obs]
        if self.form == "dict" and isinstance(obs, Mapping):
            if strangers := obs.keys() - self.keys:
                raise UserError(
                    f"{method} returned an observation for {strangers.pop()!r}, which is not among "
                    f"the agents {self.keys}. List all that can appear in possible_agents."
                )
            return [obs.get(key) for key in self.keys]
        if isinstance(obs, list | tuple | np.ndarray) and len(obs) == len(self.keys):
            return list(obs)
        raise UserError(
            f"{method} returned {_described(obs)} as observations, but there are "
            f"{len(self.keys)} agents. {ADAPTER}"
        )

    def _spread(self, values: Any, what: str) -> list[Any]:
        """One value for each agent, from one for each or one for all."""
        if isinstance(values, Mapping):
            if values.get("__all__"):
                return [True] * len(self.keys)
            keys = self.keys if self.form == "dict" else list(values)
            if len(keys) == len(self.keys):
                return [values.get(key) for key in keys]
        elif not isinstance(values, list | tuple | np.ndarray):
            return [values] * len(self.keys)
        elif len(flat := values.ravel() if isinstance(values, np.ndarray) else values) == 1:
            return [flat[0]] * len(self.keys)
        elif len(flat) == len(self.keys):
            return list(flat)
        remedy = f"Give one value for each, or one for all. {ADAPTER}"
        if self.form == "single":
            remedy = (
                "If it has several, give --action-space joint where action_space holds all their "
                "actions, or --action-space each where it is each one's."
            )
        raise UserError(
            f"step() returned {_described(values)} as {what}, but reset() returned observations "
            f"for {len(self.keys)} agent(s). {remedy}"
        )


def _unreadable(result: Any) -> UserError:
    return UserError(
        f"step() returned {_described(result)}. It must return observations, rewards and done; "
        f"these and info; or Gymnasium's five results. {ADAPTER}"
    )


def _is_flag(value: Any) -> bool:
    """True or False, for all agents or for each."""
    if isinstance(value, Mapping):
        return False
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(map(_is_flag, value))
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_


def _has_info(result: Any) -> bool:
    """Whether reset() returned (observations, info), and not two agents' observations."""
    if not (isinstance(result, tuple) and len(result) == 2):
        return False
    obs, info = result
    if isinstance(info, list):
        return all(isinstance(each, Mapping) for each in info)
    if isinstance(obs, Mapping) and isinstance(info, Mapping) and obs.keys() == info.keys():
        return all(each is None or isinstance(each, Mapping) for each in info.values())
    return info is None or isinstance(info, Mapping)


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if isinstance(value, list | tuple | Mapping):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value)
