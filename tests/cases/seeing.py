"""Small tasks whose observations hold a picture or a set. Each step is a puzzle of its own."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Puzzles(ParallelEnv):
    metadata, length = {"name": "puzzles"}, 10

    def __init__(self, num_agents=2):
        self.possible_agents = [f"agent_{i}" for i in range(num_agents)]

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.acts

    def reset(self, seed=None, options=None):
        if seed is not None:
            self.rng = np.random.default_rng(seed)
        self.time, self.agents = 0, list(self.possible_agents)
        return self.posed(), {agent: {} for agent in self.agents}

    def step(self, actions):
        rewards = {agent: self.paid(actions[agent], self.answers[agent]) for agent in actions}
        self.time += 1
        over = dict.fromkeys(actions, self.time == self.length)
        self.agents = [agent for agent in actions if not over[agent]]
        return self.posed(), rewards, over, dict.fromkeys(actions, False), {}

    def posed(self):
        puzzles = {agent: self.puzzle() for agent in self.possible_agents}
        self.answers = {agent: answer for agent, (_, answer) in puzzles.items()}
        return {agent: obs for agent, (obs, _) in puzzles.items()}


class Beacons(Puzzles):
    """A red and a green square lie on a noisy picture. Name the quarter with the wanted one."""

    acts = spaces.Discrete(4)

    def __init__(self, num_agents=2, side=12):
        super().__init__(num_agents)
        self.side = side
        picture = spaces.Box(0, 255, (side, side, 3), np.uint8)
        mask = spaces.MultiBinary(4)
        self.seen = spaces.Dict(a_colour=spaces.Discrete(2), action_mask=mask, camera=picture)

    def puzzle(self):
        picture = self.rng.integers(100, size=(self.side, self.side, 3), dtype=np.uint8)
        half, size = self.side // 2, self.side // 6
        quarters, colour = self.rng.integers(4, size=2), self.rng.integers(2)
        for channel, quarter in enumerate(quarters):
            y, x = np.multiply(divmod(quarter, 2), half) + self.rng.integers(
                half - size + 1, size=2
            )
            picture[y : y + size, x : x + size, channel] = 255
        obs = {"a_colour": colour, "action_mask": np.ones(4, np.int8), "camera": picture}
        return obs, quarters[colour]

    def paid(self, action, answer):
        return float(action == answer)


class Offers(Puzzles):
    """Rows have a price, in large units, and a place. Point to the place of the highest price.

    With `rows`, there are always so many. Without, the space is a Sequence of up to 6.
    """

    acts = spaces.Box(-1, 1, (1,))

    def __init__(self, num_agents=2, rows=None):
        super().__init__(num_agents)
        self.rows, row = rows, spaces.Box(-np.inf, np.inf, (2,))
        offers = spaces.Box(-np.inf, np.inf, (rows, 2)) if rows else spaces.Sequence(row)
        self.seen = spaces.Dict(offers=offers, time=spaces.Box(0, self.length, (1,)))

    def puzzle(self):
        rows = self.rng.uniform([5000, -1], [6000, 1], (self.rows or self.rng.integers(7), 2))
        obs = {"offers": rows if self.rows else tuple(rows), "time": np.array([self.time], float)}
        return obs, rows[rows[:, 0].argmax(), 1] if len(rows) else 0.0

    def paid(self, action, answer):
        return -(float(action[0] - answer) ** 2)
