"""The built-in scenarios for other people's learners, through PettingZoo's parallel API."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import pettingzoo
import tensorflow as tf
from gymnasium import spaces

from maddpg_tf.envs.tensor import TensorEnv, built_in
from maddpg_tf.errors import UserError, unknown
from maddpg_tf.particles.drawing import Painter
from maddpg_tf.particles.world import World
from maddpg_tf.system.compiling import Compiled


class ParticleEnv(pettingzoo.ParallelEnv):
    """Actions are the original's vectors: five movement slots, then the message slots."""

    def __init__(self, name: str, env: TensorEnv, render_mode: str | None) -> None:
        self.metadata = {"name": name, "render_modes": ["rgb_array"]}
        if render_mode not in (None, "rgb_array"):
            raise unknown("render_mode", render_mode, ["rgb_array"])
        self.render_mode, self._env = render_mode, env
        self.possible_agents = [agent.name for agent in env.agents]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent.name: spaces.Box(-np.inf, np.inf, (agent.observation_size,))
            for agent in env.agents
        }
        self.action_spaces = {
            agent.name: spaces.Box(0.0, 1.0, (agent.action_size,)) for agent in env.agents
        }
        size = sum(agent.observation_size for agent in env.agents)
        self.state_space = spaces.Box(-np.inf, np.inf, (size,))
        self._rng = np.random.default_rng()
        self._step = Compiled(self._advance)

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, dict]]:
        """`options` may give `positions` [entities, 2], and `goals` as landmark indices."""
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        scenario, options = self._env.scenario, options or {}
        key = tf.constant(self._rng.integers(2**31, size=2, dtype=np.int32))
        world = World(*(x.numpy() for x in scenario.reset(key, 1)))
        for option, field in (("positions", "position"), ("goals", "goals")):
            if options.get(option) is not None:
                drawn = getattr(world, field)
                given = _checked(options[option], drawn.shape[1:], option)
                world = world._replace(**{field: given.astype(drawn.dtype)[None]})
        if not np.all((world.goals >= 0) & (world.goals < len(scenario.landmarks))):
            raise UserError(f"goals must be landmark indices below {len(scenario.landmarks)}.")
        self._world, self._age, self.agents = world, 0, list(self.possible_agents)
        self._obs = self._env.observe(World(*map(tf.constant, world))).numpy()
        return self._observations(), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise UserError("No episode is under way. Call reset() first.")
        given = [
            _checked(actions.get(agent.name), (agent.action_size,), f"{agent.name}'s action")[None]
            for agent in self._env.agents
        ]
        result = self._step(*self._world, self._env.pad_actions(given))
        self._world, self._obs, reward = tf.nest.map_structure(lambda x: x.numpy(), result)
        self._age += 1
        names, cut = self.possible_agents, self._age >= self._env.episode_limit
        self.agents = [] if cut else self.agents
        return (
            self._observations(),
            dict(zip(names, reward[0].tolist(), strict=True)),
            dict.fromkeys(names, False),
            dict.fromkeys(names, cut),
            {name: {} for name in names},
        )

    def state(self) -> np.ndarray:
        return np.concatenate(list(self._observations().values()))

    def render(self) -> np.ndarray:
        position, _, message, goals = (x[0] for x in self._world)
        return self._painter.frame(position, message, goals, f"step {self._age}")

    @functools.cached_property
    def _painter(self) -> Painter:
        return Painter.of(self._env.scenario)

    def _advance(self, *tensors: tf.Tensor) -> tuple[World, tf.Tensor, tf.Tensor]:
        world = self._env.move(World(*tensors[:-1]), tensors[-1])
        return world, self._env.observe(world), self._env.reward(world)

    def _observations(self) -> dict[str, np.ndarray]:
        pairs = zip(self._env.agents, self._obs[0], strict=True)
        return {agent.name: obs[: agent.observation_size].copy() for agent, obs in pairs}


def _checked(values: Any, shape: tuple[int, ...], what: str) -> np.ndarray:
    array = np.asarray(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise UserError(f"{what} must be finite numbers of shape {shape}, not {values!r:.200}.")
    return array


def parallel_env(
    scenario: str, *, max_episode_len: int = 25, render_mode: str | None = None, **options: Any
) -> pettingzoo.ParallelEnv:
    """A built-in scenario as a PettingZoo parallel environment. `options` are the scenario's."""
    if max_episode_len < 1:
        raise UserError(f"max_episode_len must be 1 or more, not {max_episode_len}.")
    env = TensorEnv(built_in(scenario, options), max_episode_len)
    return ParticleEnv(scenario, env, render_mode)
