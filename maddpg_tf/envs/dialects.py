"""The ways in which environments hand over their agents' values, read as one."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pettingzoo
from pettingzoo.utils.conversions import aec_to_parallel

from maddpg_tf.envs.spaces import Bounds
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

COUNTS = ("n", "n_agents", "num_agents", "agent_num", "n_agent", "num_agent")


class Result(NamedTuple):
    """Of one step. Each list is by agent, with None where the environment says nothing of one."""

    obs: list[Any]
    reward: list[Any]
    terminated: list[Any]
    truncated: list[Any]
    info: Any


class Dialect:
    """An environment whose values come in a `dict` by agent, in a `list`, or `single`."""

    def __init__(self, env: Any, seed: int) -> None:
        if isinstance(env, pettingzoo.AECEnv):
            if not getattr(env, "metadata", {}).get("is_parallelizable"):
                raise UserError(
                    "The agents of this PettingZoo environment take turns. MADDPG needs agents "
                    "that act at the same time: a parallel environment, or one that converts."
                )
            env = aec_to_parallel(env)
        for method in ("reset", "step"):
            if not callable(getattr(env, method, None)):
                raise UserError(f"{type(env).__name__} has no {method}() method. {ADAPTER}")
        self.env = env
        obs = self._reset(seed)
        self.form = self._form_of(obs)
        self.keys: list[Any] = [0]
        if self.form == "dict":
            self.keys = list(getattr(env, "possible_agents", None) or obs)
        elif self.form == "list":
            self.keys = list(range(len(obs)))
        if not self.keys:
            raise UserError(f"reset() returned {obs!r}, which holds no agent. {ADAPTER}")
        self.names = [str(key) if self.form == "dict" else f"agent_{key}" for key in self.keys]
        self.action_spaces = self._spaces("action_space")
        self.observation_spaces = self._spaces("observation_space")
        # Where all agents' actions are declared as one array, they are given as one.
        self._stacked = self.form == "list" and isinstance(self.action_spaces[0], Bounds)

    def reset(self, seed: int | None) -> list[Any]:
        return self._by_agent(self._reset(seed), "reset()")

    def step(self, actions: list[Any], present: Sequence[bool]) -> Result:
        given: Any = np.array(actions) if self._stacked else actions
        if self.form == "dict":
            given = {k: a for k, a, here in zip(self.keys, actions, present, strict=True) if here}
        result = self.env.step(actions[0] if self.form == "single" else given)
        if not isinstance(result, tuple | list) or not 3 <= len(result) <= 5:
            raise UserError(
                f"step() returned {_described(result)}. It must return observations, rewards and "
                f"done; these and info; or Gymnasium's five results. {ADAPTER}"
            )
        obs, reward, done, *rest = result
        is_flag = len(rest) == 1 and isinstance(rest[0], bool | np.bool_)  # five, less the info
        truncated = rest[0] if len(rest) == 2 or is_flag else False
        info = rest[-1] if rest and not is_flag else None
        if isinstance(info, Mapping) and info.get("TimeLimit.truncated"):  # old gym's way
            done, truncated = False, True
        return Result(
            self._by_agent(obs, "step()"),
            self._spread(reward, "reward"),
            self._spread(done, "done"),
            self._spread(truncated, "truncated"),
            info,
        )

    def _reset(self, seed: int | None) -> Any:
        parameters = inspect.signature(self.env.reset).parameters
        # Old gym's wrappers take any keyword, whether or not what they wrap does.
        inner = inspect.signature(getattr(self.env, "unwrapped", self.env).reset).parameters
        takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        if seed is not None and ("seed" in parameters or (takes_any and "seed" in inner)):
            result = self.env.reset(seed=seed)
        else:
            if seed is not None and callable(getattr(self.env, "seed", None)):
                if inspect.signature(self.env.seed).parameters:
                    self.env.seed(seed)
            result = self.env.reset()
        if result is None:
            raise UserError(f"reset() returned None, not the agents' observations. {ADAPTER}")
        return result[0] if _has_info(result) else result

    def _form_of(self, obs: Any) -> str:
        env = self.env
        space = getattr(env, "action_space", None)
        is_gym = any(base.__name__ == "Env" for base in type(env).__mro__)
        one_space = hasattr(space, "sample") and not isinstance(space, list | tuple)
        if isinstance(obs, Mapping):
            by_agent = isinstance(space, Mapping) and set(space) >= set(obs)
            has_agents = any(hasattr(env, name) for name in ("agents", "possible_agents", *COUNTS))
            return "single" if is_gym and one_space and not (by_agent or has_agents) else "dict"
        if not (isinstance(obs, list | tuple) or np.ndim(obs)):
            return "single"
        if len(obs) and all(np.isscalar(each) for each in obs):  # a plain vector
            return "list" if self._declares(len(obs)) else "single"
        return "single" if is_gym and one_space and not self._declares(len(obs)) else "list"

    def _declares(self, count: int) -> bool:
        """Whether the environment says that it has this many agents."""
        space = getattr(self.env, "action_space", None)
        if isinstance(space, Sequence) and len(space) == count:
            return True
        counts = [getattr(self.env, name, None) for name in COUNTS]
        return any(isinstance(each, int | np.integer) and each == count for each in counts)

    def _spaces(self, name: str) -> list[Any]:
        """Each agent's declared space, or None."""
        space: Any = getattr(self.env, name, None)
        if space is None:
            space = getattr(self.env, f"{name}s", None)
        if callable(space):
            takes_agent = inspect.signature(space).parameters
            return [space(key) if takes_agent else space() for key in self.keys]
        if self.form == "single":
            return [space]
        if isinstance(space, Mapping):
            for keys in (self.keys, self.names):
                if all(key in set(space) for key in keys):
                    return [space[key] for key in keys]
            if self.form == "list" and len(space) == len(self.keys):
                return list(space.values())
        elif isinstance(space, Sequence):
            if len(space) != len(self.keys):
                raise UserError(
                    f"{name} declares {len(space)} agents, but reset() returned observations "
                    f"for {len(self.keys)}."
                )
            return list(space)
        shape: tuple[int, ...] = getattr(space, "shape", None) or ()
        if self.form == "list" and len(shape) > 1 and shape[0] == len(self.keys):
            return [Bounds(*rows) for rows in zip(space.low, space.high, strict=True)]
        return [space] * len(self.keys)

    def _by_agent(self, obs: Any, method: str) -> list[Any]:
        if self.form == "single":
            return [obs]
        if self.form == "dict" and isinstance(obs, Mapping):
            for stranger in obs.keys() - set(self.keys):
                raise UserError(
                    f"{method} returned an observation for {stranger!r}, which is not among the "
                    f"agents {self.keys}. List all that can appear in possible_agents."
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
        raise UserError(
            f"step() returned {_described(values)} as {what}, but reset() returned observations "
            f"for {len(self.keys)} agent(s). Give one value for each, or one for all. {ADAPTER}"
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


def _described(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of shape {value.shape}"
    if isinstance(value, list | tuple | Mapping):
        return f"a {type(value).__name__} of {len(value)}"
    return repr(value)
