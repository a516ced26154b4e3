"""The numbers in an environment's `info`, as named metrics of an episode."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from maddpg_tf.core.records import Row

MAX_METRICS = 100
MAX_VECTOR = 8  # a longer array is state, not a measurement
RESERVED = ("episode", "episodes", "steps", "seconds", "actions", "intervals", "seed")


class InfoMetrics:
    """Each number's mean over the steps and agents that report it, and its last value."""

    def __init__(self, agents: Sequence[Any]) -> None:
        self.agents = set(agents)
        self._count = len(agents)
        self._steps: dict[str, list[float]] = defaultdict(list)

    def add(self, info: Any) -> None:
        if info is None or (isinstance(info, dict) and not info):
            return
        step = defaultdict(list)
        for name, value in self._numbers(info, "", by_agent=True):
            step[name].append(value)
        for name, values in step.items():
            if name in self._steps or len(self._steps) < MAX_METRICS:
                self._steps[name].append(sum(values) / len(values))

    def close_episode(self) -> Row:
        metrics: Row = {}
        for name, values in self._steps.items():
            # Nor may a name start as a spreadsheet's formula does.
            if name in RESERVED or name.startswith("return_") or not name[:1].isalnum():
                name = f"info_{name}".rstrip("_")
            metrics |= {name: sum(values) / len(values), f"{name}_final": values[-1]}
        self._steps.clear()
        return metrics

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
                else:
                    yield from self._numbers(each, _joined(name, key), by_agent)
        elif isinstance(value, np.ndarray):
            if value.size <= max(MAX_VECTOR, self._count):
                yield from self._numbers(value.tolist(), name, by_agent)
        elif isinstance(value, list | tuple):
            if by_agent and len(value) == self._count:
                for each in value:
                    yield from self._numbers(each, name, False)
            elif len(value) <= MAX_VECTOR:
                for k, each in enumerate(value):
                    yield from self._numbers(each, _joined(name or "info", k), False)


def _joined(name: str, key: Any) -> str:
    return f"{name}_{key}" if name else str(key)
