"""A search for better settings. Its trials are a sweep's jobs, chosen one by one as others end.

All trials have one seed, so they meet the same episodes. The best may owe its place to that seed,
so it is trained again on fresh seeds, beside the default.
"""

import contextlib
import dataclasses
import importlib.util
import shutil
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from maddpg_tf import api
from maddpg_tf.analysis.intervals import estimate
from maddpg_tf.config.resolving import RECORDING, SHORTHANDS, expand
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.applied import OPTION, applied, in_effect
from maddpg_tf.core.numbers import significant
from maddpg_tf.core.ranking import WORTHLESS, Merit, Ranking
from maddpg_tf.core.records import Builders, Config
from maddpg_tf.errors import UserError, flag, missing_extra, note, warn
from maddpg_tf.runs.files import as_path, check_writable
from maddpg_tf.runs.folder import ROOT, RunFolder
from maddpg_tf.runs.user_files import without_folder
from maddpg_tf.studies import space as spaces
from maddpg_tf.studies.cluster import run_on_ray
from maddpg_tf.studies.sweep import Ended, Job, Warned, cores_to_use, grid, run_here, with_chosen
from maddpg_tf.studies.trials import Judge, Record, Trial, last, ranked
from maddpg_tf.training.request import new_run

TRIALS, MAX_TRIALS = 30, 1000
SEED, SEEDS = 100, (1, 2, 3, 4, 5)  # of the search, and of the confirmation
EVALUATIONS, EPISODES = 10, 20  # in a trial, and in each of those on a user's task
EVALUATING = {name for name in RECORDING if name.startswith(("eval_", "best_"))}


@dataclasses.dataclass
class Tuning:
    """What `tune` found. Printed, it says how the best trial did beside the default."""

    path: Path
    values: dict[str, Any]  # of the settings that were searched. Empty if the default won
    settings: dict[str, Any]  # those with the fixed ones, as keywords of `train`
    trials: list[dict[str, Any]]  # the rows of trials.csv
    is_better: bool  # clearly, on the fresh seeds
    report: str

    def __str__(self) -> str:
        return self.report


def tune(
    scenario: api.PathLike | None = None,
    *,
    vary: Mapping[str, Any] | None = None,
    trials: int = TRIALS,
    seeds: Sequence[int] = SEEDS,
    save_dir: api.PathLike | None = None,
    jobs: int | None = None,
    ray_address: str | None = None,
    **settings: Any,
) -> Tuning:
    """Searches with Optuna, and confirms the winner on `seeds`. It takes `train`'s settings.

    `vary` gives settings, or option.NAME, each a range as a tuple or some values as a list. The
    same call carries on a search that was interrupted, if it names a `save_dir`.
    """
    settings |= {} if scenario is None else {"scenario": scenario}
    search = Search(settings, vary, trials, seeds, as_path(save_dir), jobs, ray_address)
    for line in search.run():
        note(line)
    return search.result


class Search:
    """Making one checks everything. `run` then trains."""

    result: Tuning

    def __init__(
        self,
        given: dict[str, Any],
        vary: Mapping[str, Any] | None,
        count: int,
        seeds: Sequence[int],
        root: Path | None,
        jobs: int | None,
        ray_address: str | None,
    ) -> None:
        self.given = {name: value for name, value in given.items() if name != "seed"}
        self.count, self.ray_address = count, ray_address
        self.seed, self.seeds = given.get("seed", SEED), list(dict.fromkeys(api.as_list(seeds)))
        self._check(root)
        self.cores = (jobs or max(count // 4, 2)) if ray_address else cores_to_use(jobs)
        self.fixed, source, builders = api.as_saved(self.given)
        space = spaces.read_space(vary or {}, expand(self.fixed))
        # Evaluations are planned for the run's length, which may depend on the task.
        left_out = () if "eval_every" in given else EVALUATING
        plain = {name: value for name, value in self.fixed.items() if name not in left_out}
        for name, ends in space.items():
            grid(plain, {name: list(ends)}, [self.seed])  # which refuses a wrong value
        config, learners = _default_run(plain, source, builders)
        self.space = space or spaces.usual_space(config, expand(self.fixed))
        if not self.space:
            raise UserError("All the usual settings are fixed. Name some to search with --vary.")
        for name in space.keys() - in_effect(config).keys() - SHORTHANDS.keys():
            if not name.startswith(OPTION):
                warn(f"{flag(name)} does nothing unless another setting that you search needs it.")
        self.added = _evaluations(config.settings, given)
        self.fixed |= self.added
        settings = dataclasses.replace(config.settings, **_of_evaluations(expand(self.fixed)))
        self.config = config._replace(settings=settings)
        self.ranking = _ranking(self.config, learners)
        column, every = "steps" if settings.num_steps else "episode", self.added["eval_every"]
        self.judge = Judge(self.ranking, column, every, settings.length)
        self.root = root or RunFolder.new("tune").path

    def _check(self, root: Path | None) -> None:
        if not importlib.util.find_spec("optuna"):
            raise missing_extra("tune", "Optuna", "tune")
        if not (isinstance(self.count, int) and 2 <= self.count <= MAX_TRIALS):
            raise UserError(f"--trials must be between 2 and {MAX_TRIALS:,}, not {self.count}.")
        for seed in (self.seed, *self.seeds):
            Settings(seed=seed)
        if self.seed in self.seeds or len(self.seeds) < 2:
            raise UserError(
                f"The winner is confirmed on two or more --seeds, other than {self.seed}, which is "
                "the --seed of the search."
            )
        if root and RunFolder(root).holds_run:
            raise UserError(f"{root} is a run. A search needs a folder for its runs.")
        check_writable(root or ROOT)

    def run(self) -> Generator[str, None, None]:
        """Yields lines of progress. Closing it stops the runs under way, which are saved."""
        search = {name: without_folder(value) for name, value in applied(self.config).items()}
        search |= {"seed": self.seed, "the space": spaces.described(self.space)}
        with RunFolder(self.root).lock():
            record = Record(self.root, search, self.ranking)
            settings, done = self.config.settings, len(ranked(record.trials))
            yield (
                f"{self.count} trials of {settings.length:,} {settings.unit} in {self.root}, with "
                f"{max(self.count - done, 0)} left. They seek {self.ranking}.\n"
                f"Searching {spaces.described(self.space)}"
            )
            yield from self._trials(record)
            table, best = record.write_table(), ranked(record.trials)[0]
            values = best.values if best.number else {}
            is_better, lines = False, ["No trial beat the default settings."]
            if best.number:
                yield f"Confirming trial {best.number} beside the default, on fresh seeds."
                merits = yield from self._confirm(best)
                is_better, lines = verdict(self.ranking, *merits)
                lines.insert(0, f"The best is trial {best.number}: {_listed(values)}")
        # `train` refuses settings of evaluations without a plan for them.
        added = self.added if EVALUATING & self.given.keys() else {}
        chosen = with_chosen(self.given | added, values)
        report = "\n".join([*lines, f"All trials: {table}"])
        self.result = Tuning(self.root, values, chosen, record.rows(), is_better, report)

    def _trials(self, record: Record) -> Iterator[str]:
        trials, folder = record.trials, self.root / "trials"
        interrupted = [trial for trial in trials if trial.state == "running"]
        running: dict[str, Trial] = {}
        waiting: list[Job] = []

        def fill() -> None:
            while len(running) < max(self.cores // self.config.settings.cores, 1):
                if not (trial := interrupted.pop(0) if interrupted else self._next(trials)):
                    break
                try:
                    job = self._job(trial.name, trial, seed=self.seed)
                except UserError as error:  # values that do not go together
                    trial.state, trial.error = "failed", str(error)
                    warn(f"Trial {trial.number} is left out: {error}")
                    continue
                peers = trials if trial.number else []  # the default always runs to its end
                job.settings["on_row"] = self.judge.after(peers, RunFolder(folder / job.name))
                running[trial.name] = trial
                waiting.append(job)
            record.save()

        fill()
        # A poor trial's warnings say only that it is poor.
        for ended in self._ends(waiting, folder, heard=[trials[0].name]):
            trial, run = running.pop(ended.job.name), RunFolder(folder / ended.job.name)
            if ended.error and not trial.number:
                raise UserError(f"The trial of the default settings failed: {ended.error}")
            if ended.error:
                trial.state, trial.error = "failed", ended.error
            else:
                trial.merits = self.judge.merits(run)
                trial.state = "finished" if run.finished else "stopped"
            fill()
            if trial.state == "stopped":  # they hold its replay
                shutil.rmtree(run.checkpoints.folder, ignore_errors=True)
            yield f"[{len(ranked(trials))}/{self.count}] {self._outcome(trial)}"

    def _next(self, trials: list[Trial]) -> Trial | None:
        """It joins `trials`."""
        values: spaces.Values | None = spaces.values_in(self.config.settings, self.space)
        if len(trials) >= self.count:
            return None
        if trials:
            running = [trial.values for trial in trials if trial.state == "running"]
            values = spaces.suggest(self.space, [x.values for x in ranked(trials)], running)
        if values is None:
            return None
        trials.append(Trial(len(trials), values))
        return trials[-1]

    def _confirm(self, best: Trial) -> Generator[str, None, tuple[list[Merit], list[Merit]]]:
        """Returns the last merits of the default and of the best, by seed."""
        folder, jobs = self.root / "confirmation", []
        for seed in self.seeds:
            for trial, label in (Trial(0, {}), "default"), (best, best.name):
                jobs.append(self._job(f"{label},seed={seed}", trial, seed=seed, label=label))
        left = [job for job in jobs if not RunFolder(folder / job.name).finished]
        failed, total = set(), len(left)
        for k, ended in enumerate(self._ends(left, folder, [job.name for job in jobs]), 1):
            failed |= {ended.job.name} if ended.error else set()
            outcome = f"failed: {ended.error}" if ended.error else "finished"
            yield f"[{k}/{total}] {ended.job.name} {outcome}"
        merits = [
            WORTHLESS
            if job.name in failed
            else last(self.judge.merits(RunFolder(folder / job.name)))
            for job in jobs
        ]
        return merits[::2], merits[1::2]

    def _job(self, name: str, trial: Trial, seed: int, **more: Any) -> Job:
        values = trial.values if trial.number else {}
        [job] = grid(with_chosen(self.fixed | more, values), {}, [seed])
        objects = {k: value for k, value in self.given.items() if callable(value)}
        return Job(name, job.settings | objects, job.cores)

    def _ends(self, waiting: list[Job], folder: Path, heard: Sequence[str]) -> Iterator[Ended]:
        if not waiting:
            return
        if self.ray_address:
            events = run_on_ray(waiting, folder, self.ray_address)
        else:
            events = run_here(waiting, folder, self.cores)
        said = set()
        with contextlib.closing(events):
            for event in events:
                if not isinstance(event, Warned):
                    yield event
                elif event.job.name in heard and event.text not in said:
                    said.add(event.text)
                    warn(f"{event.job.name}: {event.text}")

    def _outcome(self, trial: Trial) -> str:
        ranking, name = self.ranking, f"trial {trial.number}"
        tried = _listed(trial.values) if trial.number else "the default settings"
        if trial.error:
            return f"{name} failed: {trial.error.splitlines()[-1]}  ({tried})"
        score = f"{ranking.metric} {significant(ranking.value(trial.merit))}"
        score += "" if ranking.keeps(trial.merit) else ", outside the limits"
        if trial.state == "stopped":
            name += f" stopped at {max(trial.merits) * self.judge.every / self.judge.length:.0%}"
        return f"{name}: {score}  ({tried})"


def verdict(
    ranking: Ranking, default: Sequence[Merit], tuned: Sequence[Merit]
) -> tuple[bool, list[str]]:
    """Whether the tuned settings are clearly better, and the lines that say so.

    Runs with one seed were evaluated on the same episodes, so they are compared in pairs.
    """
    theirs, ours = (np.array([*map(ranking.value, each)]) for each in (default, tuned))
    if not np.isfinite([theirs, ours]).all():
        return False, [f"It is not confirmed: some runs have no {ranking.metric}."]
    lines = [f"The last {ranking.metric} on {len(ours)} fresh seeds, with 95% intervals:"]
    kept = [sum(map(ranking.keeps, each)) for each in (default, tuned)]
    rows = {"default": theirs, "tuned": ours, "difference": ours - theirs}
    for k, (name, values) in enumerate(rows.items()):
        mean, half = estimate(values)
        limits = f", within the limits in {kept[k]}" if ranking.limits and k < 2 else ""
        lines.append(f"  {name:11}{significant(mean)} +/- {significant(half)}{limits}")
    gain, half = estimate(ranking.sign * (ours - theirs))
    if kept[1] < kept[0]:
        return False, [*lines, "The tuned settings keep the limits less often. Keep the default."]
    if gain > half:
        return True, [*lines, "The tuned settings are clearly better."]
    if kept[1] > kept[0]:
        return False, [*lines, "The tuned settings keep the limits more often, but score no more."]
    if gain < -half:
        return False, [*lines, "The tuned settings are clearly worse. Keep the default."]
    return False, [*lines, "These seeds show no clear difference. More --seeds may show one."]


def _default_run(
    given: dict[str, Any], source: Any, builders: Builders
) -> tuple[Config, list[int]]:
    """Its settings, once they are fitted to the task, and the agents that learn. Nothing trains."""
    request = new_run(expand(given), None)
    from maddpg_tf.agents.trained import Trained
    from maddpg_tf.envs.loading.opening import is_instance
    from maddpg_tf.training.building import build
    from maddpg_tf.training.own_code import with_named_code

    if is_instance(source):
        raise UserError("Each trial makes its own environment. Give env a class or a function.")
    builders = with_named_code(builders, request.settings)
    with contextlib.ExitStack() as held:
        loop = build(request, source, builders, held).loop
        learners = Trained("the default", loop.config, {}, builders).saved.sub_policies
        return loop.config, list(learners)


def _evaluations(settings: Settings, given: Mapping[str, Any]) -> dict[str, Any]:
    """What a trial needs beside the user's settings."""
    every = settings.eval_every or max(settings.length // EVALUATIONS, 1)
    if every > settings.length:
        raise UserError(f"--eval-every must be at most a trial's length, {settings.length:,}.")
    added = {f"num_{settings.unit}": settings.length, "eval_every": every}
    added["save_rate"] = min(settings.save_rate, every)  # as `on_row` comes with the rows
    if settings.is_the_users_task:
        usual = {"eval_greedy": True} | (
            {} if "eval_cases" in given else {"eval_episodes": EPISODES}
        )
        added |= {name: value for name, value in usual.items() if name not in given}
    return added


def _of_evaluations(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in given.items() if name in EVALUATING}


def _ranking(config: Config, learners: Sequence[int]) -> Ranking:
    if len({config.agents[i].adversary for i in learners}) > 1 and not config.settings.best_by:
        raise UserError(
            "Both teams learn, so a higher return may only mean a weaker opponent. Fix one team, "
            "as with --good-policy frozen --opponent RUN, or give --best-by max:METRIC."
        )
    return Ranking.of(config, learners)


def _listed(values: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())
