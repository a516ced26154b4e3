"""The interface of HARL and marlbenchmark/on-policy."""

import numpy as np
from gymnasium import spaces


class Team:
    def __init__(self, count=2):
        self.n_agents = count
        self.observation_space = [spaces.Box(0, 1, (4,))] * count
        self.share_observation_space = [spaces.Box(0, 1, (6,))] * count
        self.action_space = [spaces.Discrete(3)] * count

    def look(self):
        n = self.n_agents
        return list(np.random.rand(n, 4)), [np.random.rand(6)] * n, [[1, 1, 0]] * n

    def reset(self):
        self.time = 0
        return self.look()

    def step(self, actions):
        self.time += 1
        (obs, states, legal), n = self.look(), self.n_agents
        return obs, states, [[1.0]] * n, [self.time == 5] * n, [{}] * n, legal
