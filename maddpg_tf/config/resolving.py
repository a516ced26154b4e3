"""From what a user gives, or what a run has saved, to the settings of the right family."""

import dataclasses
import inspect
import math
import os
from collections.abc import Iterator
from typing import Any

from maddpg_tf.config.asynchronous import LEAST_PIXELS, AsynchronousSettings
from maddpg_tf.config.fields import checked
from maddpg_tf.config.fitting import RULES, Traits, rules_for
from maddpg_tf.config.maddpg import MaddpgSettings, OwnCode
from maddpg_tf.config.names import REFERENCE, is_rule
from maddpg_tf.config.ppo import PpoSettings
from maddpg_tf.config.settings import Recording, Run, Settings
from maddpg_tf.config.teams import TeamSettings
from maddpg_tf.errors import UserError, check_known, flag

FAMILIES: tuple[type[Settings], ...] = (MaddpgSettings, PpoSettings, AsynchronousSettings)

ALGORITHMS = {name: family for family in FAMILIES for name in family.algorithms}
FIELDS = {field.name: field for family in FAMILIES for field in dataclasses.fields(family)}
SHORTHANDS = {"lr": ("actor_lr", "critic_lr"), "ensemble": ("good_ensemble", "adv_ensemble")}
# These may name the user's code.
FILES = ("scenario", "env", "opponent", "base_policy", "baseline", *OwnCode.__annotations__)
# These change what a run leaves behind, and not what it learns.
RECORDING = (*(field.name for field in dataclasses.fields(Recording)), "keep_replay")
# Networks that are taken over keep these, whatever the recipe becomes.
OF_THE_NETWORKS = ("share_parameters", "critic_attention", "entities")


def resolve(traits: Traits | None = None, /, **given: Any) -> Settings:
    """The defaults, overridden by the recipe, overridden by what the user gave.

    With the `traits` of the opened task, what the user did not give is also fitted to it.
    """
    return resolve_and_fit(given, traits)[0]


def resolve_and_fit(
    given: dict[str, Any], traits: Traits | None
) -> tuple[Settings, dict[str, Any]]:
    """The settings, and those among them that the task has changed."""
    given = expand(given)
    if given.get("env") and "scenario" in given:
        raise UserError("Give --scenario or --env, not both.")
    algorithm = given.get("algorithm", Run.algorithm)
    family = _family_of(algorithm)
    for name in given.keys() - family.__dataclass_fields__.keys():
        if given.pop(name) != FIELDS[name].default:
            raise UserError(f"{flag(name)} is not a setting of --algorithm {algorithm}.")
    is_the_users = _is_the_users(given)
    known = traits or Traits(is_python=is_the_users)
    recipe = given.setdefault("recipe", _usual_recipe(family, is_the_users, known))
    check_known(f"recipe of --algorithm {algorithm}", [recipe], family.recipes)
    defaults = table_of(family, recipe, known.is_python)
    for (name, switch), instead in family.when_given.items():
        defaults |= instead if name in given and defaults.get(switch) else {}
    defaults |= _spelled_out(family.in_python_envs.get(algorithm, {})) if known.is_python else {}
    defaults |= (its_own := family.by_algorithm.get(algorithm, {}))
    if "num_steps" in family.in_python_envs.get(recipe, ()) and known.is_python:
        defaults |= _usual_length(defaults["num_steps"], given, known)
    settings, fitted = family(**_completed(family, defaults, given)), {}
    for name, rule in rules_for(settings).items():
        value = rule(settings, traits) if traits and name not in its_own | given else None
        if value not in (None, getattr(settings, name)):
            fitted[name] = value
            settings = family(**_completed(family, defaults | fitted, given))
    return settings, fitted


def table_of(family: type[Settings], recipe: str, is_python: bool) -> dict[str, Any]:
    """A recipe's differences from the defaults."""
    table = _spelled_out(family.recipes[recipe])
    if is_python:
        table |= {"num_envs": 1} | _spelled_out(family.in_python_envs.get(recipe, {}))
    return table


def _is_the_users(given: dict[str, Any]) -> bool:
    return bool(given.get("env")) or given.get("scenario", "").endswith(".py")


def _usual_recipe(family: type[Settings], is_the_users: bool, traits: Traits) -> str:
    if family is not AsynchronousSettings:
        return "layer_norm" if family is MaddpgSettings and not is_the_users else "fast"
    if not traits.is_python:
        return "particles"
    if traits.image_side:
        return "pixels" if traits.image_side >= LEAST_PIXELS else "grids"
    return "continuous" if traits.continuous else "vectors"


def _usual_length(steps: int, given: dict[str, Any], traits: Traits) -> dict[str, Any]:
    """--save-rate and --eval-every count episodes unless --num-steps is given, so the run does."""
    if given.keys() & {"num_steps", "num_episodes"}:
        return {"num_steps": None}
    if given.keys() & {"save_rate", "eval_every"}:
        return {"num_steps": None, "num_episodes": max(steps // traits.episode_length, 1)}
    return {"save_rate": steps // 40}


def _completed(
    family: type[Settings], defaults: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """With the defaults that follow from other settings."""
    chosen, following = defaults | given, {}
    is_asynchronous, steps = family is AsynchronousSettings, chosen.get("num_steps")
    if is_asynchronous or ("num_steps" in defaults and not steps):  # so a short run has 20 rows
        rate = (steps or chosen.get("num_episodes", Run.num_episodes)) / 20
        most = 100_000 if steps else Recording.save_rate
        following["save_rate"] = 10 ** int(math.log10(min(max(rate, 1), most)))
    if issubclass(family, TeamSettings) and "num_envs" in given:  # whole steps of all episodes
        every = defaults.get("update_every", family.update_every)
        following["update_every"] = every + -every % given["num_envs"]
    # The best checkpoint is chosen as it will be scored: see `Settings.plays_greedily`.
    if chosen.get("eval_every") and _is_the_users(chosen) and not is_asynchronous:
        following["eval_greedy"] = True
    return defaults | following | given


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
    if is_rule(given.get("init_from")):
        given["base_policy"] = given.pop("init_from")
    for name in given.keys() & FILES:
        given[name] = _absolute(given[name])
    if "num_episodes" in given and given.setdefault("num_steps", None):
        raise UserError("Give --num-episodes or --num-steps, not both.")
    return given


def set_by_recipes(family: type[Settings]) -> set[str]:
    """The settings that a family's recipes and algorithms choose, or fit to the task."""
    tables = [table_of(family, recipe, is_python=True) for recipe in family.recipes]
    return set(RULES.get(family, ())).union(*tables, *family.by_algorithm.values()) - {
        *RECORDING,
        *OF_THE_NETWORKS,
    }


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
    if match := REFERENCE.fullmatch(reference or ""):
        return os.path.abspath(os.path.expanduser(match[1])) + (match[2] or "")
    return reference
