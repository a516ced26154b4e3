"""Either kind of environment as an `EnvBatch`, for a learner that acts from Python."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from maddpg_tf.core.protocols import EnvBatch, Step
from maddpg_tf.core.records import Normaliser
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.particles.world import World
from maddpg_tf.system.compiling import Compiled


class SteppedBatch:
    count = 1

    def __init__(
        self, env: SteppedEnv, normalisers: Sequence[Normaliser] | None, seed: int
    ) -> None:
        self.env, self.normaliser = env, normalisers and Normaliser.padded(normalisers)
        env.reset(seed)
        self._look()

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        reward, terminated, ended, metrics, _ = self.env.step([action[0] for action in actions])
        self._look()
        return Step(reward[None], terminated[None], np.array([ended]), [metrics or {}])

    def reset(self, which: np.ndarray) -> None:
        self.env.reset()
        self._look()

    def _look(self) -> None:
        obs = self.normaliser(self.env.obs) if self.normaliser else self.env.obs
        self.obs, self.present = obs.astype(np.float32)[None], np.array([self.env.present])


class TensorBatch:
    def __init__(self, env: TensorEnv, count: int, seed: int) -> None:
        self.env, self.count, self._key = env, count, np.array([seed, 0], np.int32)
        self.present = np.ones((count, len(env.agents)), bool)
        self._world = World(*map(tf.Variable, env.scenario.reset(self._key, count)))
        self._age = tf.Variable(tf.zeros([count], tf.int64))
        self._step, self._reset = Compiled(self._advance), Compiled(self._renew)
        self.reset(np.ones(count, bool))

    def step(self, actions: Sequence[np.ndarray]) -> Step:
        self.obs, *step = (each.numpy() for each in self._step(self.env.pad_actions(actions)))
        return Step(*step)

    def reset(self, which: np.ndarray) -> None:
        self._key = self._key + np.array([0, 1], np.int32)
        self.obs = self._reset(self._key, which).numpy()

    def _advance(self, action: tf.Tensor) -> tuple[tf.Tensor, ...]:
        env = self.env
        world = env.move(World(*map(tf.convert_to_tensor, self._world)), action)
        ended = env.ended(world, self._age)
        self._keep(world, self._age + 1)
        return (
            env.observe(world),
            env.reward(world),
            env.scenario.done(world)[:, None] & self.present,
            ended,
        )

    def _renew(self, key: tf.Tensor, which: tf.Tensor) -> tf.Tensor:
        world = World(*self._world).renewed(which, self.env.scenario.reset(key, self.count))
        self._keep(world, tf.where(which, 0 * self._age, self._age))
        return self.env.observe(world)

    def _keep(self, world: World, age: tf.Tensor) -> None:
        for variable, values in zip([*self._world, self._age], [*world, age], strict=True):
            variable.assign(values)


def batch_of(
    env: TensorEnv | SteppedEnv, count: int, normalisers: Sequence[Normaliser] | None, seed: int
) -> EnvBatch:
    if isinstance(env, TensorEnv):
        return TensorBatch(env, count, seed)
    return SteppedBatch(env, normalisers, seed)
