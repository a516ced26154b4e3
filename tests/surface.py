"""Describes the public surface: names, arguments, flags and settings.

python tests/surface.py > tests/data/surface/COMMIT.json    # at each release
"""

import dataclasses
import importlib
import inspect
import json
import re
from pathlib import Path

import maddpg_tf
from maddpg_tf import cli, particles


def arguments(function):
    parameters = inspect.signature(function).parameters.values()
    return [[each.name, each.kind.name, repr(each.default)] for each in parameters]


def surface():
    """Maps each public name to its arguments, if it takes any."""
    found = {}
    for module in (maddpg_tf, particles):
        for name in module.__all__:
            value = getattr(module, name)
            found[name] = arguments(value) if name not in ("Run", "UserError") else []
            for member in dir(value) if inspect.isclass(value) else ():
                if not member.startswith("_"):
                    method = getattr(value, member)
                    found[f"{name}.{member}"] = (
                        arguments(method) if inspect.isfunction(method) else []
                    )
    for command in cli.COMMANDS:
        text = importlib.import_module(f"maddpg_tf.cli.{command}").define().help()
        found |= {f"{command} {flag}": [] for flag in re.findall(r"^  (--[\w-]+)", text, re.M)}
    settings = maddpg_tf.load(Path(__file__).parent / "data" / "runs" / "format2-maddpg").settings
    return found | {f"settings.{field.name}": [] for field in dataclasses.fields(settings)}


if __name__ == "__main__":
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in surface().items()]
    print("{", ",\n".join(lines), "}", sep="\n")
