"""A run from start to end: the loop, with its logs, its checkpoints and its stopping."""

import contextlib
import itertools
import shutil
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

from maddpg_tf.core.records import Builders, Progress, Row
from maddpg_tf.errors import Diverged, UserError, warn
from maddpg_tf.evaluation.frames import can_draw
from maddpg_tf.evaluation.trained import Trained
from maddpg_tf.figures.curves import curve_of
from maddpg_tf.figures.plots import draw
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.system.stopping import Stopped, at_once, stop_requests
from maddpg_tf.training.baseline import Baseline
from maddpg_tf.training.building import build
from maddpg_tf.training.closing_check import closing_check
from maddpg_tf.training.constraints import NEVER_KEPT
from maddpg_tf.training.evaluating import Evaluations
from maddpg_tf.training.handover import Handover
from maddpg_tf.training.own_code import with_named_code
from maddpg_tf.training.request import Request
from maddpg_tf.training.tracking import Tracking

SAVING_SHARE = 0.04  # of the run's time at most
SAVING_GAP = 5.0  # seconds at least


class Training:
    """Making one checks everything and writes the run folder. `run` then trains."""

    def __init__(self, request: Request, source: Any, builders: Builders, name: str | None) -> None:
        """`source` is the environment or what makes it, if it was given as an object."""
        self.builders = builders = with_named_code(builders, request.settings)
        with contextlib.ExitStack() as stack:
            if request.in_place and request.folder:
                stack.enter_context(request.folder.lock())
            built = build(request, source, builders, stack)
            self.loop, self.env, self.opponent, self.notes, resumed = built
            counters = resumed.counters
            self.seconds: float = counters.get("seconds", 0.0)
            self.can_draw = can_draw(self.env)
            self.conclusions: list[str] = []  # once it has finished
            self.is_to_stop = False  # whoever follows `run` may set it, and the run is then saved
            self.settings = self.loop.config.settings
            self._handover = Handover(self.loop, self.env, resumed)
            # A run that was stopped in an evaluation begins with it.
            self._evaluation_due = bool(self.settings.eval_every and counters.get("evaluation_due"))
            if self.settings.eval_every:
                self.evaluations = Evaluations(self.loop, source, self._trained)
                stack.callback(self.evaluations.close)
                self.notes.append(self.evaluations.check())
            self.baseline = None
            if rule := builders.baseline or builders.base_policy:
                self.baseline = Baseline(rule, self._trained(), self.env, self.loop.log)
            stem = Path(self.settings.task.partition(".py")[0]).name
            self.folder = request.folder or RunFolder.new(name or stem)
            if not request.in_place:
                stack.enter_context(self.folder.lock())
                self.folder.check_unused()
            self._tracking = stack.enter_context(Tracking(self.folder, self.loop.config))
            self.notes += self._tracking.notes
            if not request.in_place:
                self._fill_folder(request)
            self.folder.write_config(self.loop.config)
            self._held = stack.pop_all()

    def _fill_folder(self, request: Request) -> None:
        if self.opponent:
            self.opponent.save(self.folder.opponent)
        self._save()
        if request.resumes and request.source:
            for log in RunFolder(request.source).logs.values():
                if log.newest.exists():
                    shutil.copyfile(log.newest, self.folder.path / log.path.name)
            for best in request.source.glob("best*/config.json"):
                shutil.copytree(
                    best.parent, self.folder.path / best.parent.name, dirs_exist_ok=True
                )

    def run(self) -> Generator[Progress, None, None]:
        """Raises `Stopped` after Ctrl-C or SIGTERM, with the run saved."""
        log = self.loop.log
        with self._held, stop_requests() as signals:
            for file in self.folder.logs.values():
                file.cut_after(log.steps)
            self._tracking.catch_up()
            is_unfinished = log.fraction < 1 or self._evaluation_due or self._handover.is_due
            if log.fraction < 1 or self._evaluation_due:
                try:
                    with contextlib.closing(self.loop.run()) as rounds:
                        yield from self._rounds(rounds, signals)
                except UserError as error:
                    raise type(error)(
                        f"{error} The last good checkpoint is kept in {self.folder.path}."
                    ) from None
                self._save(finished=log.fraction == 1)
            for file in self.folder.logs.values():
                file.mend()
            if self.folder.logs["rewards"].read():
                try:
                    levels = {self.baseline.name: self.baseline.level} if self.baseline else {}
                    draw([curve_of(self.folder)], self.folder.curve, levels=levels)
                except UserError as error:  # on Windows, a viewer may hold the picture
                    warn(f"{error} The run is saved, and `plot` draws its curve.")
            if log.fraction == 1 and self._handover.is_due and not signals:
                with at_once(signals):  # a run that is stopped meanwhile does this when restored
                    self.conclusions = self._handover.choose(self._trained())
                self._save(finished=True)
            if is_unfinished and log.fraction == 1 and not signals:
                with at_once(signals):
                    self._judge()
            if signals:
                raise Stopped(signals[0])

    def _rounds(self, rounds: Iterator[Progress], signals: list[int]) -> Iterator[Progress]:
        settings, log = self.settings, self.loop.log
        origin, position = time.monotonic() - self.seconds, log.position
        next_save = self.seconds + SAVING_GAP
        if self._evaluation_due:
            rest = rounds if log.fraction < 1 else ()
            rounds = itertools.chain([log.progress(self.loop.updates, [])], rest)
        while not (signals or self.is_to_stop):
            try:
                progress = next(rounds, None)
            except Diverged:
                raise
            except Exception:
                if self.loop.whole_after_error and signals:
                    return  # the signal went to the workers or to the environment's copies too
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
            self._evaluation_due |= bool(every and log.position // every > position // every)
            position = log.position
            for rows in progress.rows:
                for name, row in rows.items():
                    self._log(name, row)
            self._handover.watch()
            if self._evaluation_due:
                self._evaluate(progress, signals)
            yield progress
            if self.seconds >= next_save:
                began = time.monotonic()
                self._save()
                cost = time.monotonic() - began
                next_save = self.seconds + max(SAVING_GAP, cost / SAVING_SHARE)

    def _evaluate(self, progress: Progress, signals: list[int]) -> None:
        try:
            row = self.evaluations.evaluate(self.folder, signals)
        except Exception:  # in an environment of its own, so training is as it was
            self._save()
            raise
        if row:
            self._log("evaluation", row)
            progress.rows.append({"evaluation": row})
            self._evaluation_due = False

    def _judge(self) -> None:
        if count := self.loop.log.outliers:
            warn(
                f"Training met {count:,} outlier{'s' * (count > 1)}, far outside what was usual by "
                f"then. The first was at {self.loop.log.first_outlier}. The agents did not learn "
                "from such a value at its full size unless it kept recurring."
            )
        for doubt in self.loop.doubts():
            warn(doubt)
        rows = self.folder.logs["evaluation"].rows() if self.settings.eval_every else []
        if rows and all(map(self.evaluations.ranking.excess, rows)):
            warn(NEVER_KEPT)
        if self.settings.is_the_users_task and self.loop.updates:
            # Returns on a validation set do not compare with those on the task of training.
            names = ["rewards"] if self.settings.validation_set else ["rewards", "evaluation"]
            logs = [self.folder.logs[name].read() for name in names]
            try:
                self.conclusions += closing_check(self._trained(), self.env, self.loop.log, logs)
            except Exception as error:  # its constant actions go where training may never have
                warn(f"The run is saved, but its closing check failed with {error!r:.300}.")
        if self.baseline:
            self.conclusions.append(self.baseline.closing_line(self._trained()))

    def _trained(self) -> Trained:
        config, arrays = self.loop.config, self.loop.weights() | self._handover.chosen
        return Trained("this run", config, arrays, self.builders, self.opponent)

    def _save(self, finished: bool = False) -> None:
        checkpoint = self.loop.state(finished)
        checkpoint.arrays.update(self._handover.state())
        checkpoint.counters.update(
            seconds=self.seconds,
            seed=self.settings.seed,
            evaluation_due=self._evaluation_due,
            handover_due=self._handover.is_due,
        )
        self.folder.checkpoints.save(checkpoint, self.loop.log.steps, finished)

    def _log(self, name: str, row: Row) -> None:
        self.folder.logs[name].append(row)
        self._tracking.log(name, row)
