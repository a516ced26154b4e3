"""The rows of a comparison that is played: runs and baselines, under each value of the options."""

import dataclasses
import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from maddpg_tf import api
from maddpg_tf.config.names import Rule, is_rule, name_of_rule, split_rule, with_keywords
from maddpg_tf.core.applied import OPTION
from maddpg_tf.errors import UserError
from maddpg_tf.figures.groups import Setting, differing, split
from maddpg_tf.figures.labels import RULE

TRAINED_WITH = "trained_with_"
FIXED = ("random", "frozen")
# With the options and any fixed team, these are all that a baseline's score depends on.
RULES_OF_THE_GAME = (
    "file", "max_episode_len", "reset_outside_arena", "num_adversaries", "opponent",
    "action_bounds", "action_size", "action_choices", "action_split", "action_masks", "ignore",
)  # fmt: skip


def to_play(
    groups: Sequence[Setting],
    baselines: Sequence[Any],
    options: Mapping[str, Any],
    vary: Mapping[str, Sequence],
    matched: bool,
) -> list[Setting]:
    """The rows of a comparison that is played. The keywords are those of `compare`."""
    values = {name: api.as_list(each) for name, each in vary.items()}
    keywords = {k.removeprefix(RULE): values.pop(k) for k in vary if k.startswith(RULE)}
    values = {OPTION + name.removeprefix(OPTION): each for name, each in values.items()}
    fixed = {OPTION + name: value for name, value in options.items()}
    if twice := fixed.keys() & values.keys():
        raise UserError(f"{min(twice)} is given by both --option and --vary. Leave one out.")
    if empty := [name for name, each in (values | keywords).items() if not each]:
        raise UserError(f"--vary {empty[0]} has no values.")
    if matched and not values:
        raise UserError("--matched is for the values of a --vary option.NAME=A,B,...")
    rules, rows = _baselines(baselines, keywords), list[Setting]()
    for combination in itertools.product(*values.values()):
        chosen = dict(zip(values, combination, strict=True))
        runs = _matching(groups, values, chosen) if matched else groups
        rows += _with_options(list(runs), rules, fixed, chosen)
    return rows


def _matching(groups: Sequence[Setting], values: dict, chosen: dict) -> Iterator[Setting]:
    """A run that was trained with one of the values plays only that, so it is no setting."""
    for group in groups:
        own = {k: x for k, x in group.options.items() if x in values.get(k, ())}
        if own.items() <= chosen.items():
            varied = {name: value for name, value in group.varied.items() if name not in own}
            yield dataclasses.replace(group, varied=varied)


def _with_options(
    groups: Sequence[Setting], baselines: Sequence[Setting], fixed: dict, chosen: dict
) -> Iterator[Setting]:
    """Options replace those of training: `fixed` in the whole table, `chosen` in these rows."""
    changed = fixed | chosen
    for same in split(groups, lambda group: (group.task, _game(group, changed))):
        options = dict(sorted((same[0].options | changed).items()))
        how: Any = {"task": same[0].task, "options": options, "changed": changed}
        for group in same:
            varied = {
                f"{TRAINED_WITH}{k.removeprefix(OPTION)}" if k in changed else k: value
                for k, value in group.varied.items()
            }
            yield dataclasses.replace(group, varied=chosen | varied, **how)
        # An environment may draw its map from the run's seed, so a baseline meets each one.
        curves = list({curve.seed: curve for group in same for curve in group.curves}.values())
        game = _game(same[0], changed)
        varied = chosen | {k: value for k, value in same[0].varied.items() if k in game}
        for each in baselines:
            yield dataclasses.replace(each, varied=varied | each.varied, curves=curves, **how)


def _game(group: Setting, changed: dict[str, Any]) -> dict[str, Any]:
    method = group.curves[0].method
    game = {name: value for name, value in group.options.items() if name not in changed}
    game |= {k: method[k] for k in ("good_policy", "adv_policy") if method.get(k) in FIXED}
    return game | {name: method.get(name) for name in RULES_OF_THE_GAME}


def _baselines(players: Sequence[Rule], vary: Mapping[str, Sequence]) -> list[Setting]:
    """`vary` has the values of keywords. Each is for the rules that take it and do not set it.

    A rule with several values of a keyword is one method.
    """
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
    for values in itertools.product(*(vary[name] for name in names)):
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
