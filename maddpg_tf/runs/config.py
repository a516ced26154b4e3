"""config.json: all that is known of a run before its first step."""

import dataclasses
import importlib.metadata
import json
import platform
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maddpg_tf import __version__
from maddpg_tf.config.settings import ASYNCHRONOUS_ONLY, FIELDS, Settings
from maddpg_tf.core.records import AgentSpec, Architectures, Normaliser
from maddpg_tf.errors import UserError, unknown
from maddpg_tf.runs.files import replacing

FORMAT = 2
# The settings that format 1 lacks, with the values under which its runs go on as they were.
SINCE_FORMAT_2 = {
    "algorithm": "maddpg", "infer_policies": False, "good_ensemble": 1, "adv_ensemble": 1,
    **{name: FIELDS[name].default for name in ASYNCHRONOUS_ONLY},
}  # fmt: skip
PACKAGES = ("tensorflow", "keras", "numpy")


class Config(NamedTuple):
    settings: Settings
    agents: tuple[AgentSpec, ...]
    normalisers: list[Normaliser] | None = None  # per agent, where observations are standardised
    architectures: Architectures | None = None  # of the user's own networks
    started_from: str | None = None  # the run or checkpoint that gave the first weights


def write_config(path: Path, config: Config) -> None:
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    data = {
        "format": FORMAT,
        "versions": {"maddpg-tf": __version__, "python": platform.python_version(), **versions},
        "settings": dataclasses.asdict(config.settings),
        "started_from": config.started_from,
        "agents": [agent.to_json() for agent in config.agents],
        "standards": config.normalisers
        and [np.array(each).tolist() for each in config.normalisers],
        "architectures": config.architectures,
    }
    with replacing(path) as file:
        file.write(json.dumps(data, indent=1).encode() + b"\n")


def read_config(path: Path) -> Config:
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data["format"], int):
            raise UserError(f"format must be a whole number, not {data['format']!r}.")
        if data["format"] == 1:
            data["settings"] = SINCE_FORMAT_2 | data["settings"]
            data["agents"] = [agent | {"image": None} for agent in data["agents"]]
        elif data["format"] != FORMAT:
            raise UserError(
                f"Its format is {data['format']!r}, and this version of maddpg-tf reads formats "
                f"1 to {FORMAT}. Upgrade maddpg-tf."
            )
        for name in data["settings"].keys() - FIELDS.keys():
            raise unknown("setting", name, FIELDS)
        for name in FIELDS.keys() - data["settings"].keys():
            raise KeyError(name)  # today's default need not be what the run had
        return Config(
            Settings(**data["settings"]),
            tuple(AgentSpec.from_json(agent) for agent in data["agents"]),
            data["standards"]
            and [Normaliser(*np.array(each, float)) for each in data["standards"]],
            data["architectures"],
            data["started_from"],
        )
    except KeyError as error:
        raise UserError(f"Cannot read {path}: it lacks {error}.") from None
    except (OSError, ValueError, TypeError, AttributeError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
