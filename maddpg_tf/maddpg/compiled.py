"""Plays a scenario that is written on tensors: acting, physics and storing compile together."""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from maddpg_tf.compiling import Compiled
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.maddpg.learner import Learner
from maddpg_tf.maddpg.policies import FixedPolicy
from maddpg_tf.maddpg.replay import Transition
from maddpg_tf.particles.world import World
from maddpg_tf.tally import Played


class CompiledPlayer:
    """Several episodes side by side, each of which resets on its own."""

    def __init__(
        self,
        env: TensorEnv,
        learner: Learner,
        fixed: Mapping[int, FixedPolicy],
        store: Callable[[Transition, tf.Tensor], None],
    ) -> None:
        self.env, self.learner, self.fixed, self.store = env, learner, fixed, store
        settings, layout = learner.settings, learner.layout
        self.lanes = settings.num_envs
        self.time = settings.update_every // self.lanes
        first = env.scenario.reset(tf.constant([settings.seed, 0]), self.lanes)
        self.world = World(*map(tf.Variable, first))
        self.age = tf.Variable(tf.zeros([self.lanes], tf.int64))
        self.rounds = tf.Variable(0, dtype=tf.int64)

        slots = max([layout.action_size, *(policy.heads.size for policy in fixed.values())])
        self._draws = (self.time, 2, len(layout.agents), slots, self.lanes)
        self._play = Compiled(self.play_round)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        return {**self.world._asdict(), "age": self.age, "rounds": self.rounds}

    def play(self, rng: np.random.Generator) -> Played:
        reward, ended = self._play(rng.random(self._draws, np.float32))
        return Played(reward.numpy(), ended.numpy())

    def play_round(self, uniform: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Plays and stores a round of steps. Returns rewards and endings, as in `Played`.

        A step of a few episodes is all overhead, so whatever the next step does not depend on is
        worked out for the whole round at once, outside the loop.
        """
        env, learner, layout = self.env, self.learner, self.learner.layout
        seed = tf.stack([learner.settings.seed, tf.cast(self.rounds.assign_add(1), tf.int32)])
        fresh = World(*map(self._by_time, env.scenario.reset(seed, self.time * self.lanes)))
        draws = tf.gather(uniform, layout.learners, axis=2)[:, :, :, : layout.action_size]
        before, after = layout.heads.exploration(
            tf.transpose(draws, [1, 0, 2, 3, 4]), learner.settings
        )
        weights = learner.actors.weights()

        def step(previous: tuple, given: tuple) -> tuple:
            (world, age), (fresh, uniform, before, after) = previous[0], given
            obs = tf.transpose(env.observe(world), [1, 2, 0])
            action = layout.heads.explore(learner.logits(weights, obs), before, after)
            moved = env.move(world, self._all_actions(action, obs, uniform))
            ended = env.ended(moved, age)
            world = World(*(_where(ended, new, old) for new, old in zip(fresh, moved, strict=True)))
            return (world, tf.where(ended, 0 * age, age + 1)), obs, action, moved, ended

        start = World(*map(tf.convert_to_tensor, self.world))
        initial = (
            (start, tf.convert_to_tensor(self.age)),
            tf.zeros([len(layout.agents), layout.observation_size, self.lanes]),
            tf.zeros_like(before[0]),
            start,
            tf.zeros([self.lanes], tf.bool),
        )
        (worlds, ages), obs, action, moved, ended = tf.scan(
            step, (fresh, uniform, before, after), initial
        )
        for variable, values in zip([*self.world, self.age], [*worlds, ages], strict=True):
            variable.assign(values[-1])

        moved = World(*(tf.reshape(x, [self.time * self.lanes, *x.shape[2:]]) for x in moved))
        reward = self._by_time(env.reward(moved))
        own = tf.gather(tf.transpose(reward, [0, 2, 1]), layout.learners, axis=1)
        going_on = tf.cast(~self._by_time(env.scenario.done(moved)), tf.float32)[:, None]
        next_obs = tf.transpose(self._by_time(env.observe(moved)), [0, 2, 3, 1])
        present = tf.ones_like(own)
        self.store(Transition(obs, action, own, going_on * present, present, next_obs), ended)
        return reward, ended

    def _all_actions(self, action: tf.Tensor, obs: tf.Tensor, uniform: tf.Tensor) -> tf.Tensor:
        """The learners' actions and the fixed agents', as the environment takes them."""
        layout = self.learner.layout
        taken = tf.transpose(layout.heads.to_environment(action), [2, 0, 1])
        if not self.fixed:
            return taken
        of_agent = dict(zip(layout.learners, tf.unstack(taken, axis=1), strict=True))
        for i, policy in self.fixed.items():
            own = tf.transpose(obs[i, : layout.agents[i].observation_size])
            of_agent[i] = policy.in_units(own, uniform[:, i, : policy.heads.size])
        size = self.env.action_size
        padded = [tf.pad(x, [[0, 0], [0, size - x.shape[1]]]) for _, x in sorted(of_agent.items())]
        return tf.stack(padded, 1)

    def _by_time(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, [self.time, self.lanes, *x.shape[1:]])


def _where(chosen: tf.Tensor, new: tf.Tensor, old: tf.Tensor) -> tf.Tensor:
    """`new` in the chosen lanes, and `old` in the others."""
    return tf.where(tf.reshape(chosen, [-1] + [1] * (len(new.shape) - 1)), new, old)
