"""Plays an environment that is stepped from Python, or several copies of it in turn."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import Played
from maddpg_tf.core.protocols import Setup, Step
from maddpg_tf.core.records import draw_sub_policies
from maddpg_tf.envs.batches import SteppedBatch
from maddpg_tf.system.compiling import Compiled
from maddpg_tf.teams.ensembles import picked
from maddpg_tf.teams.policies import FixedPolicy
from maddpg_tf.teams.rounds import Learner
from maddpg_tf.teams.stacked.forms import Stacked
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.transitions import Transition, fields_of

REPORT_EVERY = 50  # steps at most, so that a slow environment shows progress and can be stopped


class StepwisePlayer:
    """Gathers a round of steps in NumPy, and stores them with one compiled call."""

    is_restorable = False

    def __init__(
        self, setup: Setup, layout: Layout, learner: Learner, fixed: Mapping[int, FixedPolicy]
    ) -> None:
        self.layout, self.learner, self.fixed = layout, learner, fixed
        self.variables: dict[str, tf.Variable] = {}  # the environment's state cannot be saved
        config, copies = setup.config, [setup.env, *setup.copies]
        self.envs = SteppedBatch(copies, config.normalisers, config.state)
        self.time = layout.settings.update_every // len(copies)
        self.has_ensembles = layout.has_ensembles or any(p.members > 1 for p in fixed.values())
        self.draws = np.zeros((len(layout.agents), len(copies)), np.float32)  # of sub-policies
        self.learners = np.array(layout.learners)

        shapes = fields_of(layout, is_stepped=True)
        shapes["next_obs"] = shapes["obs"]
        self.steps = {k: np.zeros((self.time, *v, len(copies)), "f") for k, v in shapes.items()}
        self.ended = np.zeros((self.time, len(copies)), bool)
        self.filled = 0
        self.beginning: np.ndarray | None = None  # the copies whose episodes are about to begin
        self._store, self._act = Compiled(self._stored), Compiled(self._acted)
        self._prepare = Compiled(self._noise_and_weights)

    def play(self, rng: np.random.Generator, left: float) -> Played:
        """Plays until the round or an episode ends."""
        if self.beginning is None:
            self.envs.start(int(rng.integers(2**31)))
            self.beginning = np.ones(self.envs.count, bool)
        if self.filled == 0:
            uniform = rng.random((2, *self.steps["action"].shape), np.float32)
            prepared = self._prepare(uniform, np.array(left, np.float32))
            self.before, self.after, self.weights = tf.nest.map_structure(np.array, prepared)
        if self.has_ensembles and self.beginning.any():
            fresh = draw_sub_policies(self.layout.agents, self.envs.count, rng)
            self.draws = np.where(self.beginning, fresh, self.draws)
            for i, policy in self.fixed.items():
                policy.begin(self.draws[i])

        start, rewards = self.filled, []
        for t in range(start, min(start + max(REPORT_EVERY // self.envs.count, 1), self.time)):
            step = self._step(t, rng)
            rewards.append(step.reward)
            if step.ended.any():
                self.envs.reset(step.ended)
                break
        self.beginning, self.filled = step.ended, (t + 1) % self.time
        if self.layout.has_ensembles:
            self.steps["sub_policy"][start : t + 1] = self.draws[self.learners]
        if self.filled == 0:
            self.steps["action"] *= self.steps["acting"][:, :, None]
            self._store(self.ended.copy(), *(field.copy() for field in self.steps.values()))
        return Played(np.array(rewards), self.ended[start : t + 1].copy(), step.metrics)

    def _step(self, t: int, rng: np.random.Generator) -> Step:
        envs, steps, learners, acting = self.envs, self.steps, self.learners, self.envs.present
        steps["obs"][t] = envs.obs.transpose(1, 2, 0)
        steps["present"][t], steps["acting"][t] = envs.in_game.T[learners], acting.T[learners]
        steps["action"][t] = action = self._action(steps["obs"][t], self.before[t], self.after[t])
        taken = list(self.layout.heads.to_environment(action).transpose(0, 2, 1))
        for i, policy in sorted(self.fixed.items()):
            taken.insert(i, policy(envs.raw_observations(i), rng))
        step = envs.step(taken)
        going_on = ~step.terminated
        steps["next_obs"][t] = envs.obs.transpose(1, 2, 0)
        steps["reward"][t], steps["discount"][t] = step.reward.T[learners], going_on.T[learners]
        # An agent that has only run out of time would have acted again.
        steps["next_acting"][t] = (envs.present | (acting & going_on & ~envs.in_game)).T[learners]
        self.ended[t] = step.ended
        return step

    def _action(self, obs: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Stock actors run in NumPy, which takes less time than a call to TensorFlow alone."""
        actors, heads, draws = self.learner.actors, self.layout.heads, self.draws[self.learners]
        if not isinstance(form := actors.members[0].form, Stacked):
            return self._act(obs, draws, before, after).numpy()
        own = obs[self.learners]
        logits = picked([form.in_numpy(each, own) for each in self.weights], draws, actors.sizes)
        return heads.explore_in_numpy(heads.masked(logits, own), before, after)

    def _acted(self, obs: tf.Tensor, draws: tf.Tensor, *noise: tf.Tensor) -> tf.Tensor:
        policy = self.learner.actors.current()
        return self.learner.select_actions(policy, obs, draws, (noise[0], noise[1]))

    def _stored(self, ended: tf.Tensor, *fields: tf.Tensor) -> None:
        self.learner.store(Transition(**dict(zip(self.steps, fields, strict=True))), ended)

    def _noise_and_weights(self, uniform: tf.Tensor, left: tf.Tensor) -> tuple:
        weights = [
            member.form.prepared(member.current().weights)
            for member in self.learner.actors.members
            if isinstance(member.form, Stacked)
        ]
        return *self.learner.exploration(uniform, left), weights
