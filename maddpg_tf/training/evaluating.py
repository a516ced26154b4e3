"""--eval-every: evaluations during training, and the best checkpoint among them."""

import dataclasses
import functools
import math
from typing import Any

from maddpg_tf.agents.trained import RuleTeam, Trained, open_task
from maddpg_tf.analysis.episodes import means, play
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.protocols import Loop
from maddpg_tf.core.records import Arrays, Builders, Checkpoint, Row
from maddpg_tf.envs.loading.opening import Env
from maddpg_tf.envs.stepped import globals_kept
from maddpg_tf.errors import unknown
from maddpg_tf.runs.folder import RunFolder


@dataclasses.dataclass
class Evaluations:
    """They are played in an environment of their own, on seeds that training does not use."""

    loop: Loop
    source: Any
    builders: Builders
    opponent: Trained | RuleTeam | None

    def __post_init__(self) -> None:
        self.settings: Settings = self.loop.config.settings
        best_by = self.settings.best_by or ""
        self.sign = -1 if best_by.startswith("min:") else 1
        self.metric = best_by.removeprefix("min:").removeprefix("max:") or self._return()

    def check(self) -> str:
        """Refuses an unknown metric before training, and says what will be done."""
        if self.settings.best_by and self.metric not in self._scores(self._now(), 1):
            if self.metric not in (known := self._scores(self._now(), self.settings.eval_episodes)):
                raise unknown("metric for --best-by", self.metric, known)
        actions = "greedy" if self.settings.eval_greedy else "sampled"
        return (
            f"Evaluations use {actions} actions. The best checkpoint is the one with the "
            f"{'highest' if self.sign > 0 else 'lowest'} {self.metric}."
        )

    def evaluate(self, folder: RunFolder) -> Row:
        """Returns the row for evaluation.csv."""
        now, log = self._now(), self.loop.log
        scores = self._scores(now, self.settings.eval_episodes)
        place: Row = {"episode": log.episodes, "steps": log.steps}
        for values in zip(*scores.values(), strict=True):
            folder.logs["evaluation_episodes"].append(
                place | dict(zip(scores, values, strict=True))
            )
        row = place | means(scores) | {"greedy": int(self.settings.eval_greedy)}
        if self._merit(row) > self._merit(self._best_row(folder, row)):
            if self.opponent:
                self.opponent.save(folder.best.opponent)
            checkpoint = Checkpoint(now.arrays, {"evaluation": row})
            folder.best.checkpoints.save(checkpoint, log.steps, keep_previous=False)
            folder.best.write_config(now.config)
        return row

    def close(self) -> None:
        if "_env" in vars(self):
            self._env.close()

    def _merit(self, row: Row) -> float:
        value = self.sign * row.get(self.metric, math.nan)
        return value if math.isfinite(value) else -math.inf

    def _best_row(self, folder: RunFolder, row: Row) -> Row:
        """A score with noise does not compare with one without."""
        if not folder.best.holds_run:
            return {}
        best = folder.best.checkpoints.load(with_replay=False).counters["evaluation"]
        return best if best["greedy"] == row["greedy"] else {}

    def _return(self) -> str:
        """That of the team that learns, if the other one is fixed."""
        agents = self.loop.config.agents
        learning = {agents[i].adversary for i in self._now().saved.sub_policies}
        if learning == {agent.adversary for agent in agents}:
            return "return_total"
        return "return_adversary" if learning.pop() else "return_good"

    def _now(self) -> Trained:
        loop = self.loop
        return Trained("this run", loop.config, loop.weights(), self.builders, self.opponent)

    def _scores(self, now: Trained, episodes: int) -> Arrays:
        seed, greedy = self.settings.seed, self.settings.eval_greedy
        with globals_kept():
            return play(self._env, now.policies(), episodes, seed, greedy).scores()

    @functools.cached_property
    def _env(self) -> Env:
        return open_task(self.settings, self.source)
