"""Algorithm 1 runs in rounds, so that many steps, or several updates, are one compiled call."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import EpisodeLog, Played
from maddpg_tf.core.records import Arrays
from maddpg_tf.maddpg.ensembles import Actors
from maddpg_tf.maddpg.replay import DRAWS, Transition
from maddpg_tf.maddpg.stacked.layout import Layout
from maddpg_tf.maddpg.stacked.network import Function
from maddpg_tf.system.compiling import Compiled

Noise = tuple[tf.Tensor, tf.Tensor]  # before the tanh or softmax, and after it
Logged = dict[str, tf.Tensor]  # columns of learning.csv, each with a number per learner
Update = Callable[[tf.Tensor, tf.Tensor, tf.Tensor], Logged]


class Round(NamedTuple):
    played: Played
    logged: dict[str, np.ndarray]  # empty if no update followed


class Saved(Protocol):
    """Weights, with their optimiser's state."""

    def state(self) -> Arrays: ...
    def load(self, arrays: Arrays) -> None: ...


class Player(Protocol):
    """Plays one kind of environment with a learner's actors, and gives it the steps."""

    variables: dict[str, tf.Variable]  # its state, for checkpoints
    is_restorable: bool  # whether episodes that are under way go on after a restore

    def play(self, rng: np.random.Generator, left: float) -> Played:
        """Plays a round of steps, or a part of one. `left` is the share of the run to come."""


class Learner(Protocol):
    """What players and the loop need of MADDPG, and of PPO."""

    networks: list[Saved]

    @property
    def actors(self) -> Actors: ...
    def train(
        self, player: Player, log: EpisodeLog, rng: np.random.Generator
    ) -> Iterator[Round]: ...
    def exploration(self, uniform: tf.Tensor, left: tf.Tensor) -> Noise: ...
    def select_actions(
        self, policy: Function, obs: tf.Tensor, sub_policy: tf.Tensor, noise: Noise
    ) -> tf.Tensor: ...
    def store(self, steps: Transition, ended: tf.Tensor) -> None: ...


class UpdateRound:
    """--updates-per-round updates, each on a minibatch of its own."""

    def __init__(self, update: Update, layout: Layout) -> None:
        settings = layout.settings
        self._update, self._count = update, settings.updates_per_round
        self._bits = (self._count, DRAWS, settings.batch_size)
        self._draws = (self._count, 2, len(layout.learners), layout.action_size, self._bits[2])
        self._names: list[str] = []
        self._compiled = Compiled(self._all)

    def __call__(self, rng: np.random.Generator, left: float) -> dict[str, np.ndarray]:
        """Returns the mean of what the updates logged."""
        bits = rng.integers(2**31 - 1, size=self._bits, dtype=np.int32)
        uniform = rng.random(self._draws, np.float32)
        means = self._compiled(bits, uniform, np.array(left, np.float32)).numpy()
        return dict(zip(self._names, means, strict=True))

    def _all(self, bits: tf.Tensor, uniform: tf.Tensor, left: tf.Tensor) -> tf.Tensor:
        def one(k: tf.Tensor) -> tf.Tensor:
            logged = self._update(bits[k], uniform[k], left)
            self._names = list(logged)
            return tf.stack(list(logged.values()))

        if self._count == 1:
            return one(0)
        each = tf.map_fn(one, tf.range(self._count), fn_output_signature=tf.float32)
        return tf.reduce_sum(each, 0) / self._count
