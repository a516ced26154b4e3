"""Agents that do not learn: a trained actor, and one that acts at random."""

import functools
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.config.maddpg import MaddpgSettings
from maddpg_tf.core.agents import AgentSpec
from maddpg_tf.core.records import Normaliser
from maddpg_tf.system.compiling import Compiled
from maddpg_tf.teams.ensembles import picked
from maddpg_tf.teams.exploration import Heads


class FixedPolicy:
    """A `Policy` that is also a function of tensors, so that it compiles into training."""

    heads: Heads
    compiles = True  # with XLA, which cannot call Python
    members = 1  # its sub-policies
    _sub_policy: np.ndarray | None = None

    def act(self, obs: tf.Tensor, sub_policy: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        """From [batch, size], [batch] and draws [2, slots, batch], an action [1, slots, batch]."""
        raise NotImplementedError

    def in_units(
        self, obs: tf.Tensor, sub_policy: tf.Tensor, uniform: tf.Tensor | None = None
    ) -> tf.Tensor:
        """The same as the environment takes it: [batch, size]."""
        return tf.transpose(self.heads.to_environment(self.act(obs, sub_policy, uniform))[0])

    def begin(self, sub_policy: np.ndarray) -> None:
        self._sub_policy = sub_policy

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        sub_policy = (
            np.zeros(len(obs), np.float32) if self._sub_policy is None else self._sub_policy
        )
        uniform = [] if rng is None else [rng.random((2, self.heads.size, len(obs)), np.float32)]
        key = (len(obs), rng is None)
        if key not in self._traced:
            self._traced[key] = Compiled(self.in_units, xla=False)  # too few calls to repay XLA
        return self._traced[key](np.asarray(obs, np.float64), sub_policy, *uniform).numpy()

    @functools.cached_property
    def _traced(self) -> dict[tuple[int, bool], Compiled]:
        return {}


class ActorPolicy(FixedPolicy):
    """An actor's logits through its heads, with the exploration that it had reached."""

    def __init__(
        self,
        actors: Sequence[keras.Model],
        agent: AgentSpec,
        settings: MaddpgSettings,
        normaliser: Normaliser | None,
        left: float,
    ) -> None:
        self.actors, self.settings, self.normaliser = actors, settings, normaliser
        self.heads = Heads([agent], settings.movement, settings.hard_kinds)
        self.members, self.left = len(actors), left

    def act(self, obs: tf.Tensor, sub_policy: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        if self.normaliser:
            obs = self.normaliser(tf.cast(obs, tf.float64))
        obs = tf.cast(obs, tf.float32)
        each = [tf.transpose(actor(obs))[None] for actor in self.actors]
        logits = picked(each, sub_policy[None], np.array([self.members], np.float32))
        logits = self.heads.masked(logits, tf.transpose(obs)[None])
        return self.from_logits(logits, uniform)

    def from_logits(self, logits: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        if uniform is None:
            return self.heads.squash(logits)
        noise = self.heads.exploration(uniform[:, None], self.settings, self.left)
        return self.heads.explore(logits, *noise)


class RandomPolicy(FixedPolicy):
    """Uniform over a box, over the choices, and over a particle's controls in [-1, 1]²."""

    def __init__(self, agent: AgentSpec) -> None:
        self.heads = Heads([agent], "square")
        self._rng = np.random.default_rng(0)

    def act(self, obs: tf.Tensor, sub_policy: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        assert uniform is not None
        obs = tf.transpose(tf.cast(obs, tf.float32))[None]
        softmaxes = self.heads.squash(self.heads.masked(self.heads.noise(uniform[:1], 0.0), obs))
        return softmaxes + self.heads.tanh_slots * (2 * uniform[:1] - 1)

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        return super().__call__(obs, rng or self._rng)  # there is no greedy way to be random
