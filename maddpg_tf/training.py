"""A run from start to end: the loop, with its logs, its checkpoints and its stopping."""

import contextlib
import dataclasses
import importlib.util
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf

from maddpg_tf.analysis.curves import curve_of
from maddpg_tf.analysis.evaluation import evaluate
from maddpg_tf.analysis.plots import draw
from maddpg_tf.envs.opening import Env, is_instance
from maddpg_tf.envs.stepped import SteppedEnv, globals_kept
from maddpg_tf.envs.trial import random_play
from maddpg_tf.errors import Diverged, UserError, warn
from maddpg_tf.maddpg.layout import Layout
from maddpg_tf.maddpg.loop import Loop
from maddpg_tf.maddpg.networks import ROLES, Builders
from maddpg_tf.maddpg.policies import FixedPolicy, RandomPolicy
from maddpg_tf.planning import Plan, Start
from maddpg_tf.records import Progress, Row
from maddpg_tf.runs.config import Config
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.settings import Settings, resolve
from maddpg_tf.stopping import Stopped, stop_requests
from maddpg_tf.trained import Trained, load_trained, open_task, task_of

SAVING_SHARE = 0.04  # of the run's time at most
SAVING_GAP = 5.0  # seconds at least
# What a checkpoint of the original shows of how it was trained.
INFERRED = ("num_units", "adv_policy", "good_policy", "num_adversaries", "standardize_observations")


class Training:
    """Making one checks everything and writes the run folder. `run` then trains."""

    def __init__(self, plan: Plan, source: Any, builders: Builders, name: str | None) -> None:
        """`source` is the environment or what makes it, if it was given as an object."""
        self.source = source
        self.notes: list[str] = []  # what the user should know before it starts
        self.seconds = 0.0
        with contextlib.ExitStack() as stack:
            if plan.in_place and plan.folder:
                stack.callback(plan.folder.lock().release)
            self._build(plan, builders)
            stem = Path(self.settings.task.partition(".py")[0]).name
            self.folder = plan.folder or RunFolder.new(name or stem)
            if not plan.in_place:
                stack.callback(self.folder.lock().release)
                self.folder.check_unused()
                self._fill_folder(plan)
            self.folder.write_config(self.config)
            self._held = stack.pop_all()

    def _build(self, plan: Plan, builders: Builders) -> None:
        given, settings = plan.given, resolve(**plan.given)
        _check_extras(settings, self.source)
        before = load_trained(plan.source, task_of(settings), builders) if plan.source else None
        if before and not RunFolder(Path(before.name)).holds_run:
            given = {name: getattr(before.config.settings, name) for name in INFERRED} | given
        self.env = env = open_task(settings, self.source)
        self.settings = settings = resolve(isinstance(env, SteppedEnv), **given)
        self.layout = layout = Layout(env.agents, settings)
        self.builders = before.builders if before else builders
        if before:
            before.check_fits(env.agents, settings.task)

        standards = before.config.standards if before else None
        if isinstance(env, SteppedEnv):
            self.notes += env.notes
            measured = random_play(env)
            if settings.standardize_observations and not before:
                standards = measured
        self.opponent = self._opponent(plan, before)
        self.loop = Loop(env, layout, settings, self.builders, self._fixed(), standards)
        origin = before.config.started_from if before else None
        self.config = Config(
            settings,
            env.agents,
            standards,
            self.builders.architectures(layout, settings),
            str(plan.source) if plan.start is Start.WARM else origin,
        )
        if before and plan.start is Start.WARM:
            self._take_networks(before)
        elif before and plan.source:
            self._restore(RunFolder(plan.source), before.config.settings)

    def _opponent(self, plan: Plan, before: Trained | None) -> Trained | None:
        path = self.settings.opponent
        if before and path and (plan.in_place or path == before.config.settings.opponent):
            return before.opponent
        return load_trained(Path(path), task_of(self.settings)) if path else None

    def _fixed(self) -> dict[int, FixedPolicy]:
        fixed: dict[int, FixedPolicy] = {}
        if self.opponent:
            self.opponent.check_fits(self.layout.agents, self.settings.task)
        for i, kind in enumerate(self.layout.policies):
            if kind == "random":
                fixed[i] = RandomPolicy(self.layout.agents[i])
            elif kind == "frozen" and self.opponent:
                fixed[i] = self.opponent.policy(i)
        return fixed

    def _take_networks(self, before: Trained) -> None:
        as_ours = dataclasses.replace(before, config=self.config)
        arrays = {k: v for k, v in before.arrays.items() if "_adam_" not in k}
        for agent in self.layout.learners:
            before.network("actor", agent)  # refuses one that did not learn
            for role in ROLES[:2]:
                as_ours.network(role, agent)  # refuses other shapes
        self.loop.load_weights(arrays)
        self.notes.append(
            f"A new run from the networks of {before.name}. Counts, optimisers and the replay "
            "start afresh."
        )

    def _restore(self, source: RunFolder, before: Settings) -> None:
        checkpoint = source.checkpoints.load(with_replay=True)
        self.loop.load(checkpoint)
        self.seconds = checkpoint.counters["seconds"]
        settings, tally = self.settings, self.loop.tally
        done = f"{tally.position:,} {settings.unit}"
        if tally.fraction > 1:
            raise UserError(
                f"The run in {source.path} already has {done}. --num-{settings.unit} is its "
                "total, so give a larger number."
            )
        if tally.fraction == 1:
            self.notes.append(
                f"The run is complete at {done}. A larger --num-{settings.unit} extends it."
            )
            return
        self.notes.append(f"Carrying on {source.path} from {done}.")
        if tally.position and not self.loop.stored:
            self.notes.append(
                "It dropped its replay when it finished (--keep-replay keeps it), so updates "
                f"resume after {settings.warmup:,} new steps."
            )
        elif settings.length != before.length:
            self.notes.append("Its replay is kept.")
        if settings.lr_decay and settings.length != before.length:
            self.notes.append(
                f"The learning rates now fall to 0 at {settings.length:,}, so they go from "
                f"{1 - tally.position / before.length:.0%} to {1 - tally.fraction:.0%} of their "
                "first values. That differs from one run of this length."
            )
        if isinstance(self.env, SteppedEnv):
            self.notes.append(
                "Your environment's own state cannot be restored, so a new episode begins."
            )

    def _fill_folder(self, plan: Plan) -> None:
        if self.opponent:
            self.opponent.save(self.folder.opponent)
        self._save(keep_previous=False)
        if plan.start is Start.RESTORED and plan.source:
            for log in RunFolder(plan.source).logs.values():
                if log.path.exists():
                    shutil.copyfile(log.path, self.folder.path / log.path.name)

    def run(self) -> Iterator[Progress]:
        """Raises `Stopped` after Ctrl-C or SIGTERM, with the run saved."""
        tally = self.loop.tally
        with self._held, stop_requests() as requests:
            for log in self.folder.logs.values():
                log.cut_after(tally.steps)
            if tally.fraction < 1:
                try:
                    yield from self._rounds(requests)
                except Diverged as error:
                    raise Diverged(
                        f"{error} The last good checkpoint is kept in {self.folder.path}."
                    ) from None
                self._finish()
            if self.folder.logs["rewards"].read():
                draw([curve_of(self.folder)], self.folder.curve)
            if tally.fraction < 1:
                raise Stopped(requests[0])

    def _rounds(self, requests: list[int]) -> Iterator[Progress]:
        settings, tally, rounds = self.settings, self.loop.tally, self.loop.run()
        origin, position = time.monotonic() - self.seconds, tally.position
        next_save = self.seconds + SAVING_GAP
        while not requests:
            try:
                progress = next(rounds, None)
            except Diverged:
                raise
            except Exception:
                if isinstance(self.env, SteppedEnv):  # in the user's code, so our state is whole
                    self._save()
                raise
            if progress is None:
                return
            self.seconds = time.monotonic() - origin
            for rows in progress.rows:
                place = {name: rows["rewards"][name] for name in ("episode", "steps")}
                rows["rewards"] = place | {"seconds": round(self.seconds, 2)} | rows["rewards"]
            every = settings.eval_every
            if every and tally.position // every > position // every:
                progress.rows.append({"evaluation": self._evaluate()})
            position = tally.position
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
        if self.loop.tally.fraction < 1:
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
        self.folder.checkpoints.save(checkpoint, self.loop.tally.steps, keep_previous)

    def _log(self, name: str, row: Row) -> None:
        self.folder.logs[name].append(row)
        if self.settings.tensorboard:
            if not hasattr(self, "_events"):
                self._events = tf.summary.create_file_writer(str(self.folder.path / "tensorboard"))
                self._held.callback(self._events.close)
            with self._events.as_default(step=self.loop.tally.position):
                for column in row.keys() - {"episode", "steps"}:
                    tf.summary.scalar(f"{name}/{column}", row[column])
                self._events.flush()

    def _evaluate(self) -> Row:
        """In an environment of its own, on seeds that training does not use."""
        settings, tally = self.settings, self.loop.tally
        arrays = self.loop.learner.actors.state()
        now = Trained(str(self.folder.path), self.config, arrays, self.builders, self.opponent)
        with globals_kept():
            if not hasattr(self, "_evaluation_env"):
                self._evaluation_env: Env = open_task(settings, self.source)
            scores = evaluate(
                self._evaluation_env, now.policies(), settings.eval_episodes, settings.seed, False
            )
        return {"episode": tally.episodes, "steps": tally.steps} | scores.means


def _check_extras(settings: Settings, source: Any) -> None:
    if settings.tensorboard and not importlib.util.find_spec("tensorboard"):
        raise UserError("--tensorboard needs TensorBoard: pip install tensorboard")
    if settings.eval_every and is_instance(source):
        raise UserError(
            "eval_every plays in a second environment. Give env a class or function that makes one."
        )
