"""Results in the format of marl-eval (Gorsane et al. 2022), which BenchMARL and Mava write too."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from maddpg_tf import api
from maddpg_tf.errors import UserError, warn
from maddpg_tf.figures.groups import Setting
from maddpg_tf.figures.labels import Labels
from maddpg_tf.figures.tables import as_json
from maddpg_tf.runs.folder import RunFolder
from maddpg_tf.studies.evaluator import Evaluator
from maddpg_tf.studies.rows import TRAINED_WITH


def marl_eval(
    groups: Sequence[Setting], evaluator: Evaluator, rows: Sequence[Setting], text: Labels
) -> str:
    """`groups` are the runs as they were trained, and `rows` are the table's."""
    runs = [(group, curve) for group in groups for curve in group.curves]
    for _, curve in runs:
        if not (curve.path and RunFolder(curve.path).best.holds_run):
            raise UserError(
                "marl-eval's file holds the episodes that were evaluated during training, and "
                f"{curve.path or 'a reward pickle'} has none. Train with --eval-every."
            )
    results = pd.concat(
        _results(evaluator.run(curve, "best"), evaluator).assign(
            task=text.with_settings(group.task, group.options),
            method=_name(group, rows, text),
            seed=f"seed_{curve.seed}",
        )
        for group, curve in runs
    )
    # It aggregates over the tasks of one environment, which must be alike in all but their numbers.
    played = results[["task", "method", "seed"]].drop_duplicates()
    if played.value_counts(["method", "seed"]).min() < played.task.nunique():
        warn("The tasks differ in their methods or seeds, so marl-eval cannot aggregate them.")
    entries = results.groupby(["task", "method", "seed", "steps"], sort=False)
    shared = set.intersection(*(set(entry.metric) for _, entry in entries))
    tasks: dict[str, Any] = {}
    for (task, method, seed, steps), entry in entries:
        run = tasks.setdefault(task, {}).setdefault(method, {}).setdefault(seed, {})
        metrics = entry.groupby("metric", sort=False).value
        lists = {name: values.dropna().tolist() for name, values in metrics if name in shared}
        if math.isinf(steps):
            run["absolute_metrics"] = lists
        else:
            run[f"step_{len(run) + 1}"] = {"step_count": int(steps)} | lists
    names = {text(group.task) for group in groups}
    data = {names.pop() if len(names) == 1 else "maddpg-tf": tasks}
    return as_json(data, indent=1) + "\n"  # marl-eval takes the steps in this order


def _name(group: Setting, rows: Sequence[Setting], text: Labels) -> str:
    """The format has no other place for a mark, which all tasks need alike to be aggregated."""
    name = text.with_settings(*group.line).replace(",", ";")  # marl-eval refuses a comma
    for row in (row for row in rows if row.mark):
        method, own = row.line
        if group.line == (method, {k: own[k] for k in own if not k.startswith(TRAINED_WITH)}):
            return f"{name} ({row.mark})"
    return name


def _results(run: api.Run, evaluator: Evaluator) -> pd.DataFrame:
    """Its evaluations by their steps, and last the new episodes that its best checkpoint plays."""
    how: api.Play = {"greedy": run.settings.eval_greedy, "cases": evaluator.cases or None}
    with run._play(evaluator.episodes, **how) as played:
        best = played.scores() | {"steps": math.inf}
    return pd.concat(
        pd.DataFrame({"steps": scores["steps"], "metric": name, "value": values})
        for scores in (run.log("evaluation_episodes"), best)
        for name, values in scores.items()
        if name not in ("episode", "steps")
    )
