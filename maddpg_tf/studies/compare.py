"""Any runs, grouped by their settings, beside what is published."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from maddpg_tf import api
from maddpg_tf.config.cases import Cases, how_many, read_cases
from maddpg_tf.config.settings import Settings, check_play
from maddpg_tf.core.applied import OPTION
from maddpg_tf.core.metrics import (
    PERCENTILE,
    constants,
    ending_of,
    main_ones,
    stem_and_ending,
    with_empty_sums,
)
from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import check_known, warn
from maddpg_tf.figures.constraints import LIMITS, constrained_metrics, mark_violations
from maddpg_tf.figures.curves import Curve, check_columns, columns_of
from maddpg_tf.figures.groups import Setting, grouped, in_order, setting_along, split
from maddpg_tf.figures.labels import PROBABILITY, Labels
from maddpg_tf.figures.published import released_code
from maddpg_tf.figures.results import long_table
from maddpg_tf.studies.comparison import Comparison
from maddpg_tf.studies.differences import with_minus
from maddpg_tf.studies.evaluator import Evaluator, read_players
from maddpg_tf.studies.marl_eval import marl_eval
from maddpg_tf.studies.published import in_paper
from maddpg_tf.studies.rows import to_play


def compare(
    runs: "api.Team | Sequence[api.Team]",
    *,
    columns: Sequence[str] = (),
    evaluate: bool = False,
    episodes: int | None = None,
    cases: Cases | None = None,
    minus: "api.Team" = None,
    greedy: bool | None = None,
    checkpoint: str = "last",
    options: Mapping[str, Any] | None = None,
    vary: Mapping[str, Sequence] | None = None,
    matched: bool = False,
    against: str | bool | None = None,
    labels: Mapping[str, str] | None = None,
    math: bool = False,
    scenario: str | None = None,
    save_rate: int = Settings.save_rate,
) -> Comparison:
    """A row for each setting, from the logs or, with `evaluate`, from new episodes.

    Among `runs` may be "random" and rules. `options` take the place of the task's own, and `vary`
    gives several values of some. These, `cases`, `greedy` and the best `checkpoint` all imply
    `evaluate`, with 1,000 `episodes` unless given. A column written min:NAME or max:NAME has its
    best entry in bold. `minus` is a method's name, a run or a rule, and each row then shows its
    difference from that. A row that breaks a limit of any of the runs is marked, and never in bold.

    `vary` also takes "rule.NAME", a keyword of the rules. If runs are `matched`, one that was
    trained with one of an option's values plays only that. With `math`, $...$ in the `labels` is
    mathematics. If a figure is to be drawn `against` a setting or a column, name that here too, and
    a mistake in it is refused before the evaluation. True stands for the only varied setting.
    """
    check_play(episodes := how_many(episodes, cases := read_cases(cases), 1000), Settings.seed)
    curves, baselines, given = read_players(runs, scenario, save_rate)
    names = [_with_sign(column)[0] for column in api.as_list(columns)]
    groups, evaluator = grouped(curves), Evaluator(episodes, greedy, checkpoint, given, cases)
    is_played = evaluate or greedy or baselines or options or vary or cases or checkpoint != "last"
    unlogged = [name for name in names if not any(curve.log_of(name) for curve in curves)]
    is_played = is_played or any(map(PERCENTILE.fullmatch, unlogged))
    settings = groups
    if is_played or matched:
        settings = to_play(groups, baselines, options or {}, vary or {}, matched)
    rows = _sorted(settings if minus is None else with_minus(settings, minus))
    _check_labels(labels if names else None, settings, names)  # before a long evaluation
    if against is True:
        setting_along(None, rows, names)
    elif against:
        along = setting_along(against, rows, names or [against])
        if is_played and not (along or names):
            evaluator.check(settings, [against])
    measured = _played(settings, names, evaluator) if is_played else _logged(settings, names)
    _check_labels(labels, settings, [*names, *(k for x in measured.scores.values() for k in x)])
    return Comparison(
        long_table(measured.scores),
        rows,
        {} if minus else _signs(curves, api.as_list(columns), measured.known),
        _caption(rows, measured, bool(is_played)),
        Labels(labels, measured.known, math),
        functools.partial(marl_eval, groups, evaluator, settings),
        functools.partial(_steps, rows, evaluator, measured) if is_played else None,
    )


class Measured(NamedTuple):
    scores: dict[Setting, Arrays]  # of the metrics that are shown
    known: Collection[str]  # the names of all
    how: str
    constant: Mapping[str, float] = {}  # the metrics that are the same in every episode


def _played(settings: Sequence[Setting], names: list[str], evaluator: Evaluator) -> Measured:
    evaluator.check(settings, names)
    with evaluator.counting(settings):
        scores = {setting: evaluator.scores(setting, names) for setting in settings}
    for setting in settings:
        # A policy that never met what others met in its task, such as a fine, has a sum of 0.
        reported = [name for each in settings if each.task == setting.task for name in scores[each]]
        scores[setting] = with_empty_sums(scores[setting], reported)
        if not (setting.baseline or setting.changed or setting.minus):
            setting.published = in_paper(evaluator.run(setting.curves[0]).settings, scores[setting])
    mark_violations(settings, lambda setting: scores[setting])
    known, constant = dict.fromkeys(name for each in scores.values() for name in each), {}
    check_known("metric", names, known)
    if not names:
        if evaluator.run(settings[0].curves[0]).settings.is_the_users_task:
            constant = constants(main_ones(known), list(scores.values()))
        names = [k for k in main_ones(known) if k not in constant] + constrained_metrics(settings)
    if any(setting.baseline for setting in settings) and "sampled" in evaluator.actions:
        warn("The trained agents play with their exploration noise. --greedy turns it off.")
    count = f"{evaluator.episodes:,} {'cases' if evaluator.cases else 'episodes'}"
    actions = " or ".join(sorted(evaluator.actions))
    how = f"The {evaluator.checkpoint} checkpoints played {count} with {actions} actions"
    shown = {x: {name: own[name] for name in names if name in own} for x, own in scores.items()}
    return Measured(shown, known, how, constant)


def _steps(settings: Sequence[Setting], evaluator: Evaluator, measured: Measured) -> pd.DataFrame:
    """The same episodes are played again, for the value at each step."""
    shown = dict.fromkeys(name for scores in measured.scores.values() for name in scores)
    names = [k for k in shown if not (k.startswith("return_") or ending_of(k, measured.known))]
    with evaluator.counting(settings):
        scores = {setting: evaluator.steps(setting, names) for setting in settings if names}
    if others := [name for name in shown if not any(name in each for each in scores.values())]:
        warn(f"Only a number in info has a value at each step, and not {', '.join(others)}.")
    return long_table(scores)


def _check_labels(labels: Mapping | None, settings: Sequence[Setting], names: list[str]) -> None:
    others = [name for each in settings for name in (each.task, each.method, *each.varied)]
    Labels(labels).check_used([*others, *names, PROBABILITY, *LIMITS.values()])


def _logged(settings: Sequence[Setting], names: list[str]) -> Measured:
    """Each seed's last row."""
    curves = [curve for setting in settings for curve in setting.curves]
    check_columns(curves, names)
    known, limited = columns_of(curves), constrained_metrics(settings)
    log = "evaluation/" * any(x.log_of(name) == "evaluation" for x in curves for name in names)
    mark_violations(settings, lambda setting: _last(setting, known, log))
    scores = {x: _last(x, names or [*x.curves[0].headline, *limited]) for x in settings}
    for setting in (x for x in settings if not x.minus):
        for name in scores[setting]:
            band = released_code(setting.curves[0].scenario, name)
            if band and setting.after and setting.after in band.episode:
                setting.published[name] = float(band.nearest(setting.after)[1]), "released code"
    how = "The last rows of the logs. Training has exploration noise"
    if log:
        actions = {"greedy" if curve.method.get("eval_greedy") else "sampled" for curve in curves}
        how += f", and evaluation had {' or '.join(sorted(actions))} actions"
    return Measured(scores, known, how)


def _last(setting: Setting, names: Collection[str], log: str = "") -> Arrays:
    last = {k: np.array([[curve.last(log + k)] for curve in setting.curves]) for k in names}
    return {name: values for name, values in last.items() if not np.isnan(values).all()}


def _with_sign(column: str) -> tuple[str, int]:
    """1 if more is better, -1 if less is, and 0 if the column does not say."""
    sign = {"max:": 1, "min:": -1}.get(column[:4], 0)
    return column[4:] if sign else column, sign


def _signs(
    curves: Sequence[Curve], columns: Sequence[str], known: Collection[str]
) -> dict[str, int]:
    """Which way is better, where that is known. The return of one of two teams is not a merit."""
    said = [] if "return_good" in known else ["max:return_total", "max:step_reward_total"]
    said += [*(curve.method.get("best_by") or "" for curve in curves), *columns]
    signs = {name: sign for name, sign in map(_with_sign, said) if sign}
    return {f"evaluation/{name}": sign for name, sign in signs.items()} | signs


def _sorted(rows: Sequence[Setting]) -> list[Setting]:
    """A task's options come first, so that the methods which met the same task are together."""
    return [
        row
        for same in split(rows, lambda row: row.task)
        for row in sorted(same, key=lambda row: [*map(in_order, row.options.values())])
    ]


def _caption(rows: Sequence[Setting], measured: Measured, is_played: bool) -> str:
    what, over = "Means", "seeds and episodes"
    if others := [row.minus for row in rows if row.minus]:
        names = dict.fromkeys(each.name for each in others)
        faults = "; ".join(dict.fromkeys(fault for each in others for fault in each.faults))
        what = f"Each row minus {others[0].name if len(names) == 1 else others[0].method}"
        what, over = f"{what} ({faults})" if faults else what, "seeds and paired episodes"
    said = [_subject(rows), measured.how]
    said.append(f"{what}, with 95% intervals over {over if is_played else 'seeds'}")
    if is_played and any(row.after and len(row.curves) == 1 for row in (*rows, *others)):
        said.append("With one seed, an interval speaks only of that run")
    # The other kinds of metric have endings that say what they are.
    shown = {k.removeprefix("evaluation/"): 0 for x in measured.scores.values() for k in x}
    if means := ", ".join(k for k in shown if stem_and_ending(k, measured.known) == (k, "")):
        said.append(f"Means per step and agent: {means}")
    if same := ", ".join(f"{name} {value:g}" for name, value in measured.constant.items()):
        said.append(f"The same in every episode: {same}")
    return " ".join(f"{sentence}." for sentence in said if sentence)


def _subject(rows: Sequence[Setting]) -> str:
    """What all rows have in common, and so has no column."""
    first, said = rows[0], []
    if all(row.task == first.task for row in rows):
        fixed = [(k, v) for k, v in first.options.items() if not any(k in r.varied for r in rows)]
        said += [first.task, *(f"{name.removeprefix(OPTION)}={value}" for name, value in fixed)]
    if len(lengths := {row.after for row in rows if row.after}) == 1:
        unit = "steps" if first.curves[0].unit == "steps" else "episodes"
        said.append(f"after {lengths.pop():,} {unit}")
    return ", ".join(said)
