"""Agents that do not learn: a trained actor, and one that acts at random."""

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from maddpg_tf.maddpg.heads import Heads
from maddpg_tf.records import AgentSpec, Standard
from maddpg_tf.settings import Settings


class FixedPolicy:
    """A `Policy` that is also a function of tensors, so that it compiles into training."""

    heads: Heads

    def act(self, obs: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        """Observations [batch, size] and draws [2, slots, batch] to an action [1, slots, batch]."""
        raise NotImplementedError

    def in_units(self, obs: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        """The same as the environment takes it: [batch, size]."""
        return tf.transpose(self.heads.to_environment(self.act(obs, uniform))[0])

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        uniform = None if rng is None else rng.random((2, self.heads.size, len(obs)), np.float32)
        return self._traced(np.asarray(obs, np.float32), uniform).numpy()

    @functools.cached_property
    def _traced(self) -> Callable[..., tf.Tensor]:
        return tf.function(self.in_units, autograph=False, reduce_retracing=True)


class ActorPolicy(FixedPolicy):
    """An actor's logits through its heads, with the exploration that it was trained with."""

    def __init__(
        self, actor: keras.Model, agent: AgentSpec, settings: Settings, standard: Standard | None
    ) -> None:
        self.actor, self.settings, self.standard = actor, settings, standard
        self.heads = Heads([agent], settings.movement)

    def act(self, obs: tf.Tensor, uniform: tf.Tensor | None) -> tf.Tensor:
        logits = tf.transpose(self.actor(obs))[None]
        if uniform is None:
            return self.heads.squash(logits)
        return self.heads.explore(logits, *self.heads.exploration(uniform[:, None], self.settings))

    def __call__(self, obs: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        return super().__call__(self.standard(obs) if self.standard else obs, rng)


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
