"""Plays an environment that is stepped from Python, one episode at a time."""

from collections.abc import Mapping, Sequence

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import Played
from maddpg_tf.core.protocols import Setup
from maddpg_tf.core.records import Normaliser, draw_sub_policies
from maddpg_tf.envs.stepped import SteppedEnv
from maddpg_tf.maddpg.algorithm import Maddpg
from maddpg_tf.maddpg.ensembles import picked
from maddpg_tf.maddpg.policies import FixedPolicy
from maddpg_tf.maddpg.replay import Transition
from maddpg_tf.maddpg.stacked.forms import Stacked
from maddpg_tf.maddpg.stacked.layout import Layout
from maddpg_tf.system.compiling import Compiled

REPORT_EVERY = 50  # steps at most, so that a slow environment shows progress and can be stopped


class StepwisePlayer:
    """Gathers a round of steps in NumPy, and stores them with one compiled call."""

    is_restorable = False

    def __init__(
        self, setup: Setup, layout: Layout, learner: Maddpg, fixed: Mapping[int, FixedPolicy]
    ) -> None:
        env: SteppedEnv = setup.env
        normalisers = setup.config.normalisers
        self.env, self.layout, self.learner, self.fixed = env, layout, learner, fixed
        self.variables: dict[str, tf.Variable] = {}  # the environment's state cannot be saved
        self.time = layout.settings.update_every
        self.normaliser = Normaliser(np.zeros_like(env.obs), np.ones_like(env.obs))
        if normalisers:
            self.normaliser = Normaliser.padded(normalisers)

        count = len(layout.learners)
        shapes = [env.obs.shape, (count, layout.action_size), *[(count,)] * 3, env.obs.shape]
        self.steps = Transition(*(np.zeros((self.time, *s, 1), "f") for s in [*shapes, (count,)]))
        self.has_ensembles = layout.has_ensembles or any(p.members > 1 for p in fixed.values())
        self.sub_policy = np.zeros((count, 1), np.float32)
        self.ended = np.zeros((self.time, 1), bool)
        self.filled, self.started = 0, False
        self._store = Compiled(lambda *fields: learner.store(Transition(*fields[:-1]), fields[-1]))
        self._prepare = Compiled(self._noise_and_weights)
        self._act = Compiled(self.act)

    def play(self, rng: np.random.Generator) -> Played:
        """Plays until the round or the episode ends."""
        env, layout, steps = self.env, self.layout, self.steps
        if not self.started:
            env.reset(int(rng.integers(2**31)))
            self.started = True
        if self.filled == 0:
            draws = rng.random((2, *steps.action.shape), np.float32)
            prepared = tf.nest.map_structure(lambda x: x.numpy(), self._prepare(draws))
            self.before, self.after, self.weights = prepared

        if env.age == 0 and self.has_ensembles:
            draws = draw_sub_policies(layout.agents, 1, rng)
            self.sub_policy = draws[layout.learners]
            for i, policy in self.fixed.items():
                policy.begin(draws[i])

        rewards, start, learners = [], self.filled, np.array(layout.learners)
        obs = self.normaliser(env.obs)
        for t in range(start, min(start + REPORT_EVERY, self.time)):
            steps.obs[t, ..., 0] = obs
            steps.present[t, :, 0] = np.array(env.present)[learners]
            action = self._action(steps.obs[t], self.before[t], self.after[t])
            steps.action[t] = action
            outcome = env.step(self._all_actions(action, rng))
            steps.next_obs[t, ..., 0] = obs = self.normaliser(env.obs)
            steps.reward[t, :, 0] = outcome.reward[learners]
            steps.discount[t, :, 0] = ~outcome.terminated[learners]
            self.ended[t] = outcome.ended
            rewards.append(outcome.reward)
            if outcome.ended:
                env.reset()
                break
        assert steps.sub_policy is not None
        steps.sub_policy[start : t + 1] = self.sub_policy
        self.filled = (t + 1) % self.time
        if self.filled == 0:
            np.multiply(steps.action, steps.present[:, :, None], out=steps.action)
            self._store(*(np.array(field) for field in steps), self.ended.copy())
        return Played(
            np.array(rewards)[:, None], self.ended[start : t + 1].copy(), [outcome.metrics or {}]
        )

    def act(
        self, obs: tf.Tensor, sub_policy: tf.Tensor, before: tf.Tensor, after: tf.Tensor
    ) -> tf.Tensor:
        return self.learner.select_actions(
            self.learner.actors.current(), obs, sub_policy, (before, after)
        )

    def _action(self, obs: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """As `act`. Stock actors run in NumPy, which takes less than a call to TensorFlow alone."""
        actors, layout = self.learner.actors, self.layout
        if not isinstance(form := actors.members[0].form, Stacked):
            return self._act(obs, self.sub_policy, before, after).numpy()
        own = obs[layout.learners] if self.fixed else obs
        each = [form.in_numpy(weights, own) for weights in self.weights]
        return layout.heads.explore_in_numpy(
            picked(each, self.sub_policy, actors.sizes), before, after
        )

    def _all_actions(self, action: np.ndarray, rng: np.random.Generator) -> Sequence[np.ndarray]:
        taken = list(self.layout.heads.to_environment(action)[..., 0])
        for i, policy in sorted(self.fixed.items()):
            taken.insert(i, policy(self.env.observation_of(i), rng)[0])
        return taken

    def _noise_and_weights(self, uniform: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, list]:
        learner = self.learner
        weights = [
            member.form.prepared(member.current().weights)
            for member in learner.actors.members
            if isinstance(member.form, Stacked)
        ]
        return *self.layout.heads.exploration(uniform, learner.settings), weights
