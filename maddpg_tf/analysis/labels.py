"""The words in figures and tables, which the user may replace."""

from collections.abc import Mapping
from typing import Any

from maddpg_tf.analysis.curves import OPTION
from maddpg_tf.errors import check_known

WHOSE = {"total": "all agents together", "adversary": "one adversary", "good": "one good agent"}


class Labels:
    """Gives the text for the name of a task, a method, a setting or a column."""

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self._given = {name.removeprefix(OPTION): text for name, text in (given or {}).items()}
        self._met: dict[str, None] = {}

    def __call__(self, name: str, usual: str | None = None) -> str:
        name = name.removeprefix(OPTION)
        self._met[name] = None
        return str(self._given.get(name, usual or name))

    def with_settings(self, name: str, settings: Mapping[str, Any]) -> str:
        return ", ".join([self(name), *(f"{self(k)}={value}" for k, value in settings.items())])

    def axis(self, column: str) -> str:
        what, _, whose = column.rpartition("_")
        if whose in WHOSE and what in ("return", "step_reward"):
            what = "return" if what == "return" else "reward per step"
            return self(column, f"{what} of {WHOSE[whose]}")
        return self(column)

    def check_all_used(self) -> None:
        check_known("name to label", self._given, self._met)
