"""Usage: maddpg-tf evaluate [RUN]                           returns and metrics
       maddpg-tf evaluate --adversaries RUN --good RUN    one run's team against another's
       maddpg-tf evaluate RUN RUN... [random]             every such pairing, or side by side

A RUN is a run folder, or a checkpoint of openai/maddpg. In its place may stand `random`, or a rule
of yours as FILE.py:FUNCTION. All of them play the same episodes.
"""

import json
from collections.abc import Sequence
from typing import Any

from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import define_play, home_run, open_run, sides
from maddpg_tf.config.settings import check_play
from maddpg_tf.config.task import TASK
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
    check_play(flags.episodes, flags.seed)
    if len(runs) > 1 and (flags.adversaries or flags.good):
        raise UserError("Several runs play every pairing. Leave out --adversaries and --good.")
    path = home_run(runs, [flags.adversaries, flags.good], flags.checkpoint)
    with open_run(path, flags.given(TASK), flags.checkpoint) as (home, env):
        from maddpg_tf.agents.matches import Team, line_up, team_of
        from maddpg_tf.analysis.episodes import play

        def match(adversaries: Team, good: Team) -> dict[str, Any]:
            policies = line_up(home, adversaries, good, env.agents)
            return play(env, policies, flags.episodes, flags.seed, flags.greedy).evaluate()

        result: dict[str, Any]
        if len(runs) < 2:
            result = match(*sides(flags, runs, home))
            text = aligned([[name, _cell(result, name)] for name in result["intervals"]])
        elif any(home.adversaries):
            teams = [team_of(home, run) for run in runs]
            matrix = [[match(adversaries, good) for good in teams] for adversaries in teams]
            result, text = {"runs": runs, "matrix": matrix}, _matrices(runs, matrix)
        else:
            results = [match(None, run) for run in runs]
            names = dict.fromkeys(name for each in results for name in each["intervals"])
            rows = [[name, *(_cell(each, name) for each in results)] for name in names]
            result, text = {"runs": runs, "results": results}, aligned([["", *runs], *rows])
    actions = "greedy" if flags.greedy else "sampled"
    best = ", best checkpoint" if flags.checkpoint == "best" else ""
    title = f"{flags.episodes:,} episodes, {actions} actions{best}. Means, with 95% intervals."
    print(json.dumps(result) if flags.json else f"{title}\n{text}")


def _cell(result: dict[str, Any], name: str) -> str:
    if name not in result:
        return ""
    interval = result["intervals"][name]
    return f"{result[name]:,.3f}" + (f" +/- {interval[1] - result[name]:,.3f}" if interval else "")


def _matrices(runs: list[str], matrix: list[list[dict[str, Any]]]) -> str:
    tables = []
    for name in matrix[0][0]["intervals"]:
        if not name.startswith("return_agent_") or "return_good" not in matrix[0][0]:
            rows = [
                [f"{k}: {run}", *(_cell(result, name) for result in row)]
                for k, (run, row) in enumerate(zip(runs, matrix, strict=True), 1)
            ]
            header = [name, *(f"good of {k + 1}" for k in range(len(runs)))]
            tables.append(aligned([header, *rows]))
    return "A row per run's adversaries, a column per run's good agents.\n\n" + "\n\n".join(tables)
