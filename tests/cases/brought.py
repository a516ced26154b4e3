"""The shapes that people's own code comes in, each cut down to what goes wrong.

maddpg-tf train --scenario brought.py --num-episodes 20
maddpg-tf train --env brought.py:Clock --action-size 1 --num-episodes 20
"""

import numpy as np
from gymnasium.spaces import Box
from multiagent.core import Agent, World
from multiagent.environment import MultiAgentEnv


class Scenario:
    """Its rules are in post_step, its metrics in info, and its size in the constructor.

    An agent's return is 300.
    """

    def __init__(self, team=2):
        self.team = team

    def make_world(self):
        world = World()
        world.agents = [Agent() for _ in range(self.team)]
        for agent in world.agents:
            agent.silent = True
        self.reset_world(world)
        return world

    def reset_world(self, world):
        world.ticks = 0
        for agent in world.agents:
            agent.state.p_pos, agent.state.p_vel = np.random.rand(2), np.zeros(2)

    def post_step(self, world):
        world.ticks += 1

    def observation(self, agent, world):
        return agent.state.p_pos

    def reward(self, agent, world):
        return float(world.ticks)

    def info(self, agent, world):
        return {"ticks": world.ticks}


class Thrust(MultiAgentEnv):
    """The usual way to give the original continuous actions."""

    def __init__(self):
        scenario = Scenario()
        super().__init__(
            scenario.make_world(), scenario.reset_world, scenario.reward, scenario.observation
        )
        self.discrete_action_space = False
        self.action_space = [Box(-1, 1, (2,))] * self.n
        self._reset_render()


class Clock:
    """`done` only ever means step 60."""

    def reset(self):
        self.time = 0
        return [[0.0], [0.0]]

    def step(self, actions):
        self.time += 1
        return [[1.0], [1.0]], [-1, -1], self.time == 60


class Six(Clock):
    """Three more flags after `done`."""

    def step(self, actions):
        return *super().step(actions), False, False, False


class Getter:
    """SMAC's interface."""

    def reset(self):
        self.time = 0

    def get_obs(self):
        return [[0.0], [0.0]]

    def get_state(self):
        return [self.time / 10]

    def get_avail_actions(self):
        return [[1, 1, 0], [0, 1, 1]]

    def get_env_info(self):
        return {
            "n_agents": 2,
            "n_actions": 3,
            "obs_shape": 1,
            "state_shape": 1,
            "episode_limit": 10,
        }

    def step(self, actions):
        self.time += 1
        return float(sum(actions)), self.time == 10, {"episode_limit": self.time == 10}
