"""Drones that compute for devices on the ground.

maddpg-tf train --env examples/offloading.py:Offloading --num-episodes 500

Each drone serves a group of devices that drifts over a field. At every step the group has a task.
The drone chooses its heading, its speed, and the share of the task that is sent up to it. The
devices compute the rest at the same time, so the task is done when the slower part is. Sending is
quick when the drone is near, and when the other drones send little. Flying costs energy.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

ALTITUDE, TOP_SPEED, DRIFT = 100.0, 20.0, 2.0  # metres, and metres per step
DRONE_POWER = 5.0  # megabits that a drone computes per second
STEPS = 200


class Offloading(ParallelEnv):
    metadata = {"name": "offloading"}

    def __init__(
        self, drones: int = 3, bandwidth: float = 1.5, field: float = 500, flying_cost: float = 0.1
    ) -> None:
        """`field` is its side in metres, and `flying_cost` is that of a step at top speed."""
        self.possible_agents = [f"drone_{i}" for i in range(drones)]
        self.count, self.bandwidth = drones, bandwidth
        self.field, self.flying_cost = field, flying_cost
        self.rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Box:
        """The way to its group (x, y), the task's size, and the devices' computing power."""
        return spaces.Box(-np.inf, np.inf, (4,))

    def action_space(self, agent: str) -> spaces.Box:
        """Heading, speed and offload ratio."""
        return spaces.Box(np.array([-np.pi, 0, 0], "f"), np.array([np.pi, TOP_SPEED, 1], "f"))

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.agents, self.time = list(self.possible_agents), 0
        self.drones, self.groups = self.rng.uniform(0, self.field, (2, self.count, 2))
        self.drift = DRIFT * direction(self.rng.uniform(-np.pi, np.pi, self.count))
        return self.next_task(), {agent: {} for agent in self.agents}

    def step(self, actions: dict) -> tuple[dict, dict, dict, dict, dict]:
        heading, speed, ratio = np.array([actions[agent] for agent in self.agents]).T
        self.drones = np.clip(self.drones + speed[:, None] * direction(heading), 0, self.field)
        self.groups = np.clip(self.groups + self.drift, 0, self.field)

        squared_distance = np.sum((self.groups - self.drones) ** 2, 1) + ALTITUDE**2
        crowding = 1 + (ratio.sum() - ratio) / 2
        rate = self.bandwidth * np.log2(1 + 5e4 / squared_distance) / crowding
        in_the_air = ratio * self.size * (1 / rate + 1 / DRONE_POWER)
        delay = np.maximum(in_the_air, (1 - ratio) * self.size / self.power)
        energy = self.flying_cost * (speed / TOP_SPEED) ** 2

        self.time += 1
        agents, is_over = self.possible_agents, self.time == STEPS
        self.agents = [] if is_over else self.agents
        return (
            self.next_task(),
            dict(zip(agents, -(delay + energy), strict=True)),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, is_over),
            {
                agent: {"delay": delay[i], "energy": energy[i], "ratio": ratio[i]}
                for i, agent in enumerate(agents)
            },
        )

    def next_task(self) -> dict:
        self.size = self.rng.uniform(0.5, 1.5, self.count)  # megabits
        self.power = self.rng.uniform(0.3, 1.5, self.count)  # megabits per second
        obs = np.column_stack([self.groups - self.drones, self.size, self.power])
        return dict(zip(self.possible_agents, obs.astype("f"), strict=True))


def direction(angle: np.ndarray) -> np.ndarray:
    return np.column_stack([np.cos(angle), np.sin(angle)])


def rule(observation: np.ndarray) -> np.ndarray:
    """Fly straight to the group and slow down near it. Offload more the nearer the drone is."""
    x, y, _, _ = observation
    distance = np.hypot(x, y)
    ratio = np.interp(distance, [0, 500], [0.7, 0.2])
    return np.array([np.arctan2(y, x), min(distance / 5, TOP_SPEED), ratio])
