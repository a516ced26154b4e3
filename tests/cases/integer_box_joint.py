"""Two shops order whole units. One integer Box holds both orders. A whole number pays 1."""

import numpy as np
from gymnasium import spaces


class Shops:
    n_agents = 2
    observation_space = spaces.Box(0, 1, (2, 3))
    action_space = spaces.Box(0, 9, (2, 1), dtype=np.int64)

    def reset(self):
        self.time = 0
        return np.random.rand(2, 3)

    def step(self, orders):
        self.time += 1
        whole = np.ravel(orders) % 1 == 0
        return np.random.rand(2, 3), whole.astype(float), False, self.time == 10, {}


class ShopsInAList(Shops):
    action_space = [spaces.Box(0, 9, (1,), dtype=np.int64)] * 2
