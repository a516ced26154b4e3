"""The original's list-style environment around a world of objects."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

Callback = Callable[..., Any] | None


class MultiAgentEnv:
    """Declares Discrete actions and takes vectors: movement slots, then message slots."""

    def __init__(
        self,
        world: Any,
        reset_callback: Callback = None,
        reward_callback: Callback = None,
        observation_callback: Callback = None,
        info_callback: Callback = None,
        done_callback: Callback = None,
        shared_viewer: bool = True,
    ) -> None:
        self.world, self.agents = world, world.policy_agents
        self.n = len(self.agents)
        self.reset_callback, self.reward_callback = reset_callback, reward_callback
        self.observation_callback = observation_callback
        self.info_callback, self.done_callback = info_callback, done_callback
        self.shared_reward = getattr(world, "collaborative", False)
        self.force_discrete_action = getattr(world, "discrete_action", False)
        self.action_space = [self._action_space(agent) for agent in self.agents]
        self.observation_space = [
            spaces.Box(-np.inf, np.inf, (np.size(obs),), np.float64) for obs in self.reset()
        ]

    def reset(self) -> list[Any]:
        if self.reset_callback:
            self.reset_callback(self.world)
        self.agents = self.world.policy_agents
        return self._each(self.observation_callback, np.zeros(0))

    def step(self, actions: Sequence[np.ndarray]) -> tuple[list, list, list, dict[str, list]]:
        self.agents = self.world.policy_agents
        for agent, action in zip(self.agents, actions, strict=True):
            self._take(agent, np.array(action, float))
        self.world.step()
        # Agent by agent, as in the original: callbacks may change the world.
        results: list[list[Any]] = [
            [
                callback(agent, self.world) if callback else default
                for callback, default in (
                    (self.observation_callback, np.zeros(0)),
                    (self.reward_callback, 0.0),
                    (self.done_callback, False),
                    (self.info_callback, {}),
                )
            ]
            for agent in self.agents
        ]
        obs, rewards, dones, infos = map(list, zip(*results, strict=True))
        if self.shared_reward:
            rewards = [np.sum(rewards)] * self.n
        return obs, rewards, dones, {"n": infos}

    def _each(self, callback: Callback, default: Any) -> list[Any]:
        return [callback(agent, self.world) if callback else default for agent in self.agents]

    def _action_space(self, agent: Any) -> spaces.Space:
        sizes = [2 * self.world.dim_p + 1] * agent.movable + [self.world.dim_c] * (not agent.silent)
        sizes = [size for size in sizes if size] or [1]
        return spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])

    def _take(self, agent: Any, action: np.ndarray) -> None:
        agent.action.u, agent.action.c = np.zeros(self.world.dim_p), np.zeros(self.world.dim_c)
        if agent.movable:
            slots, action = np.split(action, [2 * self.world.dim_p + 1])
            if self.force_discrete_action:
                slots = np.eye(len(slots))[slots.argmax()]
            acceleration = 5.0 if agent.accel is None else agent.accel
            agent.action.u = acceleration * (slots[1::2] - slots[2::2])
        if not agent.silent and self.world.dim_c:
            agent.action.c = action
