"""Lagrange multipliers, which hold metrics to their limits.

Agents learn the reward less λ times each cost. A limit's multiplier λ rises while the limit is
broken and falls while it is kept. It is the greedy policy that has to keep it, so some episodes are
played without noise. Only those move λ, and the logs leave them out.
"""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from maddpg_tf.config.constraints import Constraint
from maddpg_tf.core.episode_log import EpisodeLog, Played
from maddpg_tf.core.metrics import excess_in
from maddpg_tf.core.records import Arrays
from maddpg_tf.networks.stacked.layout import Layout
from maddpg_tf.networks.state import Saved

GREEDY_EVERY = 4  # episodes. So each group of episodes with one seed has one
MOVES = 200  # of λ in a run, at most
MOST_DUE = 16  # of those, that one move makes up for
WINDOW = 20  # the latest excesses, which give the next one its scale
INTEGRAL, PROPORTIONAL = 0.1, 0.1  # gains, from the scaled excess to log λ. More makes it swing
INSIDE = 0.5  # standard errors of the latest excesses
NEAR = 0.3  # of a limit. Within so much of it, the steps shrink with the excess
LEAST, FIRST, MOST = -6.0, -2.0, 4.0  # log λ
LARGEST = 10  # times the latest excesses, or the limit. An outlier counts for no more
PATIENCE = 0.6  # of the run, by which the excess should have fallen to 0


class Multiplier:
    """PI control of log λ (after Stooke et al. 2020, arXiv 2007.03964), in no units at all.

    Each excess is divided by the size of the latest ones. So λ moves as quickly for a rare small
    overload as for a large bill. Near the limit, it is divided by a share of the limit instead, or
    of the worst excess if that is less. The steps then shrink with the excess, and λ settles.
    """

    def __init__(self, constraint: Constraint) -> None:
        self.constraint = constraint
        self.integral = self.log_value = FIRST
        self.worst = 0.0  # of the excesses' means
        self.excesses = np.zeros(0)

    def move(self, excess: float, remaining: float, due: int = 1) -> None:
        """`remaining` is the share of the run to come. Several moves are `due` where episodes are
        long and few. The step then grows as their root, which keeps λ's noise as it is.
        """
        most = LARGEST * (np.abs([self.constraint.value, *self.excesses]).max() or 1)
        self.excesses = np.append(self.excesses, np.clip(excess, -most, most))[-WINDOW:]
        # It aims a little inside, or half of all runs would end outside the limit.
        errors = self.excesses + INSIDE * self.excesses.std() / np.sqrt(WINDOW)
        self.worst = max(self.worst, self.excesses.mean())
        scale = max(np.sqrt(np.mean(errors**2)), NEAR * min(abs(self.constraint.value), self.worst))
        error = errors[-1] / (scale or 1)
        # An untrained policy breaks limits at any price, and a high λ would hide the reward.
        # So λ waits for as long as the excess falls on schedule.
        if 0 < self.excesses.mean() < self.worst * max(1 - (1 - remaining) / PATIENCE, 0) ** 2:
            error = 0
        gain = np.sqrt(remaining)  # the policy slows down too, towards the end
        # Past 1, λ rises ever more slowly. It would otherwise run away from a slow learner.
        step = gain * np.sqrt(due) * INTEGRAL * error / max(np.exp(self.integral / 2), 1)
        self.integral = np.clip(self.integral + step, LEAST, MOST)
        self.log_value = self.integral + gain * PROPORTIONAL * np.clip(error, -1, 1)

    @property
    def value(self) -> float:
        """It reaches 0, so that a limit which does not bind takes nothing from the return."""
        return max(np.exp(self.log_value) - np.exp(LEAST), 0.0)

    def state(self) -> np.ndarray:
        return np.r_[self.integral, self.log_value, self.worst, self.excesses]

    def load(self, saved: np.ndarray) -> None:
        self.integral, self.log_value, self.worst = saved[:3]
        self.excesses = saved[3:]


class Constraints(Saved):
    """Each limit's λ, and the choice of the episodes that measure them."""

    def __init__(self, layout: Layout) -> None:
        self.multipliers = {
            constraint: Multiplier(constraint) for constraint in layout.settings.constraints
        }
        self.episodes = np.zeros(layout.settings.num_envs, int)  # of each copy, since it was made
        self.moves = 0
        self.sums = np.zeros((2, len(self.multipliers)))  # 1 and the excess, since the last move
        self._values = tf.Variable(self.values)

    @property
    def values(self) -> np.ndarray:
        return np.array([each.value for each in self.multipliers.values()], np.float32)

    @property
    def greedy(self) -> np.ndarray:
        """Which of the episodes under way are."""
        return self.episodes % GREEDY_EVERY == GREEDY_EVERY - 1

    def lagrangian(self, of_reward: tf.Tensor, of_costs: Sequence[tf.Tensor]) -> tf.Tensor:
        """It is divided by 1 + Σ λ, so that its scale stays what it was."""
        priced = sum(self._values[k] * each for k, each in enumerate(of_costs))
        return (of_reward - priced) / (1 + tf.reduce_sum(self._values))

    def end_episodes(self, played: Played, log: EpisodeLog, may_move: bool) -> bool:
        """Episodes may end only at the last of these steps. Returns whether λ has moved."""
        for env, row in zip(np.flatnonzero(played.ended[-1]), played.metrics, strict=True):
            for k, constraint in enumerate(self.multipliers):
                if (
                    may_move
                    and self.greedy[env]
                    and not np.isnan(excess := excess_in(row, constraint))
                ):
                    self.sums[:, k] += 1, np.clip(excess, -1e100, 1e100)
            self.episodes[env] += 1
        due = int(log.fraction * MOVES) - self.moves
        moves = bool(self.sums[0].any()) and due > 0
        if moves:
            for multiplier, (count, total) in zip(
                self.multipliers.values(), self.sums.T, strict=True
            ):
                if count:
                    multiplier.move(total / count, 1 - log.fraction, min(due, MOST_DUE))
            self.moves, self.sums[:] = int(log.fraction * MOVES), 0
        for constraint, multiplier in self.multipliers.items():
            log.note(f"learning/multiplier_{constraint.column}", multiplier.value)
        return moves

    def show_to_updates(self) -> None:
        self._values.assign(self.values)

    def state(self) -> Arrays:
        arrays = {"limits/moves": np.array(self.moves)}
        for k, each in enumerate(self.multipliers.values()):
            arrays[f"limit_{k}/controller"] = each.state()
        return arrays | {"limits/sums": self.sums.copy()}

    def load(self, arrays: Arrays) -> None:
        self.moves = int(arrays["limits/moves"])
        self.sums = arrays["limits/sums"].copy()
        for k, each in enumerate(self.multipliers.values()):
            each.load(arrays[f"limit_{k}/controller"])
        self.show_to_updates()
