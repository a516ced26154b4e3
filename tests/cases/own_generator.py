"""It seeds its own generator in its constructor, and reset() takes no seed."""

import numpy as np
from gymnasium import spaces


class Demand:
    action_space = [spaces.Box(0, 1, (1,))] * 2

    def __init__(self, seed=42):
        self.rng = np.random.default_rng(seed)

    def reset(self):
        self.time, self.demand = 0, self.rng.random()
        return np.full((2, 1), self.demand)

    def step(self, actions):
        self.time += 1
        rewards = -np.abs(np.ravel(actions) - self.demand)
        return np.full((2, 1), self.demand), rewards, False, self.time == 10, {}
