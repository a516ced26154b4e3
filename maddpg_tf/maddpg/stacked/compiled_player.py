"""Plays a scenario that is written on tensors: acting, physics and storing compile together."""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import Played
from maddpg_tf.envs.tensor import TensorEnv
from maddpg_tf.maddpg.algorithm import Learner
from maddpg_tf.maddpg.policies import FixedPolicy
from maddpg_tf.maddpg.replay import Transition
from maddpg_tf.particles.world import World
from maddpg_tf.system.compiling import Compiled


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
        self.has_ensembles = layout.has_ensembles or any(p.members > 1 for p in fixed.values())
        self.lots = tf.Variable(self._fresh_lots(tf.constant([settings.seed, 0]))[0])

        slots = max([layout.action_size, *(policy.heads.size for policy in fixed.values())])
        self._draws = (self.time, 2, len(layout.agents), slots, self.lanes)
        self._play = Compiled(self.play_round)

    @property
    def variables(self) -> dict[str, tf.Variable]:
        lots = {"lots": self.lots} if self.has_ensembles else {}
        return {**self.world._asdict(), "age": self.age, "rounds": self.rounds, **lots}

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
            (world, age, lots), (fresh, fresh_lots, uniform, before, after) = previous[0], given
            obs = tf.transpose(env.observe(world), [1, 2, 0])
            lot = tf.gather(lots, layout.learners)
            action = layout.heads.explore(learner.actors.logits(weights, obs, lot), before, after)
            moved = env.move(world, self._all_actions(action, obs, lots, uniform))
            ended = env.ended(moved, age)
            world = moved.renewed(ended, fresh)
            state = world, tf.where(ended, 0 * age, age + 1), tf.where(ended, fresh_lots, lots)
            return state, obs, action, lot, moved, ended

        start = World(*map(tf.convert_to_tensor, self.world))
        initial = (
            (start, tf.convert_to_tensor(self.age), tf.convert_to_tensor(self.lots)),
            tf.zeros([len(layout.agents), layout.observation_size, self.lanes]),
            tf.zeros_like(before[0]),
            tf.zeros([len(layout.learners), self.lanes]),
            start,
            tf.zeros([self.lanes], tf.bool),
        )
        (worlds, ages, lots), obs, action, lot, moved, ended = tf.scan(
            step, (fresh, self._fresh_lots(seed), uniform, before, after), initial
        )
        for variable, values in zip([*self.world, self.age], [*worlds, ages], strict=True):
            variable.assign(values[-1])
        if self.has_ensembles:  # otherwise nothing reads the lots, and XLA drops them
            self.lots.assign(lots[-1])

        moved = World(*(tf.reshape(x, [self.time * self.lanes, *x.shape[2:]]) for x in moved))
        reward = self._by_time(env.reward(moved))
        own = tf.gather(tf.transpose(reward, [0, 2, 1]), layout.learners, axis=1)
        going_on = tf.cast(~self._by_time(env.scenario.done(moved)), tf.float32)[:, None]
        next_obs = tf.transpose(self._by_time(env.observe(moved)), [0, 2, 3, 1])
        present = tf.ones_like(own)
        self.store(Transition(obs, action, own, going_on * present, present, next_obs, lot), ended)
        return reward, ended

    def _fresh_lots(self, seed: tf.Tensor) -> tf.Tensor:
        """For episodes that begin in a round: [time, agents, lanes], equal within a team."""
        own_seed = tf.bitwise.invert(seed)  # negative, and so unlike any reset's
        lots = tf.random.stateless_uniform([self.time, 2, self.lanes], own_seed)
        return tf.gather(lots, [int(agent.adversary) for agent in self.env.agents], axis=1)

    def _all_actions(
        self, action: tf.Tensor, obs: tf.Tensor, lots: tf.Tensor, uniform: tf.Tensor
    ) -> tf.Tensor:
        """The learners' actions and the fixed agents', as the environment takes them."""
        layout = self.learner.layout
        taken = tf.transpose(layout.heads.to_environment(action), [2, 0, 1])
        if not self.fixed:
            return taken
        of_agent = dict(zip(layout.learners, tf.unstack(taken, axis=1), strict=True))
        for i, policy in self.fixed.items():
            own = tf.transpose(obs[i, : layout.agents[i].observation_size])
            of_agent[i] = policy.in_units(own, lots[i], uniform[:, i, : policy.heads.size])
        size = self.env.action_size
        padded = [tf.pad(x, [[0, 0], [0, size - x.shape[1]]]) for _, x in sorted(of_agent.items())]
        return tf.stack(padded, 1)

    def _by_time(self, x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, [self.time, self.lanes, *x.shape[1:]])
