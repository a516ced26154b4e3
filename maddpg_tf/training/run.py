"""A run from start to end: the loop, with its logs, its checkpoints and its stopping."""

import contextlib
import shutil
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from maddpg_tf.agents.trained import Trained, open_task
from maddpg_tf.analysis.curves import curve_of
from maddpg_tf.analysis.evaluation import evaluate
from maddpg_tf.analysis.plots import draw
from maddpg_tf.core.records import Progress, Row
from maddpg_tf.envs.opening import Env
from maddpg_tf.envs.stepped import globals_kept
from maddpg_tf.errors import Diverged, UserError, warn
from maddpg_tf.maddpg.networks import Builders
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.system.stopping import Stopped, stop_requests
from maddpg_tf.training.building import Setup
from maddpg_tf.training.request import Plan, Start

SAVING_SHARE = 0.04  # of the run's time at most
SAVING_GAP = 5.0  # seconds at least


class Training:
    """Making one checks everything and writes the run folder. `run` then trains."""

    def __init__(self, plan: Plan, source: Any, builders: Builders, name: str | None) -> None:
        """`source` is the environment or what makes it, if it was given as an object."""
        self.source = source
        with contextlib.ExitStack() as stack:
            if plan.in_place and plan.folder:
                stack.callback(plan.folder.lock().release)
            self.setup = setup = Setup(plan, source, builders)
            self.settings, self.loop, self.seconds = setup.settings, setup.loop, setup.seconds
            stem = Path(self.settings.task.partition(".py")[0]).name
            self.folder = plan.folder or RunFolder.new(name or stem)
            if not plan.in_place:
                stack.callback(self.folder.lock().release)
                self.folder.check_unused()
                self._fill_folder(plan)
            self.folder.write_config(setup.config)
            self._held = stack.pop_all()

    def _fill_folder(self, plan: Plan) -> None:
        if self.setup.opponent:
            self.setup.opponent.save(self.folder.opponent)
        self._save(keep_previous=False)
        if plan.start is Start.RESTORED and plan.source:
            for log in RunFolder(plan.source).logs.values():
                if log.path.exists():
                    shutil.copyfile(log.path, self.folder.path / log.path.name)

    def run(self) -> Generator[Progress, None, None]:
        """Raises `Stopped` after Ctrl-C or SIGTERM, with the run saved."""
        episode_log = self.loop.episode_log
        with self._held, stop_requests() as requests:
            for log in self.folder.logs.values():
                log.cut_after(episode_log.steps)
            if episode_log.fraction < 1:
                try:
                    with contextlib.closing(self.loop.run()) as rounds:
                        yield from self._rounds(rounds, requests)
                except UserError as error:
                    raise type(error)(
                        f"{error} The last good checkpoint is kept in {self.folder.path}."
                    ) from None
                self._finish()
            if self.folder.logs["rewards"].read():
                draw([curve_of(self.folder)], self.folder.curve)
            if episode_log.fraction < 1:
                raise Stopped(requests[0])

    def _rounds(self, rounds: Iterator[Progress], requests: list[int]) -> Iterator[Progress]:
        settings, episode_log = self.settings, self.loop.episode_log
        origin, position = time.monotonic() - self.seconds, episode_log.position
        next_save = self.seconds + SAVING_GAP
        while not requests:
            try:
                progress = next(rounds, None)
            except Diverged:
                raise
            except Exception:
                if requests and settings.asynchronous:  # the signal went to the workers too
                    return
                if self.loop.whole_after_error:
                    self._save()
                raise
            if progress is None:
                return
            self.seconds = time.monotonic() - origin
            for rows in progress.rows:
                place = {name: rows["rewards"][name] for name in ("episode", "steps")}
                rows["rewards"] = place | {"seconds": round(self.seconds, 2)} | rows["rewards"]
            every = settings.eval_every
            if every and episode_log.position // every > position // every:
                progress.rows.append({"evaluation": self._evaluate()})
            position = episode_log.position
            for rows in progress.rows:
                for name, row in rows.items():
                    self._log(name, row)
            yield progress
            if self.seconds >= next_save:
                began = time.monotonic()
                self._save()
                cost = time.monotonic() - began
                next_save = self.seconds + max(SAVING_GAP, cost / SAVING_SHARE)

    def _finish(self) -> None:
        if self.loop.episode_log.fraction < 1:
            self._save()
            return
        self._save(self.settings.keep_replay, keep_previous=False)
        if not self.loop.updates:
            warn(
                f"The run ended before its first update, which comes after "
                f"{self.settings.warmup:,} steps, so nothing was learned. Train for longer, or "
                "lower --warmup-steps."
            )

    def _save(self, with_replay: bool = True, keep_previous: bool = True) -> None:
        checkpoint = self.loop.state(with_replay)
        checkpoint.counters["seconds"] = self.seconds
        self.folder.checkpoints.save(checkpoint, self.loop.episode_log.steps, keep_previous)

    def _log(self, name: str, row: Row) -> None:
        self.folder.logs[name].append(row)
        if self.settings.tensorboard:
            if not hasattr(self, "_events"):
                self._events = tf.summary.create_file_writer(str(self.folder.path / "tensorboard"))
                self._held.callback(self._events.close)
            with self._events.as_default(step=self.loop.episode_log.position):
                for column in row.keys() - {"episode", "steps"}:
                    tf.summary.scalar(f"{name}/{column}", row[column])
                self._events.flush()

    def _evaluate(self) -> Row:
        """In an environment of its own, on seeds that training does not use."""
        settings, episode_log = self.settings, self.loop.episode_log
        setup, arrays = self.setup, self.loop.weights()
        now = Trained(str(self.folder.path), setup.config, arrays, setup.builders, setup.opponent)
        with globals_kept():
            if not hasattr(self, "_evaluation_env"):
                self._evaluation_env: Env = open_task(settings, self.source)
            scores = evaluate(
                self._evaluation_env, now.policies(), settings.eval_episodes, settings.seed, False
            )
        return {"episode": episode_log.episodes, "steps": episode_log.steps} | scores.means
