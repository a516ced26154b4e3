"""From what a user gives, or what a run has saved, to the settings of the right family."""

import dataclasses
import inspect
import itertools
import os
import re
from collections.abc import Iterator
from typing import Any

from maddpg_tf.config.asynchronous import AsynchronousSettings
from maddpg_tf.config.fields import checked
from maddpg_tf.config.maddpg import MaddpgSettings, OwnCode
from maddpg_tf.config.ppo import PpoSettings
from maddpg_tf.config.settings import Recording, Run, Settings, Traits
from maddpg_tf.errors import UserError, check_known, flag

FAMILIES: tuple[type[Settings], ...] = (MaddpgSettings, PpoSettings, AsynchronousSettings)

ALGORITHMS = {name: family for family in FAMILIES for name in family.algorithms}
FIELDS = {field.name: field for family in FAMILIES for field in dataclasses.fields(family)}
SHORTHANDS = {"lr": ("actor_lr", "critic_lr"), "ensemble": ("good_ensemble", "adv_ensemble")}
# These change what a run leaves behind, and not what it learns.
RECORDING = (*(field.name for field in dataclasses.fields(Recording)), "keep_replay")


def resolve(traits: Traits | None = None, /, **given: Any) -> Settings:
    """The defaults, overridden by the recipe, overridden by what the user gave.

    Until the task has been opened and its `traits` are known, a user's own is taken to be stepped.
    """
    given = expand(given)
    if given.get("env") and "scenario" in given:
        raise UserError("Give --scenario or --env, not both.")
    algorithm = given.get("algorithm", Run.algorithm)
    family = _family_of(algorithm)
    for name in given.keys() - family.__dataclass_fields__.keys():
        if given.pop(name) != FIELDS[name].default:
            raise UserError(f"{flag(name)} is not a setting of --algorithm {algorithm}.")
    traits = traits or Traits(bool(given.get("env")) or given.get("scenario", "").endswith(".py"))
    recipe = given.setdefault("recipe", family.recipe_for(given, traits))
    check_known(f"recipe of --algorithm {algorithm}", [recipe], family.recipes)
    defaults = _spelled_out(family.defaults_of(recipe, given, traits))
    return family(**defaults | given)


def as_saved(saved: dict[str, Any]) -> Settings:
    """A saved run's settings. They depend on none of today's defaults or recipes."""
    check_known("setting", saved, FIELDS)
    family = _family_of(saved["algorithm"])
    return family(**{field.name: saved[field.name] for field in dataclasses.fields(family)})


def expand(given: dict[str, Any]) -> dict[str, Any]:
    """Checks each name and value, and spells out what one setting implies for another."""
    given = _spelled_out({k: v for k, v in given.items() if (k, v) != ("recipe", None)})
    check_known("setting", given, FIELDS)
    given = {name: checked(FIELDS[name], value) for name, value in given.items()}
    for name in given.keys() & {*OwnCode.__annotations__, "scenario", "env", "opponent"}:
        given[name] = _absolute(given[name])
    if "num_episodes" in given and given.setdefault("num_steps", None):
        raise UserError("Give --num-episodes or --num-steps, not both.")
    return given


def set_by_recipes(family: type[Settings]) -> set[str]:
    """The settings that any of a family's recipes chooses."""
    kinds = itertools.product(family.recipes, (Traits(stepped=False), Traits(stepped=True)))
    each = (family.defaults_of(recipe, {}, traits) for recipe, traits in kinds)
    return {name for defaults in each for name in _spelled_out(defaults)} - set(RECORDING)


def settings_by_group() -> Iterator[tuple[str, dataclasses.Field]]:
    """Each setting, with the docstring of the class that defines it."""
    for group in dict.fromkeys(each for family in FAMILIES for each in reversed(family.__mro__)):
        for name in inspect.get_annotations(group):
            if name in FIELDS:
                yield str(group.__doc__), FIELDS[name]


def _family_of(algorithm: str) -> type[Settings]:
    check_known("--algorithm", [algorithm], ALGORITHMS)
    return ALGORITHMS[algorithm]


def _spelled_out(given: dict[str, Any]) -> dict[str, Any]:
    implied = {name: given[k] for k in given.keys() & SHORTHANDS.keys() for name in SHORTHANDS[k]}
    return implied | {name: value for name, value in given.items() if name not in SHORTHANDS}


def _absolute(reference: str | None) -> str | None:
    """file.py or file.py:NAME as a run stores it, so that it holds from any folder."""
    if match := re.fullmatch(r"(.+\.py)(:[\w.]+)?", reference or ""):
        return os.path.abspath(os.path.expanduser(match[1])) + (match[2] or "")
    return reference
