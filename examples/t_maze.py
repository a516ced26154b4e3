"""A maze that needs memory, after the T-maze of Bakker (2001).

maddpg-tf train --algorithm a3c --env examples/t_maze.py:TMaze --lstm --num-steps 30000

A sign at the start says which way to turn at the far end of a corridor, and the agent sees only
its own cell. The right turn earns 1 and the wrong one -1, so without memory the best mean is 0.
"""

import gymnasium
import numpy as np

UP, DOWN, FORWARD = range(3)


class TMaze(gymnasium.Env):
    action_space = gymnasium.spaces.Discrete(3)
    observation_space = gymnasium.spaces.Box(0, 1, (4,))  # sign up, sign down, corridor, junction

    def __init__(self, length: int = 5) -> None:
        self.length = length

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        self.sign, self.place, self.age = self.np_random.choice([UP, DOWN]), 0, 0
        return self.observe(), {}

    def step(self, action: int) -> tuple:
        turned = self.place == self.length and action != FORWARD
        reward = (1.0 if action == self.sign else -1.0) if turned else -0.02 * (action != FORWARD)
        self.place = min(self.place + (action == FORWARD), self.length)
        self.age += 1
        return self.observe(), reward, turned, self.age >= 10 * self.length, {}

    def observe(self) -> np.ndarray:
        seen = self.sign if self.place == 0 else 2 if self.place < self.length else 3
        return np.eye(4, dtype=np.float32)[seen]
