"""Usage: maddpg-tf evaluate [RUN]                           returns and metrics
       maddpg-tf evaluate --adversaries RUN --good RUN    one run's team against another's
       maddpg-tf evaluate RUN RUN... [random]             every such pairing, or side by side

A RUN is a run folder, or a checkpoint of openai/maddpg. In its place may stand `random`, or a rule
of yours as FILE.py:FUNCTION. All of them play the same episodes.
"""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import define_play, has_teams, to_play
from maddpg_tf.core.metrics import ending_of
from maddpg_tf.core.numbers import significant
from maddpg_tf.errors import UserError
from maddpg_tf.studies.tables import aligned


def define() -> Flags:
    flags = Flags(__doc__)
    define_play(flags, episodes=1000)
    flags.add("json", bool, False, "Print one JSON object.")
    return flags


def main(arguments: Sequence[str]) -> None:
    flags = define()
    runs = list(dict.fromkeys(flags.parse(arguments)))
    if len(runs) > 1 and (flags.adversaries or flags.good):
        raise UserError("Several runs play every pairing. Leave out --adversaries and --good.")
    home, play = to_play(flags, runs)

    def match(**teams: Any) -> dict[str, Any]:
        return home.evaluate(flags.episodes, **{**play, **teams})

    result: dict[str, Any]
    if is_matrix := len(runs) > 1 and has_teams(home):
        matrix = [[match(adversaries=first, good=second) for second in runs] for first in runs]
        result, results = {"runs": runs, "matrix": matrix}, [x for row in matrix for x in row]
    elif len(runs) > 1:
        results = [match(good=run) for run in runs]
        result = {"runs": runs, "results": results}
    else:
        results = [result := match()]
    names = list(dict.fromkeys(name for each in results for name in each["intervals"]))
    names = [name for name in names if ending_of(name, names) in ("", "_final")]
    constant = _constant(names, results) if home.settings.is_the_users_task else {}
    names = [name for name in names if name not in constant]
    if is_matrix:
        text = _matrices(names, runs, matrix)
    else:
        rows = [[name, *(_cell(each, name) for each in results)] for name in names]
        text = aligned([["", *runs], *rows] if len(runs) > 1 else rows)
    if listed := [k for k in constant if not _repeats(k, constant)]:
        text += "\nThe same in every episode: " + ", ".join(f"{k} {constant[k]:g}" for k in listed)
    actions = "greedy" if play["greedy"] else "sampled"
    best = ", best checkpoint" if flags.checkpoint == "best" else ""
    title = f"{flags.episodes:,} episodes, {actions} actions{best}. Means, with 95% intervals."
    print(json.dumps(result) if flags.json else f"{title}\n{text}")


def _constant(names: list[str], results: list[dict[str, Any]]) -> dict[str, float]:
    """The metrics that never varied, such as an environment's settings in its `info`."""
    constant = {}
    for name in names:
        ends = [end for each in results for end in each["intervals"].get(name) or [math.nan]]
        if not name.startswith("return_") and all(math.isclose(x, ends[0]) for x in ends):
            constant[name] = ends[0]
    return constant


def _repeats(name: str, constant: dict[str, float]) -> bool:
    stem = re.sub(r"(_final|_agent_\d+)+$", "", name)
    return stem != name and math.isclose(constant[name], constant.get(stem, math.nan))


def _cell(result: dict[str, Any], name: str) -> str:
    if name not in result:
        return ""
    mean, interval = result[name], result["intervals"][name]
    return significant(mean) + (f" +/- {significant(interval[1] - mean)}" if interval else "")


def _matrices(names: list[str], runs: list[str], matrix: list[list[dict[str, Any]]]) -> str:
    tables = []
    for name in names:
        if not name.startswith("return_agent_") or "return_good" not in matrix[0][0]:
            rows = [
                [f"{k}: {run}", *(_cell(result, name) for result in row)]
                for k, (run, row) in enumerate(zip(runs, matrix, strict=True), 1)
            ]
            header = [name, *(f"good of {k + 1}" for k in range(len(runs)))]
            tables.append(aligned([header, *rows]))
    return "A row per run's adversaries, a column per run's good agents.\n\n" + "\n\n".join(tables)
