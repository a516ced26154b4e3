"""The original's list-style environment around a world of objects.

Subclasses set its switches and override its private methods, so those have the original's names.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from maddpg_tf.errors import UserError

Callback = Callable[..., Any] | None


class MultiAgentEnv:
    """Declares Discrete actions and takes vectors: movement slots, then message slots."""

    discrete_action_space = True  # otherwise, movement is a force with one number per axis
    discrete_action_input = False  # otherwise, each part of an action is an integer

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
        self.n, self.time = len(self.agents), 0
        self.reset_callback, self.reward_callback = reset_callback, reward_callback
        self.observation_callback = observation_callback
        self.info_callback, self.done_callback = info_callback, done_callback
        self.shared_viewer, self.viewers = shared_viewer, [None]
        self.shared_reward = getattr(world, "collaborative", False)
        self.force_discrete_action = getattr(world, "discrete_action", False)
        self.action_space = [self._action_space(agent) for agent in self.agents]
        self.observation_space = [
            spaces.Box(-np.inf, np.inf, (np.size(obs),), np.float64)
            for obs in MultiAgentEnv.reset(self)  # a subclass is not ready for its own yet
        ]

    def reset(self) -> list[Any]:
        if self.reset_callback:
            self.reset_callback(self.world)
        self.agents = self.world.policy_agents
        return [self._get_obs(agent) for agent in self.agents]

    def step(self, actions: Sequence[Any]) -> tuple[list, list, list, dict[str, list]]:
        self.agents = self.world.policy_agents
        for action, agent, space in zip(actions, self.agents, self.action_space, strict=True):
            self._set_action(action, agent, space)
        self.world.step()
        # Agent by agent, as in the original: callbacks may change the world.
        getters = (self._get_obs, self._get_reward, self._get_done, self._get_info)
        results = [[get(agent) for get in getters] for agent in self.agents]
        obs, rewards, dones, infos = map(list, zip(*results, strict=True))
        if self.shared_reward:
            rewards = [np.sum(rewards)] * self.n
        return obs, rewards, dones, {"n": infos}

    def _get_obs(self, agent: Any) -> Any:
        return self._call(self.observation_callback, agent, np.zeros(0))

    def _get_reward(self, agent: Any) -> Any:
        return self._call(self.reward_callback, agent, 0.0)

    def _get_done(self, agent: Any) -> Any:
        return self._call(self.done_callback, agent, False)

    def _get_info(self, agent: Any) -> Any:
        return self._call(self.info_callback, agent, {})

    def _reset_render(self) -> None:
        """Our pictures keep nothing between frames."""

    def _call(self, callback: Callback, agent: Any, default: Any) -> Any:
        return callback(agent, self.world) if callback else default

    def _sizes(self, agent: Any) -> tuple[int, int]:
        """Of its movement and of its message, as vectors."""
        axes = self.world.dim_p
        movement = 2 * axes + 1 if self.discrete_action_space else axes
        return movement if agent.movable else 0, 0 if agent.silent else self.world.dim_c

    def _action_space(self, agent: Any) -> spaces.Space:
        sizes = [size for size in self._sizes(agent) if size] or [1]
        return spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])

    def _set_action(self, action: Any, agent: Any, action_space: Any, time: Any = None) -> None:
        sizes = self._sizes(agent)
        action = np.hstack(action if isinstance(action, tuple) else [action])
        if self.discrete_action_input and any(sizes):
            pairs = zip(filter(None, sizes), action, strict=True)
            action = np.concatenate([np.eye(size)[int(chosen)] for size, chosen in pairs])
        if len(action) != sum(sizes) and any(sizes):
            raise UserError(
                f"MultiAgentEnv got an action of {len(action)} numbers, and takes {sum(sizes)}. "
                "For a force per axis, set its discrete_action_space to False."
            )
        movement, message = np.split(action.astype(float), [sizes[0]])
        agent.action.u, agent.action.c = np.zeros(self.world.dim_p), np.zeros(self.world.dim_c)
        if agent.movable:
            acceleration = 5.0 if agent.accel is None else agent.accel
            agent.action.u = acceleration * self._direction(movement)
        if sizes[1]:
            agent.action.c = message

    def _direction(self, movement: np.ndarray) -> np.ndarray:
        if self.force_discrete_action:
            movement = np.eye(len(movement))[movement.argmax()]
        if not self.discrete_action_space:
            return movement
        direction = movement[1::2] - movement[2::2]
        return -direction if self.discrete_action_input else direction  # the original's signs
