"""PettingZoo's ids, and what to type in the place of the names that it has given up."""

import importlib.util
import pkgutil
import re
from pathlib import Path
from typing import Any

import pettingzoo

from maddpg_tf.config.task import RELEASED
from maddpg_tf.errors import UserError, missing_extra

NAME = re.compile(r"(?:[\w.]+[./])?(\w+)[-_]v(\d+)")  # as sisl/pursuit-v6 or pursuit_v6


def spec_of(name: str) -> Any:
    """Its entry in the registry, a parallel one if there is one; or None."""
    match = NAME.fullmatch(name)
    for spec in _specs():
        if spec.id == name or (match and match.groups() == (spec.name, str(spec.version))):
            return spec
    return None


def make(spec: Any, options: dict[str, Any]) -> Any:
    if spec.namespace == "atari" and (ale := importlib.util.find_spec("ale_py")) and ale.origin:
        # PettingZoo comes without the games, and ale-py comes with them.
        options = {"auto_rom_install_path": Path(ale.origin).parent, **options}
    try:
        return spec.make(**options)
    except ModuleNotFoundError as error:
        if not str(spec.entry_point).startswith("pettingzoo."):
            raise
        raise UserError(
            f"--env {spec.id} needs {error.name}, which is not installed: "
            f'pip install "pettingzoo[{spec.namespace}]"'
        ) from None


def refuse_another_name(name: str) -> None:
    """For a name that was not found, if it is one of PettingZoo's in another version or place."""
    if not (match := NAME.fullmatch(name)):
        return
    if match[1] in RELEASED:  # the particle environments have moved to mpe2
        if not (package := importlib.util.find_spec("mpe2")):
            raise missing_extra(f"--env {name}", "mpe2", "mpe2")
        modules = pkgutil.iter_modules(package.submodule_search_locations)
        found = [each.name for each in modules if each.name.rpartition("_v")[0] == match[1]]
        today = [f"mpe2.{module}:parallel_env" for module in found]
    else:
        today = [spec.id for spec in _specs() if spec.name == match[1]]
    if today:
        raise UserError(f"There is no environment {name} here. Give --env {max(today)}.")


def _specs() -> list[Any]:
    """Earlier versions of PettingZoo have no registry."""
    registries = (getattr(pettingzoo, f"{kind}_registry", {}) for kind in ("parallel", "aec"))
    return [spec for registry in registries for spec in registry.values()]
