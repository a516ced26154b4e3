"""A moves, then b moves and the game ends. Only then is a paid, ten times its choice of 0 or 1."""

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv


class Late(AECEnv):
    metadata, possible_agents, render_mode = {"name": "late"}, ["a", "b"], None

    def observation_space(self, agent):
        return spaces.Box(0, 1, (1,))

    def action_space(self, agent):
        return spaces.Discrete(2)

    def observe(self, agent):
        return np.float32([self.choice])

    def each(self, value):
        return dict.fromkeys(self.agents, value)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.choice = ["a", "b"], "a", 0.5
        self.rewards, self._cumulative_rewards, self.infos = (
            self.each(0),
            self.each(0),
            self.each({}),
        )
        self.terminations, self.truncations = self.each(False), self.each(False)

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self._clear_rewards()
        if self.agent_selection == "a":
            self.choice, self.agent_selection = action, "b"
        else:
            self.rewards["a"], self.terminations, self.agent_selection = (
                10.0 * self.choice,
                self.each(True),
                "a",
            )
        self._accumulate_rewards()
