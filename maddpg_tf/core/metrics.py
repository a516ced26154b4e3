"""The names of metrics. Each number in an environment's `info` gives one for each ending.

envs/accumulator.py says what the endings mean.
"""

import math
import re
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from maddpg_tf.config.constraints import Constraint
from maddpg_tf.core.records import Arrays, Row

ENDINGS = {
    "": "mean per step",
    "_sum": "episode's sum",
    "_max": "episode's maximum",
    "_min": "episode's minimum",
    "_final": "last value",
}
NANS = "_nans"  # ends the name of the count of a number's NaNs, where there are any
PERCENTILE = re.compile(r"(.+)_p(100|\d{1,2}(?:\.\d+)?)")  # only evaluations have these, if asked


def stem_and_ending(name: str, known: Collection[str]) -> tuple[str, str] | None:
    """None for what is not from `info`. A key there may itself end in _max, so `known` decides."""
    for ending in ENDINGS:
        if name.endswith(ending) and f"{(stem := name.removesuffix(ending))}_final" in known:
            return stem, ending
    if (match := PERCENTILE.fullmatch(name)) and f"{match[1]}_final" in known:
        return match[1], f"_p{match[2]}"
    return None


def meaning_of(ending: str) -> str:
    return ENDINGS.get(ending) or f"episode's percentile {ending.removeprefix('_p')}"


def is_percentile(name: str, known: Collection[str]) -> bool:
    return ending_of(name, known) not in ENDINGS


def unknown_metrics(names: Iterable[str], known: Collection[str]) -> list[str]:
    """Any percentile of a known number can be had."""
    return [name for name in names if name not in known and not is_percentile(name, known)]


def ending_of(name: str, known: Collection[str]) -> str:
    return (stem_and_ending(name, known) or ("", ""))[1]


def main_ones(known: Collection[str]) -> list[str]:
    """Those that are shown unless others are named: all agents' together, and only as a mean."""
    return [k for k in known if not ending_of(k, known) and not re.search(r"_agent_\d+$", k)]


def totals(known: Collection[str]) -> list[str]:
    """The sums and the counts of NaNs. A key in `info` that only ends like one has a _final."""
    return [k for k in known if k.endswith(("_sum", NANS)) and f"{k}_final" not in known]


def with_empty_sums(scores: Arrays, expected: Collection[str] = ()) -> Arrays:
    """An episode that never reported a number has no mean or extremes of it, but its sum is 0.

    `expected` are the names of metrics that the task has reported elsewhere.
    """
    absent = np.full(np.shape(next(iter(scores.values()), ())), np.nan)
    sums = {k: scores.get(k, absent) for k in totals(dict.fromkeys([*scores, *expected]))}
    return scores | {name: np.where(np.isnan(x), 0.0, x) for name, x in sums.items()}


def nans_in(row: Row, metric: str) -> float:
    """How many of the values behind a metric were NaN, in an episode or as a mean over episodes."""
    stems = [metric] if f"{metric}_final" in row else map(metric.removesuffix, ENDINGS)
    counts = (row.get(stem + NANS, 0.0) for stem in stems if f"{stem}{NANS}_final" not in row)
    return next((count for count in counts if count > 0), 0.0)


def excess_in(row: Row, constraint: Constraint) -> float:
    """How far an episode, or the mean of some, lies on the wrong side of a limit.

    It is inf if the metric is infinite or has left out a NaN, and NaN if nothing was reported.
    """
    if nans_in(row, constraint.metric):
        return math.inf
    return float(constraint.excess(row.get(constraint.metric, math.nan)))


def constants(names: Collection[str], scores: Sequence[Arrays]) -> dict[str, float]:
    """The metrics that are alike in all these episodes, such as an environment's settings."""
    found = {}
    for name in names:
        if not name.startswith("return_") and all(name in each for each in scores):
            values = np.concatenate([each[name].ravel() for each in scores])
            if len(values) > len(scores) and np.allclose(values, values[0], rtol=1e-9, atol=0):
                found[name] = float(values[0])
    return found
