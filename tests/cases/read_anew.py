"""Environments that are read otherwise today than when the runs in data/readings were saved."""

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete


class Weights:
    """It was given vectors, since it does not crash on them, and its mask was not asked for."""

    action_space = [Discrete(3)] * 2

    def reset(self):
        self.time = 0
        return [np.zeros(2), np.ones(2)]

    def get_action_mask(self):
        return [1, 1, 0]

    def step(self, actions):
        self.time += 1
        return np.random.rand(2, 2), list(map(np.size, actions)), False, self.time == 5, {}


class Cells(gymnasium.Env):
    """It was one agent, and its episodes went on past their declared limit."""

    n_agents, episode_limit = 3, 2
    observation_space, action_space = Box(0, 1, (6,)), Box(0, 1, (3,))

    def reset(self, seed=None, options=None):
        self.time = 0
        return np.zeros(6), {}

    def step(self, action):
        self.time += 1
        return np.random.rand(6), float(np.size(action)), False, self.time == 5, {}


class Rows(Cells):
    """Under --action-space legacy, each of its agents had the whole action space."""

    observation_space, action_space = Box(0, 1, (3, 2)), MultiDiscrete([2, 2, 2])

    def reset(self, seed=None, options=None):
        return super().reset()[0].reshape(3, 2), {}

    def step(self, action):
        obs, *rest = super().step(action)
        return obs.reshape(3, 2), *rest
