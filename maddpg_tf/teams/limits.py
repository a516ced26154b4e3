"""What MADDPG and PPO share for holding metrics to limits, after Gu et al. 2021 (arXiv 2110.02793).

Actors climb the reward's value less λ times each cost's value. A limit's multiplier λ rises while
the limit is broken and falls while it is kept. It is the greedy policy that has to keep it, so some
episodes are played without noise, and only those move λ.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import EpisodeLog, Played
from maddpg_tf.core.records import Arrays
from maddpg_tf.teams.endings import EarlyEndings
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.transitions import Transition

if TYPE_CHECKING:
    from maddpg_tf.teams.rounds import Saved

FIRST_GREEDY, FINAL_GREEDY = 0.15, 0.75  # shares of the episodes
MOVES = 200  # of λ in a run, at most
WINDOW = 20  # the latest excesses, which give the next one its scale
INTEGRAL, PROPORTIONAL = 0.2, 0.4  # gains, from the scaled excess to log λ
LEAST, FIRST, MOST = -6.0, -1.0, 4.0  # log λ
CALMER, BOLDER = 0.7, 1.12  # factors on both gains, after a change of sign and after none
CALMEST = 0.2
PATIENCE = 0.6  # of the run, by which the excess should have fallen to 0


class Multiplier:
    """PI control of log λ (after Stooke et al. 2020, arXiv 2007.03964), in no units at all.

    Each excess is divided by the size of the latest ones. So λ moves as quickly for a rare small
    overload as for a large bill. That alone would keep it swinging, so the gains fall whenever the
    excess changes its sign.
    """

    def __init__(self) -> None:
        self.integral = self.log_value = FIRST
        self.boldness = 1.0
        self.worst = 0.0  # of the excesses' means
        self.excesses = np.zeros(0)

    def move(self, excess: float, left: float) -> None:
        """`left` is the share of the run to come."""
        self.excesses = np.append(self.excesses, excess)[-WINDOW:]
        # It aims half a standard error inside, or half of all runs would end outside the limit.
        errors = self.excesses + self.excesses.std() / np.sqrt(WINDOW) / 2
        error = errors[-1] / (np.sqrt(np.mean(errors**2)) or 1)
        # An untrained policy breaks limits at any price, and a high λ would hide the reward.
        # So λ waits for as long as the excess falls on schedule.
        self.worst = max(self.worst, self.excesses.mean())
        if 0 < self.excesses.mean() < self.worst * max(1 - (1 - left) / PATIENCE, 0) ** 2:
            error = 0
        has_flipped = len(errors) > 1 and errors[-1] * errors[-2] < 0
        self.boldness = np.clip(self.boldness * (CALMER if has_flipped else BOLDER), CALMEST, 1)
        gain = self.boldness * np.sqrt(left)  # the policy slows down too, towards the end
        self.integral = np.clip(self.integral + gain * INTEGRAL * error, LEAST, MOST)
        self.log_value = self.integral + gain * PROPORTIONAL * np.clip(error, -1, 1)

    @property
    def value(self) -> float:
        """It reaches 0, so that a limit which does not bind takes nothing from the return."""
        return max(np.exp(self.log_value) - np.exp(LEAST), 0.0)

    def state(self) -> np.ndarray:
        return np.r_[self.integral, self.log_value, self.boldness, self.worst, self.excesses]

    def load(self, saved: np.ndarray) -> None:
        self.integral, self.log_value, self.boldness, self.worst = saved[:4]
        self.excesses = saved[4:]


class Limits:
    """Each limit's λ, and the choice of the episodes that measure them."""

    def __init__(self, layout: Layout) -> None:
        self.multipliers = {limit: Multiplier() for limit in layout.settings.limits}
        self.normaliser = CostNormaliser(layout)
        self.greedy = np.zeros(layout.settings.num_envs, bool)  # for the episodes under way
        self.owed, self.moves = 0.0, 0  # the part of a greedy episode that is due
        self.sums = np.zeros((2, len(self.multipliers)))  # 1 and the excess, since the last move
        self._values = tf.Variable(self.values)

    @property
    def values(self) -> np.ndarray:
        return np.array([each.value for each in self.multipliers.values()], np.float32)

    def lagrangian(self, of_reward: tf.Tensor, of_costs: Sequence[tf.Tensor]) -> tf.Tensor:
        """It is divided by 1 + Σ λ, so that its scale stays what it was."""
        priced = sum(self._values[k] * each for k, each in enumerate(of_costs))
        return (of_reward - priced) / (1 + tf.reduce_sum(self._values))

    def end_episodes(self, played: Played, log: EpisodeLog) -> bool:
        """Episodes may end only at the last of these steps. Returns whether λ has moved."""
        for env, row in zip(np.flatnonzero(played.ended[-1]), played.metrics, strict=True):
            for k, limit in enumerate(self.multipliers):
                if self.greedy[env] and limit.metric in row:
                    self.sums[:, k] += 1, limit.excess(row[limit.metric])
            # Late in a run, measuring the policy is worth more than exploring.
            share = FIRST_GREEDY + (FINAL_GREEDY - FIRST_GREEDY) * log.fraction**2
            self.greedy[env], self.owed = divmod(self.owed + share, 1)
        moves = bool(self.sums[0].any()) and int(log.fraction * MOVES) > self.moves
        if moves:
            for multiplier, (count, total) in zip(
                self.multipliers.values(), self.sums.T, strict=True
            ):
                if count:
                    multiplier.move(total / count, 1 - log.fraction)
            self.moves, self.sums[:] = int(log.fraction * MOVES), 0
        for limit, multiplier in self.multipliers.items():
            log.note(f"learning/multiplier_{limit.column}", multiplier.value)
        return moves

    def show_to_updates(self) -> None:
        self._values.assign(self.values)

    def state(self) -> Arrays:
        arrays = {"limits/counts": np.array([self.owed, self.moves])}
        for k, each in enumerate(self.multipliers.values()):
            arrays[f"limit_{k}/multiplier"] = each.state()
        return arrays | {"limits/sums": self.sums.copy()} | self.normaliser.state()

    def load(self, arrays: Arrays) -> None:
        self.owed, self.moves = arrays["limits/counts"].tolist()
        self.sums = arrays["limits/sums"].copy()
        self.normaliser.load(arrays)
        for k, each in enumerate(self.multipliers.values()):
            each.load(arrays[f"limit_{k}/multiplier"])
        self.show_to_updates()


class CostNormaliser:
    """Costs with a deviation of 1, and centred where rewards may be. See endings.py."""

    def __init__(self, layout: Layout) -> None:
        self.sums = tf.Variable(np.zeros((3, len(layout.settings.limits))))  # 1, c, c²
        self.endings = EarlyEndings(layout) if layout.settings.has_clock else None
        self.is_centred = tf.Variable(False)
        self._variables = {"limits/cost_sums": self.sums, "limits/is_centred": self.is_centred}
        self._variables |= {"limits/span": self.endings.span} if self.endings else {}

    def add(self, steps: Transition) -> None:
        """Takes in steps with a leading time axis."""
        cost = tf.cast(steps.cost, tf.float64)
        self.sums.assign_add(tf.reduce_sum([tf.ones_like(cost), cost, tf.square(cost)], [1, 3]))
        if self.endings:
            self.is_centred.assign(~self.endings.add(steps))

    def __call__(self, cost: tf.Tensor) -> tf.Tensor:
        """[limits, batch]"""
        count, total, squares = tf.unstack(self.sums[..., None])
        centre = tf.where(self.is_centred, total / count, tf.zeros_like(total))
        variance = squares / count - tf.square(centre)
        scale = tf.where(variance > 1e-12 * squares / count, tf.math.rsqrt(variance), 0)
        return tf.cast((tf.cast(cost, tf.float64) - centre) * scale, tf.float32)

    def state(self) -> Arrays:
        return {name: np.array(variable.numpy()) for name, variable in self._variables.items()}

    def load(self, arrays: Arrays) -> None:
        for name, variable in self._variables.items():
            variable.assign(arrays[name])


class OfLimit:
    """Saves a cost's critics under names of their own, which only a restore reads."""

    def __init__(self, limit: int, saved: "Saved") -> None:
        self.prefix, self.saved = f"limit_{limit}/", saved

    def state(self) -> Arrays:
        return {self.prefix + name: array for name, array in self.saved.state().items()}

    def load(self, arrays: Arrays) -> None:
        own = {name: array for name, array in arrays.items() if name.startswith(self.prefix)}
        self.saved.load({name.removeprefix(self.prefix): array for name, array in own.items()})
