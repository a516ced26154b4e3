"""A task whose every figure can be worked out by hand, with days that reset() can be asked for."""

import numpy as np
from gymnasium import spaces


class Days:
    """For three hours, two houses each buy 0 to 1 units at a price of `tariff` times the day."""

    action_space = [spaces.Box(0, 1, (1,))] * 2

    def __init__(self, tariff=1):
        self.tariff, self.asked = tariff, 0

    def reset(self, seed=None, options=None):
        self.day, self.hour = (options or {}).get("day", 100), 0
        return np.full((2, 1), self.day)

    def step(self, actions):
        self.hour += 1
        bill = self.tariff * self.day * np.ravel(actions)
        info = {"bill": bill, "day": self.day, "houses": 2}
        return np.full((2, 1), self.day), -bill, self.hour == 3, info


class NoOptions(Days):
    def reset(self):
        return super().reset()


class Fined(Days):
    def step(self, actions):
        """Only day 2 has a fine, of 1 an hour. The other days do not mention it."""
        *results, info = super().step(actions)
        return *results, info | ({"fine": 1} if self.day == 2 else {})


def half(observation):
    return [0.5]


def by_the_hour(env):
    """The first house buys 0, 0.5 and 1, and the second nothing."""
    env.asked += 1
    assert env.asked % 3 == (env.hour + 1) % 3, "a team's rule is asked once a step"
    return [[env.hour / 2], [0]]
