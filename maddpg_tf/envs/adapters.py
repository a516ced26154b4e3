"""Environments with interfaces of their own, given the usual reset() and step()."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo
from gymnasium import Wrapper, spaces
from pettingzoo.utils.conversions import aec_to_parallel


def adapted(env: Any) -> Any:
    if isinstance(env, pettingzoo.AECEnv):
        simultaneous = getattr(env, "metadata", {}).get("is_parallelizable")
        return aec_to_parallel(env) if simultaneous else Turns(env)
    _expose_underscored(getattr(env, "unwrapped", env))
    has_getters = all(callable(getattr(env, name, None)) for name in ("get_obs", "get_env_info"))
    return Getters(env) if has_getters and not isinstance(env, pettingzoo.ParallelEnv) else env


def attribute(env: Any, name: str) -> Any:
    """The outermost of that name, or None. Gymnasium's wrappers do not pass attributes on."""
    while (found := getattr(env, name, None)) is None and isinstance(env, Wrapper):
        env = env.env
    return found


def reset_with(env: Any, seed: int | None) -> Any:
    """Calls reset(), and gives the seed in whichever way the environment takes one."""
    if seed is None:
        return env.reset()
    parameters = inspect.signature(env.reset).parameters
    # Old gym's wrappers take any keyword, whether or not what they wrap does.
    inner = inspect.signature(getattr(env, "unwrapped", env).reset).parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if "seed" in parameters or (takes_any and "seed" in inner):
        return env.reset(seed=seed)
    if callable(getattr(env, "seed", None)) and inspect.signature(env.seed).parameters:
        env.seed(seed)
    return env.reset()


class Turns:
    """A PettingZoo game in which one agent moves at each step, and all see the outcome."""

    def __init__(self, env: pettingzoo.AECEnv) -> None:
        self.env = env
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self.possible_agents = getattr(env, "possible_agents", None)

    @property
    def turn(self) -> Any:
        return self.env.agent_selection

    def reset(self, seed: int | None = None) -> tuple[dict, dict]:
        reset_with(self.env, seed)
        return {agent: self.env.observe(agent) for agent in self.env.agents}, dict(self.env.infos)

    def step(self, actions: Mapping[Any, Any]) -> tuple[dict, ...]:
        env = self.env
        env.step(actions[self.turn])
        rewards, infos = dict(env.rewards), dict(env.infos)
        terminated, truncated = dict(env.terminations), dict(env.truncations)
        done = [agent for agent in env.agents if terminated[agent] or truncated[agent]]
        obs = {agent: env.observe(agent) for agent in done}
        while env.agents and self.turn in done:  # PettingZoo retires an agent by an empty move
            env.step(None)
        # Only now is it known whose turn it is, which masks depend on.
        obs |= {agent: env.observe(agent) for agent in env.agents if agent not in done}
        return obs, rewards, terminated, truncated, infos | env.infos


class Getters:
    """SMAC's interface: step() returns reward, done and info, and the rest is asked for."""

    discrete_action_input = True

    def __init__(self, env: Any) -> None:
        self.env, facts = env, env.get_env_info()
        self.n_agents = facts.get("n_agents")
        self.observation_space = getattr(env, "observation_space", None)
        self.action_space = getattr(env, "action_space", None)
        if self.action_space is None and "n_actions" in facts and self.n_agents:
            self.action_space = [spaces.Discrete(facts["n_actions"])] * self.n_agents

    def reset(self, seed: int | None = None) -> list[Any]:
        reset_with(self.env, seed)
        return list(self.env.get_obs())

    def step(self, actions: Any) -> Any:
        result = self.env.step(actions)
        if not (isinstance(result, tuple) and len(result) == 3 and isinstance(result[2], Mapping)):
            return result  # later versions return Gymnasium's five results
        reward, done, info = result
        cut = bool(np.any(info.get("episode_limit")))
        return list(self.env.get_obs()), reward, False if cut else done, cut, info


def _expose_underscored(env: Any) -> None:
    """Early gym had environments define _reset and _step, which its base class called."""
    if not all(callable(getattr(env, name, None)) for name in ("_reset", "_step")):
        return
    for name in ("reset", "step", "render", "close", "seed"):
        public, private = getattr(env, name, None), getattr(env, f"_{name}", None)
        inherited = getattr(public, "__module__", None) in ("gym.core", "gymnasium.core")
        if callable(private) and (public is None or inherited):
            setattr(env, name, private)
