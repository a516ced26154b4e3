"""Small PettingZoo tasks whose best return is known. Each stands for something that users report.

    maddpg-tf train --env known_best.py:Dial --num-episodes 1000

Returns are one agent's, over an episode of 20 steps, played greedily.
"""

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv


def box(size, low=-1.0, high=1.0):
    return spaces.Box(low, high, (size,), np.float32)


class Task(ParallelEnv):
    """Each step draws a fresh cue, so the best action can be worked out by hand."""

    metadata = {"name": "known_best"}
    possible_agents = ["a", "b"]
    seen, acts = box(1), box(1)

    def observation_space(self, agent):
        return self.seen

    def action_space(self, agent):
        return self.acts

    def reset(self, seed=None, options=None):
        if seed is not None or not hasattr(self, "rng"):
            self.rng = np.random.default_rng(seed)
        self.time = 0
        self.agents = self.playing()
        self.draw()
        return {a: self.observe(a) for a in self.agents}, {a: {} for a in self.agents}

    def step(self, actions):
        rewards = self.rewards(actions)
        self.time += 1
        self.draw()
        agents, over = self.playing(), self.time == 20
        self.agents = [] if over else agents
        return (
            {a: self.observe(a) for a in agents},
            {a: float(rewards.get(a, 0.0)) for a in agents},
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, over),
            {a: {} for a in agents},
        )

    def playing(self):
        return list(self.possible_agents)

    def draw(self):
        self.cue = {a: self.rng.uniform(-1, 1, 1).astype(np.float32) for a in self.possible_agents}

    def observe(self, agent):
        return self.cue[agent]

    def rewards(self, actions):
        return {a: -((act[0] - 0.5 * np.sign(self.cue[a][0])) ** 2) for a, act in actions.items()}


class Dial(Task):
    """The best action is ±0.5, inside its range, as a power is. Best 0; idle -5."""


class Ratio(Task):
    """The best action varies smoothly in [0.2, 0.8] of [0, 1]. Best 0; always 0.5 gives -6."""

    acts = box(1, 0.0, 1.0)

    def rewards(self, actions):
        return {a: -10 * (act[0] - 0.5 - 0.3 * self.cue[a][0]) ** 2 for a, act in actions.items()}


class Hybrid(Task):
    """Choose a channel and a power. Best 0."""

    acts = spaces.Tuple([spaces.Discrete(2), box(1)])

    def rewards(self, actions):
        return {
            a: -float(channel != (self.cue[a][0] > 0)) - (power[0] - 0.5 * self.cue[a][0]) ** 2
            for a, (channel, power) in actions.items()
        }


class Masked(Task):
    """Action k pays k. Only some are legal at each step, and an illegal one raises. Best 61.3."""

    seen = spaces.Dict({"observation": box(1), "action_mask": spaces.MultiBinary(5)})
    acts = spaces.Discrete(5)

    def draw(self):
        super().draw()
        self.legal = {a: np.int8([1, *self.rng.integers(0, 2, 4)]) for a in self.possible_agents}

    def observe(self, agent):
        return {"observation": self.cue[agent], "action_mask": self.legal[agent]}

    def rewards(self, actions):
        for a, act in actions.items():
            if not self.legal[a][act]:
                raise ValueError(f"{a} took {act}, which its mask forbids")
        return dict(actions)


class Opposite(Task):
    """Twins that see the same must act oppositely, with --share-parameters. Best 0; alike -5."""

    def observe(self, agent):
        return self.cue["a"]

    def rewards(self, actions):
        return {a: -((act[0] - (0.5 if a == "a" else -0.5)) ** 2) for a, act in actions.items()}


class Late(Task):
    """The second agent joins at step 10, and observations lie far from 0. Best 0."""

    seen = box(1, 999.0, 1001.0)

    def playing(self):
        return ["a", "b"] if self.time >= 10 else ["a"]

    def observe(self, agent):
        return 1000 + self.cue[agent]


class Hidden(Task):
    """A large term of the reward shows only in state(), so a critic without it is blind.

    The term averages 0 and no action changes it. Best 0; judge by `error` in info.
    """

    state_space = box(1)

    def draw(self):
        super().draw()
        self.weather = self.rng.uniform(-1, 1, 1).astype(np.float32)

    def state(self):
        return self.weather

    def rewards(self, actions):
        self.costs = super().rewards(actions)
        return {a: cost + 30 * self.weather[0] for a, cost in self.costs.items()}

    def step(self, actions):
        *results, _ = super().step(actions)
        return *results, {a: {"error": -float(cost)} for a, cost in self.costs.items()}


class Ranges:
    """No spaces, and each agent has its own size and range: [0, 90] and [-0.1, 0.1]². Best 0."""

    def reset(self):
        self.time = 0
        return [np.zeros(1), np.zeros(1)]

    def step(self, actions):
        (angle,), (x, y) = actions
        self.time += 1
        rewards = [-(((angle - 30) / 45) ** 2), -100 * ((x - 0.05) ** 2 + (y + 0.02) ** 2)]
        return [np.full(1, self.time / 20)] * 2, rewards, self.time == 20, {}
