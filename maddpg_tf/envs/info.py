"""The numbers in an environment's `info`, as named metrics of an episode."""

import functools
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from maddpg_tf.core.metrics import ENDINGS, stem_and_ending
from maddpg_tf.core.records import Row
from maddpg_tf.envs import masks

MAX_METRICS = 100
MAX_VECTOR = 8  # a longer array is state, not a measurement
# The logs' own names, in any spelling. Nor may a name start as a spreadsheet's formula does.
TAKEN = re.compile(
    r"(episodes?|steps|seconds|actions|intervals|seed|)\s*|(return|step[ _-]reward)[ _-].*|[\W_].*",
    re.IGNORECASE | re.DOTALL,
)


class InfoMetrics:
    """Each number's mean, sum and extremes over the steps and agents, and its last value.

    An array with an entry for each agent gives its mean, and a metric for each agent.
    """

    def __init__(self, agents: Sequence[Any], note: Callable[[str], None]) -> None:
        """Whatever is left out is told to `note`."""
        self.agents, self._note = set(agents), note
        self._count = len(agents)
        self._steps: dict[str, list[list[float]]] = defaultdict(list)  # by step, then by agent
        self._latest: dict[str, list[float]] = {}
        self._columns: dict[str, str] = {}
        self._taken: set[str] = set()  # folded

    def add(self, info: Any) -> None:
        step = self._latest = defaultdict(list)
        if info is None or (isinstance(info, dict) and not info):
            return
        for name, value in self._numbers(info, "", by_agent=True):
            step[name].append(value)
        for name, values in step.items():
            if name in self._steps or len(self._steps) < MAX_METRICS:
                self._steps[name].append(values)
            else:
                self._note(f"Only the first {MAX_METRICS} numbers in info become metrics.")

    def latest(self, metric: str) -> tuple[str, list[float]]:
        """A metric's ending, and what the agents reported of its number at the latest step."""
        reported = {self._column(name): values for name, values in self._latest.items()}
        known = [f"{column}_final" for column in self._columns.values()]
        stem, ending = stem_and_ending(metric, known) or (metric, "")
        return ending, reported.get(stem, [])

    def close_episode(self) -> Row:
        metrics: Row = {}
        by_column = {self._column(name): steps for name, steps in self._steps.items()}
        for name, steps in by_column.items():
            means = [sum(values) / len(values) for values in steps]
            each = [value for values in steps for value in values]
            numbers = sum(means) / len(means), sum(each), max(each), min(each), means[-1]
            for ending, number in zip(ENDINGS, numbers, strict=True):
                # A key of the environment's own, such as delay_max beside delay, keeps its name.
                if ending in ("", "_final") or _folded(name + ending) not in self._taken:
                    metrics[name + ending] = number
            if len(set(means)) > 2 and all(len(x) > 1 == len(set(x)) for x in steps):
                self._note(
                    f"Every agent's info has the same {name}, so {name}_sum counts it for each. "
                    "To count it once, give it in only one agent's info."
                )
        for name in self._columns.values():  # some report a fine only when there is one
            if name not in by_column and _folded(f"{name}_sum") not in self._taken:
                metrics[f"{name}_sum"] = 0.0
        self._steps.clear()
        return metrics

    def _column(self, name: str) -> str:
        """A name that differs from the logs' own and from earlier ones by more than its case."""
        if name not in self._columns:
            column = f"info_{name}".rstrip("_") if TAKEN.fullmatch(name) else name
            while (both := {_folded(column), _folded(f"{column}_final")}) & self._taken:
                column += "_2"
            self._columns[name] = column
            self._taken |= both
        return self._columns[name]

    def _numbers(self, value: Any, name: str, by_agent: bool) -> Iterator[tuple[str, float]]:
        if isinstance(value, int | float | np.number | np.bool_):
            if math.isfinite(value):
                yield name, float(value)
        elif isinstance(value, Mapping):
            for key, each in value.items():
                if not name and key in self.agents:
                    yield from self._numbers(each, name, False)
                elif not name and key == "n" and isinstance(each, list):  # the original's
                    yield from self._numbers(each, name, True)
                elif key != masks.KEY:
                    yield from self._numbers(each, _joined(name, key), by_agent)
        elif isinstance(value, np.ndarray) and value.ndim == 0:
            yield from self._numbers(value.item(), name, by_agent)
        elif isinstance(value, list | tuple | np.ndarray) and len(value):
            yield from self._entries(value, name, by_agent)

    def _entries(self, values: Any, name: str, by_agent: bool) -> Iterator[tuple[str, float]]:
        nested = isinstance(values[0], list | tuple | np.ndarray)
        if by_agent and len(values) == self._count and (not name or self._count == 1):
            for each in values:  # an info for each agent
                yield from self._numbers(each, name, False)
        elif by_agent and len(values) == self._count and not nested:
            for each in values:
                yield from self._numbers(each, name, False)
            if self._count > MAX_VECTOR:
                self._note(f"In info, {name} is averaged over the agents.")
                return
            for k, each in enumerate(values):
                for label, number in self._numbers(each, name, False):
                    yield f"{label}_agent_{k}", number
        elif len(values) <= MAX_VECTOR and not nested:
            for k, each in enumerate(values):
                yield from self._numbers(each, _joined(name or "info", k), False)
        else:
            self._note(
                f"In info, {name or 'an array'} is left out of the metrics. They take numbers, a "
                f"number for each agent, and up to {MAX_VECTOR} numbers in a row."
            )


@functools.lru_cache(10 * MAX_METRICS)
def _folded(name: str) -> str:
    return re.sub(r"[ -]+", "_", name.lower())


def _joined(name: str, key: Any) -> str:
    return f"{name}_{key}" if name else str(key)
