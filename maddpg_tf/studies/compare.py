"""Any runs, grouped by their settings, beside what is published."""

import inspect
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from maddpg_tf import api
from maddpg_tf.analysis.curves import Curve, grouped
from maddpg_tf.analysis.intervals import interval
from maddpg_tf.analysis.published import released_code
from maddpg_tf.config.resolving import resolve
from maddpg_tf.config.settings import Settings
from maddpg_tf.core.records import columns
from maddpg_tf.errors import UserError, check_known
from maddpg_tf.studies.paper import EXPERIMENTS
from maddpg_tf.studies.tables import as_csv, escaped, markdown, mean_and_interval, number

# What makes a run one of the paper's: the game and who plays it, however they were trained.
GAME = (
    "scenario", "env", "options", "episode_limit", "reset_outside_arena", "algorithm",
    "good_policy", "adv_policy", "num_adversaries", "infer_policies", "good_ensemble",
    "adv_ensemble",
)  # fmt: skip


class Result(NamedTuple):
    task: str
    setting: str
    after: int  # episodes of training, or steps
    quantity: str
    values: np.ndarray  # by seed
    published: float  # NaN where there is none
    source: str


def logged(curves: Sequence[Curve], names: Sequence[str]) -> Iterator[Result]:
    """At the last row that all seeds of a setting have reached."""
    known = dict.fromkeys(name for curve in curves for log in curve.logs.values() for name in log)
    check_known("column", names, known)
    for label, seeds in _groups(curves):
        first = seeds[0]
        for name in names or first.headline:
            logs = [next((log for log in c.logs.values() if name in log), None) for c in seeds]
            lines = [(log[first.unit], log[name]) for log in logs if log]
            if not lines:
                continue
            end = min(x[-1] for x, _ in lines)
            values = np.array([np.interp(end, x, y) for x, y in lines])
            published = math.nan, ""
            if (band := released_code(first.scenario, name)) and end in band.episode:
                published = float(band.nearest(end)[1]), "released code"
            yield Result(first.task, label, int(end), name, values, *published)


def evaluated(curves: Sequence[Curve], names: Sequence[str], episodes: int) -> Iterator[Result]:
    """Each run plays with sampled actions."""
    if not all(curve.path for curve in curves):
        raise UserError("A reward pickle holds no agents to evaluate. Leave out --evaluate.")
    for label, seeds in _groups(curves):
        runs = [api.load(curve.path) for curve in seeds if curve.path]
        played = [run.evaluate(episodes) for run in runs]
        values = columns({name: each[name] for name in each["intervals"]} for each in played)
        check_known("metric", names, values)
        usual = [name for name in values if not name.startswith("return_agent_")]
        end = int(min(curve.logs["rewards"][curve.unit][-1] for curve in seeds))
        for name in names or usual:
            published = _in_paper(runs[0].settings, name)
            yield Result(seeds[0].task, label, end, name, values[name], *published)


def _groups(curves: Sequence[Curve]) -> Iterator[tuple[str, list[Curve]]]:
    for task in dict.fromkeys((curve.task, curve.unit) for curve in curves):
        yield from grouped([curve for curve in curves if (curve.task, curve.unit) == task]).items()


def _in_paper(settings: Settings, metric: str) -> tuple[float, str]:
    for experiment in EXPERIMENTS.values():
        for line in experiment.lines:
            theirs = resolve(**line.trained.settings)
            if line.good or _game(theirs) != _game(settings):
                continue
            for measure, value in zip(experiment.measures, line.published, strict=True):
                if value is not None and not measure.logged and [*measure.weights] == [metric]:
                    return value / measure.weights[metric], experiment.title.partition(":")[0]
    return math.nan, ""


def _game(settings: Settings) -> list:
    """With options at their defaults spelled out."""
    from maddpg_tf.particles.scenarios import SCENARIOS

    game = {name: getattr(settings, name) for name in GAME}
    if settings.scenario in SCENARIOS:
        parameters = inspect.signature(SCENARIOS[settings.scenario]).parameters
        game["options"] = {
            name: each.default for name, each in parameters.items()
        } | settings.options
    return [*game.values(), getattr(settings, "movement", None) == "square"]


def to_markdown(results: Sequence[Result]) -> str:
    header = ["Task", "Setting", "After", "Quantity", "Seeds", "Mean ± 95% interval", "Published"]
    rows = [
        [
            *map(escaped, (task, setting, f"{after:,}", quantity)),
            len(values),
            mean_and_interval(values),
            f"{number(published)} ({source})" if source else "",
        ]
        for task, setting, after, quantity, values, published, source in results
    ]
    return markdown(header, rows)


def to_csv(results: Sequence[Result]) -> str:
    header = [*Result._fields[:4], "seeds", "mean", "low", "high", "published", "source"]
    rows = []
    for *names, values, published, source in results:
        ends = interval(values) or [math.nan] * 2
        rows.append([*names, len(values), float(values.mean()), *ends, published, source])
    return as_csv(header, rows)
