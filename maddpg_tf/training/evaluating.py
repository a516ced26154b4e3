"""--eval-every: evaluations during training, and the best checkpoint among them."""

import dataclasses
import shutil
from collections.abc import Callable
from typing import Any

from maddpg_tf.acting.policies import RandomPolicy
from maddpg_tf.config.cases import read_cases
from maddpg_tf.config.names import Rule
from maddpg_tf.core.metrics import with_empty_sums
from maddpg_tf.core.protocols import Loop, Policy
from maddpg_tf.core.ranking import WORTHLESS
from maddpg_tf.core.records import Arrays, Checkpoint, Row
from maddpg_tf.envs.python import PythonEnv, globals_kept
from maddpg_tf.errors import UserError, unknown, warn
from maddpg_tf.evaluation.cross_play import in_place_of_learners, line_up
from maddpg_tf.evaluation.episodes import means
from maddpg_tf.evaluation.trained import Trained, open_task
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.system.stopping import at_once
from maddpg_tf.training.scoring import OWN_SEEDS, Scorer


class Evaluations:
    """They are played in an environment of their own, on seeds that training does not use."""

    def __init__(self, loop: Loop, source: Any, now: Callable[[], Trained]) -> None:
        settings, self.log, self.now = loop.config.settings, loop.log, now
        self.settings, self.cases = settings, read_cases(settings.eval_cases)
        self.episodes = len(self.cases) or settings.eval_episodes
        self.ranking = now().ranking
        self._reported: set[str] = set()  # the metrics that any episode here has had
        options = settings.options | settings.eval_options
        with globals_kept():
            self._env = open_task(dataclasses.replace(settings, options=options), source)
        self._play = Scorer(self._env, self.log, OWN_SEEDS, settings.eval_greedy, cases=self.cases)

    def check(self) -> str:
        """Refuses a wrong option, case or metric before training, and says what will be done."""
        if self.settings.validation_set or isinstance(self._env, PythonEnv):
            episodes = self._play.episodes(self._at_random(), len(self.cases) or 1)
            with globals_kept():
                self._reported |= episodes.scores().keys()
            self._play.longest = max(episodes.lengths, default=0)  # they may outlast training's
        if self.settings.best_by:
            self._check_metric()
        actions = "greedy" if self.settings.eval_greedy else "sampled"
        cases = f" on {len(self.cases):,} cases" if self.cases else ""
        return (
            f"Evaluations use {actions} actions{cases}. The best checkpoint is the one with "
            f"{self.ranking}."
        )

    def evaluate(self, folder: RunFolder, signals: list[int]) -> Row | None:
        """Returns the row for evaluation.csv, unless a request to stop comes while it plays."""
        now, log, scores = self.now(), self.log, None
        if not signals:
            with at_once(signals):
                scores = self._scores(self._line_up(now), self.episodes)
        if scores is None:
            return None
        place: Row = {"episode": log.episodes, "steps": log.steps}
        for values in zip(*scores.values(), strict=True):
            folder.logs["evaluation_episodes"].append(
                place | dict(zip(scores, values, strict=True))
            )
        row = place | means(scores) | {"greedy": int(self.settings.eval_greedy)}
        if self._beats_the_best(folder.best, row):
            if now.opponent:
                now.opponent.save(folder.best.opponent)
            checkpoint = Checkpoint(now.arrays, {"evaluation": row})
            folder.best.checkpoints.save(checkpoint, log.steps, is_last=True)
            folder.best.write_config(now.config)
        return row

    def of_rule(self, rule: Rule, seed: int) -> Row:
        """Its means in the place of the learners, on the episodes of a run with that seed."""
        policies = in_place_of_learners(self.now(), rule, self._env.agents)
        return means(self._scores(policies, self.episodes, seed))

    def close(self) -> None:
        self._env.close()

    def _beats_the_best(self, best: RunFolder, row: Row) -> bool:
        """A best that was chosen in another way is then copied aside."""
        try:
            theirs = best.read_config().settings
            logged = best.checkpoints.load(with_replay=False).counters["evaluation"]
        except UserError as error:
            if best.holds_run:
                warn(f"{error} The best checkpoint is chosen afresh from here on.")
            return self.ranking.merit(row) > WORTHLESS
        is_comparable = logged["greedy"] == row["greedy"]  # a score with noise, to one with noise
        is_comparable &= theirs.validation_set == self.settings.validation_set
        if self.ranking.merit(row) <= self.ranking.merit(logged if is_comparable else {}):
            return False
        if theirs.best_by != self.settings.best_by or not is_comparable:
            aside = best.path.with_name(f"best-{logged['steps']}")
            shutil.copytree(best.path, aside, dirs_exist_ok=True)
            warn(f"The best checkpoint is now chosen in another way. The old one is in {aside}.")
        return True

    def _check_metric(self) -> None:
        """A number that is only sometimes in `info`, such as a fine, may take a search."""
        self._reported |= self.log.totals.keys()
        for count in (1, self.episodes):
            for policies in (self._line_up(self.now()), self._at_random()):
                if self.ranking.metric not in self._reported:
                    self._reported |= self._scores(policies, count).keys()
        if self.ranking.metric not in self._reported:
            raise unknown("metric for --best-by", self.ranking.metric, sorted(self._reported))

    def _scores(self, policies: list[Policy], count: int, seed: int | None = None) -> Arrays:
        scores = self._play(policies, count, seed)
        if cut := self._play.cut:
            warn(
                f"Some episodes of an evaluation had not ended after {cut:,} steps, so they were "
                "cut there. Their returns and metrics are those of that many steps."
            )
        return with_empty_sums(scores, [*self.log.totals, *sorted(self._reported)])

    def _line_up(self, now: Trained) -> list[Policy]:
        return line_up(now, None, None, self._env.agents)

    def _at_random(self) -> list[Policy]:
        return [RandomPolicy(agent) for agent in self._env.agents]
