"""From the paper's experiments to runs, and from finished runs to a score per line and seed."""

import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from maddpg_tf import api
from maddpg_tf.analysis.curves import curve_of
from maddpg_tf.core.records import Arrays, Row
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.studies.paper import EVALUATED, Experiment, Line, Measure, Setting
from maddpg_tf.studies.report import Score
from maddpg_tf.studies.sweep import Job, is_finished

QUICK = {"num_episodes": 300, "save_rate": 30}
QUICK_WARMUP, QUICK_SEEDS, QUICK_EVALUATED = 2500, 2, 50
START_UP = 12.0  # rough seconds per run


class Study(NamedTuple):
    root: Path
    recipe: str = "openai"
    seeds: Sequence[int] | None = None  # in the place of each experiment's own
    quick: bool = False

    def seeds_of(self, experiment: Experiment) -> Sequence[int]:
        return self.seeds or range(1, 1 + (QUICK_SEEDS if self.quick else experiment.seeds))

    def job(self, setting: Setting, seed: int) -> Job:
        settings = setting.settings | {"seed": seed} | (QUICK if self.quick else {})
        if "algorithm" not in settings:
            settings |= {"recipe": self.recipe} | (
                {"warmup_steps": QUICK_WARMUP} if self.quick else {}
            )
        return Job(f"{setting.name}-{seed}", settings)

    def jobs(self, experiments: Sequence[Experiment]) -> list[tuple[Job, float]]:
        """Each with a rough cost in seconds. Experiments share the runs that are alike."""
        found = {}
        for experiment in experiments:
            for seed in self.seeds_of(experiment):
                for setting in (line.trained for line in experiment.lines):
                    job = self.job(setting, seed)
                    found[job.name] = (
                        job,
                        START_UP + setting.pace * job.settings["num_episodes"] / 1000,
                    )
        return list(found.values())

    def scores(self, experiment: Experiment) -> Iterator[Score]:
        """Of the runs that have finished."""
        seeds = list(self.seeds_of(experiment))
        for line in experiment.lines:
            for seed, following in zip(seeds, [*seeds[1:], seeds[0]], strict=True):
                jobs = [self.job(line.trained, seed)]
                jobs += [self.job(line.good, following)] if line.good else []
                if all(is_finished(job, self.root) for job in jobs):
                    yield from self._scores_of(line, experiment.measures, *jobs)

    def draw(self, experiment: Experiment, output: Path) -> None:
        from maddpg_tf.analysis.plots import draw

        curves = [
            curve_of(RunFolder(self.root / job.name))._replace(label=line.label, scenario=None)
            for line in experiment.lines
            for seed in self.seeds_of(experiment)
            if is_finished(job := self.job(line.trained, seed), self.root)
        ]
        if curves:
            draw(curves, output, list(experiment.measures[0].weights))

    def _scores_of(
        self, line: Line, measures: Sequence[Measure], job: Job, good: Job | None = None
    ) -> Iterator[Score]:
        run = api.load(self.root / job.name)
        episodes = QUICK_EVALUATED if self.quick else EVALUATED
        play = functools.cache(
            functools.partial(_played, run.path, good and self.root / good.name, episodes)
        )
        for measure in measures:
            if (value := _measured(measure, run.rewards, play)) is not None:
                settings = run.settings
                yield Score(
                    line.label,
                    measure.label,
                    settings.seed,
                    settings.recipe,
                    settings.length,
                    value,
                )


def _measured(measure: Measure, rewards: Arrays, play: Callable[[int | None], Row]) -> float | None:
    """None where the scenario has no such number."""
    if measure.logged:
        values = {name: column[-1] for name, column in rewards.items()}
    else:
        values = play(measure.episode_length)
    if not measure.weights.keys() <= values.keys():
        return None
    return float(sum(weight * values[name] for name, weight in measure.weights.items()))


def _played(run: Path, good: Path | None, episodes: int, episode_length: int | None) -> Row:
    from maddpg_tf.agents.matches import line_up
    from maddpg_tf.agents.trained import load_trained
    from maddpg_tf.analysis.evaluation import evaluate

    home = load_trained(run, {})
    env = home.environment(max_episode_len=episode_length)
    return evaluate(
        env, line_up(home, None, good), episodes, home.config.settings.seed, False
    ).means
