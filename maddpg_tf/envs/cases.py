"""A case as reset() gets it. A misspelled name would silently turn a test set into random days."""

import copy
from collections.abc import Iterator
from typing import Any


class WatchedCase(dict):
    """A copy of a case, which adds the names that the environment reads to `read`."""

    def __init__(self, case: dict[str, Any], read: set[str]) -> None:
        super().__init__(copy.deepcopy(case))
        self._read = read

    def __getitem__(self, name: str) -> Any:
        self._read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default

    def pop(self, name: str, *default: Any) -> Any:
        self._read.add(name)
        return super().pop(name, *default)

    # Whatever goes through all the entries, as copying does, may read any of them.

    def __iter__(self) -> Iterator[str]:
        self._read.update(self.keys())
        return super().__iter__()

    def items(self) -> Any:
        return {name: self[name] for name in self}.items()

    def values(self) -> Any:
        return {name: self[name] for name in self}.values()
