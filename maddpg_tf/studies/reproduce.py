"""From the paper's experiments to runs, and from finished runs to a score per line and seed."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from maddpg_tf import api
from maddpg_tf.errors import UserError
from maddpg_tf.studies.experiment import Experiment, Setting
from maddpg_tf.studies.paper import EVALUATED, EXPERIMENTS
from maddpg_tf.studies.report import Score, draw_figure, merge_scores, scores_in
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
        return self.seeds or experiment.seeds[: QUICK_SEEDS if self.quick else None]

    def job(self, setting: Setting, seed: int) -> Job:
        settings = setting.settings | {"seed": seed} | (QUICK if self.quick else {})
        if "algorithm" not in settings:
            settings.setdefault("recipe", self.recipe)
            settings |= {"warmup_steps": QUICK_WARMUP} if self.quick else {}
        return Job(f"{setting.name}-{seed}", settings)

    def jobs(self, experiments: Sequence[Experiment]) -> list[tuple[Job, float]]:
        """Each with a rough cost in seconds. Experiments share the runs that are alike."""
        found = {}
        for experiment in experiments:
            for seed, line in itertools.product(self.seeds_of(experiment), experiment.lines):
                job = self.job(line.trained, seed)
                seconds = START_UP + line.trained.pace * job.settings["num_episodes"] / 1000
                found[job.name] = job, seconds
        return list(found.values())

    def check_stored(self) -> None:
        """Refuses a folder with scores of another recipe or length, as ours would mix with them."""
        for name, scores in scores_in(self.root).items():
            for line, score in itertools.product(EXPERIMENTS[name].lines, scores):
                wanted = self.job(line.trained, score.seed).settings
                ours = wanted.get("recipe", score.recipe), wanted["num_episodes"]
                if score.line == line.label and (score.recipe, score.episodes) != ours:
                    raise UserError(
                        f"{self.root / name}.csv has scores of the recipe {score.recipe} after "
                        f"{score.episodes:,} episodes, unlike these runs. Give another --save-dir."
                    )

    def store(self, name: str) -> None:
        """Adds the finished runs to an experiment's scores, and to its curves and picture."""
        experiment = EXPERIMENTS[name]
        merge_scores(self.root / f"{name}.csv", self.scores(experiment))
        if experiment.drawn:
            [column] = experiment.measures[0].weights
            curves = (curve(label, run, column) for label, run, _ in self._finished(experiment))
            merge_scores(self.root / f"{name}_curves.csv", itertools.chain(*curves))
            draw_figure(name, self.root, self.root / f"{name}.png")

    def _finished(self, experiment: Experiment) -> Iterator[tuple[str, api.Run, Path | None]]:
        """A line's label and a run. In cross-play, also the run whose good agents it meets."""
        seeds = list(self.seeds_of(experiment))
        for line, (k, seed) in itertools.product(experiment.lines, enumerate(seeds)):
            job = self.job(line.trained, seed)
            rival = seeds[(k + 1) % len(seeds)] if line.strangers else seed
            good = self.job(line.good, rival) if line.good else None
            if all(is_finished(each, self.root) for each in (job, good) if each):
                yield line.label, api.load(self.root / job.name), good and self.root / good.name

    def scores(self, experiment: Experiment) -> Iterator[Score]:
        episodes = QUICK_EVALUATED if self.quick else EVALUATED
        for label, run, good in self._finished(experiment):
            seed, recipe, length = run.settings.seed, run.settings.recipe, run.settings.length
            play = functools.cache(functools.partial(run.evaluate, episodes, seed=seed, good=good))
            for measure in experiment.measures:
                if measure.logged:
                    values = {name: column[-1] for name, column in run.rewards.items()}
                else:
                    values = play()
                if measure.weights.keys() <= values.keys():  # Table 6's games differ in theirs
                    value = sum(weight * values[name] for name, weight in measure.weights.items())
                    yield Score(label, measure.label, seed, recipe, length, float(value))


def curve(label: str, run: api.Run, column: str) -> list[Score]:
    """A column of the run's rewards.csv."""
    seed, recipe, log = run.settings.seed, run.settings.recipe, run.rewards
    points = zip(log["episode"], log[column], strict=True)
    return [Score(label, column, seed, recipe, int(episode), float(y)) for episode, y in points]
