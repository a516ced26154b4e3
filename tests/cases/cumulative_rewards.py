"""A turn-based game that books a bonus of 10 straight into what last() returns."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Bonus(AECEnv):
    metadata = {}
    possible_agents = ["first", "second"]

    def observation_space(self, agent):
        return spaces.Box(0, 8, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return np.float32([self.moves])

    def each(self, value):
        return dict.fromkeys(self.agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.moves, self.agent_selection = list(self.possible_agents), 0, "first"
        self.rewards, self._cumulative_rewards = self.each(0), self.each(0)
        self.terminations, self.truncations = self.each(False), self.each(False)
        self.infos = self.each({})

    def step(self, action):
        mover = self.agent_selection
        if self.truncations[mover]:
            return self._was_dead_step(action)
        self._cumulative_rewards[mover] = 0
        self.rewards = self.each(0) | {mover: float(action)}
        self._accumulate_rewards()
        self.moves += 1
        if self.moves == 8:
            self.truncations = self.each(True)
            for agent in self.agents:
                self._cumulative_rewards[agent] += 10
        self.agent_selection = self.agents[self.moves % 2]
