"""Any class with reset() and step(). The other interfaces say how they differ from this one."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from maddpg_tf.config.task import Task
from maddpg_tf.core.agents import Part
from maddpg_tf.envs.interfaces.shape import Form, is_flat, shape_of
from maddpg_tf.envs.loading.calling import attribute, required
from maddpg_tf.envs.observations import state_key, without
from maddpg_tf.errors import UserError

COUNTS = ("n_agents", "num_agents", "agent_num", "n_agent", "num_agent")
MAX_NOTES = 12
ADAPTER = """Wrap it in a class like this, and give --env that class:

class Adapter:
    def __init__(self):
        self.env = YourEnvironment()

    def reset(self):
        return [obs_of_agent_0, obs_of_agent_1]  # from self.env's own reset

    def step(self, actions):  # a list with one array per agent
        ...  # pass the actions on to self.env
        return [obs_of_agent_0, obs_of_agent_1], [reward_0, reward_1], done"""


class Plain:
    """Gives each value in a list by agent, with None where the environment says nothing of one."""

    name = "plain"  # as --interface has it
    needs: tuple[str, ...] = ()  # attributes, beside reset() and step()
    vectors = False  # step() takes a Discrete action as a vector that sums to 1
    state: Any = None  # where it comes with the observations

    @classmethod
    def fits(cls, env: Any, first: Any) -> bool:
        return first is not None

    def __init__(self, env: Any, first: Any, settings: Task, notes: list[str]) -> None:
        """`first` is what reset() returned. What the user should know is added to `notes`."""
        self.env, self.settings, self._notes = env, settings, notes
        self.facts: Mapping[str, Any] = {}
        if callable(facts := attribute(env, "get_env_info")) and not required(facts):
            with contextlib.suppress(NotImplementedError, TypeError):
                self.facts = dict(facts())
        if settings.discrete_actions != "auto":
            self.vectors = settings.discrete_actions == "vector"
        self.count = next((n for n in map(self.declared, COUNTS) if _is_whole(n)), 0)
        obs = self.read_reset(first)[0]
        self.form = self.form_of(obs)
        self.keys = self._keys_of(obs)
        seen, acts = self.space("observation_space"), self.space("action_space")
        self.shape = shape_of(self.form, self.keys, obs, seen, acts, settings.action_space)
        own = list(obs.values()) if self.form == "dict" else obs if self.form == "list" else [0]
        self.hidden = None if settings.ignores("state") else next(map(state_key, own), None)
        if self.hidden:
            self.note(f"Actors do not see {self.hidden!r}, unless you give --ignore state.")

    # What an interface may change.

    def read_reset(self, result: Any) -> tuple[Any, Any]:
        """The observations and the info, of what reset() returned."""
        return result if _has_info(result) else (result, None)

    def exchange(self, actions: Any) -> Any:
        """Calls step(). Returns observations, rewards and done; these and info; or all five."""
        return self.env.step(actions)

    def is_team(self, obs: Any) -> bool:
        """Whether the members of a list, array or dict of observations are agents."""
        listed = self.space("action_space")
        counts = (self.count, self.declared("n"), isinstance(listed, list | tuple) and len(listed))
        return not is_flat(obs) or any(_is_whole(n) and n == len(obs) for n in counts)

    def space(self, name: str) -> Any:
        for each in (name, f"{name}s"):
            if (space := getattr(self.env, each, None)) is not None:
                return space
        in_facts = name == "action_space" and not self.settings.ignores("action_spaces")
        return self.facts.get("action_spaces") if in_facts else None

    def to_act(self, seen: list[bool]) -> list[bool]:
        """Which of the agents that were just given an observation act next."""
        return seen

    def with_messages(self, agent: int, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        """The parts of an agent's action, with any that is a message marked as one."""
        return parts

    # What they all share.

    def declared(self, name: str) -> Any:
        return self.facts.get(name, attribute(self.env, name))

    def member(self, agent: int) -> Any:
        """Its entry in the environment's `agents`, or None."""
        members = self.declared("agents")
        listed = isinstance(members, list) and len(members) == len(self.keys)
        return members[agent] if listed else None

    def note(self, note: str) -> None:
        if note not in self._notes and len(self._notes) < MAX_NOTES:
            self._notes.append(note)

    def form_of(self, obs: Any) -> Form:
        reading = self.settings.action_space
        if reading == "single" or not (isinstance(obs, Mapping | list | tuple) or np.ndim(obs)):
            return "single"
        one = reading.isdecimal()  # the size of the only agent's action
        if reading == "auto" or one:
            if (one and len(obs) > 1) or not self.is_team(obs):
                if self.count > 1 and not one:
                    raise UserError(
                        f"The environment declares {self.count} agents, but reset() returned "
                        f"{described(obs)}. Give --action-space single if one agent controls all, "
                        "or --action-space joint or each to give each an equal share of it."
                    )
                return "single"
        return "dict" if isinstance(obs, Mapping) else "list"

    def begin(self, result: Any) -> tuple[list[Any], Any]:
        """The observations and the info, of what reset() returned."""
        obs, info = self.read_reset(result)
        return self._by_agent(obs, "reset()"), info

    def step(self, actions: list[Any], present: Sequence[bool]) -> tuple[Any, ...]:
        """Observations, rewards, terminated, truncated, and the info as it came."""
        result = self.exchange(self._together(actions, present))
        if not isinstance(result, tuple | list) or len(result) < 3:
            raise _unreadable(result)
        obs, reward, done, *rest = result
        truncated, info = self._after_done(rest, result)
        if isinstance(info, Mapping) and info.get("TimeLimit.truncated"):  # old gym's way
            done, truncated = False, True
        return (
            self._by_agent(obs, "step()"),
            self._spread(reward, "reward"),
            self._spread(done, "done"),
            self._spread(truncated, "truncated"),
            info,
        )

    def _keys_of(self, obs: Any) -> list[Any]:
        if self.form == "dict":
            return list(attribute(self.env, "possible_agents") or obs)
        if self.form == "single":
            return [0]
        return list(range(self.count if self.count and is_flat(obs) else len(obs)))

    def _together(self, actions: list[Any], present: Sequence[bool]) -> Any:
        if self.form == "single":
            return actions[0]
        if self.form == "dict":
            return {k: a for k, a, here in zip(self.keys, actions, present, strict=True) if here}
        joint = self.shape.joint
        return actions if joint is None else np.array(actions, joint.dtype).reshape(joint.shape)

    def _after_done(self, rest: list[Any], result: Sequence[Any]) -> tuple[Any, Any]:
        """`truncated` and `info`, from whatever step() returned after `done`."""
        if not rest:
            return False, None
        if len(rest) == 1:  # info, or else Gymnasium's five less the info
            return (rest[0], None) if isinstance(rest[0], bool | np.bool_) else (False, rest[0])
        if len(rest) == 2 and not is_flag(rest[1]):
            return rest[0], rest[1]
        if not is_flag(list(done.values()) if isinstance(done := result[2], Mapping) else done):
            raise _unreadable(result)  # such as a cost or a state in the third place
        gymnasiums = is_flag(rest[0]) and isinstance(rest[1], Mapping)
        read = "as Gymnasium's five" if gymnasiums else "as observations, rewards and done"
        self.note(
            f"step() returns {len(result)} results. The first are read {read}. Of the rest, only "
            "a dict is used, as info."
        )
        info = next((each for each in rest if isinstance(each, Mapping)), None)
        return rest[0] if gymnasiums else False, info

    def _by_agent(self, obs: Any, method: str) -> list[Any]:
        count = len(self.keys)
        each: list[Any]
        if self.form == "single":
            return [obs]
        if self.form == "dict" and isinstance(obs, Mapping):
            if strangers := obs.keys() - self.keys:
                raise UserError(
                    f"{method} returned an observation for {strangers.pop()!r}, which is not among "
                    f"the agents {self.keys}. List all that can appear in possible_agents."
                )
            each = [obs.get(key) for key in self.keys]
        elif isinstance(obs, list | tuple | np.ndarray) and len(obs) == count:
            each = list(obs)
        elif is_flat(obs) and len(obs) % count == 0:
            each = list(np.reshape(obs, (count, -1)))
        else:
            raise UserError(
                f"{method} returned {described(obs)} as observations, but there are {count} "
                f"agents. {ADAPTER}"
            )
        if key := self.hidden:
            self.state = next((own[key] for own in each if state_key(own) == key), self.state)
            each = [without(own, key) for own in each]
        return each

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
        else:
            flat = values.ravel().tolist() if isinstance(values, np.ndarray) else list(values)
            if len(flat) in (1, len(self.keys)):
                return flat * (len(self.keys) // len(flat))
        remedy = f"Give one value for each, or one for all. {ADAPTER}"
        if self.form == "single":
            remedy = "If it has several, give --action-space joint or --action-space each."
        raise UserError(
            f"step() returned {described(values)} as {what}, but reset() returned observations "
            f"for {len(self.keys)} agent(s). {remedy}"
        )


def is_flag(value: Any) -> bool:
    """True or False, for all agents or for each."""
    if isinstance(value, list | tuple):
        return len(value) > 0 and all(map(is_flag, value))
    return isinstance(value, bool) or getattr(value, "dtype", None) == np.bool_


def described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if isinstance(value, list | tuple | Mapping):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value)


def _is_whole(value: Any) -> bool:
    return isinstance(value, int | np.integer)


def _unreadable(result: Any) -> UserError:
    return UserError(
        f"step() returned {described(result)}. It must return observations, rewards and done; "
        f"these and info; or Gymnasium's five results. --interface names other orders. {ADAPTER}"
    )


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
