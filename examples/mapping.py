"""Drones uncover a grid. An environment with only reset() and step(), as many are written.

maddpg-tf train --env examples/mapping.py:Mapping --action-size 2 --num-episodes 3000
"""

import numpy as np

SIGHT = 2  # cells that a drone sees in each direction


class Mapping:
    def __init__(self, drones: int = 3, size: int = 10, steps: int = 25) -> None:
        self.drones, self.size, self.steps = drones, size, steps

    def reset(self) -> list[np.ndarray]:
        self.position = np.random.uniform(0, self.size, (self.drones, 2))
        self.hidden = np.ones((self.size, self.size))
        self.time = 0
        self.uncover()
        return self.observe()

    def step(self, actions: list[np.ndarray]) -> tuple:
        """An action is a move of up to one cell along each axis. A new cell earns its drone 1."""
        self.position = np.clip(self.position + np.array(actions), 0, self.size - 1e-6)
        self.time += 1
        rewards = self.uncover()
        info = {"coverage": 1 - self.hidden.mean()}
        return self.observe(), rewards, False, self.time == self.steps, info

    def uncover(self) -> list[float]:
        found = []
        for x, y in self.position.astype(int):
            found.append(self.hidden[x, y])
            self.hidden[x, y] = 0
        return found

    def observe(self) -> list[np.ndarray]:
        """Each drone's position, its place within its cell, and the hidden cells around it."""
        padded, width = np.pad(self.hidden, SIGHT), 2 * SIGHT + 1
        return [
            np.concatenate([own, own % 1, padded[x : x + width, y : y + width].ravel()])
            for own, (x, y) in zip(self.position, self.position.astype(int), strict=True)
        ]

    def render(self) -> np.ndarray:
        image = np.where(self.hidden[..., None] > 0, (60, 60, 70), (235, 235, 225))
        image[tuple(self.position.astype(int).T)] = (215, 75, 65)
        return image.astype(np.uint8)
