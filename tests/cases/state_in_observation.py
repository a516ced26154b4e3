"""Each observation is a dict of "obs" and of a "state" for the critics, as in MARLlib."""

import numpy as np
from gymnasium import spaces

NAMES = ("left", "right")


class Guess:
    observation_space = spaces.Dict(obs=spaces.Box(0, 1, (2,)), state=spaces.Box(0, 1, (1,)))
    action_space = spaces.Discrete(2)

    def get_env_info(self):
        return {"num_agents": 2, "episode_limit": 10, "global_state_flag": True}

    def reset(self):
        self.time = 0
        return self.toss()

    def toss(self):
        self.coin = np.random.randint(2)
        return {k: {"obs": np.random.rand(2), "state": np.array([self.coin])} for k in NAMES}

    def step(self, guesses):
        self.time += 1
        rewards = {k: float(guesses[k] == self.coin) for k in NAMES}
        return self.toss(), rewards, {"__all__": self.time == 10}, {}
