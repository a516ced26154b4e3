"""The words in figures and tables, which the user may replace."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from maddpg_tf.core.applied import OPTION
from maddpg_tf.core.metrics import meaning_of, stem_and_ending
from maddpg_tf.errors import check_known

RULE = "rule."  # stands before a keyword of a rule, as OPTION does before one of a task
WHOSE = {"total": "all agents together", "adversary": "one adversary", "good": "one good agent"}
PROBABILITY = "cumulative probability"
FORMULA = re.compile(r"((?<!\\)\$.+?(?<!\\)\$)")


class Math(str):
    """A label in which the user has asked for $...$ to be set as mathematics."""


def escaped_by(escape: Callable[[str], str], text: str) -> str:
    """All but the formulas of a `Math`, which writes a dollar sign with a backslash before it."""
    if not isinstance(text, Math):
        return escape(text)
    parts = enumerate(FORMULA.split(text))
    return "".join(part if k % 2 else escape(part.replace(r"\$", "$")) for k, part in parts)


class Labels:
    """Gives the text for the name of a task, a method, a setting or a column."""

    def __init__(
        self,
        given: Mapping[str, str] | None = None,
        logged: Collection[str] = (),
        math: bool = False,
        escape: Callable[[str], str] | None = None,
    ) -> None:
        """`logged` has the names of all the metrics, which tell a mean per step from a sum."""
        self.logged, self.math, self._escape = logged, math, escape
        self.given = {_bare(k): (Math if math else str)(x) for k, x in (given or {}).items()}
        self._met: dict[str, None] = {}

    def __call__(self, name: str, usual: str | None = None) -> str:
        return self._escaped(self._text(name, usual))

    def with_settings(self, name: str, settings: Mapping[str, Any]) -> str:
        pairs = (f"{self(k)}={self._escaped(str(value))}" for k, value in settings.items())
        return ", ".join([self(name), *pairs])

    def axis(self, column: str) -> str:
        usual = name = column.removeprefix("evaluation/")
        what, _, whose = name.rpartition("_")
        if whose in WHOSE and what in ("return", "step_reward"):
            usual = f"{'return' if what == 'return' else 'reward per step'} of {WHOSE[whose]}"
        elif parts := stem_and_ending(name, self.logged):
            usual = f"{parts[0]} ({meaning_of(parts[1])})"
        if name == column:
            return self(column, usual)
        return self(column, self._text(name, f"{usual} in evaluation"))

    def check_used(self, others: Iterable[str] = ()) -> None:
        """Each label must be for a name that has been asked for, or for one of the `others`."""
        known = self._met | dict.fromkeys(map(_bare, others))
        check_known("name to label", self.given, known)

    def _text(self, name: str, usual: str | None) -> str:
        self._met[name := _bare(name)] = None
        return self.given.get(name, usual or name)

    def _escaped(self, text: str) -> str:
        return escaped_by(self._escape, text) if self._escape else text


def in_full(name: str, settings: Mapping[str, Any]) -> str:
    """As the user types it, without their labels: MADDPG, tau=0.2."""
    return Labels().with_settings(name, settings)


def _bare(name: str) -> str:
    return name.removeprefix(OPTION).removeprefix(RULE)
