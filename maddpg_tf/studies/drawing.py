"""The public `plot` and `trace`, which draw runs beside rules and random play."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from maddpg_tf import api
from maddpg_tf.config.cases import Cases, how_many, read_cases
from maddpg_tf.config.names import name_of_rule
from maddpg_tf.config.settings import Settings, check_play
from maddpg_tf.core.applied import OPTION
from maddpg_tf.errors import UserError
from maddpg_tf.evaluation.intervals import Estimate, estimate
from maddpg_tf.figures.canvas import FORMATS, Look, written
from maddpg_tf.figures.curves import Curve
from maddpg_tf.figures.groups import Setting, differing, grouped
from maddpg_tf.figures.plots import draw
from maddpg_tf.figures.tables import output_path
from maddpg_tf.figures.traces import Trace, draw_traces
from maddpg_tf.studies.evaluator import Evaluator, read_players


def plot(
    runs: "api.Team | Sequence[api.Team]",
    output: api.PathLike | None = None,
    *,
    columns: Sequence[str] = (),
    smooth: int = 1,
    episodes: int | None = None,
    scenario: str | None = None,
    save_rate: int = Settings.save_rate,
    **keywords: Any,
) -> Figure:
    """Learning curves, with the seeds of each setting as a mean and its 95% interval.

    Among `runs` may be "random" and rules, which play 100 `episodes` and are drawn as levels.
    `scenario` and `save_rate` are for the original's reward pickles, which do not hold them. The
    other `keywords` are those of `Look`.
    """
    path, look = output_path(output, FORMATS), Look(**keywords)
    curves, baselines, given = read_players(runs, scenario, save_rate)
    if episodes is not None and not baselines:
        raise UserError(
            "--episodes is how many a rule or `random` plays. Name one, or leave it out."
        )
    check_play(count := how_many(episodes, [], 100), Settings.seed)
    scores: dict[tuple, Any] = {}

    def level(baseline: Any, same: Sequence[Curve], column: str) -> Estimate:
        """A column of the evaluations is held against the episodes that those played."""
        by_seed, log = list({x.seed: x for x in same}.values()), same[0].log_of(column)
        evaluator = Evaluator(count, None, "last", given)
        played = evaluator.run(by_seed[0]).settings.validation_set if log == "evaluation" else {}
        if cases := read_cases(played.get("cases")):
            evaluator.cases, evaluator.episodes = cases, len(cases)
        if (key := (id(baseline), by_seed[0].path, bool(played))) not in scores:
            setting = Setting("", {}, by_seed, baseline=baseline, changed=played.get("options", {}))
            scores[key] = evaluator.scores(setting)
        values = scores[key].get(column.removeprefix(f"{log}/"))
        found = Estimate(np.nan) if values is None else estimate(values)
        # The curves played these very cases, and their intervals leave that choice out too.
        return Estimate(found.mean) if cases else found

    levels = {name_of_rule(each): functools.partial(level, each) for each in baselines}
    return draw(curves, path, api.as_list(columns), smooth, look, levels)


def trace(
    runs: "api.Team | Sequence[api.Team]",
    output: api.PathLike | None = None,
    *,
    columns: Sequence[str] = (),
    agents: Sequence[str] = (),
    cases: Cases | None = None,
    seed: int = Settings.seed,
    greedy: bool | None = None,
    checkpoint: str = "last",
    options: Mapping[str, Any] | None = None,
    **keywords: Any,
) -> Figure:
    """One episode step by step, as each of the runs, rules and "random" plays it.

    `columns` are those of `record`. Of a folder of runs, each setting's lowest seed plays. The
    other `keywords` are those of `Look`.
    """
    path, look = output_path(output, FORMATS), Look(**keywords)
    if len(case := read_cases(cases)) > 1:
        raise UserError(f"A trace shows one episode, but these are {len(case):,} cases. Give one.")
    curves, baselines, given = read_players(runs, None, Settings.save_rate)
    if len({curve.task for curve in curves}) > 1:
        raise UserError("A trace shows one episode of one task, but these runs have several tasks.")
    changed = dict(options or {})
    differences = differing([curve.options for curve in curves])
    unsettled = [k for k in differences if k.removeprefix(OPTION) not in changed]
    if baselines and unsettled:
        raise UserError(
            f"These runs differ in {unsettled[0]}. Give its value with --option, so that "
            f"{name_of_rule(baselines[0])} plays the same episode as they do."
        )
    evaluator = Evaluator(1, greedy, checkpoint, given, case)

    def traced(player: Setting, curve: Curve, **varied: Any) -> Trace:
        setting = dataclasses.replace(player, varied=player.varied | varied, changed=changed)
        with evaluator.episodes_of(curve, setting, seed=seed) as played:
            return Trace(setting, played.record())

    traces = []
    for group in grouped(curves):
        named = [curve for curve in group.curves if curve.path and curve.path.resolve() in given]
        if len(named) > 1:
            traces += [traced(group, curve, seed=curve.seed) for curve in named]
        else:
            traces.append(traced(group, min(named or group.curves, key=lambda x: x.seed or 0)))
    traces += [traced(Setting(name_of_rule(x), baseline=x), curves[0]) for x in baselines]
    return written(draw_traces(traces, api.as_list(columns), api.as_list(agents), look), path)
