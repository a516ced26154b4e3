"""An actor-learner: Algorithms 1, S2 and S3 of Mnih et al. are this one loop."""

import contextlib
import time
from collections.abc import Generator, Iterator
from typing import Any, NamedTuple, cast

import cloudpickle
import numpy as np
import tensorflow as tf

from maddpg_tf.asynchronous.learner import Learner
from maddpg_tf.asynchronous.losses import Terms
from maddpg_tf.asynchronous.memory import Shared
from maddpg_tf.config.asynchronous import AsynchronousSettings
from maddpg_tf.core.episode_log import Played
from maddpg_tf.core.protocols import Step, played_in
from maddpg_tf.core.records import Config
from maddpg_tf.envs.batches import batch_of
from maddpg_tf.envs.loading.opening import Env, open_env
from maddpg_tf.errors import Diverged

FINAL_EPSILONS, THEIR_PROBABILITIES = (0.1, 0.01, 0.5), (0.4, 0.3, 0.3)  # section 8
REPORT_STEPS, REPORT_SECONDS = 100, 0.1  # a report ends by steps, and those so far are sent by time


class Report(NamedTuple):
    played: Played
    updates: int
    sums: dict[str, Any]  # over those updates, for learning.csv


class Worker:
    def __init__(self, index: int, env: Env, config: Config, shared: Shared, start: int) -> None:
        self.settings = settings = cast(AsynchronousSettings, config.settings)
        self.index, self.agents, self.counts = index, env.agents, shared.counts()
        self.rng = np.random.default_rng([settings.seed, 5, index, start])
        self.envs = batch_of(env, settings.num_envs, config, int(self.rng.integers(2**31)))
        self.learners = [
            Learner(env.agents, i, settings, shared.vectors(i), self.envs.count, self.rng)
            for i in range(len(env.agents))
        ]
        self.chosen: list[np.ndarray] = []  # Sarsa's a′, which it is then bound to take
        self.final_epsilon = self.rng.choice(FINAL_EPSILONS, p=THEIR_PROBABILITIES)
        self.steps = self.episodes = 0  # of all workers, as last seen: the paper's T
        self._count(0, 0)

    @property
    def fraction(self) -> float:
        return (self.steps if self.settings.num_steps else self.episodes) / self.settings.length

    @property
    def epsilon(self) -> float:
        left = max(0.0, 1 - self.steps / self.settings.epsilon_steps)
        return float(self.final_epsilon + left * (1 - self.final_epsilon))

    def run(self) -> Iterator[Report]:
        while self.fraction < 1:
            steps: list[Step] = []
            terms, epsilons = [], 0.0
            while self.fraction < 1 and len(steps) < REPORT_STEPS:
                epsilons += self.epsilon
                steps += (rollout := self.play())
                terms.append(self.learn())
                ended = rollout[-1].ended
                self._count(len(rollout) * self.envs.count, int(np.count_nonzero(ended)))
                if ended.any():
                    self._reset(ended)
                    break
            sums = dict(zip(Terms._fields, np.sum(terms, 0).T, strict=False))
            if self.settings.algorithm != "a3c":
                sums[f"epsilon_worker_{self.index}"] = epsilons
            yield Report(played_in(steps), len(terms), sums)

    def play(self) -> list[Step]:
        """A rollout: --rollout-steps steps, or fewer if an episode ends."""
        envs, learners, steps = self.envs, self.learners, []
        for learner in learners:
            learner.begin_rollout()
        for t in range(self.settings.rollout_steps):
            actions, in_game, acting = self.chosen or self._choose(), envs.in_game, envs.present
            self._record(t, actions)
            self.chosen = []
            pairs = zip(learners, actions, strict=True)
            taken = [each.policy.heads.to_environment(a)[..., 0] for each, a in pairs]
            steps.append(step := envs.step(taken))
            for i, learner in enumerate(learners):
                learner.rollout.reward[t] = step.reward[:, i]
                learner.rollout.discount[t] = ~step.terminated[:, i]
                learner.rollout.present[t], learner.rollout.acting[t] = in_game[:, i], acting[:, i]
            if step.ended.any():
                break
        if self.settings.algorithm == "one_step_sarsa":
            self.chosen = self._choose()
        self._record(len(steps), self.chosen)
        return steps

    def learn(self) -> list[np.ndarray]:
        settings = self.settings
        rate = settings.actor_lr * (1 - self.fraction if settings.lr_decay else 1)
        terms = []
        for agent, learner in zip(self.agents, self.learners, strict=True):
            if (means := learner.update(rate)) is None:
                raise Diverged(
                    f"The loss of {agent.name} is not a finite number after step {self.steps:,}."
                )
            terms.append(means.copy())
        return terms

    def _choose(self) -> list[np.ndarray]:
        obs, epsilon = self.envs.obs, self.epsilon
        return [learner.choose(obs, epsilon) for learner in self.learners]

    def _record(self, t: int, actions: list[np.ndarray]) -> None:
        for i, learner in enumerate(self.learners):
            learner.rollout.obs[t] = self.envs.obs[learner.sees]
            if actions:
                learner.rollout.action[t] = actions[i][..., 0].T

    def _reset(self, ended: np.ndarray) -> None:
        self.envs.reset(ended)
        for learner in self.learners:
            learner.carry.memory[ended] = 0
        self.final_epsilon = self.rng.choice(FINAL_EPSILONS, p=THEIR_PROBABILITIES)
        if self.chosen:
            pairs = zip(self._choose(), self.chosen, strict=True)
            self.chosen = [np.where(ended[:, None, None], new, old) for new, old in pairs]

    def _count(self, steps: int, episodes: int) -> None:
        """Whoever takes T past a multiple of --target-every copies θ to θ⁻."""
        self.counts[self.index] += (steps, episodes)
        self.steps, self.episodes = self.counts.sum(0).tolist()
        if self.steps % self.settings.target_every < steps and self.settings.algorithm != "a3c":
            for learner in self.learners:
                learner.target[:] = learner.weights


def work(requests: Iterator, index: int, task: bytes, shared: Shared, start: int) -> Generator:
    """A `Child`'s answers: lists of reports, and then None. It is never two lists ahead."""
    tf.config.set_visible_devices([], "GPU")
    config, source = cloudpickle.loads(task)
    with contextlib.closing(open_env(config.settings, source)) as env:
        lists = _in_lists(Worker(index, env, config, shared, start).run())
        yield from (reports for reports, _ in zip(lists, requests, strict=False))
    yield None


def _in_lists(reports: Iterator[Report]) -> Iterator[list[Report]]:
    """The first at once, and then those of each REPORT_SECONDS."""
    unsent, due = [], 0.0
    for report in reports:
        unsent.append(report)
        if time.monotonic() >= due:
            yield unsent
            unsent, due = [], time.monotonic() + REPORT_SECONDS
    yield unsent
