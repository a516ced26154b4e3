"""Agents that do not learn: a trained actor, and one that acts at random."""

import functools

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.compiling import Compiled
from maddpg_tf.maddpg.heads import Heads
from maddpg_tf.records import AgentSpec, Standard
from maddpg_tf.settings import Settings


class FixedPolicy:
    """A `Policy` that is also a function of tensors, so that it compiles into training."""

    heads: Heads

    def act(self, obs: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        """Observations [batch, size] and draws [2, slots, batch] to an action [1, slots, batch]."""
        raise NotImplementedError

    def in_units(self, obs: tf.Tensor, uniform: tf.Tensor | None = None) -> tf.Tensor:
        """The same as the environment takes it: [batch, size]."""
        return tf.transpose(self.heads.to_environment(self.act(obs, uniform))[0])

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        uniform = None if rng is None else rng.random((2, self.heads.size, len(obs)), np.float32)
        given = [np.asarray(obs, np.float64)] + ([] if uniform is None else [uniform])
        key = (len(obs), uniform is None)
        if key not in self._traced:
            self._traced[key] = Compiled(self.in_units, xla=False)  # too few calls to repay XLA
        return self._traced[key](*given).numpy()

    @functools.cached_property
    def _traced(self) -> dict[tuple[int, bool], Compiled]:
        return {}


class ActorPolicy(FixedPolicy):
    """An actor's logits through its heads, with the exploration that it was trained with."""

    def __init__(
        self, actor: keras.Model, agent: AgentSpec, settings: Settings, standard: Standard | None
    ) -> None:
        self.actor, self.settings, self.standard = actor, settings, standard
        self.heads = Heads([agent], settings.movement)

    def act(self, obs: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        if self.standard:
            obs = self.standard(tf.cast(obs, tf.float64))
        logits = tf.transpose(self.actor(tf.cast(obs, tf.float32)))[None]
        if uniform is None:
            return self.heads.squash(logits)
        return self.heads.explore(logits, *self.heads.exploration(uniform[:, None], self.settings))


class RandomPolicy(FixedPolicy):
    """Uniform over a box, over the choices, and over a particle's controls in [-1, 1]²."""

    def __init__(self, agent: AgentSpec) -> None:
        self.heads = Heads([agent], "square")
        self._rng = np.random.default_rng(0)

    def act(self, obs: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        assert uniform is not None
        softmaxes = self.heads.squash(self.heads.noise(uniform[:1], 0.0))
        return softmaxes + self.heads.tanh_slots * (2 * uniform[:1] - 1)

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        return super().__call__(obs, rng or self._rng)  # there is no greedy way to be random
