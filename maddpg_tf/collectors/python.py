"""Plays an environment that is stepped from Python, or several copies of it in turn."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from maddpg_tf.acting.act import Carry, Draws
from maddpg_tf.acting.policies import FixedPolicy
from maddpg_tf.collectors.protocols import Learning
from maddpg_tf.collectors.seeds import SharedSeeds
from maddpg_tf.collectors.step_buffer import StepBuffer, StepRecord
from maddpg_tf.core.episode_log import Played
from maddpg_tf.core.protocols import Setup, Step, played_in
from maddpg_tf.core.records import draw_sub_policies
from maddpg_tf.data.transitions import Transition
from maddpg_tf.envs.batches import PythonBatch
from maddpg_tf.networks.stacked.layout import Layout
from maddpg_tf.system.background import Background
from maddpg_tf.system.compiling import Compiled

REPORT_EVERY = 50  # steps at most, so that a slow environment shows progress and can be stopped


class PythonCollector:
    """Gathers a round of steps in NumPy, and stores them with one compiled call."""

    is_restorable = False  # the environment's state cannot be saved

    def __init__(
        self,
        setup: Setup,
        layout: Layout,
        learning: Learning,
        fixed: Mapping[int, FixedPolicy],
        background: Background | None,
    ) -> None:
        self.layout, self.fixed, self.background = layout, fixed, background
        self.learning, self.learner = learning, learning.learner
        config, copies = setup.config, [setup.env, *setup.copies]
        self.envs = PythonBatch(copies, config)
        base = setup.base_policy
        self.base_policies = {i: base(i) for i in layout.learners} if base else {}
        size = layout.settings.group_size
        self.seeds = [SharedSeeds(size) for _ in copies] if size > 1 else []
        self.time = layout.settings.update_every // len(copies)
        self.has_ensembles = layout.has_ensembles or any(p.members > 1 for p in fixed.values())
        self.carry = Carry(
            sub_policy=np.zeros((len(layout.agents), len(copies)), np.float32),
            memory=np.zeros((len(layout.learners), layout.memory.size, len(copies)), np.float32),
            noise=np.zeros((len(layout.learners), layout.action_size, len(copies)), np.float32),
            hold=np.zeros((1, 1, len(copies)), np.float32),
        )
        self.heads, self.agents, self.round = layout.heads, len(layout.agents), StepBuffer(layout)
        self.beginning: np.ndarray | None = None  # the copies whose episodes are about to begin
        self._store, self._prepare = Compiled(self._stored), Compiled(self._prepared)
        self._nest: Any = None  # the form of what `_prepared` gives, which may hold None
        self._logits = Compiled(lambda obs, sub, *flats: self.learner.actors.under(flats)(obs, sub))
        self.draws: list[Draws] = []  # for the round, once it has begun

    def play(self, rng: np.random.Generator, remaining: float) -> Played:
        """Plays until the round or an episode ends."""
        if self.beginning is None:
            self.beginning = np.ones(self.envs.count, bool)
            if self.seeds:
                self._reset(self.beginning, rng)
            else:
                self.envs.start(int(rng.integers(2**31)))
        if not self.draws:
            self._begin_round(rng, remaining)
        if self.beginning.any():
            self._begin_episodes(self.beginning, rng)

        start, steps = len(self.round.steps), []
        greedy = constraints.greedy if (constraints := self.learning.constraints) else None
        for t in range(start, min(start + max(REPORT_EVERY // self.envs.count, 1), self.time)):
            step = self._step(self.draws[t], greedy, rng)
            steps.append(step)
            if np.count_nonzero(step.ended):  # in a quarter of the time of any()
                self._reset(step.ended, rng)
                break
        self.beginning = step.ended
        if len(self.round.steps) == self.time:
            self._end_round(rng, remaining)
        return played_in(steps)._replace(unlogged=greedy)

    def _reset(self, which: np.ndarray, rng: np.random.Generator) -> None:
        self.envs.reset(which, [x.next_seed(rng) for x in itertools.compress(self.seeds, which)])

    def _end_round(self, rng: np.random.Generator, remaining: float) -> None:
        """Where updates overlap with play, the next round takes its weights before they start."""
        steps, self.draws = self.round.take(), []
        if self.background:
            self.background.wait()
        self._store(*steps)
        if self.background:
            self._begin_round(rng, remaining)

    def _begin_round(self, rng: np.random.Generator, remaining: float) -> None:
        """The weights stay as they are for a round, so all that follows from them is done once."""
        uniform = rng.random((2, self.time, *self.carry.noise.shape), np.float32)
        tensors = iter(self._prepare(uniform, np.array(remaining, np.float32)))
        exploration, draws, weights, flats, standardise, kernel = tf.nest.map_structure(
            lambda each: None if each is None else np.asarray(next(tensors)), self._nest
        )
        by_step = (itertools.repeat(None) if each is None else each for each in draws)
        self.draws = [*map(Draws, *by_step)]
        flats = [*map(tf.constant, flats)]

        def logits(obs: np.ndarray, sub_policy: np.ndarray) -> np.ndarray:
            if weights:
                return self.learner.actors.in_numpy(weights, obs, sub_policy)
            return self._logits(obs, sub_policy, *flats).numpy()

        recurrent_step = self.layout.memory.recurrent_step(kernel, self.layout.learners)
        self.actors = exploration.about(self.heads, logits, standardise, recurrent_step)

    def _begin_episodes(self, which: np.ndarray, rng: np.random.Generator) -> None:
        self.carry = self.carry._replace(
            memory=self.carry.memory * ~which, hold=self.carry.hold * ~which
        )
        if self.has_ensembles:
            fresh = draw_sub_policies(self.layout.agents, self.envs.count, rng)
            self.carry = self.carry._replace(
                sub_policy=np.where(which, fresh, self.carry.sub_policy)
            )
        for i, policy in self.fixed.items():
            if self.has_ensembles or policy.memory_size:
                policy.begin_some(self.carry.sub_policy[i].copy(), which)

    def _step(self, draws: Draws, greedy: np.ndarray | None, rng: np.random.Generator) -> Step:
        """With constraints, some of the episodes are `greedy`."""
        envs, carry = self.envs, self.carry
        before = envs.obs, envs.in_game, envs.present, envs.ages
        obs = envs.obs.transpose(1, 2, 0)
        if greedy is not None and np.count_nonzero(greedy):
            draws = draws.without_noise(greedy)
        acted = self.learner.select_actions(self.actors, carry, obs[: self.agents], draws)
        action, self.carry = np.asarray(acted.action, np.float32), acted.carry
        if carry.memory.size:  # an agent that waits remembers nothing new
            waits = ~envs.present.T[self.layout.learners, None]
            np.copyto(self.carry.memory, carry.memory, where=waits)
        taken = self.heads.to_environment(action)
        if self.base_policies:
            taken = self.heads.corrected(self._base_actions(), taken)
        taken = taken.mT
        if self.fixed:
            taken = list(taken)
            for i, policy in sorted(self.fixed.items()):
                taken.insert(i, policy.in_turn(envs.raw_observations(i), rng, envs.present[:, i]))
        step = envs.step(taken)
        after = step.reward, step.terminated, step.ended, envs.obs, envs.in_game, envs.present
        group = [each.step() for each in self.seeds]
        self.round.steps.append(
            StepRecord(*before, action, *after, carry.sub_policy, step.cost, group, greedy)
        )
        return step

    def _base_actions(self) -> np.ndarray:
        """The rule's, as [learners, size, envs]."""
        actions = np.zeros((*self.heads.matrix.shape[:2], self.envs.count))
        for own, (i, rule) in zip(actions, self.base_policies.items(), strict=True):
            own[: self.layout.agents[i].action_size] = rule(self.envs.obs[:, i], None).T
        return actions

    def _stored(self, ended: tf.Tensor, *fields: tf.Tensor) -> None:
        self.learner.store(Transition(**dict(zip(self.round.names, fields, strict=True))), ended)

    def _prepared(self, uniform: tf.Tensor, remaining: tf.Tensor) -> list[tf.Tensor]:
        exploration, standardise = (
            self.learner.exploration(remaining),
            self.learning.observations.current(),
        )
        # Actors see neither the state nor the time step.
        standardise = standardise and type(standardise)(*(x[: self.agents] for x in standardise))
        draws = exploration.draws(self.heads, uniform)
        kernel = self.learning.actor_lstms()
        weights = self.learner.actors.for_numpy()
        flats = [] if weights else self.learner.actors.flats()
        self._nest = exploration, draws, weights, flats, standardise, kernel
        return [each for each in tf.nest.flatten(self._nest) if each is not None]
