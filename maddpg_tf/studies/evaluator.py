"""Plays the runs of a comparison, and its baselines, on the same episodes."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from maddpg_tf import api
from maddpg_tf.config.cases import Case
from maddpg_tf.config.names import is_rule, name_of_rule
from maddpg_tf.config.settings import RANDOM
from maddpg_tf.core.applied import OPTION
from maddpg_tf.core.metrics import with_empty_sums
from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import UserError
from maddpg_tf.evaluation.progress import counting
from maddpg_tf.figures.curves import Curve, curves_in
from maddpg_tf.figures.groups import Setting


def read_players(
    players: Any, scenario: str | None, save_rate: int
) -> tuple[list[Curve], list[Any], dict[Path, api.Run | None]]:
    """The runs' curves, the baselines, and the paths that were named, each with any `Run` given."""
    several = api.as_list(players)
    baselines = [each for each in several if each == RANDOM or is_rule(each)]
    if len(names := [*map(name_of_rule, baselines)]) > len(set(names)):
        raise UserError(f"Each baseline needs a name of its own, but they are {', '.join(names)}.")
    paths = api.paths_of(runs := [each for each in several if each not in baselines])
    given = {
        path.resolve(): run if isinstance(run, api.Run) else None
        for path, run in zip(paths, runs, strict=True)
    }
    return curves_in(paths, scenario, save_rate), baselines, given


@dataclasses.dataclass
class Evaluator:
    episodes: int
    greedy: bool | None
    checkpoint: str
    given: Mapping[Path, api.Run | None]  # a Run may hold what its folder cannot, such as a class
    cases: Sequence[Case] = ()
    actions: set[str] = dataclasses.field(default_factory=set)  # greedy or sampled, as played

    def run(self, curve: Curve, checkpoint: str | None = None) -> api.Run:
        if not curve.path:
            raise UserError(
                "A reward pickle holds no agents and no task to play. Name run folders."
            )
        run = self.given.get(curve.path.resolve()) or api.load(curve.path)
        return run._at(checkpoint or self.checkpoint)

    def how(self, setting: Setting) -> api.Play:
        options = {name.removeprefix(OPTION): x for name, x in setting.changed.items()}
        return {"greedy": self.greedy, "options": options, "cases": self.cases or None}

    def episodes_of(self, curve: Curve, setting: Setting, **more: Any) -> Any:
        """A context in which the setting's agents, or its baseline, play that run's task."""
        return self.run(curve)._play(self.episodes, setting.baseline, **self.how(setting), **more)

    def check(self, settings: Sequence[Setting], columns: Sequence[str]) -> None:
        plays = [(self.run(run), x.baseline, self.how(x)) for x in settings for run in x.curves]
        api.check_plays(plays, columns)

    def counting(self, settings: Sequence[Setting]) -> AbstractContextManager:
        return counting("The comparison", self.episodes * sum(len(x.curves) for x in settings))

    def steps(self, setting: Setting, names: Sequence[str]) -> Arrays:
        """Those numbers in `info` at every step and agent of all its runs, each as one row."""
        found: dict[str, list[float]] = {name: [] for name in names}
        for curve in setting.curves:
            with self.episodes_of(curve, setting) as played:
                for moment, name in ((x, name) for x in played.moments() for name in names):
                    found[name].extend(np.ravel(moment.values.get(f"info_{name}", ())))
        return {name: np.array([values], float) for name, values in found.items() if values}

    def scores(self, setting: Setting, columns: Sequence[str] = ()) -> Arrays:
        """Each is [runs, episodes], with NaN where an episode did not report a metric."""
        found = []
        for curve in setting.curves:
            with self.episodes_of(curve, setting) as played:
                found.append(played.scores(columns))
            self.actions.add("greedy" if played.greedy else "sampled")
        names = dict.fromkeys(name for each in found for name in each)
        missing = np.full(self.episodes, np.nan)
        scores = with_empty_sums({k: np.array([x.get(k, missing) for x in found]) for k in names})
        return {k: x[:1] if setting.baseline and _is_one(x) else x for k, x in scores.items()}


def _is_one(by_seed: np.ndarray) -> bool:
    return all(np.array_equal(each, by_seed[0], equal_nan=True) for each in by_seed)
