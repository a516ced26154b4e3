"""SMAC's interface, with a tuple as `info` and the time limit only in get_env_info()."""

import numpy as np


class Fleet:
    def __init__(self, plain=False):
        self.plain = plain

    def get_env_info(self):
        return {"n_agents": 2, "n_actions": 3, "obs_shape": 2, "episode_limit": 20}

    def get_obs(self):
        return list(np.random.rand(2, 2))

    def reset(self):
        pass

    def step(self, actions):
        return float(sum(actions)), False, {} if self.plain else (0.5, 0.25)
