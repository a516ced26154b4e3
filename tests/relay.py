"""A small environment of two teams with dict observations and actions, and rules for it."""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


class Relay(ParallelEnv):
    """Each agent should repeat its target. Choice 2 ends the episode early, and 3 is illegal."""

    def __init__(self, runners=2, adversary=False):
        names = [f"runner_{i}" for i in range(runners)]
        self.possible_agents = ["adversary", *names] if adversary else names

    def observation_space(self, agent):
        return spaces.Dict({name: spaces.Box(-np.inf, np.inf, ()) for name in ("target", "time")})

    def action_space(self, agent):
        return spaces.Dict({"amount": spaces.Box(0, 10, (1,)), "mode": spaces.Discrete(3, start=1)})

    def reset(self, seed=None, options=None):
        self.rng = np.random.default_rng(seed) if seed is not None else self.rng
        self.agents, self.time = list(self.possible_agents), 0
        return self.observe()

    def observe(self):
        self.target = {agent: self.rng.uniform(0, 10) for agent in self.possible_agents}
        obs = {k: {"target": x, "time": self.time} for k, x in self.target.items()}
        return obs, {agent: {"action_mask": np.array([1, 1, 0])} for agent in obs}

    def step(self, actions):
        assert all(action["mode"] in (1, 2) for action in actions.values())
        miss = {k: abs(action["amount"][0] - self.target[k]) for k, action in actions.items()}
        self.time += 1
        ended = self.time == 4 or all(action["mode"] == 2 for action in actions.values())
        obs, info = self.observe()
        info = {agent: info[agent] | {"miss": miss[agent]} for agent in info}
        done, cut = dict.fromkeys(obs, ended), dict.fromkeys(obs, False)
        return obs, {agent: -x for agent, x in miss.items()}, done, cut, info


def exact(observation):
    return {"mode": 1, "amount": [observation["target"]]}


def hasty(observation, agent):
    return {"mode": 2, "amount": observation["target"] if agent == "runner_0" else 0}


def eastwards(observation):
    """For a particle."""
    return [0, 1, 0, 0, 0]
