"""Which row of a comparison each other row is held against, for --minus."""

from collections.abc import Sequence
from typing import Any

from maddpg_tf import api
from maddpg_tf.config.names import is_rule, name_of_rule
from maddpg_tf.errors import UserError, unknown
from maddpg_tf.figures.groups import Setting, split


def with_minus(settings: Sequence[Setting], player: Any) -> list[Setting]:
    """Those that the player does not name, each with its `minus`.

    It is a rule, a run, or a method's name. If a method has several rows in one game, the name has
    the settings of one.
    """
    name, rows = _name_of(player, settings), []
    choices = dict.fromkeys(setting.name for setting in settings)
    if not _named(name, settings):
        raise unknown("method for --minus", name, choices)
    for same in split(settings, lambda row: (row.task, row.options)):
        named = _named(name, same)
        for row in (x for x in same if x not in named):
            others = [x for x in named if len(named) == 1 or x.varied.items() <= row.varied.items()]
            if len(others) != 1:
                raise UserError(
                    f"--minus {name} must name one row with the task and options of "
                    f"{row.name}. The rows are: {'; '.join(choices)}."
                )
            row.minus = others[0]
            rows.append(row)
    if not rows:
        raise UserError(
            f"--minus {name} names all the rows, which leaves nothing to compare. They are: "
            f"{'; '.join(choices)}."
        )
    return rows


def _named(name: str, settings: Sequence[Setting]) -> list[Setting]:
    wanted = name.replace(" ", "")
    exact = [x for x in settings if x.name.replace(" ", "") == wanted]
    return exact or [x for x in settings if x.method.replace(" ", "") == wanted]


def _name_of(player: Any, settings: Sequence[Setting]) -> str:
    """A run, or a folder of one setting's runs, has the name of its row."""
    name = name_of_rule(player) if is_rule(player) else str(player)
    if any(name == setting.method for setting in settings):
        return name
    swept = (x.name for x in settings if x.baseline and name_of_rule(x.baseline) == name)
    if (found := next(swept, None)) or is_rule(player):
        return found or name
    folder = api.paths_of([player])[0].resolve()
    names = {
        setting.name
        for setting in settings
        for curve in setting.curves
        if setting.after and curve.path and curve.path.resolve().is_relative_to(folder)
    }
    return names.pop() if len(names) == 1 else name
