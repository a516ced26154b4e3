"""Plays an environment that is stepped from Python, or several copies of it in turn."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.core.episode_log import Played
from maddpg_tf.core.protocols import Setup, Step
from maddpg_tf.core.records import draw_sub_policies
from maddpg_tf.envs.batches import SteppedBatch
from maddpg_tf.system.compiling import Compiled
from maddpg_tf.teams.acting import Carry, Draws
from maddpg_tf.teams.policies import FixedPolicy
from maddpg_tf.teams.rounds import Learner
from maddpg_tf.teams.stacked.layout import Layout
from maddpg_tf.teams.transitions import TICK, Transition, fields_of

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
        self.carry = Carry(
            sub_policy=np.zeros((len(layout.agents), len(copies)), np.float32),
            noise=np.zeros((len(layout.learners), layout.action_size, len(copies)), np.float32),
            hold=np.zeros((1, 1, len(copies)), np.float32),
        )
        self.learners = np.array(layout.learners)

        shapes = fields_of(layout, is_stepped=True)
        shapes["next_obs"] = shapes["obs"]
        self.steps = {k: np.zeros((self.time, *v, len(copies)), "f") for k, v in shapes.items()}
        self.ended = np.zeros((self.time, len(copies)), bool)
        self.filled, self.age = 0, np.zeros(len(copies))
        self.beginning: np.ndarray | None = None  # the copies whose episodes are about to begin
        self._store, self._prepare = Compiled(self._stored), Compiled(self._prepared)
        self._nest: Any = None  # the form of what `_prepared` gives, which may hold None
        self._logits = Compiled(lambda *inputs: learner.actors.current()(*inputs))

    def play(self, rng: np.random.Generator, left: float) -> Played:
        """Plays until the round or an episode ends."""
        if self.beginning is None:
            self.envs.start(int(rng.integers(2**31)))
            self.beginning = np.ones(self.envs.count, bool)
        if self.filled == 0:
            self._begin_round(rng, left)
        if self.beginning.any():
            self._begin_episodes(self.beginning, rng)

        start, rewards = self.filled, []
        for t in range(start, min(start + max(REPORT_EVERY // self.envs.count, 1), self.time)):
            step = self._step(t, rng)
            rewards.append(step.reward)
            if step.ended.any():
                self.envs.reset(step.ended)
                break
        self.beginning, self.filled = step.ended, (t + 1) % self.time
        if self.layout.has_ensembles:
            self.steps["sub_policy"][start : t + 1] = self.carry.sub_policy[self.learners]
        if self.filled == 0:
            if self.layout.settings.has_clock:
                self._set_clocks()
            self.steps["action"] *= self.steps["acting"][:, :, None]
            self._store(self.ended.copy(), *(field.copy() for field in self.steps.values()))
        return Played(np.array(rewards), self.ended[start : t + 1].copy(), step.metrics)

    def _begin_round(self, rng: np.random.Generator, left: float) -> None:
        """The weights stay as they are for a round, so all that follows from them is done once."""
        uniform = rng.random((2, *self.steps["action"].shape), np.float32)
        tensors = iter(self._prepare(uniform, np.array(left, np.float32)))
        spread, draws, weights, standardise = tf.nest.map_structure(
            lambda each: None if each is None else np.asarray(next(tensors)), self._nest
        )
        by_step = (itertools.repeat(None) if each is None else each for each in draws)
        self.draws = [*map(Draws, *by_step)]

        def logits(obs: np.ndarray, sub_policy: np.ndarray) -> np.ndarray:
            if weights:
                return self.learner.actors.in_numpy(weights, obs, sub_policy)
            return self._logits(obs, sub_policy).numpy()

        self.actors = spread.about(self.layout.heads, logits, standardise)

    def _begin_episodes(self, which: np.ndarray, rng: np.random.Generator) -> None:
        self.carry = self.carry._replace(hold=self.carry.hold * ~which)
        if self.has_ensembles:
            fresh = draw_sub_policies(self.layout.agents, self.envs.count, rng)
            self.carry.sub_policy[:, which] = fresh[:, which]
            for i, policy in self.fixed.items():
                policy.begin(self.carry.sub_policy[i].copy())

    def _step(self, t: int, rng: np.random.Generator) -> Step:
        envs, steps, learners, acting = self.envs, self.steps, self.learners, self.envs.present
        steps["obs"][t, : envs.obs.shape[1]] = envs.obs.transpose(1, 2, 0)
        steps["present"][t], steps["acting"][t] = envs.in_game.T[learners], acting.T[learners]
        limits, draws = self.learner.limits, self.draws[t]
        if limits and limits.greedy.any():
            draws = draws.without_noise(limits.greedy)
            if self.layout.settings.is_on_policy:  # its actors learn only from their own samples
                steps["acting"][t] *= ~limits.greedy
        acted = self.learner.select_actions(self.actors, self.carry, steps["obs"][t], draws)
        steps["action"][t], self.carry = acted.action, acted.carry
        taken = list(self.layout.heads.to_environment(steps["action"][t]).transpose(0, 2, 1))
        for i, policy in sorted(self.fixed.items()):
            taken.insert(i, policy(envs.raw_observations(i), rng))
        step = envs.step(taken)
        going_on = ~step.terminated
        steps["next_obs"][t, : envs.obs.shape[1]] = envs.obs.transpose(1, 2, 0)
        steps["reward"][t], steps["discount"][t] = step.reward.T[learners], going_on.T[learners]
        # An agent that has only run out of time would have acted again.
        steps["next_acting"][t] = (envs.present | (acting & going_on & ~envs.in_game)).T[learners]
        self.ended[t] = step.ended
        if limits:
            steps["cost"][t] = np.transpose(step.cost)
        return step

    def _set_clocks(self) -> None:
        """A critic that knows the time needs no value for what comes after a time limit."""
        row, place = self.layout.clock
        for t, ended in enumerate(self.ended):
            self.steps["obs"][t, row, place] = TICK * self.age
            self.age = (self.age + 1) * ~ended
        self.steps["next_obs"][:, row, place] = self.steps["obs"][:, row, place] + TICK
        self.steps["discount"] *= ~self.ended[:, None]

    def _stored(self, ended: tf.Tensor, *fields: tf.Tensor) -> None:
        self.learner.store(Transition(**dict(zip(self.steps, fields, strict=True))), ended)

    def _prepared(self, uniform: tf.Tensor, left: tf.Tensor) -> list[tf.Tensor]:
        spread, actors = self.learner.exploration(left), self.learner.actors
        draws, standardise = (
            spread.draws(self.layout.heads, uniform),
            self.learner.running.current(),
        )
        self._nest = spread, draws, actors.for_numpy(), standardise
        return [each for each in tf.nest.flatten(self._nest) if each is not None]
