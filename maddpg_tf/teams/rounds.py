"""Algorithm 1 runs in rounds, so that many steps, or several updates, are one compiled call."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import EpisodeLog, Played
from maddpg_tf.core.records import Arrays
from maddpg_tf.teams.acting import Acted, Carry, Draws, Networks, Spread
from maddpg_tf.teams.ensembles import Actors
from maddpg_tf.teams.heads import Array
from maddpg_tf.teams.limits import Limits
from maddpg_tf.teams.memories import Memories
from maddpg_tf.teams.running import RunningNormaliser
from maddpg_tf.teams.transitions import Transition

Logged = dict[str, tf.Tensor]  # columns of learning.csv, each with a number per learner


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
    running: RunningNormaliser

    @property
    def limits(self) -> Limits | None: ...
    @property
    def memories(self) -> Memories: ...
    @property
    def actors(self) -> Actors: ...
    def train(
        self, player: Player, log: EpisodeLog, rng: np.random.Generator
    ) -> Iterator[Round]: ...
    def exploration(self, left: tf.Tensor) -> Spread: ...
    def select_actions(self, actors: Networks, carry: Carry, obs: Array, draws: Draws) -> Acted: ...
    def store(self, steps: Transition, ended: tf.Tensor) -> None: ...
