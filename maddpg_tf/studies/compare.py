"""Any runs, grouped by their settings, beside what is published."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from maddpg_tf import api
from maddpg_tf.agents.names import is_rule
from maddpg_tf.analysis.curves import OPTION, Curve, check_columns, curves_in
from maddpg_tf.analysis.groups import Group, grouped, in_order, split
from maddpg_tf.analysis.published import released_code
from maddpg_tf.config.settings import RANDOM, Settings, check_play
from maddpg_tf.core.metrics import main_ones
from maddpg_tf.errors import UserError, check_known, warn
from maddpg_tf.studies.comparison import Comparison
from maddpg_tf.studies.evaluator import Evaluator
from maddpg_tf.studies.marl_eval import marl_eval
from maddpg_tf.studies.tables import Result


def compare(
    runs: "api.Team | Sequence[api.Team]",
    *,
    columns: Sequence[str] = (),
    evaluate: bool = False,
    episodes: int = 1000,
    greedy: bool | None = None,
    checkpoint: str = "last",
    options: Mapping[str, Any] | None = None,
    vary: Mapping[str, Sequence] | None = None,
    labels: Mapping[str, str] | None = None,
    scenario: str | None = None,
    save_rate: int = Settings.save_rate,
) -> Comparison:
    """A row for each setting, from the logs or, with `evaluate`, from new episodes.

    Among `runs` may be "random" and rules. `options` take the place of the task's own, and `vary`
    gives several values of some. These, `greedy` and the best `checkpoint` all imply `evaluate`.
    """
    check_play(episodes, Settings.seed)
    several = api.as_list(runs)
    baselines = [each for each in several if each == RANDOM or is_rule(each)]
    paths = api.paths_of([each for each in several if each not in baselines])
    curves, names = curves_in(paths, scenario, save_rate), api.as_list(columns)
    given = {run.path.resolve(): run for run in several if isinstance(run, api.Run)}
    groups, evaluator = grouped(curves), Evaluator(episodes, greedy, checkpoint, given)
    if evaluate or greedy or baselines or options or vary or checkpoint != "last":
        if not all(curve.path for curve in curves):
            raise UserError("A reward pickle holds no agents to evaluate. Leave out --evaluate.")
        fixed = {OPTION + name: value for name, value in (options or {}).items()}
        if twice := fixed.keys() & next(_choices(vary or {}), {}).keys():
            raise UserError(f"{min(twice)} is given by both --option and --vary. Leave one out.")
        choices = _choices(vary or {})
        rows = [row for each in choices for row in evaluator.rows(groups, baselines, fixed, each)]
        rows = _with_metrics(rows, names)
        actions = " or ".join(sorted(evaluator.actions))
        how = f"The {checkpoint} checkpoints played {episodes:,} episodes with {actions} actions"
        if baselines and "sampled" in evaluator.actions:
            warn("The trained agents play with their exploration noise. --greedy turns it off.")
    else:
        check_columns(curves, names)
        rows = [_logged(group, names or group.curves[0].headline) for group in groups]
        how = _how_logged(curves, names)
    caption = f"{_subject(rows, curves)}{how}. Means over seeds, with 95% intervals."
    return Comparison(
        _sorted(rows), caption, labels, functools.partial(marl_eval, groups, evaluator)
    )


def _subject(rows: Sequence[Result], curves: Sequence[Curve]) -> str:
    """What all rows have in common, and so has no column."""
    first, said = rows[0], []
    if all(row.task == first.task for row in rows):
        fixed = [(k, v) for k, v in first.options.items() if not any(k in r.varied for r in rows)]
        said += [first.task, *(f"{name.removeprefix(OPTION)}={value}" for name, value in fixed)]
    if len({row.after for row in rows if row.after}) == 1:
        said.append(f"after {first.after:,} {'steps' if curves[0].unit == 'steps' else 'episodes'}")
    return f"{', '.join(said)}. " if said else ""


def _sorted(rows: Sequence[Result]) -> list[Result]:
    """A task's options come first, so that the methods which met the same task are together."""
    return [
        row
        for same in split(rows, lambda row: row.task)
        for row in sorted(same, key=lambda row: [*map(in_order, row.options.values())])
    ]


def _logged(group: Group, names: Sequence[str]) -> Result:
    """Each seed's last row."""
    first, values, published = group.curves[0], {}, {}
    end = group.length
    for name in names:
        if lines := [line for curve in group.curves if (line := curve.line(name))]:
            values[name] = np.array([y[-1] for _, y in lines])
            if (band := released_code(first.scenario, name)) and end in band.episode:
                published[name] = float(band.nearest(end)[1]), "released code"
    return Result(first.task, group.method, group.varied, end, values, published, first.options)


def _how_logged(curves: Sequence[Curve], names: Sequence[str]) -> str:
    how = "The last rows of the logs. Training has exploration noise"
    logged = {"greedy" if curve.method.get("eval_greedy") else "sampled" for curve in curves}
    sources = {curve.log_of(name) for curve in curves for name in names}
    if "evaluation" in sources:
        how += f", and evaluation had {' or '.join(sorted(logged))} actions"
    return how


def _choices(vary: Mapping[str, Sequence]) -> Iterator[dict[str, Any]]:
    names = [OPTION + name.removeprefix(OPTION) for name in vary]
    for values in itertools.product(*map(api.as_list, vary.values())):
        yield dict(zip(names, values, strict=True))


def _with_metrics(rows: Sequence[Result], names: Sequence[str]) -> list[Result]:
    known = dict.fromkeys(name for row in rows for name in row.values)
    check_known("metric", names, known)
    names = names or main_ones(known)
    return [
        row._replace(values={k: row.values[k] for k in names if k in row.values}) for row in rows
    ]
