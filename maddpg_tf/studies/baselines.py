"""The baselines of a comparison. A rule with several values of a keyword is one method."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from typing import Any

from maddpg_tf.config.names import Rule, is_rule, name_of_rule, split_rule, with_keywords
from maddpg_tf.errors import UserError
from maddpg_tf.figures.groups import Setting, differing, split
from maddpg_tf.figures.labels import RULE


def baseline_settings(players: Sequence[Rule], vary: Mapping[str, Sequence]) -> list[Setting]:
    """`vary` has the values of keywords. Each is for the rules that take it and do not set it."""
    swept = {name_of_rule(x): x for player in players for x in _swept(player, vary)}
    for name in vary:
        if not any(name in _open_keywords(player, vary) for player in players):
            raise UserError(
                f"--vary {RULE}{name} needs a rule that takes {name}, and has no value for it in "
                "brackets. Name one after the runs, as FILE.py:RULE."
            )
    return [x for same in split(swept.values(), lambda x: split_rule(x)[0]) for x in _named(same)]


def _swept(player: Rule, vary: Mapping[str, Sequence]) -> Iterator[Rule]:
    names = [name for name in vary if name in _open_keywords(player, vary)]
    for values in product(*(vary[name] for name in names)):
        yield with_keywords(player, dict(zip(names, values, strict=True))) if names else player


def _named(rules: Sequence[Rule]) -> Iterator[Setting]:
    """The keywords in which they differ are settings, and the others are part of the name."""
    given = [split_rule(rule)[1] for rule in rules]
    names = differing([{name: repr(value) for name, value in each.items()} for each in given])
    for rule, own in zip(rules, given, strict=True):
        fixed = {name: value for name, value in own.items() if name not in names}
        varied = {RULE + k: own[k] if k in own else _open_keywords(rule).get(k) for k in names}
        method = name_of_rule(with_keywords(split_rule(rule)[0], fixed))
        yield Setting(method, varied, baseline=rule)


def _open_keywords(player: Rule, asked: Iterable[str] = ()) -> dict[str, Any]:
    """Those that it has no value for, with their defaults. **kwargs takes all that are `asked`."""
    if not is_rule(player):
        return {}
    from maddpg_tf.evaluation.rules import import_rule  # which needs TensorFlow

    bare, given = split_rule(player)
    parameters = inspect.signature(import_rule(bare) if isinstance(bare, str) else bare).parameters
    defaults = {name: each.default for name, each in parameters.items()}
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        defaults = dict.fromkeys(asked) | defaults
    return {name: value for name, value in defaults.items() if name not in given}
