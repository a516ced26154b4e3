"""Usage: maddpg-tf evaluate [RUN]                           returns and metrics
       maddpg-tf evaluate --adversaries RUN --good RUN    one run's team against another's
       maddpg-tf evaluate RUN RUN... [random]             every such pairing, or side by side

A RUN is a run folder, or a checkpoint of openai/maddpg. In its place may stand `random`, or a rule
of yours as FILE.py:FUNCTION. All of them play the same episodes, and are compared in pairs.
"""

import math
import re
from pathlib import Path
from typing import Any

from maddpg_tf import api
from maddpg_tf.cli.flags import Flags
from maddpg_tf.cli.playing import define_play, episodes_asked, has_teams, to_play
from maddpg_tf.core.metrics import (
    ENDINGS,
    PERCENTILE,
    constants,
    ending_of,
    stem_and_ending,
    with_empty_sums,
)
from maddpg_tf.core.numbers import with_interval
from maddpg_tf.core.records import Arrays
from maddpg_tf.errors import UserError
from maddpg_tf.evaluation.intervals import difference
from maddpg_tf.evaluation.progress import counting
from maddpg_tf.figures.tables import aligned, as_json

UNITS = (
    "A metric is a mean over the steps and agents. --column NAME_sum shows an episode's sum over "
    "both, NAME_max and NAME_min its extremes, and NAME_p95 a percentile."
)


def define() -> Flags:
    flags = Flags(__doc__)
    define_play(flags, episodes=1000)
    flags.add(
        "columns",
        list,
        None,
        "A return, a metric or a percentile, as in delay_p95. May be repeated.",
    )
    flags.add("json", bool, False, "Print one JSON object, with all the metrics.")
    return flags


def main(flags: Flags) -> None:
    runs = list(dict.fromkeys(flags.arguments))
    if len(runs) > 1 and (flags.adversaries or flags.good):
        raise UserError("Several runs play every pairing. Leave out --adversaries and --good.")
    columns = flags.columns or []
    if flags.json and not all(map(PERCENTILE.fullmatch, columns)):
        raise UserError("--json prints all the metrics. Give --column only to add a percentile.")
    home, play = to_play(flags)
    episodes, is_matrix = episodes_asked(flags), len(runs) > 1 and has_teams(home)
    players = [None if Path(run).expanduser() == home.path else run for run in runs]
    line_ups: list[dict[str, Any]] = [{"good": each} for each in players] if runs[1:] else [{}]
    if is_matrix:
        line_ups = [{"adversaries": x, "good": y} for x in players for y in players]
    plays: list[Any] = [{**play, **teams} for teams in line_ups]
    api.check_plays([(home, None, how) for how in plays], columns)
    matches, scores = [], []
    with counting("The evaluation", episodes * len(plays)):
        for how in plays:
            with home._play(episodes, **how) as played:
                scores.append(played.scores(columns))
            matches.append(played)
    reported = [name for each in scores for name in each]  # a policy may never have met a fine
    scores = [with_empty_sums(each, reported) for each in scores]
    results = [played.summary(each) for played, each in zip(matches, scores, strict=True)]
    result = results[0]
    if is_matrix:
        rows = [results[k : k + len(runs)] for k in range(0, len(results), len(runs))]
        result = {"runs": runs, "matrix": rows}
    elif len(runs) > 1:
        differences = [_paired(scores[0], other) for other in scores[1:]]
        result = {"runs": runs, "results": results, "differences": differences}
    if flags.json:
        print(as_json(result))
        return
    actions = "greedy" if play["greedy"] else "sampled"
    best = ", best checkpoint" if flags.checkpoint == "best" else ""
    what = "cases" if flags.cases else "episodes"
    text = _text(result, scores, columns, home.settings.is_the_users_task)
    print(f"{episodes:,} {what}, {actions} actions{best}. Means, with 95% intervals.\n{text}")


def _paired(first: Arrays, other: Arrays) -> dict[str, Any]:
    found = {k: difference(first[k][None], other[k][None]) for k in first if k in other}
    found = {name: each for name, each in found.items() if not math.isnan(each.mean)}
    means = {name: each.mean for name, each in found.items()}
    return means | {"intervals": {name: each.ends for name, each in found.items()}}


def _text(result: dict[str, Any], scores: list[Arrays], columns: list[str], is_own: bool) -> str:
    known = dict.fromkeys(name for each in scores for name in each)
    names = columns or [name for name in known if ending_of(name, known) in ("", "_final")]
    constant = constants(names, scores) if is_own and not columns else {}
    names = [name for name in names if name not in constant]
    from_info = [] if columns else [k for k in names if stem_and_ending(k, known) == (k, "")]
    if "matrix" in result:
        tables = [_matrices(names, result["runs"], result["matrix"])]
    elif "results" in result:
        first, *others = result["runs"]
        tables = [
            _side_by_side(names, result["runs"], result["results"]),
            f"{first} minus each of the others, episode by episode:\n"
            + _side_by_side(names, others, result["differences"]),
        ]
    else:
        rest = [k for k in names if k.removesuffix("_final") not in from_info]
        tables = [aligned([[name, _cell(result, name)] for name in rest])]
        tables += [_by_ending(from_info, result, known)] if from_info else []
    lines = ["\n\n".join(tables), *([UNITS] if from_info and len(scores) > 1 else [])]
    if listed := [f"{k} {constant[k]:g}" for k in constant if not _repeats(k, constant)]:
        lines.append(f"The same in every episode: {', '.join(listed)}")
    return "\n".join(lines)


def _side_by_side(names: list[str], runs: list[str], results: list[dict[str, Any]]) -> str:
    return aligned([["", *runs], *([k, *(_cell(each, k) for each in results)] for k in names)])


def _by_ending(stems: list[str], result: dict[str, Any], known: dict[str, None]) -> str:
    """A row for each number in `info`."""

    def cell(stem: str, ending: str) -> str:
        is_its = stem_and_ending(stem + ending, known) == (stem, ending)
        return _cell(result, stem + ending) if is_its else ""

    header = ["", *(f"NAME{ending}" for ending in ENDINGS)], ["", *ENDINGS.values()]
    return aligned([*header, *([k, *(cell(k, ending) for ending in ENDINGS)] for k in stems)])


def _repeats(name: str, constant: dict[str, float]) -> bool:
    stem = re.sub(r"(_final|_agent_\d+)+$", "", name)
    return stem != name and math.isclose(constant[name], constant.get(stem, math.nan))


def _cell(result: dict[str, Any], name: str) -> str:
    if name not in result:
        return ""
    mean, interval = result[name], result["intervals"][name]
    return with_interval(mean, interval[1] - mean if interval else math.nan, "+/-")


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
