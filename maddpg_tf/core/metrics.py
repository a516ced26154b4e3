"""The names of metrics. Each number in an environment's `info` gives one for each ending."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from maddpg_tf.core.records import Arrays

ENDINGS = {
    "": "mean per step",
    "_sum": "episode's sum",
    "_max": "episode's maximum",
    "_min": "episode's minimum",
    "_final": "last step",
}


def stem_and_ending(name: str, known: Collection[str]) -> tuple[str, str] | None:
    """None for what is not from `info`. A key there may itself end in _max, so `known` decides."""
    for ending in ENDINGS:
        if name.endswith(ending) and f"{(stem := name.removesuffix(ending))}_final" in known:
            return stem, ending
    return None


def ending_of(name: str, known: Collection[str]) -> str:
    return (stem_and_ending(name, known) or ("", ""))[1]


def main_ones(known: Collection[str]) -> list[str]:
    """Those that are shown unless others are named: all agents' together, and only as a mean."""
    return [k for k in known if not ending_of(k, known) and not re.search(r"_agent_\d+$", k)]


def with_empty_sums(scores: Arrays) -> Arrays:
    """An episode that never reported a number has no mean or extremes of it, but its sum is 0."""
    sums = [name for name in scores if ending_of(name, scores) == "_sum"]
    return scores | {name: np.nan_to_num(scores[name]) for name in sums}


def constants(names: Collection[str], scores: Sequence[Arrays]) -> dict[str, float]:
    """The metrics that are alike in all these episodes, such as an environment's settings."""
    found = {}
    for name in names:
        if not name.startswith("return_") and all(name in each for each in scores):
            values = np.concatenate([each[name].ravel() for each in scores])
            if len(values) > len(scores) and np.allclose(values, values[0], rtol=1e-9, atol=0):
                found[name] = float(values[0])
    return found
