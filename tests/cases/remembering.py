"""More tasks that need a memory. They are scored as those of over_time.py are."""

import numpy as np
from gymnasium import spaces
from over_time import Recall, Task, box


class LongRecall(Recall):
    """Recall over 40 steps, without a clock. Only the last step is marked."""

    length = 40

    def observe(self):
        is_last = np.full(2, self.time == self.length - 1)
        return np.c_[np.eye(3)[self.sign] * (self.time == 0), is_last]

    def advance(self, named):
        return 1.0 * (named == self.sign) * (self.time == self.length - 1)


class Signposts(Task):
    """Three agents each see a sign now and then, 15 steps apart on average, and earn by naming
    their latest. An episode is much longer than any window that an LSTM learns from."""

    possible_agents, length = ["a", "b", "c"], 500
    seen, acts = box(3), spaces.Discrete(3)

    def begin(self):
        self.sign, self.shown = self.rng.integers(3, size=3), np.ones(3, bool)

    def observe(self):
        return np.eye(3)[self.sign] * self.shown[:, None]

    def advance(self, named):
        earned, self.shown = 1.0 * (named == self.sign), self.rng.random(3) < 1 / 15
        self.sign = np.where(self.shown, self.rng.integers(3, size=3), self.sign)
        return earned

    def best(self):
        return self.sign

    def naive(self):
        return self.sign * self.shown
